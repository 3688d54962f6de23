import pytest
from django.db import ProgrammingError, connection, transaction

from reins.core.db.scope import rows, tenant_scope
from tenants.models import Member


def names():
    return {name for (name,) in rows("SELECT name FROM tenants_member")}


def test_a_query_outside_any_scope_raises(shop):
    assert shop.owner
    with pytest.raises(ProgrammingError, match="outside any tenant scope"):
        list(Member.objects.all())


def test_a_nested_scope_restores_the_outer_tenant(shop, rival):
    shop.person("ours", "user")
    rival.person("theirs", "user")
    with shop.scope():
        with rival.scope():
            assert names() == {"theirs"}
        assert names() == {"ours"}
        with pytest.raises(ZeroDivisionError), rival.scope():
            1 / 0  # noqa: B018
        assert names() == {"ours"}


def test_the_tenant_does_not_outlive_its_scope(shop):
    assert shop.owner
    with transaction.atomic():
        with tenant_scope(shop.tenant.pk):
            assert names() == {"owner"}
        assert rows("SELECT current_setting('reins.tenant')") == [("",)]
    assert not connection.in_atomic_block
