import json

import pytest

from roadpulse.model.times import to_ms
from roadpulse.reader.live import source
from roadpulse.reader.live.source import MINUTE, SECOND
from tests.programs import eventually

LONG = "Slow past the market. " * 20 + "Then clear."


def pass_time(clock, run, seconds):
    """In steps small enough for the stream to count as healthy."""
    for _ in range(seconds // 20):
        clock.time += 20 * SECOND
        eventually(lambda: run.live.status()["x"]["lag_seconds"] == 0)


def test_a_post_is_published_with_its_author_and_time_while_the_clock_stands_still(x, follow, clock):
    run = follow().connected()
    key = x.post("Jam at the harbour")
    assert run.texts(1) == ["Jam at the harbour"]
    [post] = run.posts
    assert (post.id, post.author, to_ms(post.created_at)) == (key, "city_roads", clock.time)
    assert {message.stamp.sent for message in run.messages} == {clock.time}


def test_accounts_keywords_and_queries_are_all_followed(x, follow):
    run = follow(x={"keywords": ["#jam", ["harbour", "slow traffic"]], "queries": ["bridge closed"]}).connected()
    for text in ("slow traffic in town", "#jam again", "slow traffic at the harbour", "closed: the bridge"):
        x.post(text, author="driver")
    x.post("Good morning")
    assert run.texts(4) == ["#jam again", "slow traffic at the harbour", "closed: the bridge", "Good morning"]


@pytest.mark.parametrize("route", ["stream", "search", "renamed search"])
def test_long_posts_retweets_edits_and_escapes_arrive_whole(x, follow, away, route):
    away(SECOND)
    x.renamed = route == "renamed search"
    run = follow().connected() if route == "stream" else None
    original = x.post(LONG, author="driver")
    x.post("", retweet_of=original)
    first = x.post(LONG)
    x.post("5&region <b> 🚗", edit_of=first)
    run = run or follow()
    run.texts(3)
    assert {(post.author, post.text, post.original_id) for post in run.posts} == {
        ("driver", LONG, original),
        ("city_roads", LONG, None),
        ("city_roads", "5&region <b> 🚗", first),
    }


def test_only_rules_with_our_tag_are_touched(x, follow):
    x.add_rule("cats")
    x.add_rule("dogs", "pets")
    x.add_rule("from:old_account", "roadpulse")
    follow().connected()
    assert [(rule["value"], rule.get("tag")) for rule in x.rules] == [
        ("cats", None),
        ("dogs", "pets"),
        ("from:city_roads", "roadpulse"),
    ]


def test_posts_for_other_programs_rules_are_counted_but_not_published(x, follow, caplog):
    x.add_rule("cats")
    run = follow().connected()
    x.post("cats are asleep", author="someone")
    x.post("cats on the road")
    assert run.texts(1) == ["cats on the road"]
    assert run.live.status()["x"]["reads_today"] == 6
    assert "rules of other programs" in caplog.text


def test_another_programs_rule_that_is_also_ours_serves_us(x, follow):
    x.add_rule("from:city_roads")
    run = follow().connected()
    x.post("Jam")
    assert run.texts(1) == ["Jam"]


def test_lines_that_are_not_posts_do_not_end_the_stream(x, follow, caplog):
    run = follow().connected()
    x.send(json.dumps({"errors": [{"title": "operational-disconnect", "detail": "Soon to close"}]}).encode())
    for line in (
        b'{"data": {"id": "1", "te',
        b"[]",
        b"\xff\xfe\xfd",
        b"[" * 50_000,
        b'{"data": {"id": "1", "text": 5}}',
    ):
        x.send(line)
    x.post("x" * 30_001)
    x.post("Jam")
    assert run.texts(1) == ["Jam"]
    assert (len(x.requests["stream"]), run.live.status()["x"]["unreadable"]) == (1, 6)
    assert "Soon to close" in caplog.text


def test_a_repeated_post_is_published_and_counted_once(x, follow):
    run = follow().connected()
    x.stream(x.post("Jam"))
    x.post("Clear")
    assert run.texts(2) == ["Jam", "Clear"]
    assert run.live.status()["x"].items() >= {"posts": 2, "repeats": 1, "reads_today": 4}.items()


@pytest.mark.parametrize("how", ["cut", "end"])
def test_posts_missed_while_disconnected_come_from_search(x, follow, clock, how):
    run = follow().connected()
    getattr(x, how)()
    assert "X is disconnected" in run.problem("X")
    eventually(lambda: clock.sleeps)
    x.post("Missed", at=clock.time + 1)
    clock.time += SECOND
    run.connected()
    x.post("Heard")
    assert run.texts(2) == ["Missed", "Heard"]
    assert run.live.health.problems == []


def test_a_post_too_early_for_the_stream_and_too_new_for_search_is_not_lost(x, follow, away, clock):
    away(MINUTE)
    x.indexing = 10 * SECOND
    x.post("In the seam", at=clock.time - SECOND)
    run = follow().connected()
    x.post("Heard")
    assert run.texts(1) == ["Heard"]
    clock.time += 20 * SECOND
    assert run.texts(2) == ["Heard", "In the seam"]


def test_an_older_post_that_the_stream_still_owed_is_found_after_a_restart(x, follow, clock):
    run = follow().connected()
    pass_time(clock, run, 100)
    early = x.post("Long ago")
    pass_time(clock, run, 200)
    x.post("Overtaken", at=clock.time - 30 * SECOND, stream=False)
    x.post("Newest")
    run.texts(2)
    pass_time(clock, run, 20)
    eventually(lambda: to_ms(run.ticks[-1]) == clock.time)
    run.stop()
    assert follow().texts(2) == ["Overtaken", "Newest"]
    assert x.served.count(early) == 1


def test_nothing_is_lost_when_x_drops_us_for_a_full_queue(x, follow, clock, monkeypatch):
    monkeypatch.setattr(source, "CAPACITY", 5)
    run = follow().connected()
    run.open.clear()
    x.post("0")
    eventually(lambda: run.blocked)
    for number in range(1, 20):
        x.post(str(number), at=clock.time + number * SECOND)
    eventually(lambda: run.live.status()["x"]["posts"] >= 5)
    x.cut()
    x.post("20", at=clock.time + 10 * MINUTE)
    clock.skips, clock.time, ticks = SECOND, clock.time + 60 * MINUTE, len(run.ticks)
    run.open.set()
    assert run.texts(21) == [str(number) for number in range(21)]
    last = max(place for place, message in enumerate(run.messages) if message.post.id)
    assert all(message.post.id for message in run.messages[ticks + 1 : last]), "no tick made the gap late"


def test_blank_lines_that_waited_out_a_laptops_nap_prove_nothing(x, follow, clock):
    run = follow().connected()
    eventually(lambda: run.ticks)
    clock.time += 60 * MINUTE
    run.problem("reading was held up")
    assert len(run.ticks) == 1


def test_stopping_frees_the_one_connection_without_waiting_for_a_line(x, follow):
    x.keep_alive = 3600
    follow().connected().stop()
    eventually(lambda: not x.connected, seconds=20)  # Less than the read's own timeout.
    assert len(x.requests["stream"]) == 1
