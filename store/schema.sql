-- Format 2. Times are milliseconds since 1970, and blobs are MessagePack.

-- What receivers have acknowledged and the desk has not yet taken: a row for each unbroken range of sequence numbers.
CREATE TABLE inbox (
    arrival INTEGER PRIMARY KEY AUTOINCREMENT,
    run TEXT NOT NULL,  -- '' when the messages have no stamp
    first INTEGER NOT NULL,
    last INTEGER NOT NULL,
    time INTEGER NOT NULL,  -- the sender's clock at the first message
    received INTEGER NOT NULL,
    stream TEXT NOT NULL,
    messages BLOB NOT NULL
);

-- A hash of each of the latest requests that came with an idempotency key.
CREATE TABLE requests (number INTEGER PRIMARY KEY, mark INTEGER NOT NULL UNIQUE);

-- The sequence number that each publisher's run is expected to bring next.
CREATE TABLE runs (run TEXT PRIMARY KEY, next INTEGER NOT NULL) WITHOUT ROWID;

-- Each post once, without its duplicates. The columns from `id` on are the keys of a line of `annotate`.
CREATE TABLE posts (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,  -- report, planned or other
    account TEXT,  -- the author, in the form in which accounts are compared
    relay TEXT,  -- the account that typed the author's name, as in "RT @ann"
    fingerprint INTEGER NOT NULL,  -- of the words and whoever first wrote them
    created INTEGER NOT NULL,  -- as the post states it
    time INTEGER NOT NULL,  -- created, but never in the future
    entered INTEGER NOT NULL,  -- the desk's clock when it came
    late INTEGER NOT NULL,  -- no longer current when it came
    id TEXT NOT NULL,
    created_at TEXT NOT NULL,
    author TEXT,
    text TEXT NOT NULL,
    original_id TEXT,
    source TEXT,
    poster TEXT,
    author_name TEXT,
    url TEXT,
    language TEXT,
    point TEXT,  -- JSON
    report INTEGER NOT NULL,
    confidence REAL,
    unread INTEGER NOT NULL,
    status TEXT,
    level TEXT,
    incident TEXT,
    direction TEXT,
    lanes TEXT,
    places TEXT,  -- JSON, or null when empty, as are the next four
    unknown_places TEXT,
    cues TEXT,
    annotations TEXT,
    fields TEXT,
    dismissed INTEGER NOT NULL DEFAULT 0,
    moved INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX posts_by_id ON posts (id);
CREATE INDEX posts_by_original ON posts (original_id) WHERE original_id IS NOT NULL;
-- Time comes first, in steps of 4.7 hours, so that new posts touch few pages of this index.
CREATE INDEX posts_by_fingerprint ON posts (created >> 24, fingerprint);
CREATE INDEX posts_by_relay ON posts (relay) WHERE relay IS NOT NULL;
CREATE INDEX posts_dismissed ON posts (key) WHERE dismissed;

-- Where a post's conditions are. Only the rows whose `moved` is the post's count, so a move can be undone.
CREATE TABLE locations (
    post INTEGER NOT NULL,
    moved INTEGER NOT NULL,
    rank INTEGER NOT NULL,  -- 0 for the main one
    outdated INTEGER NOT NULL,  -- a newer report on the spot had come first
    spot TEXT NOT NULL,
    name TEXT NOT NULL,
    lat REAL NOT NULL,
    lon REAL NOT NULL,
    precision_m INTEGER NOT NULL,
    level TEXT,
    road TEXT,
    shape TEXT,  -- JSON
    PRIMARY KEY (post, moved, rank)
) WITHOUT ROWID;

CREATE TABLE muted (account TEXT PRIMARY KEY) WITHOUT ROWID;

-- One-way marks of the posts and accounts that were forgotten. What matches one, up to that time, is not stored again.
CREATE TABLE forgotten (mark INTEGER PRIMARY KEY, until INTEGER NOT NULL);

-- Each post as a line of `annotate`, with its corrections. A patch leaves out the keys whose values are null.
CREATE VIEW lines AS SELECT key, id, account AS author, json_patch(
    json_object(
        'id', id, 'created_at', created_at, 'author', author, 'text', text, 'original_id', original_id,
        'source', source, 'poster', poster, 'author_name', author_name,
        'url', url, 'language', language, 'point', json(point), 'deletes', NULL,
        'report', json(iif(report, 'true', 'false')), 'confidence', confidence,
        'unread', json(iif(unread, 'true', 'false')),
        'planned', json(iif(kind = 'planned', 'true', 'false')), 'status', status,
        'level', level, 'incident', incident, 'direction', direction, 'lanes', lanes,
        'places', json(coalesce(places, '[]')),
        'locations', (
            SELECT json_group_array(json_patch(
                json_object('name', name, 'lat', json(quote(lat)), 'lon', json(quote(lon)), 'precision_m', precision_m, 'level', level),
                json_object('road', road, 'shape', json(shape), 'id', spot)))
            FROM locations WHERE post = key AND moved = posts.moved),
        'unknown_places', json(iif(moved, '[]', coalesce(unknown_places, '[]'))), 'cues', json(coalesce(cues, '[]')),
        'annotations', json(coalesce(annotations, '{}')), 'fields', json(coalesce(fields, '{}')), 'error', NULL),
    json_object(
        'moved', json(iif(moved, 'true', NULL)), 'dismissed', json(iif(dismissed OR account IN muted OR relay IN muted, 'true', NULL)),
        'muted', json(iif(account IN muted OR relay IN muted, 'true', NULL)))
) AS line FROM posts;

-- Posts that were set aside, until they come again and succeed.
CREATE TABLE failures (id TEXT NOT NULL, created INTEGER NOT NULL, account TEXT, line TEXT NOT NULL, UNIQUE (id, created));

-- The latest report on each spot.
CREATE TABLE spots (
    id TEXT PRIMARY KEY,
    time INTEGER NOT NULL,
    level TEXT,
    changed INTEGER NOT NULL DEFAULT 0,  -- when it was first given that level
    speaker INTEGER,  -- if it calls the spot free, a one-way mark of its author
    cleared INTEGER NOT NULL DEFAULT 0  -- a jam from before this has been called over by a trusted account or two people
) WITHOUT ROWID;

-- Events of the streams that users' rules define. With the posts they are the log, from which the rules are rebuilt.
CREATE TABLE events (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    after_post INTEGER NOT NULL,  -- the key of the last post before it
    entered INTEGER NOT NULL,
    late INTEGER NOT NULL,
    stream TEXT NOT NULL,
    attributes BLOB NOT NULL  -- by name, so that rules which define the stream another way can still read them
);

CREATE TABLE alerts (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL,
    time INTEGER NOT NULL,
    rule TEXT NOT NULL,
    subject TEXT NOT NULL,  -- the alert's `key`
    message TEXT NOT NULL,
    place TEXT,
    lat REAL,
    lon REAL,
    level TEXT,
    incident TEXT,
    posts TEXT NOT NULL,  -- JSON, as is the next
    fields TEXT NOT NULL,
    acknowledged INTEGER NOT NULL,
    incident_id TEXT,
    withdrawn INTEGER NOT NULL,
    alert TEXT AS (json_object(
        'id', id,
        'time', strftime('%Y-%m-%dT%H:%M:%S', time / 1000, 'unixepoch') || iif(time % 1000, printf('.%03d000Z', time % 1000), 'Z'),
        'rule', rule, 'key', subject, 'message', message, 'place', place,
        'lat', json(lower(quote(lat))), 'lon', json(lower(quote(lon))), 'level', level, 'incident', incident,
        'posts', json(posts), 'fields', json(fields), 'acknowledged', json(iif(acknowledged, 'true', 'false')),
        'incident_id', incident_id, 'withdrawn', json(iif(withdrawn, 'true', 'false')))),
    UNIQUE (time, id)  -- An id is made from the time, so this is as strict as the id alone, and grows at its end.
);

CREATE INDEX alerts_by_incident ON alerts (incident_id) WHERE incident_id IS NOT NULL;

-- Whom alerts are sent to. `key` is a name, or a one-way mark of a URL, which is never stored.
CREATE TABLE targets (
    key TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    active INTEGER NOT NULL,  -- the last run notified it
    since INTEGER NOT NULL,  -- the key of the last alert before it was first listed
    url_mark INTEGER
) WITHOUT ROWID;

-- Notifications until they are sent.
CREATE TABLE outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    target TEXT NOT NULL,
    alert_key INTEGER NOT NULL,
    queued INTEGER NOT NULL,
    amends INTEGER NOT NULL,  -- it withdraws or puts right an earlier one
    refused TEXT,  -- why it is set aside
    alert TEXT NOT NULL
);
CREATE INDEX outbox_waiting ON outbox (target, id) WHERE refused IS NULL;

