"""format-1.db.gz is a store of invented posts that release 0.1.0 wrote, with one of everything that it could hold."""

import gzip
import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from msgspec import msgpack
from msgspec.structs import replace

from roadpulse.desk.desk import Desk
from roadpulse.desk.notifications.notifier import Notifier, Target
from roadpulse.desk.rules import DEFAULT_RULES, Rules, rulebook
from roadpulse.desk.trust import Trust
from roadpulse.model.errors import StoreError
from roadpulse.pipeline.cas import Stamp
from roadpulse.store import corrections, migration, rule_versions
from roadpulse.store.database import Store
from roadpulse.store.search import Filter, Search
from roadpulse.testing import Timeline, said, silence
from tests.programs import eventually, roadpulse

KILLED_PARTWAY = """
import os, pathlib, sys
from roadpulse.store import alerts, database
def die(db, _):
    db.execute("PRAGMA cache_size = 1")  # So that the unfinished work reaches the disk.
    db.execute("DELETE FROM old_posts")
    os.kill(os.getpid(), 9)
alerts.write = die
database.Store(pathlib.Path(sys.argv[1]))
"""


@pytest.fixture
def old(tmp_path):
    (tmp_path / "old.db").write_bytes(gzip.decompress(Path(__file__).with_name("format-1.db.gz").read_bytes()))
    return tmp_path / "old.db"


def contents(path):
    """What the manual tells users to query, in either format."""
    with closing(sqlite3.connect(path)) as db:
        queries = "SELECT line FROM lines", "SELECT alert FROM alerts", "SELECT line FROM failures"
        return [[json.loads(text) for (text,) in db.execute(query)] for query in queries]


def holds(new, old):
    """Whether a value has all that the old one had. It may have more keys."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    return len(new) == len(old) and all(map(holds, new, old)) if isinstance(old, list) else new == old


def test_every_post_correction_and_alert_is_kept(old):
    before = contents(old)
    Store(old).close()
    assert list(map(len, before)) == [15, 6, 1]
    assert {key for line in before[0] for key in line} >= {"moved", "dismissed", "muted"}
    assert holds(contents(old), before)
    with closing(Store(old)) as store:
        assert [Search(store).find(Filter(**each)).total for each in ({"words": "huge"}, {"places": ["Pin"]})] == [2, 1]


def test_a_desk_goes_on_with_its_rules_their_memory_its_inbox_and_its_bookmarks(old):
    sent = []
    with closing(Store(old)) as store:
        desk = Desk(store, rulebook.at_start(store, Rules(), from_file=False), live=False)
        with closing(Notifier(desk, {"radio": Target(sent.append)})), desk:
            morning = Timeline(desk).event(42.5, "Loop", 4).play(said(42.5, "lou", "clear", "Wellawatte"))
            morning.play(replace(silence(43), stamp=Stamp("run", 16)))  # What the inbox was waiting for.
            eventually(lambda: len(sent) == 8)
            with store.read() as db:
                assert corrections.muted(db) == ["spam"]
    assert [alert.message for alert in morning.alerts] == [
        "7",
        "The jam at Wellawatte has cleared.",
        "Flooding reported at Kaduwela.",
    ]
    assert [alert.rule for alert in sent[:5]] == ["incident", "surge", "cleared", "jam", "loop"]


def test_its_rules_file_and_its_applied_rules_start_the_history(old):
    with closing(sqlite3.connect(old)) as db, db:
        applied = msgpack.decode(db.execute("SELECT value FROM state WHERE name = 'rules'").fetchone()[0])["applied"]
        texts = {"file": f"{applied} -- A file.", "applied": applied}
        db.execute("UPDATE state SET value = ? WHERE name = 'rules'", (msgpack.encode(texts),))
    with closing(Store(old)) as store:
        assert rulebook.at_start(store, Rules(texts["file"]), from_file=True).text == applied
        with store.read() as db:
            assert {each.origin: rulebook.text_of(db, each) for each in rule_versions.newest(db, 9)} == texts


def test_its_posts_get_incidents_and_nothing_is_announced_again_under_the_new_rules(old):
    before = contents(old)
    with closing(Store(old)) as store, Desk(store, Rules(), live=False) as desk:
        morning = Timeline(desk).play(said(43, "lou", "clear", "Wellawatte"))
        assert {"Rajagiriya", "Nugegoda"} <= {each.place for each in morning.incidents}
    new = contents(old)[1]
    assert holds(new[:6], before[1]) and not any(alert["withdrawn"] for alert in new)
    assert [alert["rule"] for alert in new[6:]] == ["cleared"]


def test_a_hidden_posts_alert_is_withdrawn_and_a_typed_name_is_not_trusted(old):
    with closing(sqlite3.connect(old)) as db, db:
        query = "SELECT posts.key, posts.id FROM alerts JOIN posts ON posts.id = json_extract(alert, '$.posts[0]')"
        key, post_id = db.execute(f"{query} WHERE json_extract(alert, '$.rule') = 'incident'").fetchone()
        db.execute("INSERT INTO dismissed VALUES (?)", (key,))
        db.execute("UPDATE posts SET author = 'police', line = json_set(line, '$.text', 'RT @police: Jam')")
    with closing(Store(old)) as store, Desk(store, Rules(trust=Trust.of(["police"])), live=False) as desk:
        assert "confirmed" not in {each.status for each in Timeline(desk).incidents}
    assert [alert["posts"] for alert in contents(old)[1] if alert["withdrawn"]] == [[post_id]]


def test_what_an_old_store_left_open_is_not_announced_when_it_is_opened(old):
    eager = DEFAULT_RULES.replace("people >= 2", "people >= 1")
    with closing(Store(old)) as store, Desk(store, Rules(eager), live=False) as desk:
        assert ("jam", "unconfirmed") in {
            (each.type, each.status) for each in Timeline(desk).play().desk.now().incidents
        }
    assert len(contents(old)[1]) == 6


def test_export_reads_an_old_store_and_leaves_it_as_it_is(old):
    before = old.read_bytes()
    done = roadpulse("export", "--store", old, "--search", "borella")
    assert [json.loads(line)["id"] for line in done.stdout.splitlines()] == ["1", "12", "2", "11"]
    assert '"Rajagiriya"' in roadpulse("export", "--store", old, "--incidents").stdout
    assert old.read_bytes() == before


def test_a_migration_that_is_killed_loses_nothing(old):
    before = contents(old)
    assert subprocess.run([sys.executable, "-c", KILLED_PARTWAY, old]).returncode == -9
    assert contents(old) == before
    Store(old).close()
    assert holds(contents(old), before)


def test_a_migration_on_a_full_disk_says_so_and_loses_nothing(old, monkeypatch):
    def cramped(db, schema):
        db.execute(f"PRAGMA max_page_count = {db.execute('PRAGMA page_count').fetchone()[0] + 12}")
        migration.migrate(db, schema)

    before = contents(old)
    monkeypatch.setattr("roadpulse.store.database.migrate", cramped)
    with pytest.raises(StoreError, match=r"is as it was: .*full"):
        Store(old)
    assert contents(old) == before
