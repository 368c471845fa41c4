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
    position INTEGER NOT NULL,  -- where the log ended when it came, so its events are in the next row there
    line TEXT NOT NULL  -- its line of `annotate`
);
CREATE INDEX posts_by_id ON posts (id);
CREATE INDEX posts_by_original ON posts (original_id) WHERE original_id IS NOT NULL;
-- Time comes first, in steps of 4.7 hours, so that new posts touch few pages of this index.
CREATE INDEX posts_by_fingerprint ON posts (created >> 24, fingerprint);

CREATE TABLE dismissed (key INTEGER PRIMARY KEY);
CREATE TABLE muted (author TEXT PRIMARY KEY) WITHOUT ROWID;

-- Lines as users see them.
CREATE VIEW lines AS SELECT key, id, author, CASE
    WHEN author IN muted THEN substr(line, 1, length(line) - 1) || ',"dismissed":true,"muted":true}'
    WHEN key IN dismissed THEN substr(line, 1, length(line) - 1) || ',"dismissed":true}'
    ELSE line END AS line
FROM posts;

-- Posts that were set aside, until they come again and succeed.
CREATE TABLE failures (id TEXT NOT NULL, created INTEGER NOT NULL, author TEXT, line TEXT NOT NULL, UNIQUE (id, created));

-- When each place was last reported on.
CREATE TABLE places (name TEXT PRIMARY KEY, time INTEGER NOT NULL) WITHOUT ROWID;

-- The events for the rules, in the order first used: a row for those that entered together.
-- Fed again, they bring the rules back to where they were.
CREATE TABLE log (
    position INTEGER PRIMARY KEY AUTOINCREMENT,  -- how many events had entered, these included
    time INTEGER NOT NULL,  -- of the last of them
    entries BLOB NOT NULL
);
CREATE INDEX log_by_time ON log (time);

CREATE TABLE alerts (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    time INTEGER NOT NULL,
    id TEXT NOT NULL,
    rule TEXT NOT NULL,
    place TEXT,
    level TEXT,
    incident TEXT,
    acknowledged INTEGER NOT NULL,
    alert TEXT NOT NULL,
    UNIQUE (time, id)  -- An id is made from the time, so this is as strict as the id alone, and grows at its end.
);

-- The clock, the counts, rules that were applied, and how far `words` has come.
CREATE TABLE state (name TEXT PRIMARY KEY, value BLOB NOT NULL);


-- What follows is derived from the tables above.

-- The rules' memory at some positions of the log.
CREATE TABLE checkpoints (position INTEGER PRIMARY KEY, time INTEGER NOT NULL, snapshot BLOB NOT NULL);

-- What searches filter and count, for each 2,048 keys. A change to their posts makes a new edition.
CREATE TABLE blocks (number INTEGER PRIMARY KEY, edition INTEGER NOT NULL DEFAULT 0, columns BLOB);

-- SQLite's JSON ends at a NUL. Sinhala is typed both with and without joiners, and an emoji's selector is a mark.
CREATE VIEW texts AS SELECT key, replace(replace(replace(
    json_extract(replace(line, '\u0000', '\u0020'), '$.text'), char(8204), ''), char(8205), ''), char(65039), ' '
) AS text FROM posts;

-- Marks count as letters, since the vowels of Sinhala and Tamil are marks.
CREATE VIRTUAL TABLE words USING fts5(
    text, content = '', columnsize = 0, tokenize = "unicode61 remove_diacritics 2 categories 'L* N* Mn Mc'"
);
