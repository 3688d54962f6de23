import asyncio
import json
import uuid
from contextlib import asynccontextmanager
from importlib import import_module

import pytest
from asgiref.sync import sync_to_async
from asgiref.testing import ApplicationCommunicator
from django.db import connection
from django.utils import timezone

from reins.core.db.scope import briefly
from tenants import epochs
from tenants.models import Member
from tests.desk import ASK_REFUND
from tests.servers import say


def cookie(person):
    return "; ".join(f"{name}={each.value}" for name, each in person.browser.cookies.items())


@pytest.fixture(autouse=True)
def _server_loaded(db):
    import_module("reins.site.asgi")  # it queries as it loads, which it cannot do inside an event loop


@asynccontextmanager
async def socket(path, cookies):
    path, _, query = path.partition("?")
    headers = [(b"cookie", cookies.encode()), (b"host", b"127.0.0.1:8000"), (b"origin", b"http://127.0.0.1:8000")]
    scope = {"type": "websocket", "scheme": "ws", "path": path, "query_string": query.encode(), "headers": headers}
    link = ApplicationCommunicator(import_module("reins.site.asgi").application, scope)
    await link.send_input({"type": "websocket.connect"})
    try:
        yield link
    finally:
        await link.send_input({"type": "websocket.disconnect", "code": 1000})
        await link.wait(10)


async def heard(link):
    message = await link.receive_output(20)
    return json.loads(message["text"]) if "text" in message else message


async def until_closed(link):
    messages = [await heard(link)]
    while messages[-1]["type"] != "websocket.close":
        messages.append(await heard(link))
    return messages


def transcript(path, cookies):
    async def listen():
        async with socket(path, cookies) as link:
            return await until_closed(link)

    return asyncio.run(listen())


def aside(function, *args):
    return sync_to_async(briefly()(function), thread_sensitive=False)(*args)


def test_a_reader_who_comes_back_hears_of_exactly_what_they_missed(shop, open_desk):
    desk = open_desk(say("Hi"))
    run = desk.run()
    messages = transcript(f"/live/runs/{run['id']}?after=2", cookie(shop.viewer))
    assert [each["seq"] for each in messages[1:-1]] == list(range(3, desk.row(run).seq + 1))
    assert messages[-1]["code"] == 1000


def test_hidden_and_missing_runs_are_refused_alike(shop, rival, open_desk):
    path = f"/live/runs/{open_desk(say('Hi')).run()['id']}"
    assert transcript(path, cookie(shop.builder))[0]["type"] == "websocket.accept"
    [refusal] = transcript(f"/live/runs/{uuid.uuid4()}", cookie(shop.builder))
    for cookies in (cookie(shop.user), cookie(rival.owner), ""):
        assert transcript(path, cookies) == [refusal]
    assert transcript("/live/approvals", "") == [refusal]


@pytest.mark.parametrize("watches_run", [True, False])
def test_an_idle_socket_holds_no_connection_and_closes_with_its_readers_access(shop, open_desk, watches_run):
    desk = open_desk(ASK_REFUND)
    run, viewer = desk.run(), shop.viewer
    path = f"/live/runs/{run['id']}?after={desk.row(run).seq - 1}" if watches_run else "/live/approvals"
    cookies, pool = cookie(viewer), connection.pool
    connection.close()

    def in_use():
        stats = pool.get_stats()
        return stats["pool_size"] - stats["pool_available"]

    before = in_use()  # threads of earlier tests may have ended with one

    def remove():
        with shop.scope():
            Member.objects.filter(pk=viewer.member.pk).update(removed_at=timezone.now())
            epochs.advance()

    async def listen():
        async with socket(path, cookies) as link:
            assert [(await heard(link))["type"] for _ in range(2)] == ["websocket.accept", "changed"]
            async with asyncio.timeout(10):  # the pool may still be opening spare connections
                while in_use() > before:
                    await asyncio.sleep(0.02)
            await aside(remove)
            return await until_closed(link)

    assert [each["type"] for each in asyncio.run(listen())] == ["websocket.close"]
