import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from decimal import Decimal

from django.db.models import Sum
from hypothesis import given
from hypothesis import strategies as st

from reins.core.db.scope import briefly
from runs.engine.near_limit import shortened
from tenants.budgets.ledger import charge
from tenants.budgets.models import Counter, Line, Reservation
from tests.desk import ASK_REFUND, LOOK_UP, agent_document, model_document
from tests.servers import HANG_UP, Answer, say
from tests.stack import eventually
from tools.llm.messages import Assistant, ToolCall, ToolResult, User

# Whatever the prompt, a call reserves one cent, and a full answer costs just that.
CENT = {"price": {"input": 0, "output": 10}, "max_output_tokens": 1000}
FULL = say("Hi.", output_tokens=1000)


def budget(**changes):
    return {"kind": "Budget", "name": "cap", "scope": "tenant", "period": "month"} | changes


def lines(shop, *fields):
    with shop.scope():
        return list(Line.objects.order_by("created_at", "kind").values_list(*fields))


def settled(shop):
    """What the tenant has spent, having checked that the books agree."""
    with shop.scope():
        total = Line.objects.aggregate(usd=Sum("cost_usd", default=0))["usd"]
        assert not Reservation.objects.exists()
        assert set(Counter.objects.values_list("reserved_usd", "reserved_tokens")) == {(0, 0)}
        assert set(Counter.objects.filter(target_id=shop.tenant.pk).values_list("spent_usd", flat=True)) == {total}
    return total


def spend_elsewhere(shop, usd):
    with shop.scope():
        charge("embedding", "mini@1", cost_usd=Decimal(usd))


def acted(desk, run):
    return [event.data["action"] for event in desk.events(run) if event.type == "budget.acted"]


def test_each_call_retry_and_decision_is_one_attributed_line(shop, open_desk, instant_retries):
    desk = open_desk(Answer(429), ASK_REFUND, say("Done."))
    run = desk.run(by=shop.owner, end_user="ada@example.com")
    desk.decide(run)
    run = desk.drive(run)
    assert lines(shop, "kind", "subject", "attempt", "input_tokens", "cost_usd") == [
        ("model", "default@1", 1, 0, 0),
        ("model", "default@1", 2, 100, Decimal("0.00018")),
        ("approval", "refund_order@1", 1, 0, 0),
        ("tool", "refund_order@1", 1, 0, 0),
        ("model", "default@1", 1, 100, Decimal("0.00018")),
    ]
    [(version, node, user, key)] = set(lines(shop, "version", "node", "user", "user_key"))
    assert (version, node) == ("support@1", "answer")
    assert "ada@example.com" not in user + key
    assert lines(shop, "price_version")[1][0]
    assert float(settled(shop)) == run["cost_usd"]


def test_of_eight_runs_with_budget_for_one_one_is_admitted_and_the_rest_continue_after_a_raise(shop, open_desk):
    answer = threading.Event()
    desk = open_desk(lambda request: answer.wait(30) and FULL, model=CENT)
    cap = shop.owner.apply(budget(limit_usd="0.01"))["cap"]["id"]
    runs = [desk.submit() for _ in range(8)]

    def drive(run):
        with briefly():
            return desk.drive(run)["status"]

    with ThreadPoolExecutor(8) as pool:
        racing = [pool.submit(drive, run) for run in runs]
        try:
            eventually(lambda: sum(each.done() for each in racing) == 7, 20)
            assert {each.result() for each in racing if each.done()} == {"RUNNING"}
            assert shop.viewer.get(f"/budgets/{cap}/usage")["usage"][0]["reserved_usd"] == 0.01
        finally:
            answer.set()
    ended = [desk.drive(run) for run in runs]
    assert sorted(run["status"] for run in ended) == ["BUDGET_EXHAUSTED"] * 7 + ["SUCCEEDED"]
    assert sum("`cap` is $0.01" in str(run["error"]) for run in ended) == 7
    assert (len(desk.model.requests), settled(shop)) == (1, Decimal("0.01"))

    shop.owner.apply(budget(limit_usd="0.08"))
    assert "stopped 7 runs" in shop.operator.browser.get(f"/costs/budgets/{cap}").text
    shop.builder.post(f"/budgets/{cap}/continue", expect=403)
    assert shop.operator.post(f"/budgets/{cap}/continue") == {"continued": 7}
    assert {desk.drive(run)["status"] for run in runs} == {"SUCCEEDED"}
    assert settled(shop) == Decimal("0.08")


