import http.client
import subprocess
import sys

import pytest
from django.conf import settings
from django.test import Client
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from runs.api import Runs
from tests import stack
from tests.desk import Desk


def test_only_the_admin_may_run_what_is_not_in_a_file(shop):
    for path in ("/accounts/login/", "/support", "/api/v1/docs", "/api/v1/runs", "/nowhere"):
        answer = shop.owner.browser.get(path)
        assert "default-src 'none'" in answer["Content-Security-Policy"]
        assert "unsafe" not in answer["Content-Security-Policy"]
        assert "no-store" in answer["Cache-Control"]
    assert "script-src 'self' 'unsafe-eval'" in Client().get("/admin/")["Content-Security-Policy"].split("; ")


def test_static_files_may_be_cached(db):
    first = Client().get("/static/admin/css/base.css")
    assert "max-age" in first["Cache-Control"]
    assert len(first.content) == int(first["Content-Length"]) > 0
    assert Client().get("/static/admin/css/base.css", headers={"If-None-Match": first["ETag"]}).status_code == 304


def test_cookies_are_hidden_from_scripts(shop):
    person = shop.owner.member.user
    person.set_password("a long enough password")
    person.save()
    cookies = Client().post("/accounts/login/", {"login": person.email, "password": "a long enough password"}).cookies
    assert set(cookies) == {settings.SESSION_COOKIE_NAME, settings.CSRF_COOKIE_NAME}
    assert all(cookie["httponly"] and cookie["samesite"] == "Lax" for cookie in cookies.values())


def test_under_https_the_deployment_checks_pass(db):
    done = stack.run_reins(
        settings.HOME,
        "check",
        "--deploy",
        "--tag=security",
        "--fail-level=WARNING",
        env={"REINS_URL": "https://reins.example"},
    )
    assert done.returncode == 0, done.stderr


def test_installations_on_two_ports_name_their_cookies_differently(tmp_path):
    program = [sys.executable, "-Pc", "from reins.site.settings import *; print(SESSION_COOKIE_NAME, CSRF_COOKIE_NAME)"]
    names = [
        subprocess.check_output(program, env=stack.environment(tmp_path, {"REINS_URL": url}), text=True).split()
        for url in ("https://reins.example", "https://reins.example:8443")
    ]
    assert len({name for pair in names for name in pair if name.startswith("__Host-")}) == 4


def test_a_fault_in_the_api_is_problem_details(shop, monkeypatch):
    monkeypatch.setattr(Runs, "get_queryset", lambda self: 1 / 0)
    shop.owner.client.raise_request_exception = False
    assert "division" not in shop.owner.get("/runs", expect=500)["detail"]


def test_a_socket_opens_only_from_the_sites_own_origin_and_on_a_known_path(shop, address):
    cookie = {"Cookie": f"{settings.SESSION_COOKIE_NAME}={shop.owner.browser.session.session_key}"}

    def status(origin, path="/live/approvals"):
        try:
            with connect(f"ws://{address}{path}", origin=origin, additional_headers=cookie, proxy=None):
                return 101
        except InvalidStatus as refusal:
            return refusal.response.status_code

    assert status(f"http://{address}") == 101
    assert status(f"http://{address}", "/live/nothing") == 403
    for origin in ("http://127.0.0.1:1", f"https://{address}", "http://other.example", "null", None):
        assert status(origin) == 403


@pytest.mark.parametrize("declared", [True, False])
def test_a_body_over_the_limit_is_refused_before_it_has_all_arrived(address, declared):
    size = settings.DATA_UPLOAD_MAX_MEMORY_SIZE + 1
    client = http.client.HTTPConnection(address, timeout=20)
    client.putrequest("POST", "/api/v1/apply")
    client.putheader(*("Content-Length", size) if declared else ("Transfer-Encoding", "chunked"))
    client.endheaders(None if declared else b"%x\r\n%s\r\n" % (size, bytes(size)))
    answer = client.getresponse()
    assert (answer.status, b"larger than 10 MB" in answer.read()) == (413, True)
    client.close()


def test_a_stream_passes_the_middleware_unbuffered(shop, address):
    with Desk(shop) as desk:
        run = desk.submit()  # no worker takes it, so its stream stays open
    client = http.client.HTTPConnection(address, timeout=20)
    client.request("GET", f"/api/v1/runs/{run['id']}/events", headers={"Authorization": f"Bearer {shop.builder.key}"})
    assert any(b"run.started" in line for line in client.getresponse())
    client.close()
