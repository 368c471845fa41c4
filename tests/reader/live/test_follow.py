import json
import logging

import pytest

from roadpulse.app.settings import load
from roadpulse.model.errors import RoadpulseError
from roadpulse.model.posts import Post
from roadpulse.model.times import to_ms
from roadpulse.reader.live.follow import Live
from roadpulse.reader.live.settings import BlueskySettings, SourceSettings, XSettings
from roadpulse.reader.live.source import HOUR, MINUTE, SECOND, SourceError
from roadpulse.reader.recordings import Recordings
from tests.programs import eventually


def stored(tmp_path, source):
    return json.loads((tmp_path / "state" / f"{source}-cursor.json").read_text())["through"]


@pytest.mark.parametrize("tables", [(None, None), (XSettings(), BlueskySettings())])
def test_nothing_to_follow_is_said_at_once(tmp_path, tables):
    with pytest.raises(RoadpulseError, match=r"nothing to follow.*\[bluesky\]"):
        Live(*tables, state=tmp_path)


def test_an_empty_x_table_needs_no_token(tmp_path, monkeypatch):
    monkeypatch.delenv("X_BEARER_TOKEN", raising=False)
    assert list(Live(XSettings(), BlueskySettings(keywords=["jam"]), state=tmp_path).status()) == ["bluesky"]


def test_an_idle_run_ticks_each_second(bluesky, follow, clock):
    run, began = follow().connected(), clock.time
    for count in (1, 2, 3):
        eventually(lambda count=count: len(run.ticks) == count)
        clock.time += SECOND
    assert [to_ms(time) - began for time in run.ticks[:3]] == [0, SECOND, 2 * SECOND]
    assert [message.stamp.sent - began for message in run.messages[:3]] == [0, SECOND, 2 * SECOND]


def test_two_sources_gaps_are_woven_into_one_order(x, bluesky, follow, away):
    left = away(3 * HOUR)
    for number in range(179):
        (x if number % 3 else bluesky).post(str(number), at=left + (number + 1) * MINUTE)
    run = follow()
    assert run.texts(179) == [str(number) for number in range(179)]
    assert all(message.post.id for message in run.messages[:179])


def test_a_source_that_is_away_after_a_short_stop_holds_nothing_back(x, bluesky, follow, away):
    away(10 * SECOND)
    x.fail("rules", 503)
    run = follow()
    bluesky.post("Jam")
    assert run.texts(1) == ["Jam"]
    assert "X answered 503" in run.problem("X")


def test_a_cursor_is_stored_only_on_the_receipt(bluesky, follow, clock, tmp_path):
    began = clock.time
    run = follow(start=False)
    run.gives_receipts = False
    run.start().connected()
    clock.time += MINUTE
    bluesky.post("Jam")
    run.texts(1)
    run.stop()
    assert stored(tmp_path, "bluesky") == began
    for receipt in run.receipts:
        receipt()
    assert stored(tmp_path, "bluesky") == began + MINUTE


def test_posts_with_no_receipt_come_again_in_the_next_run(x, bluesky, follow, away):
    left = away(90 * SECOND)
    x.post("On X", at=left + 10 * SECOND)
    bluesky.post("On Bluesky", at=left + 20 * SECOND)
    bluesky.post("Later", at=left + 80 * SECOND)
    run = follow(start=False)
    run.gives_receipts = False
    texts = run.start().texts(3)
    run.stop()
    assert sorted(follow().texts(3)) == sorted(texts)


def test_a_run_stops_while_the_queue_is_full_and_a_request_hangs(x, bluesky, follow, clock):
    run = follow().connected()
    run.open.clear()
    bluesky.post("Jam")
    eventually(lambda: run.blocked)
    clock.skips = SECOND
    x.fail("search", "hang")
    x.cut()
    eventually(lambda: len(x.requests["search"]) == 2)
    run.stop()
    assert (run.error, run.posts) == (None, [])


