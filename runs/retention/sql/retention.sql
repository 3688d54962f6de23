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

CREATE OR REPLACE FUNCTION reins_is_batch_held(b batches_batch) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT EXISTS (
        SELECT FROM retention_hold h WHERE h.tenant_id = b.tenant_id AND h.released_at IS NULL
            AND h.run_id IS NULL AND h.end_user_digest = '' AND COALESCE(h.member_id, b.requester_id) = b.requester_id);
$$;

CREATE OR REPLACE FUNCTION reins_purge(most integer) RETURNS bigint
LANGUAGE plpgsql SECURITY DEFINER SET search_path = public, pg_temp AS $$
DECLARE
    tenant uuid := reins_tenant();
    cutoff timestamptz;
    due uuid[];
BEGIN
    PERFORM reins_lock_retention();
    SELECT now() - make_interval(days => days) INTO cutoff FROM retention_retention WHERE tenant_id = tenant;
    due := ARRAY(
        SELECT id FROM runs_run r
        WHERE tenant_id = tenant AND purged_at IS NULL AND finished_at < cutoff AND NOT reins_is_held(r) LIMIT most);
    UPDATE runs_run SET purged_at = now() WHERE id = ANY(due);
    DELETE FROM runs_original WHERE tenant_id = tenant AND run_id = ANY(due);
    -- A later run's summary of the conversation retells these. An empty one is made again from what is left.
    WITH retold AS (
        UPDATE runs_event e SET data = data || '{"message": {"role": "assistant"}}' FROM runs_run r
        WHERE r.tenant_id = tenant AND r.conversation_id IN (SELECT conversation_id FROM runs_run WHERE id = ANY(due))
            AND r.purged_at IS NULL AND NOT reins_is_held(r) AND (e.tenant_id, e.run_id) = (tenant, r.id)
            AND e.type = 'model.called' AND e.data @> '{"summarizes": true}' AND NOT e.data ? 'message'
        RETURNING e.run_id, e.seq
    )
    DELETE FROM runs_original WHERE tenant_id = tenant AND (run_id, seq) IN (SELECT * FROM retold);
    WITH stale AS (
        UPDATE batches_batch SET
            status = 'cancelled', sealed = NULL, error = 'Its remaining rows were older than retention allows.'
        WHERE id IN (
            SELECT id FROM batches_batch b
            WHERE tenant_id = tenant AND status IN ('draft', 'running') AND created_at < cutoff AND NOT reins_is_batch_held(b)
            FOR NO KEY UPDATE SKIP LOCKED)
        RETURNING id
    )
    UPDATE batches_row SET sealed = NULL WHERE batch_id IN (SELECT id FROM stale) AND sealed IS NOT NULL;
    RETURN cardinality(due);
END $$;

-- A file's name, and the errors that may quote its rows, go once its batch has ended and its runs are erased.
CREATE OR REPLACE FUNCTION reins_erase_batches(batches uuid[]) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = public, pg_temp AS $$
    WITH erased AS (
        UPDATE batches_batch b SET name = '(erased)', error = ''
        WHERE tenant_id = reins_tenant() AND id = ANY(batches) AND status IN ('finished', 'cancelled')
            AND NOT reins_is_batch_held(b) AND NOT EXISTS (
                SELECT FROM batches_row w JOIN runs_run r ON r.id = w.run_id WHERE w.batch_id = b.id AND r.erased_at IS NULL)
        RETURNING id
    )
    UPDATE batches_row SET error = '(erased)' WHERE batch_id IN (SELECT id FROM erased) AND error <> '';
$$;

