CREATE SEQUENCE tactful_ids;

-- Makes accepting an event one statement, and so atomic on any connection that a caller lends.
CREATE FUNCTION tactful_queue_events() RETURNS trigger LANGUAGE plpgsql AS $body$ BEGIN
    INSERT INTO tactful_pending (priority, at, event, target, ready_at, weight, is_first)
    SELECT priority, at, id, target, CASE WHEN at > created_at THEN at ELSE 0 END, weight, (place = 1)::int
    FROM accepted, json_array_elements_text(audience::json) WITH ORDINALITY AS targets (target, place);
    RETURN NULL;
END $body$;

CREATE TRIGGER tactful_queue_events AFTER INSERT ON tactful_events
    REFERENCING NEW TABLE AS accepted FOR EACH STATEMENT EXECUTE FUNCTION tactful_queue_events();

-- These two are queues: small, but rewritten all the time.
ALTER TABLE tactful_pending SET (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 10000);
ALTER TABLE tactful_messages SET (autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_threshold = 10000);
