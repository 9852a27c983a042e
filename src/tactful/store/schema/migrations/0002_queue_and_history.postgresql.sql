CREATE SEQUENCE IF NOT EXISTS tactful_ids;

-- Makes accepting an event one statement, and so atomic on any connection that a caller lends.
CREATE OR REPLACE FUNCTION tactful_queue_events() RETURNS trigger LANGUAGE plpgsql AS $body$ BEGIN
    WITH noted AS (
        INSERT INTO tactful_named (recipient, event)
        SELECT json_array_elements_text(named::json), id FROM accepted WHERE named IS NOT NULL
    )
    INSERT INTO tactful_pending (priority, at, event, target, tenant, is_scheduled, is_first, size_bytes)
    SELECT priority, at, id, target, CASE WHEN starts_with(target, 'group:') THEN tenant ELSE '' END,
        (at > created_at)::int, (place = 1)::int, size_bytes
    FROM accepted, json_array_elements_text(audience::json) WITH ORDINALITY AS targets (target, place)
    UNION ALL
    SELECT priority, at, id, target, '', (at > created_at)::int, (place = 1 AND audience = '[]')::int, size_bytes
    FROM accepted, json_array_elements_text(copies::json) WITH ORDINALITY AS targets (target, place)
    WHERE copies IS NOT NULL;
    RETURN NULL;
END $body$;

CREATE TRIGGER tactful_queue_events AFTER INSERT ON tactful_events
    REFERENCING NEW TABLE AS accepted FOR EACH STATEMENT EXECUTE FUNCTION tactful_queue_events();

-- Box 1 holds what counts as unread. Each trigger names the rows that it counts `changed`, and gives their sign.
CREATE FUNCTION tactful_count_unread() RETURNS trigger LANGUAGE plpgsql AS $body$ BEGIN
    INSERT INTO tactful_unread AS counted
    SELECT recipient, tenant, count(*) * TG_ARGV[0]::int FROM changed
    WHERE box = 1 AND (SELECT TRUE FROM tactful_unread WHERE recipient = changed.recipient LIMIT 1)
    GROUP BY recipient, tenant
    ON CONFLICT (recipient, tenant) DO UPDATE SET count = counted.count + excluded.count;
    RETURN NULL;
END $body$;

CREATE TRIGGER tactful_count_new AFTER INSERT ON tactful_notifications
    REFERENCING NEW TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION tactful_count_unread('1');
CREATE TRIGGER tactful_count_moved_in AFTER UPDATE ON tactful_notifications
    REFERENCING NEW TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION tactful_count_unread('1');
CREATE TRIGGER tactful_count_moved_out AFTER UPDATE ON tactful_notifications
    REFERENCING OLD TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION tactful_count_unread('-1');
CREATE TRIGGER tactful_count_deleted AFTER DELETE ON tactful_notifications
    REFERENCING OLD TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION tactful_count_unread('-1');

-- These two are queues: small, but rewritten all the time.
ALTER TABLE tactful_pending SET (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 10000);
ALTER TABLE tactful_queue SET (autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_threshold = 10000);
