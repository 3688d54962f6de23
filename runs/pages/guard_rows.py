"""A trace's rows for guardrails and citations."""

from django.utils.translation import gettext as _

from runs.models import Event
from runs.pages.rows import Row
from tools.guardrails import words


def checked(event: Event) -> Row:
    data = event.data
    title = _("Guardrails: %(stage)s") % {"stage": str(words.STAGES[data["stage"]]).lower()}
    findings = [
        " ".join([f"{words.CHECKS[each['check']]} ({each['guardrail']})", *each.get("signs", ())])
        for each in data.get("findings", ())
    ]
    state, tone = str(words.OUTCOMES[data["outcome"]]), words.TONES[data["outcome"]]
    return Row(event.seq, "control", title, event.at, event.at, state, tone, "; ".join(findings), symbol="shield-check")


def resolved(event: Event) -> Row:
    titles = {
        "released": _("A person let it through"),
        "answered": _("A person answered in the agent's place"),
        "blocked": _("It was not let through"),
    }
    return Row(event.seq, "control", titles[event.data["outcome"]], event.at, event.at, symbol="shield-check")


def removed(event: Event) -> Row:
    text = ", ".join(event.data["invented"])
    return Row(event.seq, "control", _("Invented citations were removed"), event.at, event.at, text=text, symbol="book")


def cited(event: Event) -> Row:
    row = Row(event.seq, "control", _("Citations"), event.at, event.at, symbol="book")
    if event.data["cited"]:
        row.state, row.tone, row.text = _("Checked"), "green", ", ".join(each["source"] for each in event.data["cited"])
    elif event.data["says_unknown"]:
        row.state = _("It says that it does not know")
    else:
        row.state, row.tone = _("It cites nothing") if event.data["had_evidence"] else _("No evidence"), "yellow"
    return row


ROWS = {
    "guardrail.checked": checked,
    "guardrail.resolved": resolved,
    "citations.removed": removed,
    "answer.cited": cited,
}
