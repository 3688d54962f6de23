from decimal import Decimal
from typing import Any, Literal
from uuid import UUID

import msgspec
from django.utils.translation import gettext as _

from agents import validation
from agents.manifest import Manifest, manifest_of
from agents.models import AgentVersion, permission_to_run
from agents.nodes import AgentNode, CodeNode, LlmNode, RetrieveNode, ToolNode
from reins.core.errors import Conflict, Denied, Invalid, NotReady, TooLarge, within
from reins.core.masking import summary
from reins.core.specs import canonical
from runs import inbox
from runs.actions import MAX_INPUT_BYTES, end_user_digest
from runs.batches.models import Background
from runs.engine import events as e
from runs.engine.recording import Recording, history_before, name_of
from runs.engine.script import FaultName, Injected, Script
from runs.models import REHEARSAL, Conversation, Run
from runs.quotas import admit_run
from runs.rehearsals.models import Purpose, Rehearsal, rehearsed
from tenants.acting import action
from tenants.actors import Actor
from tenants.audit.log import record
from tenants.models import Environment, Member
from tenants.roles import Permission

CALLING = (LlmNode, ToolNode, CodeNode, RetrieveNode, AgentNode)


def _member(actor: Actor) -> Member:
    if actor.member is None:
        raise Denied(_("A run needs a person or a service account to answer for it."))
    return actor.member


def _would_lay_bare(run: Run, source_id: UUID) -> bool:
    """The source's earlier turns may quote documents, which a version with no knowledge would repeat in its trace."""
    if manifest_of(run.tenant_id, run.version_id).draws_on_knowledge:
        return False
    source = Run.objects.get(pk=source_id)
    return source.follows and manifest_of(run.tenant_id, source.version_id).draws_on_knowledge


def _open(run: Run, started: e.RunStarted, script: Script, purpose: str, *, batch: bool, actor: Actor) -> Run:
    if script.source and _would_lay_bare(run, script.source):
        script = msgspec.structs.replace(script, masked=True)
    started.rehearsal = msgspec.to_builtins(script) | {"purpose": str(purpose)}
    if len(canonical([started.input, started.rehearsal])) > MAX_INPUT_BYTES:
        raise TooLarge(_("input: A rehearsal's input and given results may be at most 1 MB together."))
    admit_run(actor.tenant, rehearsal=True)
    run.metadata = {REHEARSAL: str(purpose)}  # shown wherever the run is, and inherited by the agents that it calls
    inbox.open_run(run, started)
    settings = msgspec.to_builtins(msgspec.structs.replace(script, results=[], answers=[]))
    Rehearsal.objects.create(
        pk=run.pk, run=run, purpose=purpose, source_id=script.source, settings=settings, started_by=actor.name
    )
    if batch:
        Background.objects.create(run=run)
    return run


def _new_run(version: AgentVersion, environment: str, requester: Member, conversation: Conversation | None) -> Run:
    owner = {
        "tenant_id": version.tenant_id,
        "agent_id": version.resource_id,
        "environment": environment,
        "requester": requester,
    }
    follows = conversation is not None
    return Run(**owner, version=version, conversation=conversation or Conversation(**owner), follows=follows)


def _follow(run: Run, source: Run, *, masked: bool) -> e.RunStarted:
    """How the source began. The run gets its end user, so that erasing or holding their data covers it too."""
    run.end_user, run.conversation.end_user_digest = source.end_user, source.conversation.end_user_digest
    first: e.RunStarted = Recording(source, history_before(source), masked=masked).events[1]
    return first


def _checked(manifest: Manifest, given: dict[str, Any]) -> dict[str, Any]:
    filled: dict[str, Any] = manifest.input.with_defaults(given)
    if problems := manifest.input.problems(filled):
        raise Invalid(*within("input", problems))
    return filled


def _require_priced(version: AgentVersion, environment: str, member: Member) -> None:
    """A version that was never deployed has passed no check, and a model with no price would outrun every budget."""
    versions = [version]
    for one in versions:
        if problems := [each for each in validation.obstacles(one, environment, member) if each.field == "model"]:
            raise NotReady(*problems)
        versions += [called for called in AgentVersion.objects.filter(pk__in=one.pinned) if called not in versions]


@action
def rehearse(
    version: AgentVersion,
    environment: str,
    input: dict[str, Any],
    script: Script,
    *,
    purpose: str,
    conversation_id: UUID | None = None,
    lane: Literal["interactive", "batch"] = "batch",
    end_user: str = "",
    budget_usd: Decimal | None = None,
    actor: Actor,
) -> Run:
    """Run any saved version with no outside effect. `conversation_id` continues an earlier rehearsal of the actor's.

    The actor becomes the requester and so sees the output unmasked. A source is therefore used masked, unless it is
    their own from dev or test, and live reads in staging or prod need an operator's rights. The platform's own actor
    (a shadow release) needs a source, and runs for that run's requester and end user, on its originals.
    `budget_usd` only ever lowers the agent's own.
    """
    actor.require(Permission.TEST_AGENT, version.resource)
    actor.require(permission_to_run(environment), version.resource)
    if script.reads == "live" and Environment(environment).needs_release:
        actor.require(Permission.DECIDE_CALLS, version.resource)
    if end_user and (script.reads == "live" or Environment(environment).needs_release):
        actor.require(Permission.ACT_FOR_CUSTOMERS)
    source = None
    if script.source:
        source = Run.objects.visible_to(actor).filter(pk=script.source).first()
        if source is None:
            raise Invalid.at("source", _("There is no such run."))
        _require_replayable(source, actor)
        if actor.member and not _could_see_it_all(source, actor):
            script = msgspec.structs.replace(script, masked=True)
    member = source.requester if source and actor.member is None else _member(actor)
    if script.model == "live" or script.on_divergence == "live":
        _require_priced(version, environment, member)
    earlier = None
    if conversation_id:
        turns = Run.objects.filter(rehearsed(), conversation=conversation_id, requester=member, parent=None)
        turn = turns.filter(agent=version.resource_id, environment=environment).first()
        if turn is None:
            raise Invalid.at("conversation_id", _("You have no such rehearsal with this agent in this environment."))
        earlier = turn.conversation
    manifest = manifest_of(actor.tenant.pk, version.pk)
    started = e.RunStarted(
        version=manifest.reference, hash=manifest.hash, by=actor.name, input=_checked(manifest, input)
    )
    run = _new_run(version, environment, member, earlier)
    run.key = actor.key
    if budget_usd is not None:
        started.budget_usd = min(budget_usd, manifest.spec.budget.run_usd)
    if end_user:
        started.end_user, run.end_user = end_user, summary(end_user)
        run.conversation.end_user_digest = end_user_digest(run.tenant_id, end_user)
    if source:
        first = _follow(run, source, masked=script.masked)
        started.end_user, started.metadata = first.end_user, first.metadata
    if earlier is None:
        run.conversation.save(force_insert=True)
    _open(run, started, script, Purpose(purpose), batch=lane == "batch", actor=actor)
    if source:
        record(actor, "run.rehearsed", source, purpose=purpose, rehearsal=run.pk, masked=script.masked)
    return run


