-- For a caller that has one round trip to spend. Each element is a tenants.audit.log.Draft.
CREATE OR REPLACE FUNCTION reins_record(entries jsonb) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO audit_entry (id, tenant_id, created_at, actor_id, actor_name, key_id, action,
                             subject_type, subject_id, subject_name, details, signature)
    SELECT id, reins_tenant(), created_at, actor_id, actor_name, key_id, action,
           subject_type, subject_id, subject_name, details, signature
    FROM jsonb_populate_recordset(NULL::audit_entry, entries);
    INSERT INTO audit_mark (id, tenant_id, created_at, entry_id, digest)
    SELECT gen_random_uuid(), reins_tenant(), now(), (entry->>'id')::uuid, digest
    FROM jsonb_array_elements(entries) entry, jsonb_array_elements_text(entry->'marks') digest;
END $$;
