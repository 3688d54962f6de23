"""Whom a search is for, in the words of an access list."""

from dataclasses import dataclass
from typing import Self
from uuid import UUID

from reins.core.db.scope import rows
from tenants.actors import Actor
from tenants.models.base import data_key

EVERYONE = "everyone"


@dataclass(frozen=True)
class Reader:
    member_id: UUID | None = None
    end_user: str | None = None
    agent_id: UUID | None = None  # none: a person searching directly, whom limits to agents do not concern
    environment: str | None = None

    @classmethod
    def of(cls, actor: Actor) -> Self:
        return cls(actor.member.pk if actor.member else None)


def end_user_mark(tenant_id: UUID, end_user: str) -> str:
    """Keyed, because a customer's name is often an address or a phone number."""
    return f"end_user:{data_key(tenant_id).digest(end_user.encode())[:32]}"


def principals(reader: Reader) -> list[str]:
    """Call in the tenant's scope. Acting for an end user sets aside the account's own rights."""
    if reader.end_user:
        [(tenant_id,)] = rows("SELECT reins_tenant()")
        return [EVERYONE, end_user_mark(tenant_id, reader.end_user)]
    if reader.member_id is None:
        return [EVERYONE]
    held = rows(
        """WITH me AS (SELECT id, is_service FROM tenants_member WHERE id = %s AND removed_at IS NULL)
           SELECT 'member:' || id FROM me
           UNION SELECT 'group:' || group_id FROM tenants_groupmember JOIN me ON member_id = me.id
           UNION SELECT 'group:' || g.id FROM tenants_group g, me WHERE g.is_everyone AND NOT me.is_service""",
        [reader.member_id],
    )
    return [EVERYONE, *(name for (name,) in held)]
