"""A base counts its changes in generations. An index version is a generation, so publishing copies nothing."""

from typing import Any, Self

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from pgvector.django import HalfVectorField
from simple_history.models import HistoricalRecords

from reins.core.db.scope import current_tenant_id
from tenants.actors import Actor
from tenants.models import GroupGrant, Member, Project, Shareable, Tenant, TenantModel, TenantQuerySet, UserGrant
from tenants.models.grants import KNOWLEDGE_GRANTS, as_meta
from tenants.resources.models import Resource, Version
from tenants.roles import Permission
from tools.knowledge.readers import EVERYONE, Reader, principals
from tools.knowledge.spec import KnowledgeSpec


class State(models.TextChoices):
    INDEXING = "indexing", _("Indexing")
    READY = "ready", _("Ready")
    FAILED = "failed", _("Failed")


class KnowledgeBaseQuerySet(TenantQuerySet["KnowledgeBase"]):
    def visible_to(self, actor: Actor) -> Self:
        return self.filter(actor.may(*KNOWLEDGE_GRANTS))


class KnowledgeBase(Shareable, Resource):
    project = models.ForeignKey(Project, models.PROTECT, null=True, blank=True, related_name="knowledge_bases")
    generation = models.PositiveIntegerField(default=0)
    access_changes = models.PositiveIntegerField(default=0)  # every cache is keyed by it
    chunks_made = models.PositiveIntegerField(default=0)

    kind = "KnowledgeBase"
    grantable = KNOWLEDGE_GRANTS
    view_permission = Permission.VIEW_KNOWLEDGE
    edit_permission = share_permission = Permission.EDIT_KNOWLEDGE
    objects = KnowledgeBaseQuerySet.as_manager()  # type: ignore[misc]
    history = HistoricalRecords(excluded_fields=["generation", "access_changes", "chunks_made"])

    class Meta(Resource.Meta):
        default_permissions = ()
        permissions = as_meta(KNOWLEDGE_GRANTS)

    def get_absolute_url(self) -> str:
        return reverse("knowledge-base", args=[self.pk])


class KnowledgeUserGrant(UserGrant):
    content_object = models.ForeignKey(KnowledgeBase, models.CASCADE, related_name="user_grants")


class KnowledgeGroupGrant(GroupGrant):
    content_object = models.ForeignKey(KnowledgeBase, models.CASCADE, related_name="group_grants")


class KnowledgeVersionQuerySet(TenantQuerySet["KnowledgeVersion"]):
    def visible_to(self, actor: Actor) -> Self:
        return self.filter(actor.may(*KNOWLEDGE_GRANTS, path="resource__"))


class KnowledgeVersion(Version):
    resource = models.ForeignKey(KnowledgeBase, models.PROTECT, related_name="versions")
    generation = models.PositiveIntegerField(default=0)

    spec_type = KnowledgeSpec
    spec: KnowledgeSpec
    objects = KnowledgeVersionQuerySet.as_manager()  # type: ignore[misc]

    def get_absolute_url(self) -> str:
        return reverse("knowledge-versions", args=[self.resource_id], query={"version": self.number})


def _everyone() -> list[str]:
    return [EVERYONE]


class UploadQuerySet(TenantQuerySet["Upload"]):
    def visible_to(self, actor: Actor) -> Self:
        return self.filter(actor.may(Permission.EDIT_KNOWLEDGE, path="base__"))


class Upload(TenantModel):
    """A file in the indexer's queue. It leaves once it is indexed, and stays with its reason if it fails."""

    base = models.ForeignKey(KnowledgeBase, models.PROTECT, related_name="uploads")
    name = models.CharField(max_length=255)
    source = models.CharField(max_length=1000)
    file = models.CharField(max_length=100, blank=True)
    size = models.PositiveBigIntegerField(default=0)
    access = models.JSONField(null=True)  # null: a known document keeps its list, and a new one is open to everyone
    author = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+", db_index=False)
    state = models.CharField(max_length=8, choices=State, default=State.INDEXING)
    error = models.TextField(blank=True)
    done = models.PositiveIntegerField(default=0)  # passages
    total = models.PositiveIntegerField(default=0)
    attempts = models.PositiveSmallIntegerField(default=0)
    lease = models.UUIDField(null=True)
    leased_until = models.DateTimeField(null=True)

    objects = UploadQuerySet.as_manager()  # type: ignore[misc]

    class Meta:
        indexes = [
            models.Index(fields=["base", "created_at", "id"], condition=models.Q(state="indexing"), name="upload_queue")
        ]

    def __str__(self) -> str:
        return self.name


