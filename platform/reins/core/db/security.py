"""Derives policies, privileges and composite keys from the models, so that a new table cannot miss them.

A model with a `tenant` field is confined to the current tenant. One that sets `mutable` can never be deleted from, and
updated only in the fields that it lists. Each app's `sql/*.sql` files hold its database functions.
"""

from collections.abc import Iterator
from pathlib import Path

from django.apps import apps
from django.core.exceptions import ImproperlyConfigured
from django.db import connection, transaction
from django.db.backends.utils import truncate_name
from django.db.models import Model

from reins.core.db.scope import briefly, rows

CURRENT_TENANT = """
CREATE OR REPLACE FUNCTION reins_tenant() RETURNS uuid LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE tenant uuid := NULLIF(current_setting('reins.tenant', true), '')::uuid;
BEGIN
    IF tenant IS NULL THEN
        RAISE EXCEPTION 'This query is outside any tenant scope.' USING ERRCODE = 'insufficient_privilege';
    END IF;
    RETURN tenant;
END $$
"""


def belongs_to_tenant(model: type[Model]) -> bool:
    return any(field.column == "tenant_id" for field in model._meta.concrete_fields)


def _is_history(model: type[Model]) -> bool:
    return hasattr(model, "instance_type")


def _privileges(model: type[Model]) -> str:
    if model._meta.app_label == "guardian":
        return "SELECT"  # its generic tables have no tenant, so they must stay empty
    mutable = () if _is_history(model) else getattr(model, "mutable", None)
    if mutable is None:
        return "SELECT, INSERT, UPDATE, DELETE"
    columns = ", ".join(f'"{field.column}"' for field in model._meta.concrete_fields if field.name in mutable)
    return "SELECT, INSERT" + (f", UPDATE ({columns})" if columns else "")


def _composite_keys(model: type[Model]) -> Iterator[tuple[str, str, str]]:
    """Foreign keys ignore policies, so each must carry the tenant too."""
    table = model._meta.db_table
    for field in model._meta.concrete_fields:
        parent = field.related_model
        if isinstance(parent, type) and belongs_to_tenant(parent) and not _is_history(model):
            target = parent._meta.db_table
            yield target, f"{target}_tenant_key", "UNIQUE (tenant_id, id)"
            yield (
                table,
                truncate_name(f"{table}_{field.name}_tenant_fk", 63),
                f'FOREIGN KEY (tenant_id, "{field.column}") REFERENCES "{target}" (tenant_id, id)'
                " DEFERRABLE INITIALLY DEFERRED",
            )


def _statements(role: str) -> Iterator[str]:
    # Altering a table locks it, so what is already in place is left alone.
    confined = {name for (name,) in rows("SELECT tablename FROM pg_policies WHERE policyname = 'tenant'")}
    constraints = {name for (name,) in rows("SELECT conname FROM pg_constraint")}
    migrated = set(connection.introspection.table_names())
    yield CURRENT_TENANT
    yield f"GRANT USAGE ON SCHEMA public TO {role}"
    yield f"GRANT SELECT ON django_migrations TO {role}"
    for model in apps.get_models(include_auto_created=True):
        table = model._meta.db_table
        if table not in migrated or model._meta.proxy:
            continue
        yield f'REVOKE ALL ON "{table}" FROM {role}'
        yield f'GRANT {_privileges(model)} ON "{table}" TO {role}'
        if not belongs_to_tenant(model):
            continue
        if table not in confined:
            yield f'ALTER TABLE "{table}" ENABLE ROW LEVEL SECURITY'
            yield f'CREATE POLICY tenant ON "{table}" USING (tenant_id = (SELECT reins_tenant()))'
        for owner, name, definition in _composite_keys(model):
            if name not in constraints:
                constraints.add(name)
                yield f'ALTER TABLE "{owner}" ADD CONSTRAINT "{name}" {definition}'
    for app in apps.get_app_configs():
        for path in sorted(Path(app.path).glob("sql/*.sql")):
            yield path.read_text()


def install(application_role: str) -> None:
    """Run as the owner, after migrations."""
    role = rows("SELECT quote_ident(%s)", [application_role])[0][0]
    with transaction.atomic(), connection.cursor() as cursor:
        for statement in list(_statements(role)):
            cursor.execute(statement)
        for (function,) in rows("SELECT oid::regprocedure::text FROM pg_proc WHERE starts_with(proname, 'reins_')"):
            cursor.execute(f"REVOKE ALL ON FUNCTION {function} FROM PUBLIC")
            cursor.execute(f"GRANT EXECUTE ON FUNCTION {function} TO {role}")


def require_confined_role(role: str | None = None) -> None:
    with briefly():
        [(name, exempt)] = rows(
            """SELECT rolname, rolsuper OR rolbypassrls OR EXISTS (
                   SELECT FROM pg_class WHERE relname = 'django_migrations' AND pg_has_role(r.oid, relowner, 'MEMBER'))
               FROM pg_roles r WHERE rolname = COALESCE(%s, current_user)""",
            [role],
        )
    if exempt:
        raise ImproperlyConfigured(
            f"The database role {name} owns the tables or bypasses row-level security, so tenants would not be "
            "isolated. Put an ordinary role in DATABASE_URL and the owner in DATABASE_OWNER_URL."
        )
