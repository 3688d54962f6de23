import base64
import hashlib
import json
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import parse_qsl, urlsplit

import jwt
import pytest
from django.test import Client

from reins.core.http import Abort
from tenants.secrets.stores import STORES, SecretUnavailable
from tests.desk import ASK_REFUND, refund_document
from tests.servers import HANG_UP, Answer, Service, say
from tests.tools.reach import caller, getter, register, set_secret, use
from tools.credentials import keeping, oauth, tasks


def echo(request):
    return {"target": request.target, "headers": dict(request.headers)}


class Provider(Service):
    """Checks PKCE, and takes each refresh token once."""

    def __init__(self):
        super().__init__(self.token)
        self.issued, self.seconds, self.challenge, self.refresh = 0, 3600, None, None

    def token(self, request):
        form = dict(parse_qsl(request.body.decode()))
        if request.headers["Authorization"] != f"Basic {base64.b64encode(b'reins:client-secret').decode()}":
            return Answer(401, {"error": "invalid_client", "error_description": request.headers["Authorization"]})
        proof = base64.urlsafe_b64encode(hashlib.sha256(form.get("code_verifier", "").encode()).digest()).rstrip(b"=")
        valid = {
            "client_credentials": True,
            "authorization_code": proof.decode() == self.challenge,
            "refresh_token": form.get("refresh_token") == self.refresh,
        }
        if not valid[form["grant_type"]]:
            return Answer(400, {"error": "invalid_grant"})
        self.issued += 1
        self.refresh = f"refresh-token-{self.issued}"
        access = f"access-token-{self.issued}"
        return {"access_token": access, "refresh_token": self.refresh, "expires_in": str(self.seconds)}

    def api(self, request):
        current = request.headers["Authorization"] == f"Bearer access-token-{self.issued}"
        return Answer(200 if current and request.headers["Authorization"] != self.revoked else 401, echo(request))

    revoked = None


def test_each_kind_of_key_is_sent_as_declared_and_never_comes_back(shop):
    with Service(echo) as service:
        set_secret(shop, "key", "ann:s3cret/value", service.host)
        kinds = [{}, {"type": "basic"}, {"type": "api_key", "header": "X-Key"}, {"type": "api_key", "query": "k"}]
        answers = [use(shop, register(shop, getter(service.url, auth={"secret": "key"} | kind))) for kind in kinds]
    bearer, basic, header, query = service.requests
    assert bearer.headers["Authorization"] == "Bearer ann:s3cret/value"
    assert base64.b64decode(basic.headers["Authorization"].removeprefix("Basic ")) == b"ann:s3cret/value"
    assert header.headers["X-Key"] == query.query["k"] == "ann:s3cret/value"
    for answer, request in zip(answers, service.requests, strict=True):
        assert json.loads(answer.text)["target"].startswith("/me")
        for private in ("s3cret", basic.headers["Authorization"][6:], request.headers["Reins-Token"]):
            assert private not in answer.text


def test_environments_and_agents_have_their_own_endpoints_and_secrets(shop):
    with Service(echo) as trial, Service(echo) as live:
        set_secret(shop, "trial", "trial-value", trial.host)
        set_secret(shop, "live", "live-value", live.host)
        set_secret(shop, "own", "own-value", live.host)
        environments = {"prod": {"base_url": f"{live.url}/v2", "secret": "live"}}
        auth = {"secret": "trial", "agents": {"billing": "own"}}
        tool = register(shop, getter(trial.url, auth=auth, environments=environments))
        use(shop, tool)
        use(shop, tool, environment="prod")
        use(shop, tool, environment="prod", agent="billing")
        with pytest.raises(SecretUnavailable, match="may not be sent"):
            use(shop, tool, agent="billing")
    seen = [(each.path, each.headers["Authorization"][7:]) for each in trial.requests + live.requests]
    assert seen == [("/me", "trial-value"), ("/v2/me", "live-value"), ("/v2/me", "own-value")]


