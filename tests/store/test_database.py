import sqlite3
from contextlib import closing

import pytest

from roadpulse.model.errors import StoreError
from roadpulse.store import state
from roadpulse.store.database import FORMAT, Store


def run_sql(path, sql):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(sql)


def test_a_newer_format_is_refused(tmp_path):
    Store(tmp_path / "s.db").close()
    run_sql(tmp_path / "s.db", f"PRAGMA user_version = {FORMAT + 1}")
    with pytest.raises(StoreError, match="Upgrade"):
        Store(tmp_path / "s.db")


def test_other_files_are_refused_and_left_as_they_are(tmp_path):
    run_sql(tmp_path / "other.db", "CREATE TABLE accounts (name)")
    (tmp_path / "posts.jsonl").write_text('{"id": "1", "text": "Heavy traffic"}\n' * 40)
    for path in list(tmp_path.iterdir()):
        before = path.read_bytes()
        with pytest.raises(StoreError, match=path.name):
            Store(path)
        assert path.read_bytes() == before


def test_reading_creates_no_store(tmp_path):
    with pytest.raises(StoreError, match="There is no store"):
        Store(tmp_path / "s.db", "read")
    assert not list(tmp_path.iterdir())


def test_only_one_desk_has_a_store_at_a_time(tmp_path):
    with closing(Store(tmp_path / "s.db")) as second:
        with closing(Store(tmp_path / "s.db")) as first:
            first.claim()
            with pytest.raises(StoreError, match="Another roadpulse"):
                second.claim()
        second.claim()


def test_a_write_that_fails_keeps_nothing(tmp_path):
    with closing(Store(tmp_path / "s.db")) as store:
        with pytest.raises(ZeroDivisionError), store.write() as db:
            state.save(db, "half", 1)
            state.save(db, "other half", 1 / 0)
        with store.read() as db:
            assert state.load(db, "half", int) is None
