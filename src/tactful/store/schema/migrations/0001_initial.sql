-- One schema for both databases. Each dialect fills in the ${...} words.
-- Times are Unix seconds, flags are 0 or 1, and documents are JSON text.

CREATE TABLE tactful_meta (name ${name} PRIMARY KEY, value TEXT NOT NULL);

CREATE TABLE tactful_events (
    id           ${name} PRIMARY KEY,
    topic        ${name} NOT NULL,
    key          ${name},
    -- '' while the event holds its key. Its own id once cancelled, or if it comes from a feed.
    key_slot     ${name} NOT NULL,
    thread       ${name},
    created_at   ${time} NOT NULL,
    at           ${time} NOT NULL,
    cancelled_at ${time},
    priority     INTEGER NOT NULL,
    weight       INTEGER NOT NULL,
    fingerprint  TEXT, -- of `to`, if there is a key
    content      TEXT NOT NULL,
    audience     TEXT NOT NULL,
    attachments  TEXT
);
CREATE UNIQUE INDEX tactful_events_key ON tactful_events (topic, key, key_slot) WHERE key IS NOT NULL;

-- What is still to fan out: a row for each id or group in an event's audience.
CREATE TABLE tactful_pending (
    priority INTEGER NOT NULL,
    at       ${time} NOT NULL,
    event    ${name} NOT NULL,
    target   ${name} NOT NULL,
    ready_at ${time} NOT NULL, -- 0 unless scheduled, so that no clock can hide an accepted event from a read mark
    weight   INTEGER NOT NULL,
    is_first INTEGER NOT NULL,
    reached  ${name}, -- the last member told, in a group too large for one step
    PRIMARY KEY (priority, at, event, target)
) ${clustered};
-- The condition always holds. Only queries by target state it, so no planner scans this index for the others.
CREATE INDEX tactful_pending_target ON tactful_pending (target, priority, at, event) WHERE target <> '';

CREATE TABLE tactful_recipients (
    id       ${name} PRIMARY KEY,
    profile  TEXT, -- NULL for an id that was notified but never described
    revision BIGINT NOT NULL DEFAULT 0 -- grows when notifications already in the inbox change
) ${clustered};

CREATE TABLE tactful_memberships (
    name      ${name} NOT NULL,
    recipient ${name} NOT NULL,
    PRIMARY KEY (name, recipient)
) ${clustered};
CREATE INDEX tactful_memberships_recipient ON tactful_memberships (recipient);

-- Ids are drawn under the recipient's lock, so for one recipient they grow in the order of commit.
CREATE TABLE tactful_notifications (
    id           ${number} PRIMARY KEY,
    recipient    ${name} NOT NULL,
    event        ${name} NOT NULL,
    shelf        INTEGER NOT NULL, -- 0 not in the inbox, 1 hidden, 2 shown
    pinned       INTEGER NOT NULL,
    read_at      ${time},
    cancelled_at ${time},
    verdicts     TEXT NOT NULL -- by channel: why fan-out skipped it, or null if a built-in one showed it
);
CREATE UNIQUE INDEX tactful_notifications_event ON tactful_notifications (event, recipient);
CREATE INDEX tactful_notifications_inbox ON tactful_notifications (recipient, id);
CREATE INDEX tactful_notifications_unread ON tactful_notifications (recipient, shelf, id) WHERE read_at IS NULL;
CREATE INDEX tactful_notifications_pinned ON tactful_notifications (recipient, id) WHERE pinned = 1;

-- The key is the promise: a notification is in one message per channel.
CREATE TABLE tactful_items (
    notification BIGINT NOT NULL,
    channel      ${name} NOT NULL,
    message      BIGINT NOT NULL,
    skip         TEXT, -- why it dropped out
    PRIMARY KEY (notification, channel)
) ${clustered};
CREATE INDEX tactful_items_message ON tactful_items (message);

