from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

from reins.core.db.scope import briefly
from tenants.budgets import holds
from tenants.budgets.ledger import Entry, Payer
from tenants.budgets.tasks import settle_lost_calls
from tests.desk import model_document
from tests.evals.evaluations.bench import Bench, clerk
from tests.runs.test_budgets import budget, lines, settled
from tests.servers import ModelServer, Service, say
from tests.tools.knowledge.library import Library


def dollars(usd):
    return Entry(kind="rerank", subject="r@1", input_tokens=10, cost_usd=Decimal(usd))


def test_racing_calls_hold_no_more_than_the_budget_and_a_lost_one_is_booked_once(shop):
    shop.owner.apply(budget(limit_usd=3))

    def reserve(seconds):
        try:
            with briefly(), shop.scope():
                return holds.reserve(shop.tenant.pk, Payer(), dollars(1), seconds=seconds)
        except holds.OverBudget as refusal:
            return refusal

    lost = reserve(-1)
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(reserve, [600] * 8))
    held = [each for each in answers if isinstance(each, holds.Hold)]
    assert [each.transient for each in answers if each not in held] == [True] * 6
    settle_lost_calls()
    assert lines(shop, "kind", "subject", "cost_usd", "estimated") == [("rerank", "r@1", 1, True)]
    with shop.scope():
        for hold in (lost, *held):
            holds.settle(hold, dollars("0.75"))
    assert settled(shop) == Decimal("2.5")
    refusal = reserve(600)
    assert ("`cap`" in str(refusal), refusal.transient) == (True, False)


def test_a_connection_test_and_a_judge_are_not_called_without_room(shop, open_desk):
    desk = open_desk(clerk)
    with ModelServer(say("OK")) as server:
        dear = shop.owner.apply(model_document(server.url, name="judge", price={"input": 10_000, "output": 0}))
        path = f"/models/{dear['judge']['id']}/test"
        assert shop.owner.post(path, {})["ok"]
        shop.owner.apply(budget(limit_usd=2))
        assert "`cap`" in shop.owner.post(path, {})["error"]
        bench = Bench(desk, {"name": "hi", "input": {"message": "Hello"}, "expect": {"judge": "Kind."}}, judge="judge")
        done = bench.evaluate()
    result = bench.results(done)["hi"]["result"]
    assert (done["status"] == "passed", result["outcome"], "`cap`" in result["error"]) == (False, "error", True)
    assert len(server.requests) == 1
    assert settled(shop) < 2


def test_without_room_a_document_fails_and_a_search_uses_keywords(shop):
    vector = {"data": [{"embedding": [1, 0]}], "usage": {"total_tokens": 5}}
    with Service(lambda request: vector) as server:
        shop.owner.apply(*(model_document(server.url, name=each, purpose=each) for each in ("embedding", "rerank")))
        library = Library(shop, embedding={"model": "embedding"}, reranker={"model": "rerank"})
        library.add({"cat.txt": "A cat purrs."})
        shop.owner.apply(budget(limit_tokens=10))
        library.add({"dog.txt": "A dog barks."})
        found = library.search("cat")
    assert "`cap`" in library.failures()["dog.txt"]
    assert [hit["document"] for hit in found["results"]] == ["cat.txt"]
    assert ["`cap`" in note for note in found["notes"]] == [True, True]
    assert (len(server.requests), settled(shop)) == (1, Decimal("0.000005"))