-- The ledger stops naming the end user of these runs. Their amounts move to one nameless user, so totals stay.
CREATE OR REPLACE FUNCTION reins_erase_payers(tenant uuid, due uuid[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    first date;
    last date;
    keys text[];
BEGIN
    SELECT (min(r.created_at) AT TIME ZONE 'UTC')::date - 1, (max(r.finished_at) AT TIME ZONE 'UTC')::date + 1,
           array_agg(DISTINCT c.end_user_digest)
    INTO first, last, keys
    FROM runs_run r JOIN runs_conversation c ON c.id = r.conversation_id WHERE r.id = ANY(due) AND c.end_user_digest <> '';
    IF keys IS NULL THEN
        RETURN;
    END IF;
    PERFORM reins_lock_ledger(tenant);
    WITH moved AS (
        SELECT day, agent, user_key, count(*) AS calls, sum(input_tokens + output_tokens) AS tokens, sum(cost_usd) AS cost_usd
        FROM budgets_line
        WHERE tenant_id = tenant AND day BETWEEN first AND last AND run_id = ANY(due) AND user_key = ANY(keys)
            AND (cost_usd > 0 OR input_tokens + output_tokens > 0)
        GROUP BY day, agent, user_key
    ), taken AS (
        UPDATE budgets_usertally t SET calls = t.calls - m.calls, tokens = t.tokens - m.tokens, cost_usd = t.cost_usd - m.cost_usd
        FROM moved m WHERE (t.tenant_id, t.day, t.user_key, t.agent) = (tenant, m.day, m.user_key, m.agent)
    )
    INSERT INTO budgets_usertally AS t (tenant_id, day, agent, user_key, "user", calls, tokens, cost_usd)
    SELECT tenant, day, agent, 'erased', '(erased)', sum(calls), sum(tokens), sum(cost_usd) FROM moved GROUP BY day, agent
    ON CONFLICT ON CONSTRAINT user_tally_once DO UPDATE SET
        calls = t.calls + excluded.calls, tokens = t.tokens + excluded.tokens, cost_usd = t.cost_usd + excluded.cost_usd;
    DELETE FROM budgets_usertally WHERE tenant_id = tenant AND day BETWEEN first AND last AND user_key = ANY(keys) AND calls = 0;
    UPDATE budgets_line SET user_key = 'erased', "user" = '(erased)'
    WHERE tenant_id = tenant AND day BETWEEN first AND last AND run_id = ANY(due) AND user_key = ANY(keys);
END $$;

-- Masked text can still hold a name or an address, so erasing empties it too. Steps, times and costs stay.
-- `kept` comes from runs.retention.remains.
CREATE OR REPLACE FUNCTION reins_erase(most integer, kept jsonb, OUT runs integer, OUT marks integer)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = public, pg_temp AS $$
DECLARE
    tenant uuid := reins_tenant();
    blanks jsonb := '{"string": "", "array": [], "object": {}}';
    due uuid[];
BEGIN
    PERFORM reins_lock_retention();
    due := ARRAY(
        SELECT r.id FROM retention_erasure e JOIN runs_run r ON r.id = e.run_id
        WHERE e.tenant_id = tenant AND r.finished_at IS NOT NULL AND NOT reins_is_held(r) LIMIT most);
    runs := cardinality(due);
    marks := 0;
    IF runs = 0 THEN
        RETURN;
    END IF;
    DELETE FROM runs_original WHERE tenant_id = tenant AND run_id = ANY(due);
    DELETE FROM runs_tag WHERE tenant_id = tenant AND run_id = ANY(due);
    DELETE FROM memory_memory WHERE tenant_id = tenant AND run_id = ANY(due);
    DELETE FROM retention_erasure WHERE tenant_id = tenant AND run_id = ANY(due);
    DELETE FROM audit_mark WHERE tenant_id = tenant
        AND entry_id IN (SELECT id FROM audit_entry WHERE tenant_id = tenant AND subject_id = ANY(due));
    GET DIAGNOSTICS marks = ROW_COUNT;
    UPDATE runs_event SET digest = '', data = data || COALESCE((
        SELECT jsonb_object_agg(key, blanks->jsonb_typeof(value)) FROM jsonb_each(data)
        WHERE blanks ? jsonb_typeof(value) AND (kept->type ? key) IS NOT TRUE), '{}')
    WHERE tenant_id = tenant AND run_id = ANY(due);
    UPDATE runs_run SET
        summary = '', end_user = '', error = '', request_digest = '',
        metadata = jsonb_strip_nulls(jsonb_build_object('rehearsal', metadata->'rehearsal')),  -- Reins's own mark
        purged_at = COALESCE(purged_at, now()), erased_at = now()
    WHERE id = ANY(due);
    UPDATE runs_stake SET person = 'erased' WHERE tenant_id = tenant AND run_id = ANY(due);
    PERFORM reins_erase_batches(ARRAY(SELECT DISTINCT batch_id FROM batches_row WHERE tenant_id = tenant AND run_id = ANY(due)));
    PERFORM reins_erase_payers(tenant, due);
    -- Not empty, which would make it the member's own conversation.
    UPDATE runs_conversation c SET end_user_digest = 'erased'
    WHERE id IN (SELECT conversation_id FROM runs_run WHERE id = ANY(due)) AND end_user_digest <> ''
        AND NOT EXISTS (SELECT FROM runs_run WHERE conversation_id = c.id AND erased_at IS NULL);
END $$;

-- Cross-tenant: where the retention job may have something to do.
CREATE OR REPLACE FUNCTION reins_tenants_with_retention() RETURNS SETOF tenants_tenant
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = public, pg_temp AS $$
    SELECT * FROM tenants_tenant WHERE id IN (
        SELECT tenant_id FROM retention_retention WHERE days IS NOT NULL UNION SELECT tenant_id FROM retention_erasure);
$$;
