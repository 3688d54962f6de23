-- Takes the lease and returns all that a worker needs, or null if the run has ended or another worker has it.
-- It is null too if a concurrency limit puts the run in line, where `reins_offer_seats` finds it.
-- With `held`, the caller reads again under the fence that it already has.
CREATE OR REPLACE FUNCTION reins_claim(tenant uuid, run uuid, lease float8, held integer) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    r runs_run;
    lane text;
BEGIN
    PERFORM set_config('reins.tenant', tenant::text, true);
    SELECT * INTO r FROM runs_run WHERE id = run AND finished_at IS NULL
        AND CASE WHEN held IS NULL THEN lease_until IS NULL OR lease_until < now() ELSE fence = held END
    FOR NO KEY UPDATE;
    IF NOT FOUND THEN
        RETURN NULL;
    END IF;
    lane := reins_lane(tenant, run);
    -- A cancelled run starts no call, so it need not wait to end.
    IF held IS NULL AND r.status <> 'CANCELLED' THEN
        IF NOT reins_take_seat(tenant, run, r.agent_id, lane) THEN
            -- The new fence keeps a frozen worker from coming back to a seat that another run now has.
            UPDATE runs_run SET wake_at = now() + interval '10 minutes', lease_until = NULL, fence = fence + 1
            WHERE id = run;
            RETURN NULL;
        END IF;
    END IF;
    UPDATE runs_run SET
        fence = COALESCE(held, fence + 1), lease_until = now() + make_interval(secs => lease),
        wake_at = least(wake_at, now()), claimed_at = COALESCE(claimed_at, now())
    WHERE id = run RETURNING * INTO r;
    RETURN json_build_object(
        'tenant_id', tenant, 'id', run, 'fence', r.fence, 'version_id', r.version_id, 'environment', r.environment,
        'requester_id', r.requester_id, 'key_id', r.key_id, 'conversation_id', r.conversation_id,
        'follows', r.follows, 'parent_id', r.parent_id, 'created_at', r.created_at,
        'lane', lane, 'crowded', EXISTS (SELECT FROM batches_seat WHERE tenant_id = tenant AND waiting_since IS NOT NULL),
        'epoch', (SELECT epoch FROM tenants_tenant WHERE id = tenant),
        'events', (
            SELECT json_agg(json_build_array(e.seq, e.type, e.data, translate(encode(o.sealed, 'base64'), E'\n', ''))
                            ORDER BY e.seq)
            FROM runs_event e LEFT JOIN runs_original o USING (tenant_id, run_id, seq) WHERE e.run_id = run));
END $$;

-- One step: records what finished and what is about to start. It writes nothing, and returns false, if another worker
-- took the run, an event such as a cancel arrived since `seen`, or the tenant's permissions changed.
CREATE OR REPLACE FUNCTION reins_step(tenant uuid, run uuid, held integer, seen integer, known_epoch bigint, step jsonb)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    working boolean := (step->>'lease') IS NOT NULL;
    finished boolean := (step->>'finished')::boolean;
    parent uuid := (step->>'parent_id')::uuid;
BEGIN
    IF parent IS NOT NULL THEN
        PERFORM FROM runs_run WHERE id = parent FOR NO KEY UPDATE;  -- parent before child, as a cancel locks them
    END IF;
    UPDATE runs_run SET
        seq = seen + jsonb_array_length(step->'events'), status = step->>'status',
        cost_usd = (step->>'cost_usd')::numeric, reserved_usd = (step->>'reserved_usd')::numeric,
        tokens = (step->>'tokens')::bigint, error = step->>'error', error_class = step->>'error_class',
        lease_until = now() + make_interval(secs => (step->>'lease')::float8),
        wake_at = CASE WHEN working THEN wake_at ELSE to_timestamp((step->>'wake_at')::float8) END,
        finished_at = CASE WHEN finished THEN now() END, dead_letter = (step->>'dead_letter')::boolean
    WHERE id = run AND fence = held AND seq = seen
        AND known_epoch = (SELECT epoch FROM tenants_tenant WHERE id = tenant);
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    IF NOT working THEN
        DELETE FROM batches_seat WHERE tenant_id = tenant AND run_id = run;
    END IF;

    WITH given AS (
        SELECT * FROM jsonb_to_recordset(step->'events') AS (seq integer, type text, data jsonb, digest text, sealed text)
    ), events AS (
        INSERT INTO runs_event (tenant_id, run_id, seq, type, at, data, digest)
        SELECT tenant, run, seq, type, now(), data, digest FROM given
    )
    INSERT INTO runs_original (tenant_id, run_id, seq, sealed)
    SELECT tenant, run, seq, decode(sealed, 'base64') FROM given WHERE sealed IS NOT NULL;

    IF step->'tools' <> 'null' THEN
        PERFORM reins_step_tools(tenant, run, step->'tools');
    END IF;
    IF parent IS NOT NULL THEN
        WITH woken AS (
            UPDATE runs_run SET seq = seq + 1, wake_at = now() WHERE id = parent AND finished_at IS NULL RETURNING seq
        )
        INSERT INTO runs_event (tenant_id, run_id, seq, type, at, data, digest)
        SELECT tenant, parent, seq, 'agent.ended', now(), jsonb_build_object('run_id', run), '' FROM woken;
    END IF;
    -- Last, because it locks rows that many runs share.
    IF step->'spend' <> 'null' THEN
        PERFORM reins_step_spend(tenant, run, step->'spend');
    END IF;
    RETURN true;