-- The incidents, and the alerts with none, that a target which follows a watch has been told of.
CREATE TABLE told (target TEXT NOT NULL, subject TEXT NOT NULL, time INTEGER NOT NULL, PRIMARY KEY (target, subject)) WITHOUT ROWID;

-- Named routes and areas, each as JSON. `name` is in the form of an id, and differs from `id` after a change of name.
CREATE TABLE watches (id TEXT PRIMARY KEY, name TEXT NOT NULL, key TEXT NOT NULL, watch TEXT NOT NULL);

-- The columns are the keys of a line of `export --incidents`, but for `posts`.
CREATE TABLE incidents (
    id TEXT NOT NULL UNIQUE,
    type TEXT NOT NULL,
    status TEXT NOT NULL,
    place TEXT NOT NULL,
    road TEXT,
    direction TEXT,
    lat REAL NOT NULL,
    lon REAL NOT NULL,
    precision_m INTEGER NOT NULL,
    shape TEXT,  -- JSON
    level TEXT,
    people INTEGER NOT NULL,
    started INTEGER NOT NULL,
    updated INTEGER NOT NULL,
    ended INTEGER,
    cause TEXT,
    spot TEXT NOT NULL,
    peak TEXT,
    expires INTEGER NOT NULL,
    happened INTEGER NOT NULL,
    merged_into TEXT
);
CREATE INDEX incidents_by_start ON incidents (started, id);
CREATE INDEX incidents_merged ON incidents (merged_into) WHERE merged_into IS NOT NULL;
-- With this, those that were open at some time are found among two days' incidents and a few more.
CREATE INDEX incidents_long ON incidents (started) WHERE expires - started > 172800000;