class DocumentQuerySet(TenantQuerySet["Document"]):
    def open_to(self, actor: Actor) -> Self:
        """Those whose text the actor may read. No role passes an access list."""
        return self.filter(revoked=False, readers__overlap=principals(Reader.of(actor)))

    def visible_to(self, actor: Actor) -> Self:
        """An editor also sees that the others exist, in order to manage them."""
        return self.open_to(actor) | self.filter(actor.may(Permission.EDIT_KNOWLEDGE, path="base__"))


class Document(TenantModel):
    """Its access list belongs to no version, so that a change applies to all of them at once."""

    base = models.ForeignKey(KnowledgeBase, models.PROTECT, related_name="documents", db_index=False)
    name = models.CharField(max_length=255)
    readers = ArrayField(models.TextField(), default=_everyone)  # see tools.knowledge.readers
    agents = ArrayField(models.UUIDField(), default=list, blank=True)  # none: any
    environments = ArrayField(models.TextField(), default=list, blank=True)  # none: any
    revoked = models.BooleanField(default=False)

    objects = DocumentQuerySet.as_manager()  # type: ignore[misc]

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "base", "name"], name="document_name_once")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("knowledge-document", args=[self.pk])


class RevisionQuerySet(TenantQuerySet["Revision"]):
    def at(self, generation: int) -> Self:
        return self.filter(models.Q(replaced=None) | models.Q(replaced__gt=generation), added__lte=generation)

    def visible_to(self, actor: Actor) -> Self:
        return self.filter(document__in=Document.objects.visible_to(actor))


class Revision(TenantModel):
    document = models.ForeignKey(Document, models.CASCADE, related_name="revisions")
    number = models.PositiveIntegerField()
    hash = models.CharField(max_length=64)
    source = models.CharField(max_length=1000)
    file = models.CharField(max_length=100, blank=True)
    size = models.PositiveBigIntegerField(default=0)
    author = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+", db_index=False)
    added = models.PositiveIntegerField()  # generations
    replaced = models.PositiveIntegerField(null=True)
    # Its passages in order. A chunk knows nothing of its place, so that revisions can share it.
    chunks = ArrayField(models.IntegerField(), default=list)
    pages = ArrayField(models.IntegerField(null=True), default=list)
    sections = ArrayField(models.IntegerField(), default=list)
    words = models.PositiveIntegerField(default=0)

    objects = RevisionQuerySet.as_manager()  # type: ignore[misc]

    class Meta:
        constraints = [models.UniqueConstraint(fields=["tenant", "document", "number"], name="revision_number_once")]


class BitsField(models.Field[Any, Any]):
    def db_type(self, connection: Any) -> str:
        return "varbit"


class Chunk(TenantModel):
    base = models.ForeignKey(KnowledgeBase, models.PROTECT, related_name="+", db_index=False)
    document = models.ForeignKey(Document, models.CASCADE, related_name="chunks")
    number = models.PositiveIntegerField()  # within its base, and never used twice
    hash = models.CharField(max_length=64)
    headings = ArrayField(models.TextField(), default=list)
    text = models.TextField()
    vector = HalfVectorField(null=True)
    signs = BitsField(null=True)  # of the vector: small enough to compare them all, from the index alone

    view_permission = Permission.EDIT_KNOWLEDGE

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["tenant", "base", "number"], include=["signs"], name="chunk_number_once")
        ]


class Posting(models.Model):
    """There are a hundred to a chunk, so the key is the whole row and the only index."""

    pk = models.CompositePrimaryKey("tenant", "term", "chunk", "count", "length")
    tenant = models.ForeignKey(
        Tenant, models.DO_NOTHING, default=current_tenant_id, related_name="+", db_index=False, db_constraint=False
    )
    term = models.BigIntegerField()  # a hash of the base and the word
    chunk = models.IntegerField()
    count = models.SmallIntegerField()
    length = models.SmallIntegerField()

    def __str__(self) -> str:
        return f"{self.term} in {self.chunk}"
