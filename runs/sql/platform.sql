-- Cross-tenant: spend and health for the platform's operators. It returns numbers, and nothing that anyone wrote.
-- Ids begin with their time, so `today` and `month` are the first ids of those periods.
-- A run's cost includes that of the agents that it called. A rehearsal costs real money, but is no run to count.
CREATE OR REPLACE FUNCTION reins_platform_figures(today uuid, month uuid) RETURNS TABLE (
    tenant uuid, runs_today bigint, failed_today bigint, cost_today numeric,
    runs_month bigint, failed_month bigint, cost_month numeric, queued bigint, waiting bigint, overdue_seconds float8)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = public, pg_temp AS $$
    SELECT tenant_id,
        count(*) FILTER (WHERE counts AND id >= today),
        count(*) FILTER (WHERE counts AND id >= today AND status = 'FAILED'),
        COALESCE(sum(cost_usd) FILTER (WHERE parent_id IS NULL AND id >= today), 0),
        count(*) FILTER (WHERE counts AND id >= month),
        count(*) FILTER (WHERE counts AND id >= month AND status = 'FAILED'),
        COALESCE(sum(cost_usd) FILTER (WHERE parent_id IS NULL AND id >= month), 0),
        count(*) FILTER (WHERE status = 'QUEUED'),
        count(*) FILTER (WHERE status IN ('WAITING_USER', 'PAUSED')),
        -- The sweeper keeps moving the wake time of a run that nobody takes, so its latest event tells how long it is.
        COALESCE(max(extract(epoch FROM now() - (
            SELECT at FROM runs_event e WHERE (e.tenant_id, e.run_id, e.seq) = (r.tenant_id, r.id, r.seq))))
            FILTER (WHERE status = 'QUEUED' OR finished_at IS NULL AND lease_until < now()), 0)::float8
    FROM runs_run r, LATERAL (SELECT parent_id IS NULL AND NOT metadata ? 'rehearsal') AS own (counts)
    WHERE id >= month OR finished_at IS NULL GROUP BY tenant_id;
$$;
