-- All of a tenant's counters and tallies change under this one lock, which is taken after every other.
CREATE OR REPLACE FUNCTION reins_lock_ledger(tenant uuid) RETURNS void LANGUAGE sql AS $$
    SELECT pg_advisory_xact_lock(hashtextextended(tenant::text, 1));
$$;

-- Appends a line, unless its `once` is there already, and releases what was held for it. The caller has the ledger's lock.
CREATE OR REPLACE FUNCTION reins_book(l budgets_line, held_usd numeric, held_tokens bigint) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE used bigint := l.input_tokens + l.output_tokens;
BEGIN
    l.created_at := now();
    l.day := COALESCE(l.day, (now() AT TIME ZONE 'UTC')::date);
    INSERT INTO budgets_line SELECT l.* ON CONFLICT DO NOTHING;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    INSERT INTO budgets_tally AS t (tenant_id, day, project_id, project, agent_id, agent, version_id, version, node,
                                    kind, subject, calls, tokens, cost_usd, estimated_usd, saved_usd)
    VALUES (l.tenant_id, l.day, l.project_id, l.project, l.agent_id, l.agent, l.version_id, l.version, l.node,
            l.kind, l.subject, 1, used, l.cost_usd, l.cost_usd * l.estimated::integer, 0)
    ON CONFLICT ON CONSTRAINT tally_once DO UPDATE SET
        calls = t.calls + 1, tokens = t.tokens + used, cost_usd = t.cost_usd + l.cost_usd,
        estimated_usd = t.estimated_usd + excluded.estimated_usd;
    IF l.saved_usd IS NOT NULL THEN
        INSERT INTO budgets_tally AS t (tenant_id, day, project_id, project, agent_id, agent, version_id, version, node,
                                        kind, subject, calls, tokens, cost_usd, estimated_usd, saved_usd)
        SELECT l.tenant_id, l.day, l.project_id, l.project, l.agent_id, l.agent, l.version_id, l.version, l.node,
               'saving', key, 1, 0, 0, 0, value::numeric FROM jsonb_each_text(l.saved_usd)
        ON CONFLICT ON CONSTRAINT tally_once DO UPDATE SET calls = t.calls + 1, saved_usd = t.saved_usd + excluded.saved_usd;
    END IF;
    IF l.cost_usd > 0 OR used > 0 THEN
        INSERT INTO budgets_usertally AS t (tenant_id, day, agent, user_key, "user", calls, tokens, cost_usd)
        VALUES (l.tenant_id, l.day, l.agent, l.user_key, l."user", 1, used, l.cost_usd)
        ON CONFLICT ON CONSTRAINT user_tally_once DO UPDATE SET
            calls = t.calls + 1, tokens = t.tokens + used, cost_usd = t.cost_usd + l.cost_usd;
    END IF;
    IF l.cost_usd > 0 OR used > 0 OR held_usd > 0 OR held_tokens > 0 THEN
        UPDATE budgets_counter SET
            spent_usd = spent_usd + l.cost_usd, spent_tokens = spent_tokens + used,
            reserved_usd = reserved_usd - held_usd, reserved_tokens = reserved_tokens - held_tokens
        WHERE target_id IN (l.tenant_id, l.project_id, l.agent_id, l.version_id) AND ends >= l.day AND starts <= l.day;
    END IF;
END $$;

-- For spending outside a step. `line` is a tenants.budgets.ledger.Entry with its Payer.
CREATE OR REPLACE FUNCTION reins_charge(line jsonb) RETURNS void LANGUAGE sql AS $$
    SELECT reins_lock_ledger(reins_tenant());
    SELECT reins_book(jsonb_populate_record(NULL::budgets_line, line || jsonb_build_object('tenant_id', reins_tenant())), 0, 0);
$$;

-- The current period's counter, begun from what is already spent and reserved. The caller has the ledger's lock.
CREATE OR REPLACE FUNCTION reins_counter(target uuid, period text) RETURNS budgets_counter LANGUAGE plpgsql AS $$
DECLARE
    today timestamp := now() AT TIME ZONE 'UTC';
    first date := CASE period WHEN 'total' THEN '0001-01-01' ELSE date_trunc(period, today) END;
    last date := CASE period WHEN 'total' THEN '9999-12-31' WHEN 'day' THEN first ELSE first + interval '1 month -1 day' END;
    c budgets_counter;
