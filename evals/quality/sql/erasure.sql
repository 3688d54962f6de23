-- Erasing a run erases what was said about it, in the same transaction. The counts stay.
CREATE OR REPLACE FUNCTION reins_erase_assessment() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE quality_assessment SET comment = '', score_comment = '', note = '', intent = '', findings = (
        SELECT COALESCE(jsonb_agg(finding || '{"excerpt": ""}'), '[]') FROM jsonb_array_elements(findings) finding)
    WHERE tenant_id = NEW.tenant_id AND id = NEW.id;
    RETURN NULL;
END $$;

-- Creating a trigger locks the table, so one that is in place is left alone. No step sets this column.
DO $$ BEGIN
    IF NOT EXISTS (SELECT FROM pg_trigger WHERE tgname = 'erase_assessment') THEN
        CREATE TRIGGER erase_assessment AFTER UPDATE OF erased_at ON runs_run
        FOR EACH ROW WHEN (NEW.erased_at IS NOT NULL) EXECUTE FUNCTION reins_erase_assessment();
    END IF;
END $$;
