"""Feedback and reviews. The audit log cannot be erased, so it gets none of their text."""

from dataclasses import replace
from typing import cast

import msgspec
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.manifest import manifest_of
from agents.models import Deployment, permission_to_run
from evals.datasets.actions import put_case
from evals.datasets.capturing import Captured, capture
from evals.datasets.models import Dataset, DatasetVersion
from evals.datasets.spec import Expect
from evals.quality.assessing import assessment_of, locked, store
from evals.quality.models import BEST_SCORE, LONGEST_COMMENT, Assessment
from reins.core.db.scope import rows
from reins.core.errors import Conflict, Denied, Invalid
from reins.core.text import storable
from runs.actions import end_user_digest
from runs.engine import records
from runs.engine.recording import WHOLE, history_before, redactor_for
from runs.models import Conversation, Run
from runs.rehearsals.models import Rehearsal, rehearsed
from tenants.acting import action
from tenants.actors import Actor
from tenants.audit.log import record
from tenants.models import Environment
from tenants.roles import Permission


def _masked(text: str, field: str, run: Run) -> str:
    """As the run's own text is, which also hides the values that its schemas mark."""
    text = storable(text).replace("\r\n", "\n").strip()
    if len(text) > LONGEST_COMMENT:
        raise Invalid.at(field, _("This may be at most 2,000 characters."))
    if not text:
        return ""
    redactor = redactor_for(manifest_of(run.tenant_id, run.version_id), history_before(run))
    for event in records.load([run.pk]).get(run.pk, []):
        redactor.learn(event)
    return redactor.text(text, WHOLE)


def _require_speaker(conversation: Conversation, end_user: str, actor: Actor) -> None:
    if actor.member is None or actor.member.pk != conversation.requester_id:
        raise Denied(_("Only whoever started a conversation can give feedback on it."))
    if permission_to_run(conversation.environment) not in actor.ceiling:
        actor.require(permission_to_run(conversation.environment))
    if conversation.end_user_digest:
        actor.require(Permission.ACT_FOR_CUSTOMERS)
    if end_user_digest(actor.tenant.pk, end_user) != conversation.end_user_digest:
        raise Invalid.at("end_user", _("This must be the end user that the conversation was started for, if any."))


def _settled(run: Run) -> Run:
    run = locked(run.pk)
    if not run.has_ended:
        raise Conflict(_("This run has not ended yet."))
    if run.erased_at:
        raise Conflict(_("This run has been erased."))
    return run


@action
def give_feedback(run: Run, helpful: bool | None, comment: str = "", *, end_user: str = "", actor: Actor) -> Assessment:
    """Replaces what was said before. None takes it back."""
    _require_speaker(run.conversation, end_user, actor)
    if run.parent_id or Rehearsal.objects.filter(pk=run.pk).exists():
        raise Conflict(_("Feedback is for an answer that a person got, not for a rehearsal or a called agent."))
    run = _settled(run)
    assessment = assessment_of(run)
    if helpful is False and assessment.helpful is not False:
        assessment.reopen()
    assessment.helpful, assessment.comment = helpful, "" if helpful is None else _masked(comment, "comment", run)
    record(actor, "feedback.given", run, helpful=helpful)
    return store(assessment)


@action
def score_conversation(
    conversation: Conversation, score: int, comment: str = "", *, end_user: str = "", actor: Actor
) -> Assessment:
    """The score moves to the latest run that has ended, whose version and intent it then counts for."""
    _require_speaker(conversation, end_user, actor)
    if not 1 <= score <= BEST_SCORE:
        raise Invalid.at("score", _("Give a score from 1 to 5."))
    rows("SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))", [f"score {conversation.pk}"])
    last = conversation.runs.filter(~rehearsed(), parent=None, finished_at__isnull=False).order_by("created_at").last()
    if last is None:
        raise Conflict(_("This conversation has no answer to score yet."))
    for earlier in Assessment.objects.filter(pk__in=conversation.runs.values("pk"), score__isnull=False):
        locked(earlier.pk)
        Assessment.objects.filter(pk=earlier.pk).update(score=None, score_comment="")
    run = _settled(last)
    assessment = assessment_of(run)
    assessment.score, assessment.score_comment = score, _masked(comment, "comment", run)
    record(actor, "conversation.scored", run, score=score)
    return store(assessment)


def _on_trial(run: Run) -> bool:
    live = Deployment.objects.filter(agent=run.agent_id, environment=run.environment, version=run.version_id)
    return Environment(run.environment).needs_release and not live.exists()


@action
def review(run: Run, good: bool, note: str = "", *, actor: Actor) -> Assessment:
    """Any run that has ended can be reviewed, and a later review replaces an earlier one."""
    actor.require(Permission.REVIEW_RUNS, run.agent)
    run = locked(run.pk)
    if not run.has_ended:
        raise Conflict(_("This run has not ended yet."))
    if run.erased_at and note.strip():
        raise Invalid.at("note", _("This run has been erased, so it cannot keep a note."))
    # Or an author could keep their own canary from being rolled back.
    alone = good and _on_trial(run) and actor.require_second_person(run.version.author, run)
    assessment = assessment_of(run)
    before = {"good": assessment.good}
    assessment.good, assessment.note = good, _masked(note, "note", run)
    assessment.reviewer, assessment.reviewed_at = actor.member, timezone.now()
    record(actor, "run.reviewed", run, before=before, after={"good": good}, **({"alone": True} if alone else {}))
    return store(assessment)


@action
def make_case(assessment: Assessment, dataset: Dataset | None = None, *, actor: Actor) -> Captured:
    """A case expects its run's calls. A faulted run's would make the fault the standard, so they are left out."""
    captured = capture(assessment.run, dataset, actor=actor)
    if not (captured.is_new and assessment.is_faulted):
        return captured
    version = captured.version
    case = version.spec.cases[captured.number - 1]
    case = msgspec.structs.replace(case, expect=Expect(), tags=[*case.tags, "faulted"])
    saved = put_case(version.resource, captured.number, case, based_on=version.number, actor=actor)
    return replace(captured, version=cast(DatasetVersion, saved.version))
