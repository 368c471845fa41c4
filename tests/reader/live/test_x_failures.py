import logging

import pytest
from fastapi import FastAPI

from roadpulse.model.errors import RoadpulseError
from roadpulse.reader.live.source import DAY, HOUR, MINUTE, SECOND
from roadpulse.reader.live.x import api
from roadpulse.transport.listener import listen
from roadpulse.transport.tls import throwaway_certificate
from tests.programs import eventually
from tests.stand_ins.x import CROWDED, NO_CREDIT


def test_a_missing_token_is_named_at_once(x, follow, monkeypatch):
    monkeypatch.delenv("X_BEARER_TOKEN")
    with pytest.raises(RoadpulseError, match="Set X_BEARER_TOKEN"):
        follow()


@pytest.mark.parametrize("token", ["Bearer secret", '"secret"', "secret\nmore", "secret…"])
def test_a_token_with_stray_characters_is_refused_and_not_shown(x, follow, monkeypatch, token):
    monkeypatch.setenv("X_BEARER_TOKEN", token)
    with pytest.raises(RoadpulseError, match="the token alone") as refusal:
        follow()
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize("mode", ["stream", "poll"])
def test_a_wrong_token_ends_the_run_after_one_request(x, follow, monkeypatch, mode):
    monkeypatch.setenv("X_BEARER_TOKEN", "wrong")
    run = follow(x={"mode": mode})
    assert "The token is wrong or revoked. Set X_BEARER_TOKEN" in run.failure()
    assert isinstance(run.error, RoadpulseError)
    assert sum(map(len, x.requests.values())) == 1


@pytest.mark.parametrize("route", ["rules", "search", "stream"])
@pytest.mark.parametrize(
    ("status", "body", "mend"),
    [
        (403, {"title": "SpendCapReached", "reset_date": "2026-09-01"}, "spending limit until 2026-09-01"),
        (402, NO_CREDIT, "no credit. Buy some"),
        (403, {"detail": "Not in a project"}, "(Not in a project). Check in X's developer console"),
        (429, {"title": "UsageCapExceeded"}, "used up its month"),
    ],
)
def test_a_refusal_says_what_to_do_and_is_tried_again_later(x, bluesky, follow, away, clock, route, status, body, mend):
    away(HOUR)
    x.fail(route, status, body)
    run = follow()
    assert run.problem(mend)
    bluesky.post("Meanwhile")
    assert run.texts(1) == ["Meanwhile"]
    eventually(lambda: clock.sleeps)
    assert clock.sleeps == [MINUTE]
    clock.time += MINUTE
    assert run.connected().live.health.ok


def test_a_wrong_token_does_not_stop_another_source(x, bluesky, follow, monkeypatch):
    monkeypatch.setenv("X_BEARER_TOKEN", "wrong")
    run = follow()
    run.problem("The token is wrong")
    bluesky.post("Jam")
    assert run.texts(1) == ["Jam"]


@pytest.mark.parametrize("refused", [["tweet.fields"], ["tweet.fields", "referenced_posts.id"]])
def test_if_x_refuses_the_old_names_the_new_ones_are_used(x, follow, away, clock, refused):
    x.post("Jam", at=away(HOUR) + SECOND)
    x.refused_names, x.renamed = refused, True
    x.requests.clear()
    run = follow(x={"mode": "poll"})
    assert (run.texts(1), run.posts[0].author) == (["Jam"], "city_roads")
    clock.next_poll()
    assert len(x.requests["search"]) == len(refused) + 2


@pytest.mark.parametrize(("mode", "cause"), [("stream", "Bad syntax"), ("poll", "errors in the query")])
def test_a_bad_query_ends_the_run_with_xs_own_words(x, follow, mode, cause):
    failure = follow(x={"mode": mode, "queries": ["(jam"]}).failure()
    assert cause in failure
    assert "queries under [x]" in failure


def test_a_second_connection_waits_and_leaves_the_first_ones_rules(x, follow, clock):
    x.add_rule("from:first", "roadpulse")
    x.fail("stream", 429, CROWDED, times=3)
    clock.skips = 2 * MINUTE
    assert follow().problem('another is open. Stop the other program or roadpulse, or set mode = "poll"')
    eventually(lambda: clock.sleeps == [MINUTE, 2 * MINUTE, 4 * MINUTE])
    assert x.rules[0]["value"] == "from:first"