-- Which incident each sighting (what a post says of one of its locations) was given to.
CREATE TABLE sightings (
    incident TEXT NOT NULL,
    post INTEGER NOT NULL,
    rank INTEGER NOT NULL,
    type TEXT NOT NULL,
    claim TEXT NOT NULL,  -- happening, planned or ended
    counted INTEGER NOT NULL,
    cause TEXT,
    PRIMARY KEY (incident, post, rank)
) WITHOUT ROWID;
CREATE INDEX sightings_by_post ON sightings (post);
CREATE INDEX sightings_by_cause ON sightings (cause) WHERE cause IS NOT NULL;

-- What operators did to incidents.
CREATE TABLE actions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    incident TEXT NOT NULL,
    kind TEXT NOT NULL,
    time INTEGER NOT NULL,
    note TEXT,
    other TEXT,
    undone INTEGER NOT NULL DEFAULT 0,
    after_post INTEGER NOT NULL,  -- the key of the last post before it
    posts TEXT NOT NULL  -- JSON: the keys of the posts that it entered, or took to the other incident
);
CREATE INDEX actions_by_incident ON actions (incident);

-- Each time that other rules took over.
CREATE TABLE rule_versions (
    version INTEGER PRIMARY KEY AUTOINCREMENT,
    time INTEGER,  -- by the wall's clock
    origin TEXT NOT NULL,  -- default, file, applied, or fallback after the ones before were stopped
    stopped TEXT,  -- why they were stopped
    text TEXT  -- null for the default rules, so that a later release can improve them
);

-- Small values by name: the clock and the counts, the region, and how far `words` has come.
CREATE TABLE state (name TEXT PRIMARY KEY, value BLOB NOT NULL);

-- How far each copy in another database has followed the store: the last post that it has, and the last change.
CREATE TABLE copies (url TEXT PRIMARY KEY, prefix TEXT NOT NULL, post INTEGER NOT NULL, change INTEGER NOT NULL);

-- The reports that were corrected, edited or deleted, until every copy knows. A store with no copy keeps none.
CREATE TABLE changes (number INTEGER PRIMARY KEY AUTOINCREMENT, post INTEGER NOT NULL);
CREATE TRIGGER post_changed AFTER UPDATE OF text, unknown_places, dismissed, moved ON posts
WHEN (old.kind != 'other' OR new.kind != 'other') AND EXISTS (SELECT 1 FROM copies)
BEGIN INSERT INTO changes (post) VALUES (old.key); END;
CREATE TRIGGER post_deleted AFTER DELETE ON posts WHEN old.kind != 'other' AND EXISTS (SELECT 1 FROM copies)
BEGIN INSERT INTO changes (post) VALUES (old.key); END;


-- What follows is derived from the tables above.

-- Old incidents that are still to be worked out again after a correction.
CREATE TABLE stale_incidents (id TEXT PRIMARY KEY) WITHOUT ROWID;

-- The tracker's state: the open incidents, and those that have just ended.
CREATE TABLE tracks (id TEXT PRIMARY KEY, track BLOB NOT NULL);

-- The rules' memory at some positions of the log.
CREATE TABLE checkpoints (post INTEGER NOT NULL, event INTEGER NOT NULL, snapshot BLOB NOT NULL, PRIMARY KEY (post, event));

-- What searches filter and count, for each 2,048 keys. A change to their posts makes a new edition.
CREATE TABLE blocks (number INTEGER PRIMARY KEY, edition INTEGER NOT NULL DEFAULT 0, columns BLOB);

-- What is indexed of a post: its text, and the names of its kind of incident, so that "crash" finds every one.
-- Each of its accounts is one word too, less its source. That costs a new post less than an index of accounts would.
-- Sinhala is typed both with and without joiners, and an emoji's selector is a mark.
CREATE VIEW texts AS
SELECT key, replace(replace(replace(text, char(8204), ''), char(8205), ''), char(65039), ' ') || CASE incident
    WHEN 'accident' THEN ' accident crash' WHEN 'flood' THEN ' flood flooding' WHEN 'signal' THEN ' signal fault'
    WHEN 'other' THEN ' incident' ELSE coalesce(' ' || incident, '') END
    || iif(account IS NULL, '', ' zq' || hex(substr(account, instr(account, ':') + 1)))
    || iif(relay IS NULL, '', ' zq' || hex(substr(relay, instr(relay, ':') + 1)))
    || iif(poster IS NULL OR poster = author, '', ' zq' || hex(lower(poster))) AS text
FROM posts;

-- Marks count as letters, since the vowels of Sinhala and Tamil are marks.
CREATE VIRTUAL TABLE words USING fts5(
    text, content = '', columnsize = 0, tokenize = "unicode61 remove_diacritics 2 categories 'L* N* Mn Mc'"
);