def test_mistakes_in_how_a_tool_is_reached_name_their_field(shop):
    url = "https://shop.example"
    for changes, field in [
        ({"http": None}, ""),
        ({"auth": {"type": "oauth2_client", "secret": "a"}}, "auth.token_url"),
        ({"auth": {"secret": "a", "query": "key"}}, "auth.query"),
        ({"environments": {"prod": {"base_url": "https://{order_id}.example"}}}, "environments.prod.base_url"),
        ({"environments": {"prod": {"secret": "a"}}}, "environments.prod.secret"),
        ({"status_query": {"url": url + "/{other}", "when": "result.done"}}, "status_query.url"),
        ({"status_query": {"url": "https://{order_id}/a", "when": "result.done"}}, "status_query.url"),
        ({"status_query": {"url": url, "when": "body.done"}}, "status_query.when"),
    ]:
        errors = shop.builder.apply(refund_document(url, **changes), expect=400)["errors"]
        assert [error["field"] for error in errors] == [field]


def test_a_client_token_is_shared_and_renewed_when_stale_or_refused(shop):
    with Provider() as provider, Service(provider.api) as service:
        auth = {"type": "oauth2_client", "secret": "client", "token_url": provider.url, "scopes": ["a", "b"]}
        tool = register(shop, getter(service.url, auth=auth))
        for hosts in ([service.host], [provider.host]):
            set_secret(shop, "client", "reins:client-secret", *hosts)
            with pytest.raises(SecretUnavailable, match="may not be sent"):
                use(shop, tool)
        assert provider.requests == []
        set_secret(shop, "client", "reins:wrong-secret", service.host, provider.host)
        with pytest.raises(SecretUnavailable, match=r"gave no token \(invalid_client\)"):
            use(shop, tool)

        set_secret(shop, "client", "reins:client-secret", service.host, provider.host)
        who = caller(shop)
        with ThreadPoolExecutor(4) as pool:
            answers = list(pool.map(lambda _: tool.call({}, who, timeout=None, abort=Abort()), range(8)))
        assert ({answer.status for answer in answers}, provider.issued) == ({200}, 1)
        assert "access-token" not in answers[0].text
        assert b"scope=a+b" in provider.requests[-1].body

        provider.revoked, provider.seconds = "Bearer access-token-1", 0.001
        assert (use(shop, tool).status, provider.issued) == (200, 2)
        time.sleep(0.002)
        service.requests.clear()
        assert (use(shop, tool).status, provider.issued, len(service.requests)) == (200, 3, 1)


def delegated(shop, provider, service):
    set_secret(shop, "client", "client-secret", "127.0.0.1")
    urls = {"authorize_url": f"{provider.url}/authorize", "token_url": f"{provider.url}/token"}
    auth = {"type": "oauth2_user", "client_id": "reins", "secret": "client", "scopes": ["calendar"], **urls}
    return register(shop, getter(service.url, auth=auth))


def consent(person, provider):
    """The address to which the provider sends the person back."""
    offer = person.get("/connections/services")["results"][0]
    location = person.browser.post("/connections", {"service": offer["service"]})["Location"]
    asked = dict(parse_qsl(urlsplit(location).query))
    assert (asked["code_challenge_method"], asked["scope"]) == ("S256", "calendar")
    provider.challenge = asked["code_challenge"]
    return f"{urlsplit(asked['redirect_uri']).path}?code=abc&state={asked['state']}"


def test_a_person_s_token_serves_only_them_and_only_where_they_agreed(shop):
    with Provider() as provider, Service(provider.api) as service, Service(echo) as elsewhere:
        tool, me = delegated(shop, provider, service), {"member_id": shop.user.member.pk}
        missing = use(shop, tool, **me)
        assert (missing.status, missing.text.endswith("/connections"), service.requests) == (401, True, [])

        back = consent(shop.user, provider)
        assert "is not yours" in shop.builder.browser.get(back, follow=True).text
        assert "Connected your account" in shop.user.browser.get(back, follow=True).text
        assert "has expired" in shop.user.browser.get(back, follow=True).text
        assert "form-action" not in shop.user.browser.get("/connections")["Content-Security-Policy"]
        answer = use(shop, tool, **me)
        assert (answer.status, "access-token" in answer.text) == (200, False)

        assert use(shop, tool).status == use(shop, tool, end_user="c-1", **me).status == 401
        assert use(shop, delegated(shop, provider, elsewhere), **me).status == 401
        assert (len(service.requests), elsewhere.requests) == (1, [])

        [connection] = shop.user.get("/connections")["results"]
        shop.owner.call("DELETE", f"/connections/{connection['id']}", expect=404)
        shop.user.call("DELETE", f"/connections/{connection['id']}", expect=204)
        assert (use(shop, tool, **me).status, len(service.requests)) == (401, 1)
        assert STORES["files"].held(keeping.folder(shop.tenant.pk)) == []


