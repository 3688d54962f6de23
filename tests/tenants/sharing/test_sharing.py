import pytest
from django.db import transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from agents.models import Agent
from tenants.actors import Actor
from tenants.members import actions, groups
from tenants.members.checks import SERVICE_ROLES
from tenants.models import Group, Project
from tenants.roles import Role
from tenants.sharing import access
from tenants.sharing.actions import share
from tests.desk import agent_document, lookup_document, model_document
from tools.registry.models import Tool

AGENT = agent_document(tools=[], project="web")


@pytest.fixture
def agent(shop):
    project = shop.owner.post("/projects", {"name": "web"}, expect=201)
    documents = model_document("http://127.0.0.1:9"), lookup_document(project="web"), AGENT
    return shop.owner.apply(*documents)["support"] | {"project": project["id"]}


def give(giver, agent, person, *permissions, expect=200):
    body = {"member": person.email, "permissions": permissions}
    return giver.post(f"/agents/{agent['id']}/share", body, expect=expect)


def test_seeing_runs_reading_a_prompt_editing_and_releasing_are_separate(shop, agent):
    version, ada = f"/versions/{agent['version_id']}", shop.user
    shop.owner.post(f"{version}/deploy", {"environment": "dev"})
    start = {"agent": "support", "environment": "dev", "input": {"message": "Hello"}}
    run = shop.owner.post("/runs", start, expect=202)["id"]

    def powers(permission):
        give(shop.owner, agent, ada, permission)
        tried = {
            "see runs": ada.call("GET", f"/runs/{run}").status_code == 200,
            "read": "prompt" in ada.get(version)["document"],
            "edit": ada.call("POST", f"/agents/{agent['id']}/versions", AGENT | {"prompt": permission}).status_code
            == 201,
            # Past the permission, a release stops at the missing evaluation.
            "release": ada.call("POST", f"{version}/deploy", {"environment": "prod"}).status_code == 409,
        }
        return [name for name, allowed in tried.items() if allowed]

    ada.get(version, expect=404)
    assert powers("view_agent") == []
    assert powers("view_runs") == ["see runs"]
    assert powers("read_prompt") == ["read"]
    assert powers("edit_agent") == ["read", "edit"]
    assert powers("release_agent") == ["release"]
    give(shop.owner, agent, ada)
    ada.get(version, expect=404)


def test_nobody_gives_what_they_do_not_hold(shop, rival, agent):
    ada, bob = shop.user, shop.person("bob", "user")
    give(shop.viewer, agent, bob, "view_agent", expect=403)
    give(shop.builder, agent, ada, "edit_agent", "view_agent")
    give(shop.owner, agent, bob, "view_runs")
    give(ada, agent, bob, "view_runs", "view_agent")
    give(ada, agent, bob, "release_agent", expect=403)
    give(ada, agent, ada, "edit_agent", "release_agent", expect=403)
    give(shop.owner, agent, bob, "manage_members", expect=400)
    give(shop.owner, agent, rival.user, "view_agent", expect=404)
    give(rival.owner, agent, rival.user, "view_agent", expect=404)


def test_access_names_every_reason_from_both_sides(shop, agent):
    ada = shop.viewer
    give(shop.owner, agent, ada, "view_runs")
    shop.owner.post(f"/projects/{agent['project']}/share", {"group": "Everyone", "permissions": ["view_runs"]})
    [own] = ada.get(f"/agents/{agent['id']}/access")["results"]
    reasons = ["Viewer role", "Shared directly", "Group Everyone, on project web"]
    assert [each["text"] for each in own["permissions"]["view_runs"]] == reasons
    ada.get(f"/agents/{agent['id']}/grants", expect=403)
    reverse = shop.auditor.get(f"/members/{ada.member.pk}/access")
    assert [(each["kind"], each["name"]) for each in reverse["shared"]] == [("agent", "support"), ("project", "web")]
    for path in (f"/access/agent/{agent['id']}", f"/members/{ada.member.pk}"):
        page = shop.auditor.browser.get(path).text
        assert all(reason in page for reason in reasons[:2])
        assert shop.owner.member.get_absolute_url() not in ada.browser.get(path).text


def test_the_dialog_shares_and_stops_sharing(shop, rival, agent):
    path, form = f"/access/agent/{agent['id']}", {"holder": shop.user.member.pk, "permissions": ["view_agent"]}
    assert rival.owner.browser.post(path, form).status_code == 404
    assert shop.viewer.browser.post(path, form).status_code == 403
    assert shop.owner.browser.get(f"/access/run/{agent['id']}").status_code == 404
    shop.builder.browser.post(path, form)
    shop.user.get(f"/agents/{agent['id']}")
    shop.builder.browser.post(path, {"holder": shop.user.member.pk})
    shop.user.get(f"/agents/{agent['id']}", expect=404)


def test_a_project_is_renamed_but_not_deleted_while_it_holds_anything(shop, agent):
    path = f"/projects/{agent['project']}"
    shop.builder.call("PUT", path, {"name": "shop"}, expect=403)
    shop.owner.call("PUT", path, {"name": "shop"}, expect=200)
    shop.owner.post("/projects", {"name": "SHOP"}, expect=400)
    assert "still in this project" in shop.owner.call("DELETE", path, expect=409)["detail"]
    assert "lookup_order" in shop.viewer.browser.get(path).text


def test_the_explanation_agrees_with_what_an_actor_can_do(shop, agent):
    system = shop.system
    person, service = shop.user.member, actions.create_service_account("crm", ["user"], actor=system)
    team = groups.create_group("Team", actor=system)
    shop.person("keeper", "owner")
    with shop.scope():
        objects = [Agent.objects.get(), Tool.objects.get(), Project.objects.get()]
        holders = [person, service, team, Group.objects.get(is_everyone=True)]
    grants = st.tuples(st.integers(0, 2), st.integers(0, 3), st.sets(st.integers(0, 9), min_size=1))

    @settings(max_examples=30, suppress_health_check=[HealthCheck.too_slow])
    @given(
        st.lists(st.sampled_from(Role.values), min_size=1, max_size=2),
        st.sampled_from(SERVICE_ROLES),
        st.tuples(st.booleans(), st.booleans()),
        st.lists(grants, max_size=4),
    )
    def check(roles, service_role, in_team, shared):
        with shop.scope():
            for member, held, joined in zip((person, service), (roles, [service_role]), in_team, strict=True):
                actions.set_roles(member, held, actor=system)
                if joined:
                    groups.add_to_group(team, member, actor=system)
            for which, holder, picks in shared:
                offered = objects[which].grantable
                share(objects[which], holders[holder], [offered[pick % len(offered)] for pick in picks], actor=system)
            for obj in objects:
                for explained in access.to_object(obj, [person, service]):
                    actor = Actor.of(explained.member)
                    allowed = {each for each in access.permissions_on(obj) if actor.can(each, obj)}
                    assert set(explained.reasons) == allowed
                    reverse = set(access.by_role(actor.member)).union(
                        *(each.reasons for each in access.of_member(actor.member) if each.on in (obj, objects[2]))
                    )
                    assert reverse & set(access.permissions_on(obj)) == allowed
            transaction.set_rollback(True)

    check()