BEGIN
    SELECT * INTO c FROM budgets_counter WHERE target_id = target AND ends = last AND starts = first;
    IF NOT FOUND THEN
        INSERT INTO budgets_counter (tenant_id, target_id, starts, ends, spent_usd, spent_tokens, reserved_usd, reserved_tokens)
        SELECT reins_tenant(), target, first, last, spent.*, held.* FROM (
            SELECT COALESCE(sum(cost_usd), 0), COALESCE(sum(tokens), 0) FROM budgets_tally
            WHERE target IN (tenant_id, project_id, agent_id, version_id) AND day BETWEEN first AND last
        ) spent (usd, tokens), (
            SELECT COALESCE(sum(usd), 0), COALESCE(sum(tokens), 0) FROM budgets_reservation
            WHERE target IN (tenant_id, project_id, agent_id, version_id) AND day BETWEEN first AND last
        ) held (usd, tokens)
        RETURNING * INTO c;
    END IF;
    RETURN c;
END $$;

-- Reserves for a call outside a step, or else returns the limits in its way. See tenants.budgets.holds.
CREATE OR REPLACE FUNCTION reins_hold(held jsonb, limits jsonb) RETURNS TABLE (place integer, is_spent boolean)
LANGUAGE plpgsql AS $$
DECLARE
    r budgets_reservation := jsonb_populate_record(NULL::budgets_reservation, held);
    refused boolean := false;
    usd_left numeric;
    tokens_left bigint;
    c budgets_counter;
BEGIN
    r.tenant_id := reins_tenant();
    r.day := (now() AT TIME ZONE 'UTC')::date;
    PERFORM reins_lock_ledger(r.tenant_id);
    FOR i IN 0 .. jsonb_array_length(limits) - 1 LOOP
        c := reins_counter((limits->i->>'target')::uuid, limits->i->>'period');
        usd_left := (limits->i->>'usd')::numeric - c.spent_usd;
        tokens_left := (limits->i->>'tokens')::bigint - c.spent_tokens;
        IF (r.usd > 0 AND r.usd + c.reserved_usd > usd_left) OR r.tokens + c.reserved_tokens > tokens_left THEN
            refused := true;
            place := i;
            is_spent := ((r.usd > 0 AND r.usd > usd_left) OR r.tokens > tokens_left) IS TRUE;
            RETURN NEXT;
        END IF;
    END LOOP;
    IF NOT refused THEN
        INSERT INTO budgets_reservation SELECT r.*;
        UPDATE budgets_counter SET reserved_usd = reserved_usd + r.usd, reserved_tokens = reserved_tokens + r.tokens
        WHERE target_id IN (r.tenant_id, r.project_id, r.agent_id, r.version_id) AND ends >= r.day AND starts <= r.day;
    END IF;
END $$;

-- Whoever deletes the hold books its line, so a call is booked once though the scheduler may take it for lost.
CREATE OR REPLACE FUNCTION reins_settle(hold uuid, line jsonb) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    l budgets_line := jsonb_populate_record(NULL::budgets_line, line);
    r budgets_reservation;
BEGIN
    PERFORM reins_lock_ledger(reins_tenant());
    DELETE FROM budgets_reservation WHERE run_id = hold AND call < 0 RETURNING * INTO r;
    IF FOUND THEN
        l.tenant_id := r.tenant_id;
        l.day := r.day;
        l.node := r.node;
        l.subject := r.subject;
        PERFORM reins_book(l, r.usd, r.tokens);
    END IF;
END $$;

-- Cross-tenant: where a call outside a step is under way, or was lost.
CREATE OR REPLACE FUNCTION reins_tenants_holding() RETURNS SETOF uuid
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = public, pg_temp AS $$
    SELECT DISTINCT tenant_id FROM budgets_reservation WHERE call < 0;
$$;

-- Cross-tenant: where a budget may have passed its threshold.
CREATE OR REPLACE FUNCTION reins_tenants_spending() RETURNS SETOF tenants_tenant
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = public, pg_temp AS $$
    SELECT * FROM tenants_tenant t WHERE is_active AND EXISTS (
        SELECT FROM budgets_tally WHERE tenant_id = t.id AND day >= (now() AT TIME ZONE 'UTC')::date);
$$;