END $$;

-- The one round trip: steps of one tenant's runs, and whether each was accepted.
CREATE OR REPLACE FUNCTION reins_steps(tenant uuid, steps jsonb) RETURNS boolean[] LANGUAGE plpgsql AS $$
DECLARE
    accepted boolean[];
    one jsonb;
BEGIN
    PERFORM set_config('reins.tenant', tenant::text, true),
            pg_advisory_xact_lock_shared(hashtextextended(tenant::text, 0));
    IF jsonb_array_length(steps) > 1 THEN  -- every run before the ledger, as a single step locks them
        PERFORM FROM runs_run WHERE id = ANY (ARRAY(SELECT (value->>'run')::uuid FROM jsonb_array_elements(steps)))
        ORDER BY id FOR NO KEY UPDATE;
    END IF;
    FOR i IN 0 .. jsonb_array_length(steps) - 1 LOOP
        one := steps->i;
        accepted := accepted || reins_step(tenant, (one->>'run')::uuid, (one->>'held')::integer,
                                           (one->>'seen')::integer, (one->>'known_epoch')::bigint, one->'step');
    END LOOP;
    RETURN accepted;
END $$;

-- Undoes the step. The worker plans again, with `detail` under `key` in its refusals.
CREATE OR REPLACE FUNCTION reins_refuse(key text, detail jsonb) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION USING ERRCODE = 'RN001', MESSAGE = key, DETAIL = detail::text;
END $$;

-- Cross-tenant: a worker renews all its leases at once, and learns which runs it still has and how they stand.
CREATE OR REPLACE FUNCTION reins_renew(runs uuid[], fences integer[], lease float8)
RETURNS TABLE (id uuid, fence integer, status text, epoch bigint)
LANGUAGE sql SECURITY DEFINER SET search_path = public, pg_temp AS $$
    UPDATE runs_run SET lease_until = now() + make_interval(secs => lease) WHERE id IN (
        SELECT id FROM runs_run JOIN unnest(runs, fences) AS held (id, fence) USING (id, fence)
        WHERE lease_until < now() + make_interval(secs => lease * 0.75) FOR NO KEY UPDATE OF runs_run SKIP LOCKED);
    SELECT id, fence, status, (SELECT epoch FROM tenants_tenant WHERE id = r.tenant_id)
    FROM runs_run r JOIN unnest(runs, fences) AS held (id, fence) USING (id, fence);
$$;

-- Cross-tenant: the runs that are due or have lost their worker. Each is due again later, in case this message is lost.
CREATE OR REPLACE FUNCTION reins_due_runs(again float8, most integer) RETURNS TABLE (tenant_id uuid, id uuid)
LANGUAGE sql SECURITY DEFINER SET search_path = public, pg_temp AS $$
    UPDATE runs_run SET wake_at = now() + make_interval(secs => again) WHERE id IN (
        SELECT id FROM runs_run WHERE wake_at <= now() AND (lease_until IS NULL OR lease_until < now())
        ORDER BY wake_at LIMIT most FOR NO KEY UPDATE SKIP LOCKED)
    RETURNING tenant_id, id;
$$;

CREATE OR REPLACE FUNCTION reins_refuse_revival() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'A run that is % cannot become %.', OLD.status, NEW.status USING ERRCODE = 'check_violation';
END $$;

CREATE OR REPLACE TRIGGER ended_for_good BEFORE UPDATE ON runs_run FOR EACH ROW
WHEN (OLD.status IN ('SUCCEEDED', 'FAILED', 'CANCELLED') AND NEW.status <> OLD.status AND NOT OLD.dead_letter)
EXECUTE FUNCTION reins_refuse_revival();
