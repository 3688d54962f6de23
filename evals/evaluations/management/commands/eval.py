import os
import time
from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

import urllib3
from django.core.management import BaseCommand, CommandError

from evals.evaluations import junit, metrics
from reins.core.ui.formats import money

FAILED, NO_VERDICT = 1, 2
MOST_LISTED = 20


def no_verdict(message: str) -> CommandError:
    return CommandError(junit.printable(message), returncode=NO_VERDICT)


class Server:
    def __init__(self, url: str, key: str) -> None:
        self.url, self._key = url.rstrip("/"), key
        # Applying and evaluating can both be repeated, so a restart of the server does not fail the build.
        retries = urllib3.Retry(
            5, backoff_factor=0.5, status_forcelist=(429, 502, 503, 504), allowed_methods=None, raise_on_status=False
        )
        self._pool = urllib3.PoolManager(retries=retries, timeout=120)

    def call(self, method: str, path: str, body: bytes | None = None) -> Any:
        headers = {"Authorization": f"Bearer {self._key}"} | ({"Content-Type": "application/yaml"} if body else {})
        try:
            response = self._pool.request(method, f"{self.url}/api/v1{path}", body, headers=headers, redirect=False)
        except urllib3.exceptions.HTTPError as error:
            raise no_verdict(f"{self.url} could not be reached: {getattr(error, 'reason', error)}") from None
        try:
            answer = response.json()
        except ValueError:
            raise no_verdict(f"{self.url} answered {response.status}, and not as Reins does. Check --url.") from None
        if response.status >= 300:
            raise no_verdict(f"The server answered {response.status}: {answer.get('detail', '')}")
        return answer

    def every(self, path: str, **query: object) -> Iterator[Any]:
        following = urlencode({"limit": 200, **query})
        while following:
            page = self.call("GET", f"{path}?{following}")
            yield from page["results"]
            following = urlsplit(page["next"] or "").query


class Command(BaseCommand):
    help = (
        "Evaluates an agent on a Reins server, with the key in REINS_API_KEY. "
        "Exits with 0 if the gate passes, 1 if it fails and 2 if there is no verdict."
    )
    requires_system_checks = ()

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("agent", help="A name for its newest version, or NAME@NUMBER.")
        parser.add_argument("--url", default=os.environ.get("REINS_URL"), help="The server. By default REINS_URL.")
        parser.add_argument("-f", "--file", type=Path, action="append", default=[], help="Apply this YAML first.")
        parser.add_argument("--junit", type=Path, help="Write JUnit XML here.")
        parser.add_argument("--timeout", type=float, default=3600, help="Seconds to wait. By default 3600.")

    def handle(self, *args: Any, agent: str, url: str, file: list[Path], timeout: float, **options: Any) -> None:
        key = os.environ.get("REINS_API_KEY", "").strip()
        if not (url and key.isascii() and key.isprintable() and key):
            raise no_verdict("Give the server with --url or REINS_URL, and a key in REINS_API_KEY.")
        server = Server(url, key)
        try:
            started = server.call("POST", f"/versions/{self._version(server, agent, file)}/evaluate")
            self.stdout.write(f"Evaluating {started['version']}: {server.url}/evaluations/{started['id']}")
            evaluation = self._wait(server, started, timeout)
            cases = list(server.every(f"/evaluations/{started['id']}/cases"))
            self._tell(evaluation, cases)
            if path := options["junit"]:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(junit.report(evaluation, cases))
        except OSError as error:
            raise no_verdict(str(error)) from None
        if evaluation["status"] != "passed":
            raise CommandError(f"{evaluation['version']} failed its gate.", returncode=FAILED)

    def _version(self, server: Server, reference: str, files: list[Path]) -> str:
        name, _, number = reference.partition("@")
        text = b"\n---\n".join(path.read_bytes().removeprefix(b"\xef\xbb\xbf") for path in files)
        applied = server.call("POST", "/apply", text)["applied"] if files else []
        for each in applied:
            self.stdout.write(f"{each['kind']} {each['name']}: {each['result']}")
        # Its own version, though another build may have applied a newer one meanwhile.
        own = [each["version_id"] for each in applied if (each["kind"], each["name"]) == ("Agent", name)]
        if own and not number:
            return str(own[-1])
        for found in server.every("/agents", name=name):
            for version in server.every(f"/agents/{found['id']}/versions"):
                if number in ("", str(version["number"])):
                    return str(version["id"])
        raise no_verdict(f"There is no {reference}, or this key may not see it.")

    def _wait(self, server: Server, evaluation: Any, seconds: float) -> Any:
        began, told = time.monotonic(), None
        while evaluation["status"] == "running":
            progress, waited = evaluation["progress"], time.monotonic() - began
            if told != (told := progress["done"]):
                self.stdout.write(f"  {told} of {progress['total']} done, {money(progress['cost_usd'])}")
                self.stdout.flush()
            if waited > seconds:
                raise no_verdict(f"There is no verdict after {seconds:g} s. The evaluation goes on.")
            time.sleep(min(0.25 + waited / 10, 5))
            evaluation = server.call("GET", f"/evaluations/{evaluation['id']}")
        return evaluation

    def _tell(self, evaluation: Any, cases: list[Any]) -> None:
        lines = []
        for finding in evaluation["findings"]:
            metric, ours, theirs = finding["metric"], finding["estimate"], finding["baseline"]
            if ours:
                live = f"  (live: {metrics.written(metric, theirs['value'])})" if theirs else ""
                lines.append(f"  {metrics.label(metric):<24}{metrics.written(metric, ours['value']):>12}{live}")
        failed = [case for case in cases if case["result"]["outcome"] in ("failed", "error")]
        lines += [f"  x {case['dataset']} {case['name']}: {junit.why(case['result'])}" for case in failed[:MOST_LISTED]]
        cost = money(evaluation["progress"]["cost_usd"])
        lines.append(
            f"{evaluation['status'].upper()} on attempt {evaluation['attempt']}. "
            f"Failed cases: {len(failed)}. Cost: {cost}."
        )
        for line in [*lines, *(f"  {reason}" for reason in evaluation["reasons"])]:
            self.stdout.write(junit.printable(line).replace("\n", " ").replace("\r", " "))
