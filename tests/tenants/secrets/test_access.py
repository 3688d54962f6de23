import base64
import logging
from contextlib import suppress
from datetime import timedelta

import pytest
from django.conf import settings as site
from django.db import transaction
from django.utils import timezone

from reins.core.masking import MaskingFormatter
from tenants.secrets import tasks
from tenants.secrets.access import SecretUnavailable, values_for
from tenants.secrets.actions import set_secret
from tenants.secrets.models import SecretVersion
from tenants.secrets.platform import platform_secret, put_platform_secret
from tests.desk import LOOK_UP
from tests.servers import HANG_UP, Answer, Service, say

OLD, NEW = "marmalade-lighthouse", "periwinkle-staircase"


def put(cast, value, hosts=("api.test",)):
    body = {"name": "shop_api", "value": value, "environments": ["dev"], "hosts": list(hosts)}
    return cast.owner.post("/secrets", body)["secrets"][0]


def read(cast, url="https://api.test/orders/{id}", environment="dev", since=None):
    """The URL is only compared, never called."""
    cast.tenant.refresh_from_db()
    since = since or timezone.now()
    return values_for(cast.tenant.pk, "shop_api", environment, url, since=since, epoch=cast.tenant.epoch)


def test_a_value_belongs_to_one_tenant_and_environment(store, shop, rival):
    put(shop, f"{OLD}\r\n")
    assert read(shop) == [OLD]
    for cast, environment in ((shop, "prod"), (rival, "dev")):
        with pytest.raises(SecretUnavailable, match=f"not set in {environment}") as refusal:
            read(cast, environment=environment)
        assert not refusal.value.transient


def test_the_old_value_serves_only_runs_in_flight_until_revoked(store, shop):
    secret, began = put(shop, OLD), timezone.now()
    assert read(shop, since=began) == [OLD]
    put(shop, NEW)
    assert (read(shop, since=began), read(shop)) == ([NEW, OLD], [NEW])
    shop.owner.post(f"/secrets/{secret['id']}/revoke", {"version": 1})
    assert read(shop, since=began) == [NEW]


def test_revoking_the_live_value_does_not_revive_the_old_one(shop):
    secret, began = put(shop, OLD), timezone.now()
    put(shop, NEW)
    assert shop.owner.post(f"/secrets/{secret['id']}/revoke", {"version": 2})["is_revoked"]
    with pytest.raises(SecretUnavailable, match="was revoked"):
        read(shop, since=began)
    put(shop, "third-value")
    assert read(shop) == ["third-value"]


def test_a_cached_old_value_expires_after_a_day_and_is_destroyed(store, shop, monkeypatch):
    secret, began = put(shop, OLD), timezone.now()
    put(shop, NEW)
    tasks.destroy_spent_values()
    assert read(shop, since=began) == [NEW, OLD]
    with monkeypatch.context() as clock:
        clock.setattr(timezone, "now", lambda: began + timedelta(hours=24, minutes=1))
        assert read(shop, since=began) == [NEW]
    with shop.scope():
        SecretVersion.objects.filter(number=1).update(replaced_at=began - timedelta(hours=25))
    tasks.destroy_spent_values()
    live, old = shop.owner.get(f"/secrets/{secret['id']}/versions")["results"]
    assert (live["state"], live["destroyed_at"], old["state"], bool(old["destroyed_at"])) == (
        "live",
        None,
        "expired",
        True,
    )
    assert [store.get(shop.tenant.pk.hex, key) for key in store.held(shop.tenant.pk.hex)] == [NEW]


def test_a_revoked_value_is_destroyed(store, shop):
    shop.owner.post(f"/secrets/{put(shop, OLD)['id']}/revoke", {"version": 1})
    tasks.destroy_spent_values()
    assert store.held(shop.tenant.pk.hex) == []
    with pytest.raises(SecretUnavailable, match="was revoked"):
        read(shop)


@pytest.mark.parametrize(
    ("bound", "allowed", "refused"),
    [
        ("API.test", "http://api.test:8080/", "https://api.test.other.test/"),
        ("api.test", "https://API.TEST/", "https://sub.api.test/"),
        ("api.test", "https://api.test/", "https://api.test@other.test/"),
        ("api.test:443", "https://api.test/", "http://api.test/"),
        ("https://api.test/v1", "https://api.test/v2", "https://api.test:8443/"),
        ("[2001:db8::1]", "http://[2001:db8::1]:81/", "http://[2001:db8::2]/"),
    ],
)
def test_a_value_goes_only_to_its_hosts(shop, bound, allowed, refused):
    put(shop, OLD, [bound])
    assert read(shop, allowed) == [OLD]
    with pytest.raises(SecretUnavailable, match="be sent"):
        read(shop, refused)


def test_adding_a_host_needs_the_value_and_never_sends_the_old_one_there(shop):
    secret, began = put(shop, OLD, ["api.test", "eu.test"]), timezone.now()
    path = f"/secrets/{secret['id']}/hosts"
    assert shop.owner.post(path, {"hosts": ["api.test:443"]})["hosts"] == ["api.test:443"]
    with pytest.raises(SecretUnavailable, match="may not be sent"):
        read(shop, "https://eu.test")
    for wider in ("api.test", "api.test:80", "mine.test"):
        assert "enter the value again" in shop.owner.post(path, {"hosts": [wider]}, expect=400)["detail"]
    put(shop, NEW, ["api.test", "mine.test"])
    assert (read(shop, "https://mine.test", since=began), read(shop, since=began)) == ([NEW], [NEW, OLD])


