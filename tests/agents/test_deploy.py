from tests.desk import agent_document, lookup_document, model_document, refund_document

MODEL = model_document("http://127.0.0.1:9/v1")


def deploy(person, applied, environment, expect=200):
    version = applied["support"]["version_id"]
    return person.post(f"/versions/{version}/deploy", {"environment": environment}, expect=expect)


def validate(person, applied):
    return person.post(f"/versions/{applied['support']['version_id']}/validate")


def test_a_tool_is_usable_once_someone_else_approves_it(shop):
    applied = shop.owner.apply(MODEL, refund_document(), agent_document(tools=["refund_order"]))
    assert "refund_order@1 is not approved" in validate(shop.builder, applied)["errors"][0]["message"]
    deploy(shop.owner, applied, "dev", 409)
    approve = f"/tool-versions/{applied['refund_order']['version_id']}/approve"
    shop.owner.post(approve, expect=403)
    shop.builder.post(approve, expect=403)
    shop.operator.post(approve)
    assert validate(shop.builder, applied) == {"valid": True, "errors": []}
    deploy(shop.operator, applied, "dev", 403)
    assert deploy(shop.builder, applied, "test")["state"] == "TESTING"


def test_authors_use_their_own_unapproved_reads_in_dev_only(shop):
    shop.owner.apply(MODEL)
    applied = shop.builder.apply(lookup_document(), agent_document(tools=["lookup_order"]))
    deploy(shop.builder, applied, "test", 409)
    deploy(shop.owner, applied, "dev", 409)
    deploy(shop.builder, applied, "dev")


def test_production_needs_a_passed_evaluation(shop):
    applied = shop.owner.apply(MODEL, agent_document(tools=[]))
    assert "evaluation" in deploy(shop.owner, applied, "prod", 409)["detail"]


def test_a_model_with_no_price_is_never_silently_free(shop):
    applied = shop.owner.apply(MODEL | {"price": None}, agent_document(tools=[]))
    assert "no known price" in deploy(shop.owner, applied, "dev", 409)["detail"]
    deploy(shop.owner, shop.owner.apply(agent_document(tools=[], budget={"run_tokens": 9000})), "dev")
