-- A run's one read: its person's memories, oldest first. Null for a service account that names no end user.
CREATE OR REPLACE FUNCTION reins_recall(tenant uuid, agent uuid, place text, member uuid, end_user text) RETURNS json
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('reins.tenant', tenant::text, true);
    IF end_user = '' AND (SELECT is_service FROM tenants_member WHERE id = member) THEN
        RETURN NULL;
    END IF;
    RETURN (
        SELECT COALESCE(json_agg(
            json_build_array(id, kind, (said_at AT TIME ZONE 'UTC')::date, encode(sealed, 'hex')) ORDER BY said_at), '[]')
        FROM memory_memory, COALESCE(edited_at, created_at) AS said_at
        WHERE end_user_digest = end_user AND member_id = member AND agent_id = agent AND environment = place
            AND expires_at > now() AND sealed IS NOT NULL);
END $$;

-- A hold that covers a memory's run covers the memory. While that run may yet repeat the write, an empty row stays.
CREATE OR REPLACE FUNCTION reins_sweep_memories() RETURNS void LANGUAGE plpgsql AS $$
DECLARE moment timestamptz := clock_timestamp();
BEGIN
    PERFORM reins_lock_retention();
    DELETE FROM memory_memory m USING runs_run r
    WHERE m.expires_at <= moment AND r.id = m.run_id AND r.finished_at IS NOT NULL AND NOT reins_is_held(r);
    UPDATE memory_memory m SET sealed = NULL FROM runs_run r
    WHERE m.expires_at <= moment AND m.sealed IS NOT NULL AND r.id = m.run_id AND NOT reins_is_held(r);
END $$;

-- Cross-tenant: where memories have expired.
CREATE OR REPLACE FUNCTION reins_tenants_with_expired_memories() RETURNS SETOF uuid
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = public, pg_temp AS $$
    SELECT DISTINCT tenant_id FROM memory_memory WHERE expires_at <= now();
$$;
