-- The whole of format 2, for both databases. Each dialect fills in the ${...} words.
-- Times are Unix seconds, flags are 0 or 1, and documents are JSON text. A tenant of '' is none.

-- The routing rules that processes have run with, without any secret.
CREATE TABLE tactful_configurations (
    id        INTEGER PRIMARY KEY, -- a hash of the document
    loaded_at ${time} NOT NULL,    -- by the first process that had it
    worked_at ${time},             -- when a worker last started with it
    document  TEXT NOT NULL
);

CREATE TABLE tactful_events (
    id              ${number} PRIMARY KEY, -- drawn by the caller from its clock, so that an insert can be repeated
    created_at      ${time} NOT NULL,
    at              ${time} NOT NULL, -- when it counts as accepted
    cancelled_at    ${time},
    acknowledged_at ${time},
    wipe_at         ${time},          -- when sensitive content expires; NULL once it is wiped
    configuration   INTEGER,          -- the rules that it was accepted under
    priority        INTEGER NOT NULL,
    size_bytes      INTEGER NOT NULL,
    holds_key       INTEGER,          -- 1 while the key is taken; NULL once cancelled, and in a feed
    topic           ${name} NOT NULL,
    tenant          ${name} NOT NULL,
    key             ${name},
    thread          ${name},
    actor           ${name},          -- as in the content
    fingerprint     TEXT,             -- of `to`, if there is a key
    given_id        ${name},          -- the public id of an event from format 1
    content         TEXT NOT NULL,
    audience        TEXT NOT NULL,    -- `to`, whose groups are the tenant's
    copies          TEXT,             -- `copy_to`, whose groups have no tenant
    named           TEXT,             -- the actor, and those mentioned
    attachments     TEXT,
    acknowledged_by ${name}
);
CREATE UNIQUE INDEX tactful_events_key ON tactful_events (key, tenant, topic, holds_key) WHERE key IS NOT NULL;
CREATE UNIQUE INDEX tactful_events_given_id ON tactful_events (given_id) WHERE given_id IS NOT NULL;
CREATE INDEX tactful_events_thread ON tactful_events (thread, tenant, id) WHERE thread IS NOT NULL;
CREATE INDEX tactful_events_tenant ON tactful_events (tenant, id) WHERE tenant <> '';
CREATE INDEX tactful_events_sensitive ON tactful_events (id) WHERE wipe_at IS NOT NULL;

-- Events that name a person who may have no notification of them, so that erasure needs no scan.
CREATE TABLE tactful_named (
    recipient ${name} NOT NULL,
    event     BIGINT NOT NULL,
    PRIMARY KEY (recipient, event)
) ${clustered};
CREATE INDEX tactful_named_event ON tactful_named (event);

-- What is still to fan out: a row for each id or group in an event's audience.
CREATE TABLE tactful_pending (
    priority     INTEGER NOT NULL,
    at           ${time} NOT NULL,
    event        BIGINT NOT NULL,
    target       ${name} NOT NULL,
    tenant       ${name} NOT NULL, -- of a group
    is_scheduled INTEGER NOT NULL, -- if not, no clock can hide the event from a read mark
    is_first     INTEGER NOT NULL,
    size_bytes   INTEGER NOT NULL,
    reached      ${name},          -- the last member told, in a group too large for one step
    step         INTEGER,          -- of an escalation, counted from 1
    fault        TEXT,             -- why it was set aside
    PRIMARY KEY (priority, at, event, target, tenant)
) ${clustered};
-- The condition always holds. Only queries by target state it, so no planner scans this index for the others.
CREATE INDEX tactful_pending_target ON tactful_pending (target, tenant, at) WHERE target <> '';
CREATE INDEX tactful_pending_escalation ON tactful_pending (event) WHERE step IS NOT NULL;

-- What a call in a caller's own transaction has left for after its commit.
CREATE TABLE tactful_follow_ups (id ${serial}, document TEXT NOT NULL);

-- What the application says about a person. No worker locks these rows, nor rules or memberships.
CREATE TABLE tactful_profiles (id ${name} PRIMARY KEY, profile TEXT NOT NULL) ${clustered};

CREATE TABLE tactful_search_terms (
    term      ${name} NOT NULL, -- an address, or a word of a name or an id, in lower case
    recipient ${name} NOT NULL,
    PRIMARY KEY (term, recipient)
) ${clustered};

CREATE TABLE tactful_rules (
    recipient     ${name} NOT NULL,
    name          ${name} NOT NULL, -- a pattern or a thread
    is_thread     INTEGER NOT NULL,
    tenant        ${name} NOT NULL,
    channel       ${name} NOT NULL, -- '' for any
    enabled       INTEGER,
    mentions_only INTEGER,
    digest        TEXT,
    PRIMARY KEY (recipient, name, is_thread, tenant, channel)
) ${clustered};
CREATE INDEX tactful_rules_tenant ON tactful_rules (tenant) WHERE tenant <> '';

