-- Cross-tenant: leases one upload to an indexer, and tells it nothing but two ids. A base's files are taken one at a
-- time and in order, so that the last upload of a name is its newest revision. Bases take turns.
CREATE OR REPLACE FUNCTION reins_claim_upload(holder uuid, seconds float8) RETURNS TABLE (tenant_id uuid, id uuid)
LANGUAGE sql SECURITY DEFINER SET search_path = public, pg_temp AS $$
    WITH first AS (
        SELECT DISTINCT ON (base_id) id FROM knowledge_upload WHERE state = 'indexing' ORDER BY base_id, created_at, id
    ), chosen AS (
        SELECT u.id FROM knowledge_upload u JOIN first USING (id) JOIN tenants_tenant t ON t.id = u.tenant_id
        WHERE t.is_active AND u.state = 'indexing' AND (u.leased_until IS NULL OR u.leased_until < now())
        ORDER BY random() LIMIT 1 FOR NO KEY UPDATE OF u SKIP LOCKED
    )
    UPDATE knowledge_upload u
    SET lease = holder, leased_until = now() + make_interval(secs => seconds), attempts = attempts + 1
    FROM chosen WHERE u.id = chosen.id RETURNING u.tenant_id, u.id;
$$;

-- Cross-tenant: fails what has waited too long. The scheduler calls it only while no indexer is alive.
CREATE OR REPLACE FUNCTION reins_abandon_uploads(seconds float8, reason text) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = public, pg_temp AS $$
    UPDATE knowledge_upload SET state = 'failed', error = reason, lease = NULL
    WHERE state = 'indexing' AND GREATEST(created_at, leased_until) < now() - make_interval(secs => seconds);
$$;
