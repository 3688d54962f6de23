-- Cross-tenant: the versions that other tenants offer at this moment. Fields are listed one by one, so that whatever a
-- document gains later stays at home until it is named here.
CREATE OR REPLACE FUNCTION reins_published(only_version uuid)
RETURNS TABLE (id uuid, tool_id uuid, publisher text, name text, number integer, document json)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = public, pg_temp AS $$
    SELECT v.id, t.id, p.name, t.name, v.number, (
        SELECT json_object_agg(key, CASE WHEN key <> 'auth' THEN value ELSE (
            SELECT COALESCE(json_object_agg(a.key, a.value), '{}') FROM json_each(field.value) a
            WHERE a.key IN ('type', 'header', 'query', 'token_url', 'authorize_url', 'client_auth', 'scopes')) END)
        FROM json_each(v.document) field
        WHERE key IN ('description', 'effect', 'confirm', 'classification', 'input', 'output', 'result', 'bind', 'rules',
                      'unique_by', 'http', 'mcp', 'auth', 'idempotency', 'status_query', 'remote_version', 'timeout_s',
                      'retries'))
    FROM registry_tool t
    JOIN registry_toolversion v ON v.tenant_id = t.tenant_id AND v.resource_id = t.id
    JOIN tenants_tenant p ON p.id = t.tenant_id
    WHERE t.visibility = 'public' AND t.tenant_id <> reins_tenant() AND p.is_active AND v.status = 'approved'
        AND (only_version IS NULL OR v.id = only_version) AND v.document->'email' IS NULL
        AND NOT EXISTS (SELECT FROM registry_switch s WHERE s.tenant_id = p.id AND s.subject_id IN (v.id, t.id, p.id));
$$;

-- Cross-tenant: subscribers' workers cache what a publisher allows, so its change must end their epochs too. Everyone
-- is locked in one order, because two tenants may subscribe to each other.
CREATE OR REPLACE FUNCTION reins_advance_subscribers(publisher uuid, only_tool uuid) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = public, pg_temp AS $$
DECLARE
    subscribers uuid[] := ARRAY(
        SELECT copy.tenant_id FROM registry_tool t JOIN registry_tool copy ON copy.origin = t.id
        WHERE t.tenant_id = reins_advance_subscribers.publisher AND (only_tool IS NULL OR t.id = only_tool));
    one uuid;
BEGIN
    FOR one IN SELECT DISTINCT unnest(subscribers || publisher) ORDER BY 1 LOOP
        PERFORM pg_advisory_xact_lock(hashtextextended(one::text, 0));
    END LOOP;
    UPDATE tenants_tenant SET epoch = epoch + 1 WHERE id = ANY(subscribers);
END $$;

CREATE OR REPLACE FUNCTION reins_publisher_suspended() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM reins_advance_subscribers(NEW.id, NULL);
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER publisher_suspended AFTER UPDATE OF is_active ON tenants_tenant FOR EACH ROW
WHEN (OLD.is_active <> NEW.is_active) EXECUTE FUNCTION reins_publisher_suspended();
