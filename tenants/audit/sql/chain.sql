CREATE OR REPLACE FUNCTION reins_queue_for_sealing() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO audit_unsealed (id, tenant_id, created_at) VALUES (NEW.id, NEW.tenant_id, NEW.created_at);
    RETURN NULL;
END $$;

-- Replacing a trigger would lock the table at every start.
DO $$ BEGIN
    IF NOT EXISTS (SELECT FROM pg_trigger WHERE tgname = 'queue_for_sealing') THEN
        CREATE TRIGGER queue_for_sealing AFTER INSERT ON audit_entry
        FOR EACH ROW EXECUTE FUNCTION reins_queue_for_sealing();
    END IF;
END $$;

-- Cross-tenant: which tenants have entries to seal.
CREATE OR REPLACE FUNCTION reins_tenants_to_seal() RETURNS SETOF uuid
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = public, pg_temp AS $$
    SELECT DISTINCT tenant_id FROM audit_unsealed;
$$;

-- The application may not delete marks. This removes the current tenant's marks of the given values, and no entry.
CREATE OR REPLACE FUNCTION reins_erase_audit_marks(digests text[]) RETURNS bigint
LANGUAGE sql SECURITY DEFINER SET search_path = public, pg_temp AS $$
    WITH erased AS (DELETE FROM audit_mark WHERE tenant_id = reins_tenant() AND digest = ANY (digests) RETURNING 1)
    SELECT count(*) FROM erased;
$$;
