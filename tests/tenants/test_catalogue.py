"""Read from PostgreSQL's own catalogue, as the application's role, so that a new table is covered by default."""

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.db import IntegrityError, ProgrammingError

from reins.core.db.scope import rows
from reins.core.db.security import require_confined_role
from tenants.models import Group, GroupMember
from tests.desk import ASK_REFUND

# These hold identities and the platform's own settings, and nothing that belongs to a tenant.
PLATFORM = ("django_", "auth_", "account_", "mfa_", "socialaccount_", "tenants_tenant", "tenants_user")
PLATFORM_SETTINGS = (
    "support_quota",
    "support_egressrule",
    "llm_sharedmodel",
    "support_tenant",
    "support_user",
    "batches_capacity",
)
APPEND_ONLY = ("runs_event", "runs_original", "audit_entry", "llm_modelversion")

TABLES = """
    SELECT relname, relrowsecurity AND (SELECT array_agg(qual) FROM pg_policies WHERE tablename = relname)
                                       = ARRAY['(tenant_id = ( SELECT reins_tenant() AS reins_tenant))']
    FROM pg_class WHERE relkind IN ('r', 'p', 'v', 'm') AND relnamespace = 'public'::regnamespace
"""
COLUMNS = "ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = {0} AND attnum = ANY({1}))"


def confined():
    return [name for name, has_policy in rows(TABLES) if has_policy]


def test_every_table_has_the_policy_or_is_known_to_hold_no_tenants_data(db):
    unprotected = {name for name, has_policy in rows(TABLES) if not has_policy}
    ours = {
        name for name in unprotected if not name.replace("_historical", "_").startswith(PLATFORM + PLATFORM_SETTINGS)
    }
    reachable = {name for name in ours if rows("SELECT has_table_privilege(%s, 'INSERT')", [name])[0][0]}
    assert reachable == set()
    assert {"runs_event", "agents_agentusergrant", "agents_historicaldeployment"} <= set(confined())


def test_sql_with_no_filter_sees_only_the_current_tenant(open_desk, shop, rival):
    desk = open_desk(ASK_REFUND)
    desk.decide(desk.run(metadata={"ticket": 1}))
    assert rival.owner
    seen = {}
    for cast in (shop, rival):
        with cast.scope():
            tenants = {table: rows(f"SELECT DISTINCT tenant_id FROM {table}") for table in confined()}
        assert {row for each in tenants.values() for row in each} == {(cast.tenant.pk,)}
        seen[cast] = {table for table, each in tenants.items() if each}
    assert {"runs_event", "runs_original", "runs_approval", "agents_agentversion"} <= seen[shop] - seen[rival]


def test_keys_between_tenant_tables_carry_the_tenant(db):
    keys = rows(
        f"SELECT conrelid::regclass::text, confrelid::regclass::text, {COLUMNS.format('conrelid', 'conkey')}"
        " FROM pg_constraint WHERE contype = 'f'"
    )
    tables = set(confined())
    between = [(table, parent, set(columns)) for table, parent, columns in keys if {table, parent} <= tables]
    assert between
    assert [key for key in between if (*key[:2], key[2] | {"tenant_id"}) not in between] == []


def test_uniqueness_never_spans_tenants(db):
    indexes = rows(
        f"SELECT indrelid::regclass::text, {COLUMNS.format('indrelid', 'indkey')} FROM pg_index WHERE indisunique"
    )
    tables = set(confined())
    spanning = [each for each in indexes if each[0] in tables and "tenant_id" not in each[1]]
    assert [each for each in spanning if each[1] not in (["id"], ["history_id"])] == []


def test_a_row_cannot_point_at_another_tenant_or_move_there(shop, rival):
    with shop.scope():
        group = Group.objects.get()
    theirs = rival.owner.member
    with pytest.raises(IntegrityError, match="tenant_fk"), shop.scope():
        GroupMember.objects.create(group=group, member_id=theirs.pk)
    with pytest.raises(ProgrammingError, match="row-level security"), shop.scope():
        Group.objects.update(tenant=rival.tenant)


@pytest.mark.parametrize("table", APPEND_ONLY)
def test_records_are_append_only(db, table):
    sql = "SELECT has_any_column_privilege(%s, 'UPDATE'), has_table_privilege(%s, 'DELETE, TRUNCATE')"
    assert rows(sql, [table, table]) == [(False, False)]


def test_functions_that_cross_tenants_fix_their_search_path(db):
    definers = rows("SELECT proname, proconfig FROM pg_proc WHERE prosecdef AND pronamespace = 'public'::regnamespace")
    assert definers
    assert [name for name, config in definers if "search_path=public, pg_temp" not in (config or ())] == []


def test_a_role_that_owns_the_tables_is_refused(db):
    require_confined_role()
    with pytest.raises(ImproperlyConfigured, match="would not be isolated"):
        require_confined_role("reins_owner")
