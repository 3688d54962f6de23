-- Lanes and concurrency limits. A seat counts while its run's lease lasts, so a crash gives it back.

-- Cross-tenant: a wake-up is sent after its transaction, and so outside any scope. It learns only the queue's name.
CREATE OR REPLACE FUNCTION reins_lane(tenant uuid, run uuid) RETURNS text
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = public, pg_temp AS $$
BEGIN
    RETURN CASE
        WHEN EXISTS (SELECT FROM batches_background WHERE tenant_id = tenant AND run_id = (
            SELECT COALESCE(root_id, id) FROM runs_run WHERE id = run)) THEN 'batch'
        WHEN (SELECT is_key FROM batches_capacity WHERE applies_to_id = tenant) THEN 'key'
        ELSE 'interactive' END;
END $$;

CREATE OR REPLACE FUNCTION reins_tenant_limit(tenant uuid) RETURNS integer LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN COALESCE((SELECT runs_at_once FROM batches_capacity WHERE applies_to_id = tenant), 100);
END $$;

CREATE OR REPLACE FUNCTION reins_taken_seats(tenant uuid) RETURNS TABLE (run_id uuid, agent_id uuid)
LANGUAGE sql STABLE AS $$
    SELECT run_id, agent_id FROM batches_seat s
    WHERE tenant_id = tenant AND (waiting_since IS NULL OR offered_until IS NOT NULL)
        AND COALESCE(offered_until, (SELECT lease_until FROM runs_run WHERE id = s.run_id)) > now();
$$;

-- Seats the run, or puts it in line and returns false. The tenant's lock makes the count exact.
CREATE OR REPLACE FUNCTION reins_take_seat(tenant uuid, run uuid, agent uuid, its_lane text) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    most integer := reins_tenant_limit(tenant);
    agent_most integer := COALESCE(
        (SELECT runs_at_once FROM batches_agentlimit WHERE tenant_id = tenant AND agent_id = agent), most);
    fits boolean;
BEGIN
    PERFORM pg_advisory_xact_lock(hashtextextended(tenant::text, 2));
    -- Far from the limits, there is no need to look at leases.
    SELECT count(*) < least(most, agent_most) INTO fits FROM batches_seat
    WHERE tenant_id = tenant AND (waiting_since IS NULL OR offered_until IS NOT NULL);
    IF NOT fits THEN
        SELECT count(*) < most AND count(*) FILTER (WHERE agent_id = agent) < agent_most INTO fits
        FROM reins_taken_seats(tenant) WHERE run_id <> run;
    END IF;
    INSERT INTO batches_seat AS s (tenant_id, run_id, agent_id, lane, waiting_since)
    VALUES (tenant, run, agent, its_lane, CASE WHEN NOT fits THEN now() END)
    ON CONFLICT (tenant_id, run_id) DO UPDATE SET
        offered_until = NULL, waiting_since = CASE WHEN NOT fits THEN COALESCE(s.waiting_since, now()) END;
    RETURN fits;
END $$;

-- Keeps what room there is for the runs that have waited longest, batch runs last, and returns them to be sent for.
CREATE OR REPLACE FUNCTION reins_offer_seats(tenant uuid, again float8) RETURNS TABLE (run uuid, its_lane text)
LANGUAGE plpgsql AS $$
DECLARE
    most integer;
    room integer;
BEGIN
    PERFORM set_config('reins.tenant', tenant::text, true), pg_advisory_xact_lock(hashtextextended(tenant::text, 2));
    most := reins_tenant_limit(tenant);
    SELECT most - count(*) INTO room FROM reins_taken_seats(tenant);
    IF room <= 0 THEN
        RETURN;
    END IF;
    RETURN QUERY
    WITH RECURSIVE agents (id) AS (  -- one index probe for each agent, however long its line is
        (SELECT agent_id FROM batches_seat WHERE tenant_id = tenant AND waiting_since IS NOT NULL
         ORDER BY agent_id LIMIT 1)
        UNION ALL
        SELECT (SELECT agent_id FROM batches_seat
                WHERE tenant_id = tenant AND waiting_since IS NOT NULL AND agent_id > agents.id
                ORDER BY agent_id LIMIT 1)
        FROM agents WHERE id IS NOT NULL
    ), taken AS (
        SELECT agent_id, count(*) AS seats FROM reins_taken_seats(tenant) GROUP BY agent_id
    ), chosen AS (
        SELECT line.run_id FROM agents
        LEFT JOIN taken ON taken.agent_id = agents.id
        LEFT JOIN batches_agentlimit l ON (l.tenant_id, l.agent_id) = (tenant, agents.id)
        CROSS JOIN LATERAL (
            SELECT * FROM batches_seat
            WHERE tenant_id = tenant AND agent_id = agents.id AND waiting_since IS NOT NULL
                AND (offered_until IS NULL OR offered_until <= now())
            ORDER BY lane DESC, waiting_since
            LIMIT least(room, greatest(COALESCE(l.runs_at_once, most) - COALESCE(seats, 0), 0))) line
        ORDER BY line.lane DESC, line.waiting_since LIMIT room
    )
    UPDATE batches_seat SET offered_until = now() + make_interval(secs => again)
    WHERE tenant_id = tenant AND run_id = ANY (ARRAY(SELECT run_id FROM chosen)) RETURNING run_id, lane::text;
END $$;

-- Cross-tenant: where runs wait for room.
CREATE OR REPLACE FUNCTION reins_crowded_tenants() RETURNS SETOF uuid
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = public, pg_temp AS $$
    SELECT DISTINCT tenant_id FROM batches_seat WHERE waiting_since IS NOT NULL;
$$;

-- Cross-tenant: where a batch is running, or a table that was never started is due to be dropped.
CREATE OR REPLACE FUNCTION reins_tenants_with_batches(stale timestamptz) RETURNS SETOF uuid
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = public, pg_temp AS $$
    SELECT DISTINCT tenant_id FROM batches_batch WHERE status = 'running' OR status = 'draft' AND created_at < stale;
$$;
