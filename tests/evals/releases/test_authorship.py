from tenants.models import Member
from tests.desk import agent_document
from tests.runs.test_flows import flow


def calling(name, called):
    return agent_document(name=name, **flow(hand={"type": "agent", "agent": called}))


def override(shop, version):
    body = {"environment": "prod", "reason": "Urgent."}
    return "/releases/" + shop.owner.post(f"/versions/{version}/override", body, expect=202)["release_id"]


def test_the_author_of_a_called_agent_approves_its_caller_only_if_seconded_or_irreplaceable(shop, open_line):
    line = open_line([])

    def give(person, *roles):
        with shop.scope():
            Member.objects.filter(pk=person.member.pk).update(roles=list(roles))

    give(shop.builder, "builder", "operator")
    clerk = shop.builder.apply(agent_document(name="clerk", tools=[]))["clerk"]["version_id"]
    shop.owner.apply(calling("middle", "clerk"))
    release = override(shop, shop.owner.apply(calling("boss", "middle"))["boss"]["version_id"])
    assert "You wrote clerk@1" in shop.builder.post(f"{release}/approve", expect=403)["detail"]

    give(shop.operator, "viewer")
    shop.builder.post(f"{release}/approve")
    assert shop.viewer.get(release)["approver_wrote"] == ["clerk@1"]
    assert line.audit("release.overridden")[-1].details["approver_wrote"] == ["clerk@1"]
    assert "The approver wrote clerk@1" in shop.viewer.browser.get(release).text

    give(shop.operator, "operator")
    release = override(shop, shop.owner.apply(calling("chief", "clerk"))["chief"]["version_id"])
    shop.builder.post(f"{release}/approve", expect=403)
    own = override(shop, clerk)
    shop.operator.post(f"{own}/approve")
    shop.builder.post(f"{release}/approve")
    assert [shop.viewer.get(each)["approver_wrote"] for each in (own, release)] == [[], ["clerk@1"]]
