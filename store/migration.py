"""Brings a store of format 1 to format 2.

It is one transaction, so a store whose migration is killed or runs out of disk is still whole in format 1.
"""

import logging
import sqlite3
import time
from collections.abc import Iterator
from itertools import islice

from msgspec import json, msgpack
from msgspec.structs import replace

from ..model.alerts import Alert
from ..model.envelopes import from_events
from ..model.posts import split_credit
from . import alerts, inbox, incidents, log, outbox, posts, state
from .inbox import Delivery, SeqRange
from .log import EventRecord
from .posts import PostRecord, StoredPost
from .sql import EACH, Db, last_key, listed

_KEPT = ("inbox", "runs", "posts", "dismissed", "muted", "failures", "log", "alerts", "state")
_BATCH = 2000
_SAY_EVERY = 2.0  # Seconds.


def migrate(db: Db, schema: str) -> None:
    """Run inside a transaction: set the old tables aside, make the new ones, and copy everything over."""
    for kind, name in db.execute(
        "SELECT type, name FROM sqlite_master WHERE type IN ('view', 'index') AND sql NOT NULL"
    ).fetchall():
        if name in ("lines", "texts") or name.startswith(("posts_by_", "log_by_")):  # A user's own views stay.
            db.execute(f"DROP {kind} {name}")
    for table in ("words", "blocks", "checkpoints", "places"):
        db.execute(f"DROP TABLE {table}")
    db.execute("PRAGMA legacy_alter_table = ON")  # Otherwise users' views would follow the tables that are set aside.
    for table in _KEPT:
        db.execute(f"ALTER TABLE {table} RENAME TO old_{table}")
    for statement in _statements(schema):
        db.execute(statement)

    db.execute("INSERT INTO runs SELECT * FROM old_runs")
    db.execute("INSERT INTO muted SELECT * FROM old_muted")
    db.execute("INSERT INTO state SELECT * FROM old_state WHERE name NOT IN ('indexed', 'notified', 'rules')")
    _copy_posts_and_log(db)
    state.save(db, "progress", replace(progress := state.progress(db), post_clock=progress.clock))
    state.save(db, incidents.UNTRACKED, 0)
    state.save(db, state.BELIEVED_TIME, progress.clock)
    db.execute("INSERT INTO failures SELECT * FROM old_failures")
    _copy_alerts(db)
    _copy_inbox(db)
    _copy_rules(db)
    for table in ("posts", "alerts"):  # Others refer to them by key, so no key may be given out twice.
        db.execute("DELETE FROM sqlite_sequence WHERE name = ?", (table,))
        db.execute("INSERT INTO sqlite_sequence VALUES (?, ?)", (table, last_key(db, f"old_{table}")))
    for table in _KEPT:
        db.execute(f"DROP TABLE old_{table}")


def _statements(script: str) -> Iterator[str]:
    """Split a script, since running it whole would end the transaction."""
    statement = ""
    for line in script.splitlines(keepends=True):
        if sqlite3.complete_statement(statement := statement + line):
            yield statement
            statement = ""


