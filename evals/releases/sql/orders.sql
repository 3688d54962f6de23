-- Whatever code asks, staging and prod change only as an order in force says.
CREATE OR REPLACE FUNCTION reins_require_order() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP <> 'INSERT' AND OLD.environment IN ('staging', 'prod')
        AND (TG_OP = 'DELETE' OR (NEW.agent_id, NEW.environment) <> (OLD.agent_id, OLD.environment)) THEN
        RAISE EXCEPTION 'Only a release order changes %.', OLD.environment USING ERRCODE = 'check_violation';
    END IF;
    IF TG_OP = 'DELETE' THEN
        RETURN OLD;
    END IF;
    IF NEW.environment IN ('staging', 'prod') AND EXISTS (
        SELECT FROM (VALUES (NEW.version_id, 'live'), (NEW.canary_id, 'rolling')) AS asked (version_id, status)
        WHERE asked.version_id IS NOT NULL AND NOT EXISTS (
            SELECT FROM releases_release r JOIN agents_agentversion v ON v.id = r.version_id
            WHERE r.agent_id = NEW.agent_id AND r.environment = NEW.environment AND v.resource_id = NEW.agent_id
                AND r.version_id = asked.version_id AND r.status = asked.status)
    ) THEN
        RAISE EXCEPTION 'Only a release order changes %.', NEW.environment USING ERRCODE = 'check_violation';
    END IF;
    RETURN NEW;
END $$;

CREATE OR REPLACE TRIGGER ordered BEFORE INSERT OR DELETE OR UPDATE OF agent_id, environment, version_id, canary_id
ON agents_deployment FOR EACH ROW EXECUTE FUNCTION reins_require_order();

CREATE OR REPLACE FUNCTION reins_refuse_reopening() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION '%', TG_ARGV[0] USING ERRCODE = 'check_violation';
END $$;

CREATE OR REPLACE TRIGGER closed_for_good BEFORE UPDATE OF status ON releases_release FOR EACH ROW
WHEN (OLD.status NOT IN ('pending', 'rolling', 'live') AND NEW.status <> OLD.status)
EXECUTE FUNCTION reins_refuse_reopening('A release order that has ended cannot be used again.');

CREATE OR REPLACE TRIGGER retired_for_good BEFORE UPDATE OF state ON agents_agentversion FOR EACH ROW
WHEN (OLD.state = 'RETIRED' AND NEW.state <> OLD.state)
EXECUTE FUNCTION reins_refuse_reopening('A retired version stays retired.');

-- Cross-tenant: the releases that the rollout job watches.
CREATE OR REPLACE FUNCTION reins_watched_releases() RETURNS TABLE (tenant_id uuid, id uuid)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = public, pg_temp AS $$
    SELECT r.tenant_id, r.id FROM releases_release r JOIN tenants_tenant t ON t.id = r.tenant_id
    WHERE r.is_watched AND t.is_active;
$$;

-- Cross-tenant: the drift checks that are due.
CREATE OR REPLACE FUNCTION reins_due_drift_checks(age float8) RETURNS TABLE (tenant_id uuid, id uuid)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = public, pg_temp AS $$
    SELECT c.tenant_id, c.id FROM releases_driftcheck c JOIN tenants_tenant t ON t.id = c.tenant_id
    WHERE t.is_active AND (c.checked_at IS NULL OR c.checked_at < now() - make_interval(secs => age));
$$;
