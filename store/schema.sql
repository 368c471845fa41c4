-- Times are milliseconds since 1970. Blobs are MessagePack.

-- What receivers have acknowledged and the desk has not yet taken: a row for each unbroken stretch of messages.
CREATE TABLE inbox (
    arrival INTEGER PRIMARY KEY AUTOINCREMENT,
    run TEXT NOT NULL,  -- '' when the messages have no stamp
    first INTEGER NOT NULL,
    last INTEGER NOT NULL,
    received INTEGER NOT NULL,
    stream TEXT NOT NULL,
    events BLOB NOT NULL
);

-- The number that each publisher's run is expected to bring next.
CREATE TABLE runs (run TEXT PRIMARY KEY, next INTEGER NOT NULL) WITHOUT ROWID;

-- Each post once, without its repeats, retweets and edits.
CREATE TABLE posts (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL,
    original_id TEXT,
    created INTEGER NOT NULL,  -- as the post states it
    fingerprint INTEGER NOT NULL,  -- of the author and the words
    time INTEGER NOT NULL,  -- created, but never in the future
    kind TEXT NOT NULL,  -- report, planned or other
    author TEXT,  -- in lower case
    line TEXT NOT NULL  -- its line of `annotate`
);
CREATE INDEX posts_by_id ON posts (id);
CREATE INDEX posts_by_original ON posts (original_id) WHERE original_id IS NOT NULL;
CREATE INDEX posts_by_fingerprint ON posts (fingerprint, created);

-- Posts that were set aside, until they come again and succeed.
CREATE TABLE failures (id TEXT NOT NULL, created INTEGER NOT NULL, author TEXT, line TEXT NOT NULL, UNIQUE (id, created));

-- When each place was last reported on.
CREATE TABLE places (name TEXT PRIMARY KEY, time INTEGER NOT NULL) WITHOUT ROWID;

-- The events for the rules, in the order first used. Fed again, they bring the rules back to where they were.
CREATE TABLE log (
    position INTEGER PRIMARY KEY AUTOINCREMENT,
    time INTEGER NOT NULL,
    stream TEXT NOT NULL,
    post INTEGER,  -- posts.key, for an event of the Report stream
    late INTEGER NOT NULL,  -- kept, but too old for the rules
    event BLOB NOT NULL
);

CREATE TABLE alerts (id TEXT NOT NULL UNIQUE, time INTEGER NOT NULL, rule TEXT NOT NULL, alert TEXT NOT NULL);
CREATE INDEX alerts_by_time ON alerts (time);

-- The clock, the counts, and a checkpoint of the rules that only saves time and may be deleted.
CREATE TABLE state (name TEXT PRIMARY KEY, value BLOB NOT NULL);
