"""What models, tools and agents share: a name, and a line of immutable versions."""

from typing import TYPE_CHECKING, Any, ClassVar, Self

from django.db import models
from django.utils.functional import cached_property

from reins.core.db.fields import DocumentField
from reins.core.specs import Spec, parse
from tenants.models import Member, TenantModel
from tenants.roles import Permission

if TYPE_CHECKING:
    from django.db.models.fields.related_descriptors import RelatedManager


class Resource(TenantModel):
    name = models.CharField(max_length=64)

    kind: ClassVar[str]
    edit_permission: ClassVar[Permission]
    versions: "RelatedManager[Any]"

    class Meta:
        abstract = True
        constraints = [models.UniqueConstraint(fields=["tenant", "name"], name="%(class)s_name_once")]

    def __str__(self) -> str:
        return self.name

    @cached_property
    def newest(self) -> Any:
        return self.versions.order_by("-number").first()


class Version(TenantModel):
    """A subclass adds the foreign key `resource`, with the related name `versions`."""

    number = models.PositiveIntegerField()
    document = DocumentField()
    hash = models.CharField(max_length=64)
    parent = models.ForeignKey("self", models.PROTECT, null=True, related_name="+", db_index=False)
    author = models.ForeignKey(Member, models.PROTECT, null=True, related_name="+", db_index=False)

    mutable: ClassVar[tuple[str, ...]] = ()
    spec_type: ClassVar[type[Spec]]
    resource: Any

    class Meta:
        abstract = True
        constraints = [models.UniqueConstraint(fields=["tenant", "resource", "number"], name="%(class)s_number_once")]

    def __str__(self) -> str:
        return f"{self.resource.name}@{self.number}"

    @cached_property
    def spec(self) -> Any:
        return parse(self.document, self.spec_type)

    @classmethod
    def find(cls, among: models.QuerySet[Self], reference: str) -> Self | None:
        """`name@2` is that version, and a bare name the newest."""
        name, _, number = reference.partition("@")
        versions = among.filter(resource__name=name).select_related("resource")
        return (versions.filter(number=number) if number else versions).order_by("-number").first()