def test_a_killed_connection_that_x_still_counts_is_waited_out(x, follow, clock):
    x.fail("stream", 429, CROWDED)
    run = follow()
    run.problem("another is open")
    eventually(lambda: clock.sleeps)
    clock.time += MINUTE
    assert run.connected().live.health.problems == []


@pytest.mark.parametrize("route", ["stream", "search"])
@pytest.mark.parametrize(
    ("status", "seconds"),
    [
        ("cut", [0.25, 0.5, 0.75, 1]),
        (503, [5, 10, 20, 40, 80, 160, 320, 320]),
        (429, [60, 120, 240, 480, 960, 960]),  # With no reset header, on which tweepy would recurse.
    ],
)
def test_each_kind_of_failure_has_its_back_off(x, follow, clock, route, status, seconds):
    x.fail(route, status, times=len(seconds))
    clock.skips = DAY
    follow().connected()
    assert [sleep / SECOND for sleep in clock.sleeps] == seconds


def test_a_rate_limit_is_waited_out_until_its_reset(x, follow, clock):
    x.fail("search", 429, headers={"x-rate-limit-reset": clock.time // SECOND + 600, "x-rate-limit-remaining": 0})
    clock.skips = DAY
    follow().connected()
    assert clock.sleeps == [601 * SECOND]


def test_a_stream_that_keeps_closing_is_joined_at_most_50_times_in_15_minutes(x, follow, clock):
    x.fail("stream", "end", times=70)
    clock.skips = 16 * SECOND
    began = clock.time
    follow().problem("only 50 connections")
    assert len(x.requests["stream"]) == 50
    eventually(lambda: len(clock.sleeps) == 51)
    assert clock.time + clock.sleeps[-1] == began + 15 * MINUTE
    clock.time = began + 30 * MINUTE
    eventually(lambda: x.connected)
    assert max(clock.sleeps[51:]) == 16 * SECOND


def test_a_reply_from_something_other_than_the_api_is_tried_again(x, follow, clock):
    x.fail("search", 200, b"<html>Log in to this network</html>")
    clock.skips = DAY
    follow().connected()
    assert clock.sleeps == [5 * SECOND]


@pytest.mark.parametrize("route", ["search", "stream"])
def test_a_request_that_gets_no_answer_times_out(x, follow, monkeypatch, route):
    monkeypatch.setattr(api, "TIMEOUT", 0.2)
    x.fail(route, "hang")
    assert follow().problem("X is disconnected: no answer")


def test_a_stream_with_no_blank_lines_counts_as_dead(x, follow, clock, monkeypatch):
    monkeypatch.setattr(api, "TIMEOUT", 0.2)
    x.keep_alive, clock.skips = 3600, DAY
    follow()
    assert eventually(lambda: len(x.requests["stream"]) > 1)


def test_the_token_is_not_sent_to_a_server_with_an_unknown_certificate(x, follow):
    with throwaway_certificate() as certificate, listen(FastAPI(), "127.0.0.1", 0, certificate=certificate) as server:
        assert follow(x={"url": server.url}).problem("perhaps for its certificate")


def test_rules_that_someone_deleted_are_put_back(x, follow, clock):
    clock.skips = DAY
    follow().connected()
    x.rules.clear()
    x.cut()
    assert eventually(lambda: x.rules)[0]["value"] == "from:city_roads"


def test_the_token_reaches_no_log_error_or_file(x, follow, clock, caplog, tmp_path):
    caplog.set_level(logging.DEBUG)
    clock.skips = DAY
    x.fail("search", 503, {"detail": f"Could not check {x.token}"})
    run = follow(record=tmp_path / "posts.jsonl").connected()
    x.post("Jam")
    run.texts(1)
    x.fail("rules", 401, {"detail": f"{x.token} is revoked"})
    clock.skips = SECOND
    x.cut()
    problem = run.problem("revoked")
    files = [path.read_text() for path in tmp_path.rglob("*.json*")]
    assert "Making API request" in caplog.text
    assert x.token not in "".join([caplog.text, problem, *files])
