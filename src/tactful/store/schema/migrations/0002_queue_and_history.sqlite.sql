CREATE TABLE IF NOT EXISTS tactful_ids (last_value INTEGER NOT NULL);

INSERT INTO tactful_ids SELECT 0 WHERE NOT EXISTS (SELECT 1 FROM tactful_ids);

-- Makes accepting an event one statement, and so atomic on any connection that a caller lends.
CREATE TRIGGER tactful_queue_event AFTER INSERT ON tactful_events BEGIN
    INSERT INTO tactful_pending (priority, at, event, target, tenant, is_scheduled, is_first, size_bytes)
    SELECT NEW.priority, NEW.at, NEW.id, value, iif(substr(value, 1, 6) = 'group:', NEW.tenant, ''),
        NEW.at > NEW.created_at, key = 0, NEW.size_bytes
    FROM json_each(NEW.audience);
END;

CREATE TRIGGER tactful_queue_copies AFTER INSERT ON tactful_events WHEN NEW.copies IS NOT NULL BEGIN
    INSERT INTO tactful_pending (priority, at, event, target, tenant, is_scheduled, is_first, size_bytes)
    SELECT NEW.priority, NEW.at, NEW.id, value, '', NEW.at > NEW.created_at, key = 0 AND NEW.audience = '[]',
        NEW.size_bytes
    FROM json_each(NEW.copies);
END;

CREATE TRIGGER tactful_note_named AFTER INSERT ON tactful_events WHEN NEW.named IS NOT NULL BEGIN
    INSERT INTO tactful_named (recipient, event) SELECT value, NEW.id FROM json_each(NEW.named);
END;

-- Box 1 holds what counts as unread.
CREATE TRIGGER tactful_count_new AFTER INSERT ON tactful_notifications
WHEN NEW.box = 1 AND EXISTS (SELECT 1 FROM tactful_unread WHERE recipient = NEW.recipient) BEGIN
    INSERT INTO tactful_unread VALUES (NEW.recipient, NEW.tenant, 1)
    ON CONFLICT (recipient, tenant) DO UPDATE SET count = count + 1;
END;

CREATE TRIGGER tactful_count_moved AFTER UPDATE OF box ON tactful_notifications
WHEN (NEW.box = 1) <> (OLD.box = 1) AND EXISTS (SELECT 1 FROM tactful_unread WHERE recipient = NEW.recipient) BEGIN
    INSERT INTO tactful_unread VALUES (NEW.recipient, NEW.tenant, iif(NEW.box = 1, 1, -1))
    ON CONFLICT (recipient, tenant) DO UPDATE SET count = count + excluded.count;
END;

CREATE TRIGGER tactful_count_deleted AFTER DELETE ON tactful_notifications WHEN OLD.box = 1 BEGIN
    UPDATE tactful_unread SET count = count - 1 WHERE recipient = OLD.recipient AND tenant = OLD.tenant;
END;
