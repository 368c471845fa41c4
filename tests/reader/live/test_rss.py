import logging

import pytest

from roadpulse.model.posts import Point
from roadpulse.model.times import to_ms
from roadpulse.reader.live.rss import RssSettings
from roadpulse.reader.live.source import DAY, HOUR
from tests.programs import eventually
from tests.stand_ins.feeds import FakeFeed


@pytest.fixture
def feed(clock):
    with FakeFeed(clock.now) as stand_in:
        yield stand_in


@pytest.fixture
def start(feed, follow):
    return lambda **table: follow(also=[RssSettings(**{"feeds": {"agency": feed.url}} | table)])


def test_a_first_poll_takes_only_recent_entries_and_later_ones_ask_whether_there_is_news(feed, start, clock):
    feed.post("Old", at=clock.time - HOUR)
    feed.post("Who knows when", dated=False)
    key = feed.post("Crash", more="<georss:point>6.9 79.8</georss:point>")
    run = start().connected()
    clock.next_poll()
    feed.post("Undated", dated=False)
    feed.post("Next week", at=clock.time + 7 * DAY)
    clock.next_poll()
    assert run.texts(3) == ["Crash", "Undated", "Next week"]
    assert feed.answers == [200, 304, 200]
    assert (run.posts[0].id, run.posts[0].author, run.posts[0].point) == (key, "agency", Point(6.9, 79.8))
    assert [to_ms(post.created_at) for post in run.posts[1:]] == [clock.time] * 2


def test_after_a_restart_only_new_and_changed_entries_come(feed, start, clock):
    key, _ = feed.post("Crash", guid="a"), feed.post("Flood", guid="b")
    run = start()
    run.texts(2)
    run.stop()
    feed.post("Missed", at=clock.time + HOUR)
    clock.time += DAY
    feed.post("Crash is cleared", guid="a")
    run = start()
    assert run.texts(2) == ["Missed", "Crash is cleared"]
    assert run.posts[1].original_id == key


def test_keywords_narrow_a_feed_whose_author_is_its_host(feed, start):
    for text in ("Pyjamas", "A jam"):
        feed.post(text, more="<author>city_police</author>")
    run = start(feeds=[feed.url], keywords=["jam"])
    assert (run.texts(1), run.posts[0].author) == (["A jam"], "127.0.0.1")


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ((404, b""), "answered 404"),
        ((200, b"<html>Log in</html>"), "neither RSS nor Atom"),
        ((200, b"<rss><channel><item>"), "XML is damaged"),
        ((200, bytes(17_000_000)), "over 16,000,000 bytes"),
    ],
    ids=range(4),
)
def test_a_broken_feed_is_named_and_lags_while_the_others_go_on(feed, start, clock, caplog, fault, cause):
    caplog.set_level(logging.DEBUG)
    with FakeFeed(clock.now) as broken:
        broken.faults.extend([fault] * 2)
        feed.post("Crash")
        run = start(feeds={"other": broken.url + "?key=secret", "agency": feed.url})
        assert run.texts(1) == ["Crash"]
        assert broken.url in run.problem(cause)
        clock.next_poll()
        assert run.live.status()["rss"]["lag_seconds"] == 60
        clock.next_poll()
    assert run.live.health.ok
    assert "secret" not in caplog.text


def test_a_feed_that_moved_is_followed_and_one_that_asks_for_a_pause_gets_it(feed, start, clock):
    feed.faults.extend([(301, b"", {"Location": "/moved.xml"}), (429, b"", {"Retry-After": 600})])
    feed.post("Crash")
    clock.skips = 0
    run = start()
    run.problem("No feed can be read")
    eventually(lambda: clock.sleeps)
    clock.time += 599_000
    assert run.live.status()["rss"]["lag_seconds"] == 599
    clock.next_poll(1)
    assert (clock.sleeps[0], feed.answers, run.texts(1)) == (600_000, [301, 429, 200], ["Crash"])