CREATE TABLE tactful_memberships (
    tenant    ${name} NOT NULL,
    name      ${name} NOT NULL,
    recipient ${name} NOT NULL,
    PRIMARY KEY (tenant, name, recipient)
) ${clustered};
CREATE INDEX tactful_memberships_recipient ON tactful_memberships (recipient);

CREATE TABLE tactful_tenants (id ${name} PRIMARY KEY, document TEXT NOT NULL);

-- A person's passing state. Whoever changes their notifications or messages first locks this row.
CREATE TABLE tactful_recipients (
    id             ${name} PRIMARY KEY,
    presence       TEXT,
    presence_since ${time},
    revision       BIGINT -- grows when notifications already in the inbox change
) ${clustered};

-- Ids are drawn under the recipient's lock, so for one recipient they grow in the order of commit.
CREATE TABLE tactful_notifications (
    id           BIGINT NOT NULL,
    event        BIGINT NOT NULL,
    at           ${time} NOT NULL,
    read_at      ${time},
    archived_at  ${time},
    cancelled_at ${time},
    box          SMALLINT NOT NULL, -- where it is in the inbox: see `Box`
    pinned       SMALLINT NOT NULL,
    built_in     SMALLINT NOT NULL, -- the usual routes of the built-in channels, two bits each
    recipient    ${name} NOT NULL,
    tenant       ${name} NOT NULL,
    thread       ${name},
    routes       TEXT NOT NULL,     -- by channel, the one message that has it, or why it was skipped
    PRIMARY KEY (recipient, id)
) ${clustered};
CREATE UNIQUE INDEX tactful_notifications_event ON tactful_notifications (event, recipient);
-- The box comes first, so that no planner takes this index for a lookup by recipient and id.
CREATE INDEX tactful_notifications_box ON tactful_notifications (box, recipient, at, event);
CREATE INDEX tactful_notifications_thread ON tactful_notifications (recipient, thread, tenant, at, event)
    WHERE thread IS NOT NULL;
CREATE INDEX tactful_notifications_pinned ON tactful_notifications (recipient, at, event) WHERE pinned = 1;

-- Kept by triggers, and only for people with many unread. Each of those has a row for no tenant.
CREATE TABLE tactful_unread (
    recipient ${name} NOT NULL,
    tenant    ${name} NOT NULL,
    count     BIGINT NOT NULL,
    PRIMARY KEY (recipient, tenant)
) ${clustered};

-- Messages that have not ended. A row moves to the history when its message does.
CREATE TABLE tactful_queue (
    id              ${number} PRIMARY KEY,
    created_at      ${time} NOT NULL,
    recipient       ${name} NOT NULL,
    channel         ${name} NOT NULL,
    tenant          ${name} NOT NULL,
    lane            TEXT NOT NULL,
    lane_key        BIGINT,           -- a hash of recipient, channel and lane, while items may join
    priority        INTEGER NOT NULL,
    state           ${name} NOT NULL,
    hold            TEXT,
    due             ${time} NOT NULL,
    ready_at        ${time} NOT NULL,
    count           INTEGER NOT NULL,
    size_bytes      BIGINT NOT NULL,
    first           BIGINT,           -- a notification that needs no row among the items
    oldest          ${time} NOT NULL,
    newest          ${time} NOT NULL,
    attempts        INTEGER NOT NULL,
    sensitive_event BIGINT,
    awaits          BIGINT,           -- a message whose change makes this one due
    due_by          ${time},
    released        INTEGER,
    hurried         INTEGER,
    following_since ${time},
    failures        INTEGER NOT NULL DEFAULT 0,
    step_at         ${time},
    retry_ends      ${time},
    not_before      ${time},
    tried_at        ${time},
    log             TEXT,
    settled         TEXT,
    template        TEXT,
    fault           TEXT              -- why it was set aside
);
CREATE INDEX tactful_queue_due ON tactful_queue (channel, priority, due, id) WHERE state IN ('waiting', 'retrying');
CREATE INDEX tactful_queue_leases ON tactful_queue (channel, due) WHERE state = 'sending';
CREATE INDEX tactful_queue_queued ON tactful_queue (channel) WHERE state = 'queued';
CREATE INDEX tactful_queue_recipient ON tactful_queue (recipient, channel, state, oldest, id);
CREATE UNIQUE INDEX tactful_queue_lane ON tactful_queue (lane_key) WHERE lane_key IS NOT NULL;
CREATE INDEX tactful_queue_awaits ON tactful_queue (awaits) WHERE awaits IS NOT NULL;
CREATE INDEX tactful_queue_sensitive ON tactful_queue (sensitive_event) WHERE sensitive_event IS NOT NULL;
CREATE INDEX tactful_queue_set_aside ON tactful_queue (id) WHERE fault IS NOT NULL;

