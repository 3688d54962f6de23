"""An evaluation, as the API gives it, in JUnit XML."""

import re
from itertools import groupby
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_TAGS = {"failed": "failure", "error": "error", "uncounted": "skipped", "pending": "skipped"}
_COUNTS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def printable(text: str) -> str:
    """Without what XML cannot hold or a terminal would obey."""
    return _NOT_XML.sub("\ufffd", text)


def why(result: dict[str, Any]) -> str:
    notes = (f"{fault['note']} {fault['quote']}".strip() for fault in result["faults"])
    return result["error"] or "\n".join(notes) or "Only the judge passed it, so it does not count."


def _test(suite: Element, name: str, tag: str | None, message: str, seconds: float = 0) -> None:
    test = SubElement(suite, "testcase", classname=suite.attrib["name"], name=printable(name), time=f"{seconds:.3f}")
    if tag:
        SubElement(test, tag, message=printable(message.partition("\n")[0])).text = printable(message)


def report(evaluation: dict[str, Any], cases: list[dict[str, Any]]) -> bytes:
    root = Element("testsuites", name=evaluation["version"])
    gate = SubElement(root, "testsuite", name="gate")
    _test(gate, "verdict", None if evaluation["status"] == "passed" else "failure", "\n".join(evaluation["reasons"]))
    for finding in evaluation["findings"]:
        for check in finding["checks"]:
            tag = {"held": None, "skipped": "skipped"}.get(check["outcome"], "failure")
            message = f"{check['outcome']}: {evaluation['metrics'][finding['metric']]}"
            _test(gate, f"{finding['metric']} {check['rule']} {check['limit']:g}", tag, message)
    for dataset, members in groupby(cases, key=lambda case: case["dataset"]):
        suite = SubElement(root, "testsuite", name=dataset)
        for case in members:
            result = case["result"]
            _test(
                suite,
                case["name"],
                _TAGS.get(result["outcome"]),
                why(result),
                result["measures"].get("p95_latency_s", 0),
            )
    for each in (root, *root):
        each.attrib |= {name: str(len(each.findall(f".//{tag}"))) for name, tag in _COUNTS.items()}
    indent(root)
    return bytes(tostring(root, "utf-8", xml_declaration=True))
