import math

import pytest
from prometheus_client.parser import text_string_to_metric_families

from roadpulse.pipeline.run import RunStats
from roadpulse.reader.replay import Replay
from roadpulse.transport.health import Health
from tests.events import said
from tests.web.sites import jam, open_desk, served, tell


def test_healthz_says_what_is_wrong(tmp_path):
    problems = []
    with open_desk(tmp_path) as desk, served(desk, health=lambda: Health(*problems)) as site:
        assert site.http.get("/healthz").status_code == 200
        problems.append("The broker is away.")
        answer = site.http.get("/healthz")
    assert (answer.status_code, answer.json()["troubles"]) == (503, ["The broker is away."])


def test_a_live_desk_says_so_when_the_wall_clock_is_set_back(tmp_path, monkeypatch):
    with open_desk(tmp_path, live=True) as desk, served(desk) as site:
        tell(desk, said(0, "amal"))
        monkeypatch.setattr("roadpulse.web.health.now_ms", lambda: 0)
        assert "rules' clock is at 202" in site.http.get("/healthz").json()["troubles"][0]


def test_healthz_needs_no_token_but_keeps_the_reasons_for_those_who_have_it(tmp_path):
    with open_desk(tmp_path) as desk, served(desk, token="t", health=lambda: Health("The broker is away.")) as site:
        assert site.http.head("/healthz").status_code == 503
        assert "broker" not in site.http.get("/healthz").text
        assert "broker" in site.http.get("/healthz", headers={"Authorization": "Bearer t"}).text


def test_prometheus_can_read_counts_lag_failures_and_time_by_component(tmp_path):
    stats = RunStats(read=4, failed=1)
    stats.seconds['odd "name"'] = 1.5
    sources = {"x": {"connected": 1, "posts": 7, "reads_today": 9}, "bluesky": {"connected": 0, "posts": 2}}
    with open_desk(tmp_path, live=True) as desk, served(desk, stats=stats, sources=lambda: sources) as site:
        tell(desk, *jam(0, "Borella"), said(2, "chamari"))
        families = list(text_string_to_metric_families(site.http.get("/metrics").text))
    values = {(sample.name, *sample.labels.values()): sample.value for each in families for sample in each.samples}
    assert [values[f"roadpulse_{name}_total",] for name in ("posts", "reports", "alerts")] == [3, 2, 1]
    assert values["roadpulse_pipeline_failed_total",] == 1
    assert values["roadpulse_component_seconds_total", 'odd "name"'] == 1.5
    assert values["roadpulse_source_posts_total", "x"] == 7
    assert values["roadpulse_source_connected", "bluesky"] == 0
    assert values["roadpulse_lag_seconds",] > 86400  # The posts are from 2024.


@pytest.mark.parametrize(("asked", "speed"), [(60, 60), ("max", math.inf), ("auto", None)])
def test_a_replay_takes_a_speed(tmp_path, asked, speed):
    replay = Replay(5)
    with open_desk(tmp_path) as desk, served(desk, replay=replay) as site:
        site.http.post("/api/replay", json={"speed": asked})
        assert site.http.get("/api/status").json()["replay"] == {
            "paused": False,
            "speed": asked,
            "finished": False,
            "catching_up": False,
        }
    assert replay.speed == speed


def test_a_speed_that_is_no_speed_is_refused(tmp_path):
    replay = Replay(5)
    with open_desk(tmp_path) as desk, served(desk, replay=replay) as site:
        for speed in ("0", "-1", '"fast"', "true", "NaN", "1e999", '"\\ud800"'):
            body, headers = f'{{"speed": {speed}}}', {"Content-Type": "application/json"}
            assert site.http.post("/api/replay", content=body, headers=headers).status_code == 422
    assert replay.speed == 5
