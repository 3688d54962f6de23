-- The latest runs that asked for one version of a tool. It stays within the current tenant, and is SECURITY DEFINER
-- only because a policy keeps the planner from using an index on an expression.
CREATE OR REPLACE FUNCTION reins_runs_calling(tool text, after uuid, before uuid, most integer) RETURNS SETOF uuid
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = public, pg_temp ROWS 100 AS $$
    SELECT DISTINCT run_id FROM runs_event
    WHERE tenant_id = (SELECT reins_tenant()) AND type IN ('tool.requested', 'tool.invalid') AND data->>'tool' = tool
        AND run_id >= after AND run_id < before
    ORDER BY run_id DESC LIMIT most;
$$;

-- The tool calls of some runs, each as its latest event leaves it. The duration is that of its last attempt.
CREATE OR REPLACE FUNCTION reins_calls(runs uuid[])
RETURNS TABLE (run_id uuid, call integer, at timestamptz, tool text, arguments jsonb, status text, summary text, ms integer)
LANGUAGE sql STABLE AS $$
    SELECT chosen.id, call, at, asked->>'tool', COALESCE(asked->'arguments', '{}'), CASE
            WHEN kind = 'tool.completed' THEN CASE WHEN (latest->>'status')::integer < 400 THEN 'succeeded' ELSE 'failed' END
            WHEN kind = 'tool.failed' AND latest->>'retry_at' IS NULL THEN 'failed'
            WHEN kind = 'tool.outcome_unknown' OR latest->>'action' = 'skip' THEN 'unknown'
            WHEN latest->>'action' = 'mark_done' THEN 'succeeded'
            WHEN kind IN ('tool.refused', 'tool.invalid', 'approval.rejected') THEN split_part(kind, '.', 2)
            WHEN (SELECT finished_at IS NOT NULL FROM runs_run r WHERE r.id = chosen.id) THEN 'abandoned'
            WHEN kind IN ('approval.requested', 'approval.endorsed') THEN 'pending'
            ELSE 'running' END,
        COALESCE(latest->>'summary', latest->>'error', latest->>'reason', latest->>'note', ''),
        CASE WHEN kind IN ('tool.completed', 'tool.failed', 'tool.outcome_unknown')
            THEN COALESCE((latest->>'duration_ms')::integer, 0) END
    FROM unnest(runs) AS chosen (id), LATERAL (
        SELECT (data->>'call')::integer AS call, min(at) AS at,
            (array_agg(data ORDER BY seq DESC) FILTER (WHERE type IN ('tool.requested', 'tool.edited', 'tool.invalid')))[1] AS asked,
            (array_agg(type ORDER BY seq DESC))[1] AS kind, (array_agg(data ORDER BY seq DESC))[1] AS latest
        FROM runs_event e WHERE e.run_id = chosen.id AND (starts_with(type, 'tool.') OR starts_with(type, 'approval.'))
        GROUP BY 1
    ) calls WHERE asked IS NOT NULL;
$$;
