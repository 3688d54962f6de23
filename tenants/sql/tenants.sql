-- Steps hold this lock shared while they commit, so none can commit on an epoch that it read before the change.
CREATE OR REPLACE FUNCTION reins_advance_epoch() RETURNS uuid LANGUAGE sql AS $$
    SELECT pg_advisory_xact_lock(hashtextextended(reins_tenant()::text, 0));
    UPDATE tenants_tenant SET epoch = epoch + 1 WHERE id = reins_tenant() RETURNING id;
$$;

-- Cross-tenant: a key decides the tenant, so it is looked up before there is one.
CREATE OR REPLACE FUNCTION reins_tenant_of_key(key_hash text) RETURNS uuid
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = public, pg_temp AS $$
    SELECT tenant_id FROM tenants_apikey WHERE hash = key_hash;
$$;

-- Cross-tenant: the tenants that a person can switch between, oldest membership first.
CREATE OR REPLACE FUNCTION reins_tenants_of_user(person uuid) RETURNS SETOF tenants_tenant
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = public, pg_temp AS $$
    SELECT t.* FROM tenants_member m JOIN tenants_tenant t ON t.id = m.tenant_id
    WHERE m.user_id = person AND m.removed_at IS NULL AND t.is_active ORDER BY m.created_at;
$$;
