"""WebSockets for the pages. They say "changed", and the page reads itself again; only a model's text is carried."""

import asyncio
import logging
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from typing import Any
from urllib.parse import parse_qs

from asgiref.sync import sync_to_async
from channels.generic.websocket import AsyncJsonWebsocketConsumer

from reins.core import valkey
from reins.core.db.scope import briefly, tenant_scope
from runs.live import hints
from runs.live.follow import follow
from runs.models import Run
from tenants import epochs
from tenants.actors import Actor
from tenants.identity import actor_for_session
from tenants.models import User

logger = logging.getLogger(__name__)

Messages = AsyncGenerator[dict[str, Any]]
CHANGED = {"type": "changed"}
FINISHED, FAULT = 1000, 4500  # the browser connects again after any code but the first
RECHECK_SECONDS = 30


class Reader(AsyncJsonWebsocketConsumer):
    channel_layer_alias = ""  # none: it subscribes by itself, to exactly its groups
    actor: Actor
    _relay: asyncio.Task[None] | None = None

    def admits(self) -> bool:
        return True

    def messages(self) -> Messages:
        raise NotImplementedError

    @sync_to_async(thread_sensitive=False)
    def _admit(self) -> bool:
        user = self.scope["user"]
        with briefly():
            actor = actor_for_session(user, self.scope["session"]) if isinstance(user, User) else None
            if actor is None:
                return False
            self.actor = actor
            with tenant_scope(actor.tenant.pk):
                return self.admits()

    @sync_to_async(thread_sensitive=False)
    def is_signed_in(self) -> bool:
        session = self.scope["session"]
        with briefly(), tenant_scope(self.actor.tenant.pk):
            return bool(session.exists(session.session_key) and self.actor.refreshed())

    async def connect(self) -> None:
        if not await self._admit():
            await self.close()  # type: ignore[no-untyped-call]
            return
        await self.accept()  # type: ignore[no-untyped-call]
        self._relay = asyncio.create_task(self._send_all())

    async def _send_all(self) -> None:
        clock, code = asyncio.get_running_loop().time, FINISHED
        checked = clock()
        try:
            async with aclosing(self.messages()) as messages:
                async for message in messages:
                    if clock() - checked > RECHECK_SECONDS:
                        if not await self.is_signed_in():
                            break
                        checked = clock()
                    if message["type"] != "idle":
                        await self.send_json(message)  # type: ignore[no-untyped-call]
        except OSError:
            code = FAULT  # usually the browser, which has just left
        except Exception:
            logger.exception("Live updates failed.")
            code = FAULT
        with suppress(OSError, RuntimeError):
            await self.close(code)  # type: ignore[no-untyped-call]

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None, **kwargs: Any) -> None:
        """Browsers have nothing to say here."""

    async def disconnect(self, code: int) -> None:
        if self._relay:
            self._relay.cancel()
            await asyncio.wait([self._relay])


class RunReader(Reader):
    """`?after=N` continues after the event that the page last showed."""

    run: Run | None

    def admits(self) -> bool:
        self.run = Run.objects.visible_to(self.actor).filter(pk=self.scope["url_route"]["kwargs"]["pk"]).first()
        return self.run is not None

    async def messages(self) -> Messages:
        assert self.run  # noqa: S101
        after = parse_qs(self.scope["query_string"]).get(b"after", [b""])[0][:9]
        async with aclosing(follow(self.actor, self.run, int(after) if after.isdigit() else 0)) as updates:
            async for update in updates:
                yield CHANGED | {"seq": update.seq} if update.seq else {"type": update.type, **update.data}


class ApprovalsReader(Reader):
    async def messages(self) -> Messages:
        tenant_id = self.actor.tenant.pk
        async with valkey.subscription(hints.approvals_group(tenant_id), epochs.group(tenant_id)) as subscription:
            while True:
                # Also at first and after a silence, since the queue may have changed with no hint arriving.
                yield CHANGED
                with suppress(TimeoutError):
                    hint = await asyncio.wait_for(subscription.receive(), RECHECK_SECONDS)
                    if hint["type"] != "approvals" and not await self.is_signed_in():
                        return
