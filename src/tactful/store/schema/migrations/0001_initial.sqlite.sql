CREATE TABLE tactful_ids (last_value INTEGER NOT NULL);

INSERT INTO tactful_ids VALUES (0);

-- Makes accepting an event one statement, and so atomic on any connection that a caller lends.
CREATE TRIGGER tactful_queue_event AFTER INSERT ON tactful_events BEGIN
    INSERT INTO tactful_pending (priority, at, event, target, ready_at, weight, is_first)
    SELECT NEW.priority, NEW.at, NEW.id, value, iif(NEW.at > NEW.created_at, NEW.at, 0), NEW.weight, key = 0
    FROM json_each(NEW.audience);
END;