CREATE TABLE tactful_messages (
    id          ${number} PRIMARY KEY,
    created_at  ${time} NOT NULL,
    state       TEXT NOT NULL,
    hold        TEXT,
    due         ${time},
    attempts    INTEGER NOT NULL DEFAULT 0,
    failures    INTEGER NOT NULL DEFAULT 0,
    not_before  ${time} NOT NULL DEFAULT 0,
    finished_at ${time},
    log         TEXT,
    recipient   ${name} NOT NULL,
    channel     ${name} NOT NULL,
    lane        ${name} NOT NULL,
    priority    INTEGER NOT NULL,
    open        INTEGER NOT NULL,
    count       INTEGER NOT NULL,
    weight      BIGINT NOT NULL,
    oldest      ${time} NOT NULL,
    newest      ${time} NOT NULL,
    released    INTEGER NOT NULL DEFAULT 0,
    settled     TEXT,
    template    TEXT
);
-- All partial, so that history costs the worker nothing.
CREATE INDEX tactful_messages_due ON tactful_messages (channel, priority, due, id)
    WHERE due IS NOT NULL AND state <> 'queued';
CREATE UNIQUE INDEX tactful_messages_open ON tactful_messages (recipient, channel, lane) WHERE open = 1;
CREATE INDEX tactful_messages_waiting ON tactful_messages (recipient) WHERE state = 'waiting';
CREATE INDEX tactful_messages_line ON tactful_messages (recipient, channel, state, oldest, id)
    WHERE state = 'sending' OR state = 'queued';
CREATE INDEX tactful_messages_failed ON tactful_messages (id) WHERE state = 'failed';

CREATE TABLE tactful_tasks (
    id          ${name} PRIMARY KEY,
    created_at  ${time} NOT NULL,
    state       TEXT NOT NULL,
    hold        TEXT,
    due         ${time},
    attempts    INTEGER NOT NULL DEFAULT 0,
    failures    INTEGER NOT NULL DEFAULT 0,
    not_before  ${time} NOT NULL DEFAULT 0,
    finished_at ${time},
    log         TEXT,
    kind        ${name} NOT NULL,
    key         ${name},
    data        TEXT NOT NULL,
    result      TEXT
);
CREATE INDEX tactful_tasks_due ON tactful_tasks (kind, due) WHERE due IS NOT NULL;
CREATE UNIQUE INDEX tactful_tasks_key ON tactful_tasks (kind, key) WHERE key IS NOT NULL;

CREATE TABLE tactful_feeds (name ${name} PRIMARY KEY, watermark TEXT NOT NULL);

CREATE TABLE tactful_rates (channel ${name} PRIMARY KEY, next_free ${time} NOT NULL);

CREATE TABLE tactful_templates (
    name      ${name} NOT NULL,
    version   INTEGER NOT NULL,
    pushed_at ${time} NOT NULL,
    files     TEXT NOT NULL,
    PRIMARY KEY (name, version)
);

CREATE TABLE tactful_workers (
    id         ${name} PRIMARY KEY,
    host       TEXT NOT NULL,
    pid        INTEGER NOT NULL,
    delivers   INTEGER NOT NULL,
    tasks      TEXT NOT NULL,
    started_at ${time} NOT NULL,
    seen_at    ${time} NOT NULL
);

-- Open pages, from which presence follows.
CREATE TABLE tactful_tabs (
    recipient  ${name} NOT NULL,
    id         ${name} NOT NULL,
    visible    INTEGER NOT NULL,
    expires_at ${time} NOT NULL,
    PRIMARY KEY (recipient, id)
);
CREATE INDEX tactful_tabs_expiry ON tactful_tabs (expires_at);

-- Counts for metrics and charts. Each transaction adds a row, so none waits for another. Upkeep merges them.
CREATE TABLE tactful_tallies (
    at     ${time} NOT NULL,
    span   INTEGER NOT NULL DEFAULT 0, -- the seconds that a merged row covers
    counts TEXT NOT NULL
);
CREATE INDEX tactful_tallies_time ON tactful_tallies (span, at);
