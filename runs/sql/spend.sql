-- Books a step's lines, and reserves for its calls. If a limit is in the way, or near and watched, the step is refused
-- with a reading of every limit. `effects` comes from runs.engine.booking.
CREATE OR REPLACE FUNCTION reins_step_spend(tenant uuid, run uuid, effects jsonb) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    payer jsonb := effects->'payer';
    paid numeric := (effects->>'paid')::numeric;  -- for tools about to be called: booked, yet still to be admitted
    usd numeric := 0;
    tokens bigint := 0;
    readings jsonb := '{}';
    refused boolean := false;
    item jsonb;
    l budgets_line;
    r budgets_reservation;
    c budgets_counter;
BEGIN
    PERFORM reins_lock_ledger(tenant);
    FOR i IN 0 .. jsonb_array_length(effects->'lines') - 1 LOOP
        item := effects->'lines'->i;
        l := jsonb_populate_record(NULL::budgets_line, payer || item);
        r := NULL;
        IF item->>'settles' IS NOT NULL THEN
            DELETE FROM budgets_reservation WHERE run_id = run AND call = (item->>'settles')::integer RETURNING * INTO r;
            IF FOUND THEN
                l.day := r.day;
                l.project_id := r.project_id;
                l.project := r.project;
                l.node := r.node;
                l.subject := r.subject;
                l.attempt := r.attempt;
            END IF;
        END IF;
        PERFORM reins_book(l, COALESCE(r.usd, 0), COALESCE(r.tokens, 0));
    END LOOP;

    FOR i IN 0 .. jsonb_array_length(effects->'reservations') - 1 LOOP
        item := effects->'reservations'->i;
        usd := usd + (item->>'usd')::numeric;
        tokens := tokens + (item->>'tokens')::bigint;
        IF item->>'most' IS NOT NULL THEN
            SELECT COALESCE(sum((done.data->>'cost_usd')::numeric), 0),
                   COALESCE(sum(COALESCE((done.data#>>'{usage,input_tokens}')::bigint, 0)
                                + COALESCE((done.data#>>'{usage,output_tokens}')::bigint, 0)), 0)
            INTO c.spent_usd, c.spent_tokens
            FROM runs_event done JOIN runs_event asked ON asked.run_id = run AND asked.seq = (done.data->>'call')::integer
            WHERE done.run_id = run AND done.data ? 'usage' AND asked.data->>'step' = item->>'step';
            readings := readings || jsonb_build_object(
                item->>'step', jsonb_build_object('spent_usd', c.spent_usd::text, 'spent_tokens', c.spent_tokens));
            refused := refused OR (
                ((item->>'usd')::numeric > 0 AND c.spent_usd + (item->>'usd')::numeric > (item#>>'{most,usd}')::numeric)
                OR c.spent_tokens + (item->>'tokens')::bigint > (item#>>'{most,tokens}')::bigint) IS TRUE;
        END IF;
    END LOOP;

    FOR i IN 0 .. jsonb_array_length(effects->'limits') - 1 LOOP
        item := effects->'limits'->i;
        c := reins_counter((item->>'target')::uuid, item->>'period');
        readings := readings || jsonb_build_object(item->>'id', jsonb_build_object(
            'spent_usd', (c.spent_usd - paid)::text, 'spent_tokens', c.spent_tokens,
            'reserved_usd', c.reserved_usd::text, 'reserved_tokens', c.reserved_tokens));
        refused := refused OR (
            (usd + paid > 0 AND c.spent_usd + c.reserved_usd + usd > (item->>'usd')::numeric)
            OR (tokens > 0 AND c.spent_tokens + c.reserved_tokens + tokens > (item->>'tokens')::bigint)
            OR c.spent_usd >= (item->>'usd')::numeric * (item->>'near')::numeric
            OR c.spent_tokens >= (item->>'tokens')::bigint * (item->>'near')::numeric) IS TRUE;
    END LOOP;
    IF refused THEN
        PERFORM reins_refuse(effects->>'refusal', readings);
    END IF;

    FOR i IN 0 .. jsonb_array_length(effects->'reservations') - 1 LOOP
        r := jsonb_populate_record(NULL::budgets_reservation, payer || (effects->'reservations'->i));
        r.day := (now() AT TIME ZONE 'UTC')::date;
        INSERT INTO budgets_reservation SELECT r.*;
        UPDATE budgets_counter SET reserved_usd = reserved_usd + r.usd, reserved_tokens = reserved_tokens + r.tokens
        WHERE target_id IN (tenant, r.project_id, r.agent_id, r.version_id) AND ends >= r.day AND starts <= r.day;
    END LOOP;
END $$;
