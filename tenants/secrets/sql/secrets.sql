-- Cross-tenant: which tenants hold a value that is revoked, or was replaced before the given time.
CREATE OR REPLACE FUNCTION reins_tenants_with_spent_secrets(replaced_before timestamptz) RETURNS SETOF uuid
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = public, pg_temp AS $$
    SELECT DISTINCT tenant_id FROM secrets_secretversion
    WHERE destroyed_at IS NULL AND (revoked_at IS NOT NULL OR replaced_at < replaced_before);
$$;
