"""Answers kept in Valkey for the same person, model version and prompt."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from uuid import UUID

import msgspec
import redis

from reins.core import valkey
from tenants.models.base import data_key
from tools.llm.messages import Prompt, Reply

MOST_BYTES = 256_000


@dataclass
class CachedAnswer:
    tenant_id: UUID
    requester_id: UUID
    end_user: str
    environment: str
    model_version_id: UUID
    prompt: Prompt
    seconds: int

    @cached_property
    def _key(self) -> str:
        # The lifetime too, or an agent could be served an answer older than it allows.
        identity = msgspec.json.encode(self, order="sorted")
        return valkey.name(self.tenant_id, "answer", data_key(self.tenant_id).digest(identity))

    def get(self) -> Reply | None:
        with suppress(redis.RedisError):
            if isinstance(sealed := valkey.client().get(self._key), bytes):
                return msgspec.json.decode(data_key(self.tenant_id).decrypt(sealed, self._key.encode()), type=Reply)
        return None

    def put(self, reply: Reply) -> None:
        """Only a finished answer: a decision to call a tool is always made afresh."""
        if reply.finish == "stop" and len(encoded := msgspec.json.encode(reply)) <= MOST_BYTES:
            sealed = data_key(self.tenant_id).encrypt(encoded, self._key.encode())
            with suppress(redis.RedisError):
                valkey.client().set(self._key, sealed, ex=self.seconds)