-- The notifications in a message, but for its `first`.
CREATE TABLE tactful_items (
    message      BIGINT NOT NULL,
    notification BIGINT NOT NULL,
    at           ${time} NOT NULL, -- when it counts as accepted on this channel
    thread_key   BIGINT,           -- a hash of recipient, channel, tenant and thread, until the message ends
    PRIMARY KEY (message, notification)
) ${clustered};
CREATE INDEX tactful_items_thread ON tactful_items (thread_key, at) WHERE thread_key IS NOT NULL;

-- Messages that have ended.
CREATE TABLE tactful_history (
    id          ${number} PRIMARY KEY,
    created_at  ${time} NOT NULL,
    finished_at ${time} NOT NULL,
    first       BIGINT,
    count       INTEGER NOT NULL,
    recipient   ${name} NOT NULL,
    channel     ${name} NOT NULL,
    tenant      ${name} NOT NULL,
    state       ${name} NOT NULL,
    address     TEXT, -- with `provider_id`, all there is to say of a message that one attempt delivered
    provider_id TEXT,
    details     TEXT
);
CREATE INDEX tactful_history_unsent ON tactful_history (state, id) WHERE state <> 'sent';
-- No notification may lead to a message that lost all its items, so erasure finds it here.
CREATE INDEX tactful_history_emptied ON tactful_history (recipient) WHERE count = 0;
CREATE INDEX tactful_history_tenant ON tactful_history (tenant, id) WHERE tenant <> '';

-- The latest that a provider has reported of a message at an address. It may come before the send is recorded.
CREATE TABLE tactful_reports (
    message BIGINT NOT NULL,
    address ${name} NOT NULL,
    status  TEXT NOT NULL,
    at      ${time} NOT NULL,
    detail  TEXT,
    PRIMARY KEY (message, address)
) ${clustered};

CREATE TABLE tactful_suppressions (
    key     ${name} NOT NULL, -- a keyed hash of channel and address
    reason  ${name} NOT NULL,
    tenant  ${name} NOT NULL, -- with `pattern`, what an address unsubscribed from
    pattern ${name} NOT NULL,
    channel ${name} NOT NULL,
    address TEXT,             -- NULL once its owner is erased
    at      ${time} NOT NULL,
    detail  TEXT,
    PRIMARY KEY (key, reason, tenant, pattern)
) ${clustered};

-- The ids of providers' callbacks, so that a repeat changes nothing.
CREATE TABLE tactful_callbacks (id ${name} PRIMARY KEY, expires_at ${time} NOT NULL) ${clustered};

-- What recently left for a person, for `limit`, `once`, `latest_only` and digests.
CREATE TABLE tactful_recent (
    key        ${number} PRIMARY KEY, -- a hash of what is remembered, and for whom
    recipient  ${name} NOT NULL,
    expires_at ${time} NOT NULL,
    times      TEXT NOT NULL
);
CREATE INDEX tactful_recent_recipient ON tactful_recent (recipient);

-- Each provider's health and pace. Position 0 is the channel's own, and the rest are its failover.
CREATE TABLE tactful_providers (
    channel    ${name} NOT NULL,
    position   INTEGER NOT NULL,
    state      TEXT NOT NULL,
    since      ${time} NOT NULL,
    cause      TEXT,
    alerted    INTEGER NOT NULL,
    probes     INTEGER NOT NULL,
    next_probe ${time} NOT NULL,
    next_free  ${time} NOT NULL,
    paced_at   ${time} NOT NULL,
    sends      INTEGER NOT NULL,
    changed_at ${time} NOT NULL,
    PRIMARY KEY (channel, position)
);

-- Tokens and links that were made for an id before these times have ended.
CREATE TABLE tactful_revocations (
    key           ${name} PRIMARY KEY, -- a keyed hash of the id
    tokens_before ${time} NOT NULL,
    links_before  ${time} NOT NULL
);

CREATE TABLE tactful_keys (
    name       ${name} PRIMARY KEY,
    hash       ${name} NOT NULL UNIQUE,
    allows     TEXT NOT NULL,
    topics     TEXT,
    created_at ${time} NOT NULL,
    used_at    ${time}
);

CREATE TABLE tactful_feeds (
    tenant    ${name} NOT NULL,
    name      ${name} NOT NULL,
    watermark TEXT NOT NULL,
    PRIMARY KEY (tenant, name)
);

