-- Cross-tenant: at sign-in, the tenants that have a rule for one of the person's groups, oldest first.
CREATE OR REPLACE FUNCTION reins_tenants_of_claims(claims text[]) RETURNS SETOF tenants_tenant
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = public, pg_temp AS $$
    SELECT * FROM tenants_tenant
    WHERE is_active AND id IN (SELECT tenant_id FROM signin_rule WHERE claim = ANY (claims)) ORDER BY created_at;
$$;

-- Cross-tenant: a change to an account reaches every tenant that it was ever in, suspended ones included.
CREATE OR REPLACE FUNCTION reins_tenants_that_know(person uuid) RETURNS SETOF tenants_tenant
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = public, pg_temp AS $$
    SELECT * FROM tenants_tenant
    WHERE id IN (SELECT tenant_id FROM tenants_member WHERE user_id = person) ORDER BY created_at;
$$;