def test_lost_and_cancelled_calls_cost_their_reservation_and_an_overrun_what_it_cost(shop, open_desk, instant_retries):
    def cancel_and_hang_up(request):
        with briefly():
            operator.post(f"/runs/{second['id']}/cancel")
        return HANG_UP

    operator = shop.operator
    desk = open_desk(HANG_UP, say("Long.", output_tokens=3000), cancel_and_hang_up, model=CENT)
    assert desk.run()["status"] == "SUCCEEDED"
    second = desk.submit()
    assert desk.drive(second)["status"] == "CANCELLED"
    cent = Decimal("0.01")
    assert lines(shop, "cost_usd", "estimated") == [(cent, True), (3 * cent, False), (cent, True)]
    assert settled(shop) == 5 * cent


def test_a_new_budget_counts_what_is_spent_and_reserved_and_a_call_settles_in_the_day_it_began(shop, open_desk):
    def meanwhile(request):
        with briefly():
            shop.owner.apply(budget(scope="version", version="support@1", period="total", limit_usd="0.025"))
            seen.append(desk.run()["status"])
        return FULL

    def overnight(request):
        with briefly(), shop.scope():
            held = Reservation.objects.get()
            Reservation.objects.all().delete()
            held.day -= timedelta(1)
            held.save(force_insert=True)
            seen.append(held.day)
        return FULL

    seen = []
    desk = open_desk(FULL, meanwhile, overnight, model=CENT)
    assert [desk.run()["status"], desk.run()["status"], *seen] == ["SUCCEEDED", "SUCCEEDED", "RUNNING"]
    assert "`cap`" in desk.run()["error"]
    assert settled(shop) == Decimal("0.02")
    shop.owner.apply(budget(limit_tokens=10**6))
    desk.run()
    assert lines(shop, "day")[-1] == (seen[-1],)


def test_token_budgets_step_limits_and_an_agents_exception_to_the_default(shop, open_desk):
    limits = {"steps": {"answer": {"usd": "0.0102"}}}
    desk = open_desk(LOOK_UP, LOOK_UP, say("Hi."), model=CENT, agent={"budget": limits})
    run = desk.run()
    assert (len(desk.model.requests), run["status"]) == (2, "BUDGET_EXHAUSTED")
    assert "`budget.steps.answer.usd`" in run["error"]
    shop.operator.post(f"/runs/{run['id']}/resume", {"action": "retry", "budget_usd": 2})
    assert desk.drive(run)["status"] == "SUCCEEDED"

    shop.owner.apply(budget(name="agent-daily", scope="agent", period="day", limit_tokens=1000))
    assert "`agent-daily` is 1,000 tokens. Of those 360 are used" in desk.run()["error"]
    shop.owner.apply(budget(scope="agent", agent="support", period="day", limit_usd=5000))
    assert desk.run()["status"] == "SUCCEEDED"

    steps = {"answer": {"usd": 3000}, "x": {"usd": 1}}
    errors = shop.owner.apply(agent_document(budget={"run_usd": 2000, "steps": steps}), expect=400)["errors"]
    assert [each["field"] for each in errors] == ["budget.steps.answer", "budget.steps.x"]
    version = shop.owner.apply(agent_document(budget={"run_usd": 2000}))["support"]["version_id"]
    errors = shop.owner.post(f"/versions/{version}/validate")["errors"]
    assert ["`tenant-monthly`" in each["message"] for each in errors] == [True, True]


def test_a_called_agent_is_booked_once_and_an_optional_node_is_skipped_near_a_shared_limit(shop, open_desk):
    desk = open_desk(FULL, model=CENT)
    nodes = {
        "ask": {"type": "agent", "agent": "support", "next": "extra"},
        "extra": {"type": "llm", "prompt": "Polish it.", "optional": True, "next": "done"},
        "done": {"type": "end", "output": {"message": "Done."}},
    }
    applied = shop.owner.apply(
        agent_document(name="front", flow={"start": "ask", "nodes": nodes}), budget(limit_usd=1, near={"percent": 1})
    )
    shop.owner.post(f"/versions/{applied['front']['version_id']}/deploy", {"environment": "dev"})
    run = desk.run(agent="front")
    with shop.scope():
        child = desk.row(run).children.get()
    desk.drive({"id": str(child.pk)})
    run = desk.drive(run)
    assert (run["status"], run["cost_usd"], settled(shop)) == ("SUCCEEDED", 0.01, Decimal("0.01"))
    assert lines(shop, "agent") == [("support",)]


