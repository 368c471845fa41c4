import json
import random
import time
from contextlib import closing

import pytest

from roadpulse.desk import maintenance, retention
from roadpulse.desk.desk import Desk
from roadpulse.desk.rules import DEFAULT_RULES, Rules
from roadpulse.model.errors import RoadpulseError
from roadpulse.model.times import to_ms
from roadpulse.pipeline.cas import Cas
from roadpulse.store import blocks, corrections, erasure, log, state
from roadpulse.store.database import Store
from roadpulse.store.search import Filter, Search
from tests import stores
from tests.events import MORNING, PLACES, Heard, at, said, stamped
from tests.programs import eventually, roadpulse
from tests.web.sites import jam, open_desk, tell

QUOTING = DEFAULT_RULES + "from Report[level == 5] select str:concat(author, ' is stuck') as message insert into Alert;"
TRACES = [b"zqauthor", b"zqid", b"zqword", b"zqauthor".hex().encode()]


def traces(folder):
    files = b"".join(path.read_bytes() for path in folder.glob("store.db*")).lower()
    return [trace for trace in TRACES if trace in files]


def theirs(minute, level="heavy", place="Borella"):
    return said(minute, "ZqAuthor", level, place, id=f"zqid{minute}", text=f"Jam zqword {minute}")


def test_a_forgotten_author_is_nowhere_in_the_files_and_all_else_stays(tmp_path, monkeypatch):
    monkeypatch.setattr(erasure, "_SMALL", 0)
    dice, count = random.Random(1), blocks.SIZE + 200
    cases = [
        (theirs(n, dice.choice(["heavy", "standstill"])) if n % 50 == 47 else None)
        or said(n, f"driver{n % 7}", "heavy", dice.choice(list(PLACES)))
        for n in range(count)
    ]
    failed, skipped, waiting = Cas(theirs(9000).post, failure="crashed"), said(count, "b", "heavy"), theirs(count + 1)
    messages = stamped([*cases, failed, skipped, waiting, said(count + 2, "c", "heavy")])
    store = Store(tmp_path / "store.db")
    search = Search(store)
    for start in range(0, count + 1, 750):
        with Desk(store, Rules(QUOTING), live=False) as desk:
            Heard(desk).send(*messages[start : min(start + 750, count + 1)])
            search.find(Filter(words="jam"))
    with Desk(store, Rules(QUOTING), live=False) as desk:
        heard = Heard(desk).send(*messages[-2:])
        desk.correct(corrections.dismiss, "zqid47")
        assert traces(tmp_path)[:3] == TRACES[:3]
        others = [alert for alert in stores.stored(store.path)[1] if "zq" not in json.dumps(alert)]

        assert desk.forget(author="@zqauthor") == count // 50 + 1 + 2
        assert traces(tmp_path) == []
        assert "zq" not in repr(desk.now())
        assert [alert for alert in stores.stored(store.path)[1] if alert in others] == others != []
        heard.send(messages[-3])
        assert search.find(Filter(words="report")).total == search.find(Filter()).total == count - count // 50 + 1
    with store.write() as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        db.execute("INSERT INTO words (words) VALUES ('integrity-check')")
    store.close()
    assert traces(tmp_path) == []


@pytest.mark.parametrize(("small", "hour", "is_left"), [(True, 12, False), (False, 12, True), (False, 3, False)])
def test_scraps_of_deleted_posts_go_within_the_hour_or_from_a_large_store_at_night(
    tmp_path, monkeypatch, small, hour, is_left
):
    monkeypatch.setattr(erasure, "_SMALL", 10**9 * small)
    with open_desk(tmp_path) as desk:
        tell(desk, theirs(0), said(1, None, text="", deletes="post", original_id="zqid0"))
        with desk.store.write() as db:
            state.save(db, "home", state.Home("colombo", "Asia/Colombo"))
        now = to_ms(at(60 * hour - 380))  # Ten past that hour there.
        maintenance.clear_scraps(desk.store, now - 3_600_000, now)
        with desk.store.read() as db:
            assert state.load(db, erasure.SCRAPS, bool) == is_left


def test_an_empty_name_forgets_nothing(tmp_path):
    with open_desk(tmp_path) as desk, pytest.raises(RoadpulseError, match="Give a post"):
        desk.forget(author="@")


def test_the_command_forgets_a_post_or_says_how_to_ask_the_server(tmp_path):
    command = "forget", "--post", "zqid1", "--store", tmp_path / "store.db"
    with open_desk(tmp_path) as desk:
        tell(desk, said(0, "amal", "heavy", "Borella", id="kept"), theirs(1))
        refused = roadpulse(*command)
        assert refused.returncode == 1
        assert """/api/forget --json '{"id": "zqid1"}'""" in refused.stderr
    assert roadpulse(*command).stderr.startswith("Forgot 1 post.\n")
    assert traces(tmp_path) == []
    with open_desk(tmp_path) as desk:
        now = desk.now()
        assert now.conditions["Borella"].posts == now.alerts[0].posts == ["kept"]


@pytest.mark.parametrize(("keep_days", "live", "kept"), [(30, True, 2), (None, True, 5), (30, False, 5)])
def test_only_a_live_desk_with_a_retention_deletes_what_is_old(tmp_path, keep_days, live, kept, caplog):
    caplog.set_level("INFO")
    now, day = (time.time() - MORNING.timestamp()) / 60, 24 * 60
    with open_desk(tmp_path) as desk:
        tell(desk, *jam(now - 31 * day, "Kandy"))
        tell(desk, *jam(now - 29 * day, "Borella"), said(now - 40 * day, "late", "heavy", "Kandy"))
    store = Store(tmp_path / "store.db")
    with Desk(store, Rules(), live=live, keep_days=keep_days):
        eventually(lambda: stores.count(store.path) == kept)
        time.sleep(0.6)  # Time enough to delete what it should not.
        assert Search(store).find(Filter(words="report")).total == kept
    with store.read() as db:
        assert len(list(log.read(db, log.Position()))) == min(kept, 4)  # One came late.
    assert len(stores.stored(store.path)[1]) == kept // 2
    assert ("posts 3, incidents 1, alerts 1." in caplog.text) == (kept == 2)
    store.close()


def test_retention_believes_a_jump_of_the_clock_only_when_posts_bear_it_out(tmp_path):
    day = 86_400_000
    now = to_ms(MORNING) - 365 * day
    with open_desk(tmp_path) as desk:
        tell(desk, said(0, "a", "heavy"))
    with closing(Store(tmp_path / "store.db")) as store:
        with store.write() as db:
            believed = [retention.believed_time(db, now + days * day, 5) for days in (0, 1, 365, 365, 2, 365)]
        assert believed == [now, now + day, now + day + 5, now + day + 10, now + 2 * day, now + 2 * day + 5]
        Heard(Desk(store, Rules(), live=False)).play(*(said(minute, "a", "heavy", source="x") for minute in range(3)))
        with store.write() as db:
            assert retention.believed_time(db, to_ms(MORNING), 5) == to_ms(MORNING)
