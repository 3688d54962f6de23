import io
from xml.etree import ElementTree

import pytest
from django.core.management import CommandError, call_command
from django.test import Client

from reins.core.db.scope import briefly
from reins.core.documents import dump_yaml
from tests.desk import agent_document
from tests.evals.evaluations.bench import HELLO, WHERE, Bench, clerk
from tests.servers import Answer, Service


def reins(request):
    with briefly():
        headers = {"Authorization": request.headers["Authorization"]}
        answer = Client().generic(
            request.method, request.target, request.body, request.headers["Content-Type"], headers=headers
        )
        return Answer(answer.status_code, answer.content)


def test_a_build_passes_or_fails_with_the_gate(shop, open_desk, worker, tmp_path, monkeypatch):
    Bench(open_desk(clerk), WHERE, HELLO)
    monkeypatch.setenv("REINS_API_KEY", shop.builder.key)
    (tmp_path / "agent.yaml").write_text(dump_yaml([agent_document(prompt="You are lazy.")]))

    def run(*arguments):
        printed = io.StringIO()
        try:
            call_command("eval", *arguments, "--url", server.url, "--timeout", "120", stdout=printed)
        except CommandError as error:
            return error.returncode, f"{printed.getvalue()}{error}"
        return 0, printed.getvalue()

    with Service(reins) as server:
        code, printed = run("support", "-f", str(tmp_path / "agent.yaml"), "--junit", str(tmp_path / "out/junit.xml"))
        assert (code, "Task success is 50%" in printed) == (1, True), printed
        code, printed = run("support@2")
        assert (code, "PASSED on attempt 1" in printed) == (0, True), printed
        assert run("nobody") == (2, "There is no nobody, or this key may not see it.")
        assert run("support", "-f", str(tmp_path / "missing.yaml"))[0] == 2
        monkeypatch.setenv("REINS_API_KEY", "wrong")
        assert run("support") == (2, "The server answered 401: This key is unknown, expired or revoked.")
    report = ElementTree.parse(tmp_path / "out/junit.xml")
    failed = [test.get("name") for test in report.iterfind(".//testcase[failure]")]
    assert failed == ["verdict", "task_success min 0.9", "where"]


def test_it_needs_a_server_and_a_key():
    with pytest.raises(CommandError, match="REINS_API_KEY"):
        call_command("eval", "support")