def test_a_queue_that_fails_ends_the_run_with_its_error(bluesky, follow):
    def refuse(messages, receipt):
        raise RoadpulseError("The broker refused the login.")

    run = follow(start=False)
    run.send = refuse
    assert run.start().failure() == "The broker refused the login."


def test_a_silent_source_is_a_problem_until_it_posts(bluesky, follow, clock):
    run = follow(bluesky={"silence_minutes": 1}).connected()
    assert run.live.health.problems == []
    clock.time += MINUTE
    assert run.live.health.problems == ["Bluesky has been silent for 1 min. Check what it follows."]
    bluesky.post("Jam")
    run.texts(1)
    assert run.live.health.problems == []


def test_a_recording_replays_as_what_was_published(x, bluesky, follow, tmp_path):
    run = follow(record=tmp_path / "posts.jsonl").connected()
    x.post("", retweet_of=x.post("Fish &amp; <chips>\n\u2028🚗", author="driver"))
    bluesky.post("_null \x00 &lt;")
    run.texts(2)
    assert [post for batch in Recordings([tmp_path / "posts.jsonl"]).in_file_order() for post in batch] == run.posts


def test_posts_wait_while_the_recording_cannot_be_written(bluesky, follow, clock, tmp_path):
    path = tmp_path / "posts.jsonl"
    run = follow(record=path).connected()
    path.unlink()
    path.mkdir()
    bluesky.post("Jam")
    run.problem("Cannot record to")
    eventually(lambda: clock.sleeps)
    assert run.posts == []
    path.rmdir()
    path.write_text('{"id":"half')
    clock.time += SECOND
    assert run.texts(1) == [json.loads(path.read_text())["text"]]
    assert run.live.health.problems == []


def test_a_cursor_that_cannot_be_stored_is_a_problem_and_posts_go_on(bluesky, follow, clock, tmp_path, caplog):
    caplog.set_level(logging.WARNING)
    run = follow().connected()
    (tmp_path / "state" / "bluesky-cursor.new").mkdir()
    for count in (1, 2):
        clock.time += SECOND
        bluesky.post("Jam")
        run.texts(count)
    assert [run.problem("Cannot keep")] == caplog.messages


def test_the_lag_of_a_source_that_is_paused_or_down_grows_with_the_clock(x, bluesky, follow, clock):
    run = follow(x={"daily_reads": 1}).connected()
    x.post("Jam")
    run.problem("paused")
    bluesky.refusals.extend([503] * 99)
    bluesky.cut()
    run.problem("Bluesky")
    clock.time += 974 * SECOND
    assert [source["lag_seconds"] for source in run.live.status().values()] == [974, 974]


class Radio(SourceSettings, kw_only=True):
    """A source as another package would write it."""

    name, title = "radio", "The radio"
    script: list[str] = []

    def open(self, context):
        lines = iter(self.script)

        def poll():
            if (text := next(lines, "")) == "away":
                raise SourceError("The radio is away.", 503)
            context.deliver([Post(id=text, text=text[:3] + text[3])] if text else [], watermark=context.clock.now())
            context.pause_until(context.clock.now() + (SECOND if text else HOUR))

        return poll


def test_another_packages_source_gets_retries_times_and_its_name(follow, clock, caplog):
    clock.skips, began = MINUTE, clock.time
    run = follow(also=[Radio(script=["away", "bug", "Jams"])])
    assert run.texts(1) == ["Jams"]
    assert (run.posts[0].source, to_ms(run.posts[0].created_at)) == ("radio", began + 5 * SECOND + MINUTE)
    assert "IndexError" in caplog.text


def test_an_entry_point_gives_a_source_its_table(tmp_path, monkeypatch):
    (info := tmp_path / "radio-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: radio\nVersion: 1\n")
    (info / "entry_points.txt").write_text(f"[roadpulse.sources]\nradio = {__name__}:Radio\n")
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "a.toml").write_text('[radio]\nscript = ["Jams"]')
    assert load(tmp_path / "a.toml").sources == (Radio(script=["Jams"]),)
