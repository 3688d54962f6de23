from tests.desk import agent_document
from tests.evals.evaluations.bench import Bench
from tests.runs.test_citations import RETURNS, sent
from tests.servers import say
from tests.tools.knowledge.library import Library


def librarian(request):
    """Cites what it was given, and bluffs about the moon."""
    if b"thirty days" in request.body:
        return say("Within thirty days [S1].")
    return say("Cheese [S4]." if b"moon" in request.body else "I don't know.")


def test_an_evaluation_scores_citations_and_no_answer_on_a_real_knowledge_base(shop, open_desk):
    library = Library(shop)
    library.add({"returns.md": RETURNS, "delivery.md": "Parcels leave on Mondays."})
    library.publish()
    cases = {
        "cited": ("Can kettles be returned?", {"citations": ["returns.md"], "no_answer": False}),
        "miscited": ("Can kettles be returned?", {"citations": ["delivery.md"]}),
        "unknown": ("Who won the marathon?", {"citations": [], "no_answer": True}),
        "bluffed": ("What is the moon made of?", {"citations": [], "no_answer": True}),
    }
    listed = [{"name": name, "input": {"message": asked}, "expect": expect} for name, (asked, expect) in cases.items()]
    bench = Bench(open_desk(librarian), *listed)
    done = bench.evaluate(shop.builder.apply(agent_document(knowledge=["policies"]))["support"]["version_id"])
    outcomes = {name: case["result"]["outcome"] for name, case in bench.results(done).items()}
    assert outcomes == {"cited": "passed", "miscited": "failed", "unknown": "passed", "bluffed": "failed"}
    assert (done["metrics"]["citation_accuracy"], done["metrics"]["no_answer_recognition"]) == (1 / 2, 2 / 3)


def test_new_documents_take_the_shorter_path_and_a_rollback_restores_the_old(shop, open_line):
    library = Library(shop)
    library.add({"returns.md": RETURNS})
    library.publish()
    line = open_line([], agent={"knowledge": ["policies"]})
    line.set_gate([{"shadow": True}, {"percent": 5}], knowledge_rollout=[{"percent": 100, "min_runs": 1}])

    def days():
        line.run("Can kettles be returned?")
        return [each for each in ("thirty", "sixty") if each in sent(line.desk)]

    library.add({"returns.md": RETURNS.replace("thirty", "sixty")})
    library.publish()
    assert days() == ["thirty"]
    release = line.release(line.save("You help customers.", knowledge=["policies"]))
    found = shop.viewer.get(release)
    assert (found["terms"]["path"], len(found["stages"]), days()) == ("knowledge", 1, ["sixty"])
    assert (line.watch(release)["status"], days()) == ("live", ["sixty"])
    shop.operator.post(f"{release}/rollback", {"reason": "Too generous."})
    assert days() == ["thirty"]


def test_a_canary_that_people_find_unhelpful_is_rolled_back(shop, open_line):
    line = open_line([{"percent": 100, "min_runs": 50}])
    for _ in range(20):
        line.run()
    curt = line.save("Be curt.")
    release = line.release(curt)
    runs = [line.run() for _ in range(3)]
    assert {(run["agent_version_id"], run["status"]) for run in runs} == {(curt, "SUCCEEDED")}
    assert line.watch(release)["status"] == "rolling"
    for run in runs + [line.run() for _ in range(3)]:  # the next look is at six runs
        shop.owner.post(f"/runs/{run['id']}/feedback", {"helpful": False})
    assert (line.watch(release)["status"], line.served()) == ("rolled_back", line.first)
