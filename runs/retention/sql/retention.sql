-- The application's role cannot delete an original or change an event. These functions can, but only where the tenant's
-- own settings call for it, the run has ended and no hold covers it.

CREATE OR REPLACE FUNCTION reins_is_held(r runs_run) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT EXISTS (
        SELECT FROM retention_hold h WHERE h.tenant_id = r.tenant_id AND h.released_at IS NULL AND CASE
            WHEN h.run_id IS NOT NULL THEN h.run_id = r.id
            WHEN h.member_id IS NOT NULL THEN h.member_id = r.requester_id
            ELSE h.end_user_digest IN ('', (SELECT end_user_digest FROM runs_conversation WHERE id = r.conversation_id))
        END);
$$;

-- Held while purging or placing a hold, so that nothing goes once the hold's transaction has committed.
CREATE OR REPLACE FUNCTION reins_lock_retention() RETURNS void LANGUAGE sql AS $$
    SELECT pg_advisory_xact_lock(hashtextextended('retention' || reins_tenant()::text, 0));
$$;

CREATE OR REPLACE FUNCTION reins_purge(most integer) RETURNS bigint
LANGUAGE sql SECURITY DEFINER SET search_path = public, pg_temp AS $$
    SELECT reins_lock_retention();
    WITH due AS (
        UPDATE runs_run SET purged_at = now() WHERE id IN (
            SELECT id FROM runs_run r
            WHERE tenant_id = reins_tenant() AND purged_at IS NULL AND NOT reins_is_held(r) AND finished_at < (
                SELECT now() - make_interval(days => days) FROM retention_retention WHERE tenant_id = reins_tenant())
            LIMIT most)
        RETURNING id
    ), originals AS (
        DELETE FROM runs_original WHERE tenant_id = reins_tenant() AND run_id IN (SELECT id FROM due)
    )
    SELECT count(*) FROM due;
$$;

-- Masked text can still hold a name or an address, so erasing empties it too. Steps, times and costs stay.
CREATE OR REPLACE FUNCTION reins_erase(most integer, OUT runs integer, OUT marks integer)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = public, pg_temp AS $$
DECLARE
    tenant uuid := reins_tenant();
    blanks jsonb := '{"input": {}, "output": {}, "arguments": {}, "summary": "", "reason": "", "note": "", "error": ""}';
    due uuid[];
BEGIN
    PERFORM reins_lock_retention();
    due := ARRAY(
        SELECT r.id FROM retention_erasure e JOIN runs_run r ON r.id = e.run_id
        WHERE e.tenant_id = tenant AND r.finished_at IS NOT NULL AND NOT reins_is_held(r) LIMIT most);
    DELETE FROM runs_original WHERE tenant_id = tenant AND run_id = ANY(due);
    DELETE FROM runs_tag WHERE tenant_id = tenant AND run_id = ANY(due);
    DELETE FROM retention_erasure WHERE tenant_id = tenant AND run_id = ANY(due);
    DELETE FROM audit_mark WHERE tenant_id = tenant
        AND entry_id IN (SELECT id FROM audit_entry WHERE tenant_id = tenant AND subject_id = ANY(due));
    GET DIAGNOSTICS marks = ROW_COUNT;
    UPDATE runs_event SET
        digest = '', data = data || COALESCE((SELECT jsonb_object_agg(key, value) FROM jsonb_each(blanks) WHERE data ? key), '{}')
    WHERE tenant_id = tenant AND run_id = ANY(due);
    UPDATE runs_run SET
        summary = '', end_user = '', metadata = '{}', error = '', request_digest = '',
        purged_at = COALESCE(purged_at, now()), erased_at = now()
    WHERE id = ANY(due);
    runs := cardinality(due);
END $$;

-- Cross-tenant: where the retention job may have something to do.
CREATE OR REPLACE FUNCTION reins_tenants_with_retention() RETURNS SETOF tenants_tenant
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = public, pg_temp AS $$
    SELECT * FROM tenants_tenant WHERE id IN (
        SELECT tenant_id FROM retention_retention WHERE days IS NOT NULL UNION SELECT tenant_id FROM retention_erasure);
$$;
