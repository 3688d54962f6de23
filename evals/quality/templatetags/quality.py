"""Controls for pages of lower layers, which cannot import this app."""

from typing import Any
from uuid import UUID

from django import template

from evals.quality.models import BEST_SCORE, LONGEST_COMMENT, Assessment
from runs.models import Conversation, Run

register = template.Library()


def _said_in(conversation_id: UUID, context: Any) -> dict[UUID, Assessment]:
    """Read once for a page, however many turns it has."""
    known: dict[UUID, dict[UUID, Assessment]] = context.render_context.dicts[0].setdefault(__name__, {})
    if conversation_id not in known:
        runs = Run.objects.filter(conversation=conversation_id).values("pk")
        known[conversation_id] = {each.pk: each for each in Assessment.objects.filter(pk__in=runs)}
    return known[conversation_id]


@register.inclusion_tag("quality/feedback.html", takes_context=True)
def feedback_controls(context: Any, run: Run) -> dict[str, Any]:
    open_to_it = run.has_ended and not (run.erased_at or run.parent_id or run.end_user or "rehearsal" in run.metadata)
    if not (open_to_it and run.is_own(context.request.actor)):
        return {}
    return {"run": run, "said": _said_in(run.conversation_id, context).get(run.pk), "longest": LONGEST_COMMENT}


@register.inclusion_tag("quality/score.html", takes_context=True)
def score_controls(context: Any, conversation: Conversation | None) -> dict[str, Any]:
    member = context.request.actor.member
    if not conversation or conversation.end_user_digest or conversation.requester_id != member.pk:
        return {}
    said = next((each for each in _said_in(conversation.pk, context).values() if each.score), None)
    return {"conversation": conversation, "said": said, "scores": range(1, BEST_SCORE + 1), "longest": LONGEST_COMMENT}


@register.filter
def percent(share: float) -> str:
    return f"{share:.1%}".replace(".0%", "%")
