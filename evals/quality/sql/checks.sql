-- Cross-tenant: which agents have checks.
CREATE OR REPLACE FUNCTION reins_all_checks() RETURNS TABLE (tenant_id uuid, id uuid)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = public, pg_temp AS $$
    SELECT c.tenant_id, c.id FROM quality_checks c JOIN tenants_tenant t ON t.id = c.tenant_id WHERE t.is_active;
$$;