def _copy_posts_and_log(db: Db) -> None:
    """Format 1 kept the rules' events apart from their posts. A post's own record now says what they said."""
    db.execute("CREATE TEMP TABLE entries (post INTEGER, entered INTEGER, late INTEGER, outdated TEXT)")
    last_post = 0
    for (data,) in db.execute("SELECT entries FROM old_log ORDER BY position"):
        events: list[log.Entry] = []
        reports: list[tuple[int, int, bool, str | None]] = []
        for entered, stream, values, post, late in msgpack.decode(data):
            if post is None:
                events.append(EventRecord(last_post, entered, late, stream, values))
            else:
                reports.append((last_post := post, entered, late, values["place"] if values["outdated"] else None))
        db.executemany("INSERT INTO entries VALUES (?, ?, ?, ?)", reports)
        log.append(db, events)
    db.execute("CREATE INDEX temp.entries_by_post ON entries (post)")

    rows = db.execute("""SELECT key, author, fingerprint, created, time, line,
        max(entered), max(late), json_group_array(outdated)
        FROM old_posts LEFT JOIN entries ON post = key GROUP BY key ORDER BY key""")
    (total,) = db.execute("SELECT count(*) FROM old_posts").fetchone()
    clock, done, said = 0, 0, time.monotonic()
    while batch := list(islice(rows, _BATCH)):
        records: list[PostRecord] = []
        moved: list[int] = []
        for key, account, fingerprint, created, posted, line, entered, late, names in batch:
            post = json.decode(line, type=StoredPost)
            post = replace(post, status="planned" if post.planned else "now" if post.report else None)
            clock = max(clock, entered or posted)
            outdated = [spot.id for spot in post.locations if spot.name in json.decode(names)]
            relay = "" if split_credit(post.text)[0] else None  # Format 1 did not keep who had typed the name.
            records.append(
                PostRecord(key, account, relay, fingerprint, created, posted, clock, late or 0, outdated, post)
            )
            moved += [key] * post.moved
        posts.add(db, records)
        db.execute(f"UPDATE posts SET moved = 1 WHERE key IN {EACH}", (listed(moved),))
        db.execute(f"UPDATE locations SET moved = 1 WHERE post IN {EACH}", (listed(moved),))
        done += len(batch)
        if done == total or time.monotonic() - said > _SAY_EVERY:
            logging.getLogger(__name__).info("Converted %s of %s posts.", f"{done:,}", f"{total:,}")
            said = time.monotonic()
    # Format 1 kept no source, which the checks for deletions need. An id from X holds its post's time.
    db.execute("UPDATE posts SET source = 'bluesky' WHERE id LIKE 'at://%'")
    db.execute(
        "UPDATE posts SET source = 'x' WHERE length(id) > 14 AND abs((id >> 22) + 1288834974657 - created) < 2000"
    )
    db.execute("UPDATE posts SET dismissed = 1 WHERE key IN (SELECT key FROM old_dismissed)")
    db.execute("""INSERT INTO spots (id, time, level) SELECT spot, max(time), locations.level
        FROM posts JOIN locations ON post = key WHERE kind = 'report' GROUP BY spot""")
    db.execute("DROP TABLE entries")


def _copy_alerts(db: Db) -> None:
    rows = db.execute("SELECT key, alert FROM old_alerts ORDER BY key")
    while batch := list(islice(rows, _BATCH)):
        alerts.write(db, [(key, json.decode(alert, type=Alert)) for key, alert in batch])
    for (data,) in db.execute("SELECT value FROM old_state WHERE name = 'notified'").fetchall():
        for name, bookmark in msgpack.decode(data).items():  # What a target has not had now waits in the outbox.
            db.execute("UPDATE targets SET active = 0")
            db.execute("INSERT INTO targets VALUES (?1, ?1, 1, 0, NULL)", (name,))
            outbox.add_alerts(db, after=bookmark)


def _copy_rules(db: Db) -> None:
    """Format 1 kept two texts: the last rules file's, and the rules that were applied since."""
    for (data,) in db.execute("SELECT value FROM old_state WHERE name = 'rules'").fetchall():
        texts = msgpack.decode(data)
        kept = [(origin, texts[origin]) for origin in ("file", "applied") if texts[origin] is not None]
        db.executemany("INSERT INTO rule_versions (origin, text) VALUES (?, ?)", kept)


def _copy_inbox(db: Db) -> None:
    for received, stream, data in db.execute("SELECT received, stream, events FROM old_inbox ORDER BY arrival"):
        events = msgpack.decode(data)
        if stream == inbox.POSTS:
            inbox.put(db, inbox.deliveries(list(from_events(events)), received))
        elif events:
            inbox.put(db, [Delivery(SeqRange(), events[0][0], received, stream, events)])