def test_priced_tools_and_approvals_count_and_a_budget_stops_a_tool_before_it_is_sent(shop, open_desk):
    desk = open_desk(ASK_REFUND, FULL, ASK_REFUND, model=CENT)
    shop.owner.post("/prices", {"kind": "tool", "tool": "refund_order", "usd": "0.3"})
    shop.owner.post("/prices", {"kind": "approval", "usd": "0.1"})
    shop.owner.apply(budget(limit_usd="0.6"))
    first = desk.run()
    desk.decide(first)
    assert desk.drive(first)["cost_usd"] == float(settled(shop)) == 0.4102
    second = desk.run()
    desk.decide(second)
    assert (desk.drive(second)["status"], len(desk.writes)) == ("BUDGET_EXHAUSTED", 1)
    assert settled(shop) == Decimal("0.5104")
    assert ("tool", "refund_order#1") in lines(shop, "kind", "price_version")


def test_policies_near_a_shared_limit(shop, open_desk):
    desk = open_desk(say("From the model."))
    cheap = model_document(desk.model.url, name="small", model="tiny")
    applied = shop.owner.apply(cheap, agent_document(budget={"cheaper_model": "small"}))
    shop.owner.post(f"/versions/{applied['support']['version_id']}/deploy", {"environment": "dev"})

    def run_with(then, near=None, **options):
        shop.owner.apply(budget(limit_usd=10, near={"then": then, **(near or {})}))
        return desk.run(**options)

    early = run_with("reply", {"reply": "Later, please."})
    assert (early["output"], acted(desk, early)) == ({"message": "From the model."}, [])
    spend_elsewhere(shop, 8)
    run = desk.run()
    assert (run["output"], acted(desk, run), len(desk.model.requests)) == ({"message": "Later, please."}, ["reply"], 1)

    run = run_with("cheaper_model")
    assert (desk.model.requests[-1].json["model"], acted(desk, run)) == ("tiny", ["cheaper_model"])

    run = run_with("shorten", {"context_tokens": 1}, conversation_id=early["conversation_id"])
    assert [each["role"] for each in desk.model.requests[-1].json["messages"]] == ["system", "user"]
    assert acted(desk, run) == ["shorten"]

    run = run_with("throttle", {"delay_s": 3600})
    assert (desk.drive(run)["status"], acted(desk, run), len(desk.model.requests)) == ("RUNNING", ["throttle"], 3)
    run = run_with("throttle", {"delay_s": 0.05})
    eventually(lambda: desk.drive(run)["status"] == "SUCCEEDED", 10)

    group = shop.owner.post("/groups", {"name": "Desk"}, expect=201)["id"]
    shop.owner.post(f"/groups/{group}/add", {"member_id": str(shop.approver.member.pk)}, expect=204)
    run = run_with("hand_over", {"group": "Desk"}, message="Where is it?")
    assert "Where is it?" in shop.approver.browser.get("/approvals").text
    desk.decide(run, by=shop.approver, values={"reply": "On its way."})
    run = desk.drive(run)
    assert (run["output"], acted(desk, run), len(desk.model.requests)) == ({"message": "On its way."}, ["hand_over"], 4)
    assert shop.builder.browser.get(f"/runs/{run['id']}").status_code == 200
    settled(shop)


def test_a_runs_own_policy_does_not_skip_an_approval(open_desk):
    near = {"percent": 1, "then": "reply", "reply": "That is all for now."}
    desk = open_desk(ASK_REFUND, model=CENT, agent={"budget": {"run_usd": "0.02", "near": near}})
    run = desk.run()
    assert (run["status"], desk.writes) == ("WAITING_USER", [])
    desk.decide(run)
    assert (desk.drive(run)["output"], len(desk.writes)) == ({"message": "That is all for now."}, 1)


@given(st.lists(st.lists(st.integers(0, 3), max_size=4), min_size=1, max_size=5), st.integers(1, 400))
def test_shortening_keeps_the_question_and_each_call_with_its_result(exchanges, tokens):
    messages = []
    for turns in exchanges:
        question = User(f"question {len(messages)}")
        messages.append(question)
        for count in turns:
            calls = [ToolCall(f"{len(messages)}.{index}", "t", "{}") for index in range(count)]
            messages += [Assistant("text", calls), *(ToolResult(each.id, "t", "result") for each in calls)]
    kept = shortened(messages, tokens)
    assert isinstance(kept[0], User)
    assert (question in kept, kept[-1]) == (True, messages[-1])
    asked = [call.id for each in kept if isinstance(each, Assistant) for call in each.calls]
    assert asked == [each.call_id for each in kept if isinstance(each, ToolResult)]
    assert shortened(messages, 10**6) == messages
