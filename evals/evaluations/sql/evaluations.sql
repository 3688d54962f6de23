-- Cross-tenant: where an evaluation is running.
CREATE OR REPLACE FUNCTION reins_tenants_evaluating() RETURNS SETOF uuid
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = public, pg_temp AS $$
    SELECT DISTINCT tenant_id FROM evaluations_evaluation WHERE status = 'running';
$$;
