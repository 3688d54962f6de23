"""Calling a tool through the gateway, as the engine does, without a run around it."""

from dataclasses import replace
from uuid import uuid4

from reins.core.http import Abort
from tools.registry.gateway import PinnedTool
from tools.registry.models import ToolVersion
from tools.registry.transports.base import Caller


def pinned(shop, version_id):
    with shop.scope():
        return PinnedTool(ToolVersion.objects.select_related("resource").get(pk=version_id))


def register(shop, document):
    version_id = shop.builder.apply(document)[document["name"]]["version_id"]
    shop.operator.post(f"/tool-versions/{version_id}/approve")
    return pinned(shop, version_id)


def caller(shop, **changes):
    member_id = shop.builder.member.pk
    shop.tenant.refresh_from_db()
    base = Caller.outside_runs(shop.tenant.pk, shop.tenant.epoch, "dev", member_id)
    return replace(base, **{"agent": "support", "key": str(uuid4())} | changes)


def use(shop, tool, arguments=None, *, abort=None, timeout=None, **changes):
    return tool.call(tool.checked(arguments or {}), caller(shop, **changes), timeout=timeout, abort=abort or Abort())


def set_secret(shop, name, value, *hosts):
    shop.owner.post("/secrets", {"name": name, "value": value, "hosts": hosts, "environments": ["dev", "prod"]})


def getter(url, **changes):
    http = {"method": "GET", "url": f"{url}/me"}
    return {"kind": "Tool", "name": "me", "description": "Who.", "effect": "read", "http": http} | changes
