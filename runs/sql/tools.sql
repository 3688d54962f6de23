-- The part of a step that concerns tools and people. See runs.engine.tool_calls.effects.
CREATE OR REPLACE FUNCTION reins_step_tools(tenant uuid, run uuid, effects jsonb) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO runs_approval (id, tenant_id, created_at, run_id, call, tool_version_id, hash, confirm, approvers, status)
    SELECT approval_id, tenant, now(), run, call, tool_version_id, hash, confirm, approvers, 'pending'
    FROM jsonb_to_recordset(effects->'approvals')
        AS (approval_id uuid, call integer, tool_version_id uuid, hash text, confirm text, approvers text[]);
    IF effects->'receipts' <> '[]' THEN
        PERFORM reins_record(effects->'receipts');
    END IF;
    IF (effects->>'withdraw')::boolean THEN
        UPDATE runs_approval SET status = 'cancelled', decided_at = now() WHERE run_id = run AND status = 'pending';
    END IF;
END $$;