-- The keys that each feed has seen in the last year.
CREATE TABLE tactful_feed_keys (
    tenant  ${name} NOT NULL,
    feed    ${name} NOT NULL,
    key     ${name} NOT NULL,
    at      ${time} NOT NULL,
    reached TEXT NOT NULL, -- the feed's position at that time
    PRIMARY KEY (tenant, feed, key)
) ${clustered};
CREATE INDEX tactful_feed_keys_age ON tactful_feed_keys (tenant, feed, at);

-- The events that carry a thread's escalation, with the time and the id of the event that started it.
CREATE TABLE tactful_escalations (
    event      ${number} PRIMARY KEY,
    thread_key BIGINT NOT NULL, -- a hash of tenant and thread
    started_at ${time} NOT NULL,
    started_by BIGINT NOT NULL
);
CREATE INDEX tactful_escalations_thread ON tactful_escalations (thread_key);

CREATE TABLE tactful_schedules (
    name       ${name} PRIMARY KEY,
    due        ${time},          -- NULL once it has run out
    until      ${time},
    last_time  ${time},
    size_bytes INTEGER NOT NULL,
    tenant     ${name} NOT NULL, -- as in the call
    cron       TEXT NOT NULL,
    timezone   TEXT,
    error      TEXT,
    call       TEXT NOT NULL
);
CREATE INDEX tactful_schedules_due ON tactful_schedules (due) WHERE due IS NOT NULL;
CREATE INDEX tactful_schedules_tenant ON tactful_schedules (tenant) WHERE tenant <> '';

-- The people whom a schedule's call names, so that erasure needs no scan.
CREATE TABLE tactful_scheduled_people (
    schedule  ${name} NOT NULL,
    recipient ${name} NOT NULL,
    PRIMARY KEY (schedule, recipient)
) ${clustered};
CREATE INDEX tactful_scheduled_people_recipient ON tactful_scheduled_people (recipient);

CREATE TABLE tactful_tasks (
    id          ${name} PRIMARY KEY,
    created_at  ${time} NOT NULL,
    state       TEXT NOT NULL,
    hold        TEXT,
    due         ${time},
    attempts    INTEGER NOT NULL DEFAULT 0,
    failures    INTEGER NOT NULL DEFAULT 0,
    retry_ends  ${time},
    finished_at ${time},
    log         TEXT,
    kind        ${name} NOT NULL,
    key         ${name},
    recipient   ${name},
    data        TEXT NOT NULL,
    result      TEXT
);
CREATE INDEX tactful_tasks_due ON tactful_tasks (kind, due) WHERE due IS NOT NULL;
CREATE UNIQUE INDEX tactful_tasks_key ON tactful_tasks (kind, key) WHERE key IS NOT NULL;
CREATE INDEX tactful_tasks_leases ON tactful_tasks (kind, state, due) WHERE due IS NOT NULL;
CREATE INDEX tactful_tasks_recipient ON tactful_tasks (recipient) WHERE recipient IS NOT NULL;

CREATE TABLE tactful_workers (
    id            ${name} PRIMARY KEY,
    host          TEXT NOT NULL,
    pid           INTEGER NOT NULL,
    delivers      INTEGER NOT NULL,
    tasks         TEXT NOT NULL,
    started_at    ${time} NOT NULL,
    seen_at       ${time} NOT NULL,
    configuration INTEGER
);

-- The tables from here on are as in format 1, so an upgrade finds them there.

CREATE TABLE IF NOT EXISTS tactful_meta (name ${name} PRIMARY KEY, value TEXT NOT NULL);

CREATE TABLE IF NOT EXISTS tactful_templates (
    name      ${name} NOT NULL,
    version   INTEGER NOT NULL,
    pushed_at ${time} NOT NULL,
    files     TEXT NOT NULL,
    PRIMARY KEY (name, version)
);

-- Open pages, from which presence follows.
CREATE TABLE IF NOT EXISTS tactful_tabs (
    recipient  ${name} NOT NULL,
    id         ${name} NOT NULL,
    visible    INTEGER NOT NULL,
    expires_at ${time} NOT NULL,
    PRIMARY KEY (recipient, id)
);
CREATE INDEX IF NOT EXISTS tactful_tabs_expiry ON tactful_tabs (expires_at);

-- Counts for metrics and charts. Each transaction adds a row, so none waits for another. Upkeep merges them.
CREATE TABLE IF NOT EXISTS tactful_tallies (
    at     ${time} NOT NULL,
    span   INTEGER NOT NULL DEFAULT 0, -- the seconds that a merged row covers
    counts TEXT NOT NULL
);
CREATE INDEX IF NOT EXISTS tactful_tallies_time ON tactful_tallies (span, at);
