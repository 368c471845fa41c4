import json
import os
import subprocess

import httpx
import pytest

from tests import activemq
from tests.posts import recording
from tests.programs import ROADPULSE, Running, eventually, roadpulse
from tests.stores import stored


@pytest.fixture(scope="module")
def posts(tmp_path_factory):
    return recording(tmp_path_factory.mktemp("replay") / "posts.jsonl", 1500)


@pytest.fixture(scope="module")
def plain(posts):
    return alerts_of(posts, "--store", posts.with_name("plain.db"))


def alerts_of(*args):
    done = roadpulse("replay", "--no-serve", *args)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_every_default_rule_speaks(plain):
    rules = {json.loads(line)["rule"] for line in plain.splitlines()}
    assert rules == {"jam", "worsening", "cleared", "incident", "cause", "road", "surge"}


@pytest.mark.parametrize(
    "options", [["--speed", 30_000], ["--via", "soap"], ["--via", "thrift", "--workers", 4]], ids=str
)
def test_neither_speed_nor_transport_nor_workers_change_an_alert(posts, plain, options):
    assert alerts_of(posts, *options) == plain


@pytest.mark.parametrize("options", [["--via", "thrift"], ["--via", "soap", "--workers", 4]], ids=str)
def test_a_broker_changes_no_alert(posts, plain, options):
    assert alerts_of(posts, "--broker", activemq.shared().url, *options) == plain


def test_a_replay_that_was_killed_is_completed_and_one_run_again_doubles_nothing(posts, plain, tmp_path):
    store = tmp_path / "store.db"
    with Running(tmp_path, "replay", posts, "--no-serve", "--speed", 3000, "--store", store):
        eventually(lambda: len(stored(store)[1]) > 10)
    rest = alerts_of(posts, "--store", store)
    assert rest and rest != plain and plain.endswith(rest)
    assert alerts_of(posts, "--store", store) == ""
    assert stored(store) == stored(posts.with_name("plain.db"))


def test_ctrl_c_stops_a_replay_with_its_report(posts, tmp_path):
    with Running(tmp_path, "replay", posts, "--no-serve", "--speed", 100, "--store", "store.db") as replay:
        eventually(lambda: stored(tmp_path / "store.db")[0])
        assert replay.interrupt() == 130
    assert "in the region colombo, failed 0" in replay.messages
    assert "Traceback" not in replay.messages


def test_the_map_stays_up_after_the_last_post_and_leaves_no_store_behind(posts, tmp_path):
    (tmp_path / "roadpulse.toml").write_text('store = "desk.db"\n[broker]\nurl = "stomp://127.0.0.1:1"\n')
    with Running(tmp_path, "replay", posts, "--speed", "max", "--port", 0) as replay:
        replay.says("Read 1,500.*(?s:.*)The replay is over")
        assert httpx.get(f"{replay.url}/healthz").status_code == 200
        assert replay.interrupt() == 0
    assert not list(tmp_path.glob("*.db*"))


def test_a_users_own_rules_run(posts, tmp_path):
    rules = tmp_path / "mine.siddhi"
    rules.write_text("""define stream Report (place string, level int);
        from Report[place == 'Borella']#window.time(1 day) select count() as n, 'Ten at Borella' as message
        having n == 10 insert into BusyAlert;""")
    (alert,) = map(json.loads, alerts_of(posts, "--rules", rules).splitlines())
    assert (alert["rule"], alert["message"], alert["fields"]) == ("busy", "Ten at Borella", {"n": 10})


def test_what_an_annotator_prints_is_not_among_the_alerts(tmp_path):
    (tmp_path / "chatty.py").write_text(
        "import os\ndef annotate(text):\n    print('thinking')\n    os.write(1, b'thinking aloud')\n"
    )
    (tmp_path / "roadpulse.toml").write_text('[annotators.chatty]\npython = "chatty:annotate"')
    done = roadpulse("replay", "--no-serve", recording(tmp_path / "posts.jsonl", 20), cwd=tmp_path)
    assert ("thinking" in done.stderr, "thinking" in done.stdout, "message" in done.stdout) == (True, False, True)
    assert ("aloud" in done.stderr, " sending " in done.stderr, " http " in done.stderr) == (True, True, False)


def test_workers_know_the_aliases(tmp_path):
    (tmp_path / "colombo.aliases.txt").write_text("Zebra Corner = Borella")
    post = {"id": "1", "created_at": "2024-03-04T08:00:00Z", "text": "Accident at Zebra Corner"}
    done = roadpulse("replay", "-", "--no-serve", "--workers", 2, input=json.dumps(post), cwd=tmp_path)
    assert json.loads(done.stdout)["place"] == "Borella"


def test_being_stopped_while_it_still_reads_leaves_nothing_behind(tmp_path):
    options = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "env": os.environ | {"TMPDIR": str(tmp_path)}}
    with subprocess.Popen([*ROADPULSE, "replay", "-"], **options) as replay:
        eventually(lambda: list(tmp_path.glob("*/replay.db-lock")))
        replay.terminate()
        assert (replay.wait(), replay.stderr.read()) == (130, b"")
    assert not list(tmp_path.iterdir())