def test_workers_refresh_a_token_once_and_a_withdrawn_grant_ends_the_connection(shop, monkeypatch):
    with Provider() as provider, Service(provider.api) as service:
        tool = delegated(shop, provider, service)
        provider.seconds = 0.001
        shop.builder.browser.get(consent(shop.builder, provider))
        provider.seconds, who = 3600, caller(shop)
        monkeypatch.setattr(oauth, "slot", lambda *key: oauth.Slot())  # as if each thread were its own process
        with ThreadPoolExecutor(4) as pool:
            statuses = set(pool.map(lambda _: tool.call({}, who, timeout=None, abort=Abort()).status, range(4)))
        assert (statuses, len(provider.requests)) == ({200}, 2)

        provider.revoked, provider.refresh = "Bearer access-token-2", None
        assert "Ask them to connect" in use(shop, tool).text
        assert shop.builder.get("/connections")["results"] == []


def test_the_tokens_of_someone_who_left_are_destroyed(shop):
    with Provider() as provider, Service(provider.api) as service:
        delegated(shop, provider, service)
        shop.user.browser.get(consent(shop.user, provider))
    tasks.destroy_unused_tokens()
    assert len(STORES["files"].held(keeping.folder(shop.tenant.pk))) == 1
    shop.owner.call("DELETE", f"/members/{shop.user.member.pk}", expect=204)
    tasks.destroy_unused_tokens()
    assert STORES["files"].held(keeping.folder(shop.tenant.pk)) == []


def test_a_service_can_verify_who_authorised_a_call(shop, open_desk, settings):
    desk = open_desk(ASK_REFUND, say("Done."))
    run = desk.run()
    desk.decide(run)
    run = desk.drive(run)
    [request] = desk.writes
    token = request.headers["Reins-Token"]
    key = jwt.PyJWKSet.from_dict(Client().get("/.well-known/jwks.json").json())[jwt.get_unverified_header(token)["kid"]]
    claims = jwt.decode(token, key, ["ES256"], audience=desk.service.url, issuer=settings.PUBLIC_URL)
    arguments = json.dumps(request.json, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    assert (
        claims.items()
        >= {
            "tenant": str(shop.tenant.pk),
            "sub": str(shop.builder.member.pk),
            "agent_version": run["agent_version_id"],
            "run": run["id"],
            "approval": run["approvals"][0]["id"],
            "tool": "refund_order@1",
            "arguments_sha256": hashlib.sha256(arguments.encode()).hexdigest(),
        }.items()
    )
    with pytest.raises(jwt.InvalidAudienceError):
        jwt.decode(token, key, ["ES256"], audience="https://other.example")


def test_a_status_query_confirms_only_what_the_service_plainly_says(shop):
    answers = [{"state": "done"}, {"state": "failed"}, {}, Answer(404, {"state": "done"}), Answer(200, "<p>")]
    with Service(lambda request: answers.pop(0) if answers else HANG_UP) as live:
        url, arguments = "http://shop.example", {"order_id": "A/1", "amount": 5}
        set_secret(shop, "key", "live-value", live.host)
        query = {"url": url + "/refunds/{order_id}?key={idempotency_key}", "when": "result.state != 'failed'"}
        reach = {"auth": {"secret": "key"}, "environments": {"prod": {"base_url": live.url}}}
        tool, who = register(shop, refund_document(url, status_query=query, **reach)), caller(shop, environment="prod")
        assert tool.query_status(arguments | {"order_id": ".."}, who, abort=Abort()) is False
        assert [tool.query_status(arguments, who, abort=Abort()) for _ in range(6)] == [True] + [False] * 5
        assert register(shop, refund_document(live.url)).query_status(arguments, who, abort=Abort()) is None
    first = live.requests[0]
    assert (first.target, first.headers["Authorization"]) == (f"/refunds/A%2F1?key={who.key}", "Bearer live-value")