def why_not_replayable(run: Run) -> str:
    if run.purged_at:
        return _("This run cannot be replayed: its originals were purged, and only masked summaries remain.")
    if run.parent_id:
        return _("This run was called by another agent. Replay the run that called it.")
    return ""


def _require_replayable(source: Run, actor: Actor) -> None:
    actor.require(Permission.REPLAY_RUNS, source.agent)
    if reason := why_not_replayable(source):
        raise Conflict(reason)


def _could_see_it_all(source: Run, actor: Actor) -> bool:
    """Their own test, in which a version of theirs could have copied any result into the output."""
    is_test = not Environment(source.environment).needs_release
    return is_test and source.is_own(actor) and not Rehearsal.objects.filter(pk=source.pk).exclude(source=None).exists()


def _can_still_run(source: Run) -> bool:
    member = Member.objects.current().filter(pk=source.requester_id).first()
    return member is not None and Actor.of(member).can(permission_to_run(source.environment), source.agent)


@action
def replay(
    source: Run,
    *,
    version: AgentVersion | None = None,
    from_seq: int = 0,
    on_divergence: Literal["stop", "live"] = "stop",
    actor: Actor,
) -> Run:
    """An exact replay has the source's requester, so it shows nobody anything new. Any other has the replayer, who
    chose its version, and so gets only masked data."""
    _require_replayable(source, actor)
    version = version or source.version
    if version.resource_id != source.agent_id:
        raise Invalid.at("version", _("Choose a version of %(agent)s.") % {"agent": source.agent})
    if not 0 <= from_seq <= source.seq:
        raise Invalid.at("from_seq", _("This run has events 1 to %(last)d.") % {"last": source.seq})
    exact = version.pk == source.version_id and on_divergence == "stop" and _can_still_run(source)
    requester = source.requester if exact else _member(actor)
    if not exact:
        actor.require(permission_to_run(source.environment), source.agent)
    if on_divergence == "live":
        _require_priced(version, source.environment, requester)
    masked = not (exact or _could_see_it_all(source, actor))
    script = Script(source=source.pk, masked=masked, model="recorded", from_seq=from_seq, on_divergence=on_divergence)
    run = _new_run(version, source.environment, requester, None)
    first = _follow(run, source, masked=masked)
    manifest = manifest_of(source.tenant_id, version.pk)
    # A masked value need not fit its schema, and the original already did.
    given = manifest.input.with_defaults(first.input) if masked else _checked(manifest, first.input)
    started = msgspec.structs.replace(first, version=manifest.reference, hash=manifest.hash, by=actor.name, input=given)
    run.conversation.save(force_insert=True)
    _open(run, started, script, Purpose.REPLAY, batch=False, actor=actor)
    record(actor, "run.replayed", source, replay=run.pk, version=str(version), from_seq=from_seq, masked=masked)
    return run


def targets(manifest: Manifest) -> list[tuple[str, str]]:
    """What a drill can strike: each node that calls something, and each tool that a node's model may call."""
    return [
        (name, name_of(tool))
        for name, node in manifest.nodes.items()
        if isinstance(node, CALLING)
        for tool in ("", *(node.tools if isinstance(node, LlmNode) else ()))
    ]


@action
def drill(
    version: AgentVersion,
    environment: str,
    given: dict[str, Any],
    *,
    node: str,
    tool: str = "",
    fault: FaultName,
    always: bool = True,
    actor: Actor,
) -> Run:
    """Models and reads are live, writes are simulated, and approvals are granted."""
    actor.require(Permission.TEST_AGENT, version.resource)
    if Environment(environment).needs_release:
        raise Invalid.at("environment", _("Drills run in dev or test."))
    possible = targets(manifest_of(actor.tenant.pk, version.pk))
    if (node, "") not in possible:
        names = ", ".join(name for name, each in possible if not each)
        raise Invalid.at("node", _("Choose a node that calls something: %(names)s.") % {"names": names})
    if (node, tool) not in possible:
        raise Invalid.at("tool", _("The model of %(node)s has no such tool.") % {"node": node})
    script = Script(reads="live", faults=[Injected(fault, node, tool, always)])
    run = rehearse(version, environment, given, script, purpose=Purpose.DRILL, lane="interactive", actor=actor)
    record(actor, "run.drilled", run, node=node, tool=tool, fault=fault, always=always)
    return run