def test_a_rolled_back_rotation_changes_nothing_and_its_value_is_swept(store, shop, monkeypatch):
    put(shop, OLD)
    with shop.scope():
        set_secret("shop_api", NEW, environments=["dev"], hosts=["api.test"], actor=shop.system)
        transaction.set_rollback(True)
    tasks.destroy_stray_values()
    assert (read(shop), len(store.held(shop.tenant.pk.hex))) == ([OLD], 2)
    monkeypatch.setattr(tasks, "GRACE", timedelta(seconds=-1))
    tasks.destroy_stray_values()
    assert [store.get(shop.tenant.pk.hex, key) for key in store.held(shop.tenant.pk.hex)] == [OLD]


def test_a_second_read_touches_neither_database_nor_vault(vault, shop, settings, django_assert_num_queries):
    put(shop, OLD)
    read(shop)
    settings.VAULT_URL = ""
    with django_assert_num_queries(0):
        found = values_for(
            shop.tenant.pk, "shop_api", "dev", "https://api.test", since=timezone.now(), epoch=shop.tenant.epoch
        )
    assert found == [OLD]


def test_vault_faults_are_told_apart(vault, shop, settings, tmp_path):
    put(shop, OLD)
    body = {"name": "shop_api", "value": NEW, "environments": ["dev"], "hosts": ["api.test"]}
    with Service(lambda request: HANG_UP) as broken:
        for name, value, cause, transient in (
            ("VAULT_URL", broken.url, "cannot be reached", True),
            ("VAULT_TOKEN", "wrong", "refused the token", False),
            ("VAULT_MOUNT", "absent", "refused the token", False),
            ("VAULT_TOKEN_FILE", str(tmp_path / "absent"), "cannot be read", False),
        ):
            right = getattr(settings, name)
            setattr(settings, name, value)
            with pytest.raises(SecretUnavailable, match=cause) as refusal:
                read(shop)
            assert refusal.value.transient == transient
            assert cause in shop.owner.post("/secrets", body, expect=503)["detail"]
            setattr(settings, name, right)
    (tmp_path / "token").write_text(f"{settings.VAULT_TOKEN}\n")
    settings.VAULT_TOKEN, settings.VAULT_TOKEN_FILE = "", str(tmp_path / "token")
    assert read(shop) == [OLD]


def test_a_file_opens_only_in_its_own_place(shop, rival):
    put(shop, OLD), put(rival, NEW)
    [ours], [theirs] = (list((site.HOME / "secrets" / cast.tenant.pk.hex).iterdir()) for cast in (shop, rival))
    assert ours.stat().st_mode & 0o777 == 0o600
    theirs.write_bytes(ours.read_bytes())
    with pytest.raises(SecretUnavailable, match="damaged"):
        read(rival)


def test_a_value_that_was_handed_out_stays_out_of_logs(shop):
    put(shop, "quince-harbour")
    [value] = read(shop)
    error = ValueError(base64.b64encode(value.encode()).decode())
    record = logging.LogRecord("x", logging.ERROR, "", 0, "sent %s", (value,), (ValueError, error, None))
    assert MaskingFormatter().format(record) == "sent ********\nValueError: ********"


def test_a_platform_secret_changes_only_on_commit(store, db):
    put_platform_secret("shared", OLD)
    put_platform_secret("shared", NEW)
    with transaction.atomic():
        put_platform_secret("shared", "rolled-back")
        transaction.set_rollback(True)
    assert platform_secret("shared") == NEW
    with pytest.raises(SecretUnavailable, match="is not set"):
        platform_secret("absent")


def test_a_run_falls_back_on_the_old_value_and_an_echo_of_it_is_kept_nowhere(store, shop, open_desk):
    def echo(request):
        sent = request.headers["Authorization"].split()[1]
        return {"you_sent": sent} if sent == OLD else Answer(401, "unknown")

    desk = open_desk(LOOK_UP, say("Done."), service=echo, lookup={"auth": {"secret": "shop_api"}})
    put(shop, OLD, [desk.service.url])
    run = desk.submit()
    put(shop, NEW, [desk.service.url])
    assert desk.drive(run)["status"] == "SUCCEEDED"
    assert [each.headers["Authorization"] for each in desk.service.requests] == [f"Bearer {NEW}", f"Bearer {OLD}"]
    assert "********" in desk.told
    assert OLD not in desk.told
    # The database's write-ahead log is among these files.
    for path in site.HOME.rglob("*"):
        if path.is_file():
            with suppress(FileNotFoundError):  # PostgreSQL removes files as it goes.
                content = path.read_bytes()
                assert (path, OLD.encode() in content, NEW.encode() in content) == (path, False, False)


def test_a_missing_engine_is_named(vault_server, shop, settings):
    settings.VAULT_URL, settings.VAULT_TOKEN, settings.VAULT_MOUNT = vault_server.url, vault_server.token, "absent"
    with pytest.raises(SecretUnavailable, match="no KV version 2 engine at absent"):
        set_secret("shop_api", NEW, environments=["dev"], hosts=["api.test"], actor=shop.system)
