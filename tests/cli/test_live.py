"""`run`, and `publish`, `work` and `serve`, as real processes."""

import json
from contextlib import ExitStack

import httpx
import pytest
from websockets.sync.client import connect

from tests.activemq import ActiveMQ
from tests.kills import kill_at_random
from tests.posts import recording
from tests.programs import Running, eventually, free_port, roadpulse
from tests.stand_ins.bluesky import FakeBluesky
from tests.stores import count, stored


def test_a_live_post_reaches_the_map_and_a_restart_carries_on_with_open_windows(tmp_path):
    with FakeBluesky() as bluesky:
        settings = f'region = "colombo"\n[bluesky]\nkeywords = ["traffic"]\nurl = "{bluesky.url}"'
        settings += f'\nresolver_url = "{bluesky.resolver_url}"'
        (tmp_path / "roadpulse.toml").write_text(settings)
        with Running(tmp_path, "run", "--port", 0, "--record", "heard.jsonl") as run:
            with connect(run.url.replace("http", "ws") + "/ws") as page:
                eventually(lambda: bluesky.connected)
                bluesky.post("Heavy traffic at Borella", author="first.example")
                news = next(news for news in map(json.loads, page) if news["conditions"])
            assert (news["conditions"][0]["place"], news["conditions"][0]["level"]) == ("Borella", "heavy")
            assert httpx.get(f"{run.url}/healthz").status_code == 200

            run.kill()
            bluesky.post("Terrible traffic in Borella", author="second.example")
            run.start()
            eventually(lambda: stored(tmp_path / "roadpulse.db")[1])
            assert run.interrupt() == 0
    posts, alerts = stored(tmp_path / "roadpulse.db")
    assert (len(posts), [alert["message"] for alert in alerts]) == (
        2,
        ["Heavy traffic at Borella, reported by 2 people."],
    )
    replayed = roadpulse("replay", "heard.jsonl", "--no-serve", cwd=tmp_path).stdout
    assert json.loads(replayed)["message"] == alerts[0]["message"]

    said = roadpulse("forget", "--author", posts[1]["author"], cwd=tmp_path, check=True).stderr
    assert f"Lines erased in {tmp_path / 'heard.jsonl'}: 1." in said and "Not reached: exports" in said
    assert "Terrible" not in (tmp_path / "heard.jsonl").read_text()


@pytest.mark.parametrize("command", ["run", "serve"])
def test_a_post_that_was_accepted_just_before_a_kill_is_stored_once_with_no_other_source(tmp_path, command):
    (tmp_path / "roadpulse.toml").write_text('region = "colombo"\n[receivers]\nhttp_port = 0\nthrift_port = 0')
    with Running(tmp_path, command, "--port", 0) as desk:
        posts = [{"text": f"Heavy traffic at {place}"} for place in ("Borella", "Dehiwala")]
        ids = httpx.post(f"{desk.url}/api/posts", json=posts).json()["ids"]
        desk.kill()
        desk.start()
        eventually(lambda: count(tmp_path / "roadpulse.db") == 2)
        eventually(lambda: not list(tmp_path.glob("*/submitted/*")))
        reports = httpx.get(f"{desk.url}/api/reports").json()["reports"]
        assert desk.interrupt() == 0
    assert sorted((post["id"], post["source"], post["level"]) for post in reports) == [
        (key, "staff", "heavy") for key in sorted(ids)
    ]


def test_a_server_sends_its_posts_to_the_workers_and_keeps_them_while_the_broker_is_away(tmp_path):
    (tmp_path / "roadpulse.toml").write_text('region = "colombo"')
    port = free_port()
    with (
        ActiveMQ(tmp_path) as broker,
        Running(
            tmp_path, "serve", "--port", 0, "--http-port", port, "--thrift-port", 0, "--broker", broker.url
        ) as desk,
    ):
        broker.kill()
        httpx.post(f"{desk.url}/api/posts", json=[{"text": "Heavy traffic at Borella"}]).raise_for_status()
        broker.start()
        eventually(lambda: not list(tmp_path.glob("*/submitted/*")))
        assert count(tmp_path / "roadpulse.db") == 0
        with Running(tmp_path, "work", "--broker", broker.url, "--to", f"http://127.0.0.1:{port}"):
            eventually(lambda: count(tmp_path / "roadpulse.db") == 1)


def test_twenty_kills_change_no_report_incident_or_alert(tmp_path):
    assert kill_at_random(recording(tmp_path / "posts.jsonl", 12_000), tmp_path, speed=8000) >= 10


def test_a_recording_published_in_two_halves_before_anything_runs_gives_the_same_alerts(tmp_path):
    lines = recording(tmp_path / "posts.jsonl", 1200).read_text().splitlines(keepends=True)
    assert roadpulse("replay", "posts.jsonl", "--no-serve", "--store", "calm.db", cwd=tmp_path).returncode == 0
    calm, port = stored(tmp_path / "calm.db"), free_port()
    with ExitStack() as stack:
        broker = stack.enter_context(ActiveMQ(tmp_path))
        for half in lines[:600], lines[600:]:
            (tmp_path / "half.jsonl").write_text("".join(half))
            roadpulse("publish", "half.jsonl", "--broker", broker.url, cwd=tmp_path, check=True)
        stack.enter_context(Running(tmp_path, "serve", "--port", 0, "--http-port", port, "--thrift-port", 0))
        for _ in range(2):
            stack.enter_context(Running(tmp_path, "work", "--broker", broker.url, "--to", f"http://127.0.0.1:{port}"))
        eventually(lambda: count(tmp_path / "roadpulse.db") >= len(calm[0]), 120)
    assert stored(tmp_path / "roadpulse.db") == calm


def test_corrections_hold_under_a_live_source_and_a_separate_worker(tmp_path):
    port = free_port()
    with ActiveMQ(tmp_path) as broker, FakeBluesky() as bluesky:
        (tmp_path / "roadpulse.toml").write_text(
            f'region = "colombo"\n[broker]\nurl = "{broker.url}"\n[receivers]\nhttp_port = {port}\nthrift_port = 0\n'
            f'[bluesky]\nkeywords = ["traffic"]\nurl = "{bluesky.url}"\nresolver_url = "{bluesky.resolver_url}"'
        )
        with (
            Running(tmp_path, "serve", "--port", 0) as desk,
            Running(tmp_path, "work", "--workers", 1),
            Running(tmp_path, "publish"),
            httpx.Client(base_url=f"{desk.url}/api", timeout=60) as api,
        ):
            eventually(lambda: bluesky.connected)
            bluesky.post("Heavy traffic at Zorblat", author="first.example")
            eventually(lambda: api.get("unknown-places").json())
            api.post("aliases", json={"alias": "Zorblat", "name": "Nugegoda"}).raise_for_status()
            bluesky.post("Terrible traffic at Zorblat", author="second.example")
            (alert,) = eventually(lambda: api.get("alerts").json()["alerts"])
            assert alert["message"] == "Heavy traffic at Nugegoda, reported by 2 people."
            for post in alert["posts"]:
                api.post("reports/dismiss", json={"id": post}).raise_for_status()
            assert api.get(f"incidents/{alert['incident_id']}").json()["status"] == "withdrawn"
