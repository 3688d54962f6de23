"""How bases and documents stand, for pages and the API alike."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from django.apps import apps
from django.db.models import Case, Exists, F, Func, IntegerField, OuterRef, Q, QuerySet, Subquery, Value, When

from tenants.actors import Actor
from tools.knowledge.models import Document, KnowledgeBase, KnowledgeVersion, Revision, State, Upload

MOST_LISTED = 200


def _count(among: QuerySet[Any]) -> Subquery:
    return Subquery(among.values(count=Func("pk", function="count", output_field=IntegerField())))


def with_status(bases: QuerySet[Any], actor: Actor) -> QuerySet[Any]:
    """A base has failed only if it has nothing to offer: one bad file fails alone."""
    uploads, documents = Upload.objects.filter(base=OuterRef("pk")), Document.objects.filter(base=OuterRef("pk"))
    newest = KnowledgeVersion.objects.filter(resource=OuterRef("pk")).order_by("-number")
    status = Case(
        When(Exists(uploads.filter(state=State.INDEXING)), then=Value(State.INDEXING)),
        When(Exists(uploads) & ~Exists(documents), then=Value(State.FAILED)),
        default=Value(State.READY),
    )
    return bases.annotate(  # type: ignore[no-any-return]
        status=status,
        document_count=_count(documents.visible_to(actor)),
        failed_count=_count(uploads.visible_to(actor).filter(state=State.FAILED)),
        version=Subquery(newest.values("number")[:1]),
        unpublished=Q(generation__gt=Subquery(newest.values("generation")[:1])),
    )


def with_revision(documents: QuerySet[Any]) -> QuerySet[Any]:
    """`state` is that of its newest upload. The revision before it stays searchable meanwhile."""
    newest = Revision.objects.filter(document=OuterRef("pk"), replaced=None)
    upload = Upload.objects.filter(base=OuterRef("base"), name=OuterRef("name")).order_by("-created_at")
    return documents.annotate(  # type: ignore[no-any-return]
        revision=Subquery(newest.values("number")),
        source=Subquery(newest.values("source")),
        passages=Subquery(newest.values("chunks__len")),
        changed_at=Subquery(newest.values("created_at")),
        state=Case(
            When(revoked=True, then=Value("revoked")),
            default=Func(Subquery(upload.values("state")[:1]), Value(State.READY), function="COALESCE"),
            output_field=Upload._meta.get_field("state"),
        ),
    )


@dataclass
class Dependent:
    version: Any  # of the agent
    index_version: int
    behind: bool
    environments: list[str]


def dependents(base: KnowledgeBase, actor: Actor) -> list[Dependent]:
    """Each agent's newest version and its deployed ones. The agents app lies above this one, so it is not imported."""
    versions, deployments = (apps.get_model("agents", name).objects for name in ("AgentVersion", "Deployment"))
    numbers = dict(base.versions.values_list("pk", "number"))
    newer = versions.filter(resource=OuterRef("resource"), number__gt=OuterRef("number"))
    current = ~Exists(newer) | Q(pk__in=deployments.values("version"))
    using = versions.visible_to(actor).filter(current, pinned__overlap=list(numbers)).select_related("resource")
    found = list(using.defer("document").order_by("resource__name", F("number").desc())[:MOST_LISTED])
    environments = defaultdict(list)
    for version_id, environment in deployments.filter(version__in=found).values_list("version", "environment"):
        environments[version_id].append(environment)
    oldest = {each: min(numbers[pin] for pin in each.pinned if pin in numbers) for each in found}
    newest = max(numbers.values(), default=0)
    return [Dependent(each, number, number < newest, sorted(environments[each.pk])) for each, number in oldest.items()]
