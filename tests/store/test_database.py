import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from roadpulse.desk.desk import Desk
from roadpulse.desk.rules import Rules
from roadpulse.model.errors import StoreError
from roadpulse.store import state
from roadpulse.store.database import FORMAT, Store
from roadpulse.testing import Timeline, said
from tests.programs import require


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


def test_a_restored_backup_goes_back_to_its_write_ahead_log(tmp_path):
    Store(tmp_path / "s.db").close()
    run_sql(tmp_path / "s.db", f"VACUUM INTO '{tmp_path / 'backup.db'}'")
    with closing(Store(tmp_path / "backup.db")) as store, store.read() as reader:
        reader.execute("SELECT * FROM state").fetchall()
        with store.write() as db:
            state.save(db, "written", True)


AWKWARD_DISKS = {"read-only": "mount -o remount,ro disk", "full": "! cat /dev/zero > disk/filler 2> /dev/null"}


@pytest.mark.parametrize("journal", ["", "s.db-wal"])
@pytest.mark.parametrize("disk", AWKWARD_DISKS)
def test_on_a_disk_that_cannot_be_written_export_reads_and_serve_says_why_not(tmp_path, disk, journal):
    unshare = require("unshare", "apt install util-linux"), "--map-root-user", "--mount"
    if subprocess.run([*unshare, "true"]).returncode:
        pytest.skip("This system does not allow a private mount.")
    (tmp_path / "disk").mkdir()
    command = f"{sys.executable} -m roadpulse.cli"
    script = f"""mount -t tmpfs -o size=4m tmpfs disk && cp s.db {journal} disk && {AWKWARD_DISKS[disk]} &&
        {command} export --store disk/s.db --search report &&
        {command} serve --store disk/s.db --region none --port 0"""
    with closing(Store(tmp_path / "s.db")) as store:
        Timeline(Desk(store, Rules(), live=False)).play(said(0, "a", "heavy", id="kept"))
        if not journal:
            store.empty_journal()
        done = subprocess.run([*unshare, "sh", "-c", script], cwd=tmp_path, capture_output=True, text=True, timeout=200)
    assert (json.loads(done.stdout)["id"], done.returncode) == ("kept", 1)
    assert done.stderr.splitlines()[-1].startswith("Error: ") and "Traceback" not in done.stderr
