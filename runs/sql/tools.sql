-- Puts a call on record against its tier's daily cap and its `unique_by`, or refuses the step. The tool is locked.
CREATE OR REPLACE FUNCTION reins_stake(tenant uuid, run uuid, stake jsonb) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    tool uuid := stake->>'tool_id';
    taken numeric := stake->>'weight';
    twin uuid;
BEGIN
    DELETE FROM runs_stake WHERE run_id = run AND call = (stake->>'call')::integer;
    IF stake->>'sameness' <> '' AND stake->>'twin_key' IS NOT NULL THEN
        SELECT run_id INTO twin FROM runs_stake WHERE sameness = stake->>'sameness' AND sameness <> '' AND NOT released
        ORDER BY created_at LIMIT 1;
        IF FOUND THEN
            PERFORM reins_refuse(stake->>'twin_key', jsonb_build_object('run_id', twin));
        END IF;
    END IF;
    IF stake->>'cap' <> '' AND (
        SELECT taken + COALESCE(sum(weight), 0) > (stake->>'per_tool')::numeric
            OR taken + COALESCE(sum(weight) FILTER (WHERE person = stake->>'person'), 0) > (stake->>'per_user')::numeric
        FROM runs_stake
        WHERE tool_id = tool AND created_at >= date_trunc('day', now(), 'UTC') AND NOT released
            AND environment = stake->>'environment' AND cap = stake->>'cap'
    ) THEN
        PERFORM reins_refuse(stake->>'cap_key', 'true');
    END IF;
    INSERT INTO runs_stake (id, tenant_id, created_at, run_id, call, tool_id, environment, sameness, person, cap, weight,
                            sent, released)
    VALUES ((stake->>'id')::uuid, tenant, clock_timestamp(), run, (stake->>'call')::integer, tool, stake->>'environment',
            stake->>'sameness', stake->>'person', stake->>'cap', taken, false, false);
END $$;

-- A call's approver was shown the twins before it. It may not follow a later one that has been sent; nor come back,
-- once released, when a later one was put to its approver as if this one were gone.
CREATE OR REPLACE FUNCTION reins_send_stake(run uuid, sending jsonb) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    mine runs_stake;
    twin uuid;
BEGIN
    SELECT * INTO mine FROM runs_stake WHERE run_id = run AND call = (sending->>'call')::integer AND (released OR NOT sent);
    IF NOT FOUND THEN
        RETURN;
    END IF;
    SELECT run_id INTO twin FROM runs_stake
    WHERE sameness = mine.sameness AND sameness <> '' AND NOT released AND created_at > mine.created_at
        AND (sent OR mine.released)
    ORDER BY created_at LIMIT 1;
    IF FOUND THEN
        PERFORM reins_refuse(sending->>'key', jsonb_build_object('run_id', twin));
    END IF;
    UPDATE runs_stake SET sent = true, released = false WHERE id = mine.id;
END $$;

-- The part of a step that concerns tools and people. See runs.engine.tool_calls.effects.
CREATE OR REPLACE FUNCTION reins_step_tools(tenant uuid, run uuid, effects jsonb) RETURNS void LANGUAGE plpgsql AS $$
DECLARE item jsonb;
BEGIN
    IF effects ? 'released' THEN
        UPDATE runs_stake SET released = true WHERE run_id = run AND effects->'released' @> to_jsonb(call);
    END IF;
    IF effects ?| '{stakes,sending}' THEN
        -- In one order, or two steps that each concern two tools could deadlock.
        PERFORM pg_advisory_xact_lock(hashtextextended('stake' || tool, 0)) FROM (
            SELECT DISTINCT jsonb_path_query(effects, '$.*[*].tool_id')::text AS tool ORDER BY 1) AS tools;
        FOR item IN SELECT jsonb_array_elements(effects->'sending') LOOP
            PERFORM reins_send_stake(run, item);
        END LOOP;
        FOR item IN SELECT jsonb_array_elements(effects->'stakes') LOOP
            PERFORM reins_stake(tenant, run, item);
        END LOOP;
    END IF;
    IF effects ? 'approvals' THEN
        INSERT INTO runs_approval (id, tenant_id, created_at, run_id, call, source, tool_version_id, hash, confirm, approvers,
                                   status, over_daily_cap, claimed_by_id, escalate_at, expire_at)
        SELECT approval_id, tenant, now(), run, call, source, tool_version_id, hash, confirm, approvers,
            'pending', over_daily_cap IS TRUE, claimed_by,
            now() + make_interval(secs => escalate_after), now() + make_interval(secs => reject_after)
        FROM jsonb_to_recordset(effects->'approvals')
                AS (event jsonb, source integer, claimed_by uuid, escalate_after float8, reject_after float8),
            jsonb_to_record(event) AS (approval_id uuid, call integer, tool_version_id uuid, hash text, confirm text,
                                       approvers text[], over_daily_cap boolean);
    END IF;
    IF effects ? 'receipts' THEN
        PERFORM reins_record(effects->'receipts');
    END IF;
    IF effects ? 'withdraw' THEN
        UPDATE runs_approval SET status = 'cancelled', decided_at = now() WHERE run_id = run AND status = 'pending';
    END IF;
END $$;

-- Cross-tenant: where approvals are waiting, or with `overdue` have passed a deadline.
CREATE OR REPLACE FUNCTION reins_tenants_with_approvals(overdue boolean) RETURNS SETOF tenants_tenant
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = public, pg_temp AS $$
    SELECT * FROM tenants_tenant WHERE id IN (
        SELECT tenant_id FROM runs_approval
        WHERE status = 'pending' AND (NOT overdue OR LEAST(escalate_at, expire_at) <= now()));
$$;
