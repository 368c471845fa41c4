import pytest

from roadpulse.reader.live.source import DAY, HOUR, MINUTE, SECOND
from tests.programs import eventually
from tests.reader.live.rig import MIDNIGHT

POLL = {"mode": "poll", "daily_reads": 10_000}


def poll_again(clock, run):
    polls = len(clock.sleeps)
    clock.time += MINUTE
    eventually(lambda: len(clock.sleeps) > polls or run.error)


def numbered(x, count, start, **options):
    for number in range(count):
        x.post(str(number), at=start + (number + 1) * SECOND, **options)
    return [str(number) for number in range(count)]


def test_a_first_start_buys_nothing_from_the_past(x, follow, clock):
    numbered(x, 3, clock.time - HOUR)
    follow().connected()
    assert x.served == []


def test_a_gap_of_many_pages_comes_oldest_first_and_before_any_tick(x, follow, away):
    texts = numbered(x, 250, away(3 * HOUR))
    run = follow(x={"daily_reads": 10_000})
    assert run.texts(250) == texts
    assert all(message.post.id for message in run.messages[:250])
    assert [asked["max_results"] for asked in x.requests["search"][1:]] == ["100"] * 3


def test_a_page_that_fails_is_asked_for_again_and_the_others_are_not(x, follow, away, clock):
    texts = numbered(x, 250, away(3 * HOUR))
    x.fail("search", None)
    x.fail("search", "cut")
    clock.skips = SECOND
    assert follow(x=POLL).texts(250) == texts
    assert len(x.served) == 250


def test_many_accounts_are_searched_in_queries_that_fit_and_merged_by_time(x, follow, away):
    accounts, left = [f"city_roads_{number}" for number in range(80)], away(HOUR)
    for number, name in enumerate(reversed(accounts)):
        x.post(str(number), name, at=left + (number + 1) * SECOND)
    assert follow(x={"accounts": accounts}).texts(80) == [str(number) for number in range(80)]
    assert len(x.rules) > 3


def test_a_cursor_older_than_search_reaches_gives_what_is_left_and_says_so(x, follow, away, clock, caplog):
    away(30 * DAY)
    x.post("Too old", at=clock.time - 8 * DAY)
    x.post("In reach", at=clock.time - 6 * DAY)
    assert follow().texts(1) == ["In reach"]
    assert "cannot be read" in caplog.text


def test_polling_opens_no_stream_and_buys_each_post_once(x, follow, clock):
    run = follow(x=POLL).connected()
    eventually(lambda: clock.sleeps)
    for text in ("One", "Two", "Three"):
        x.post(text, at=clock.time + SECOND)
        poll_again(clock, run)
        poll_again(clock, run)
    assert run.texts(3) == ["One", "Two", "Three"]
    assert len(x.served) == 3
    assert set(x.requests) == {"search"}


def test_polling_finds_a_post_that_search_showed_after_a_newer_one(x, follow, clock):
    run = follow(x=POLL).connected()
    eventually(lambda: clock.sleeps)
    x.post("Newer", at=clock.time + 58 * SECOND)
    poll_again(clock, run)
    x.post("Slow to show", at=clock.time - 5 * SECOND)
    poll_again(clock, run)
    assert run.texts(2) == ["Newer", "Slow to show"]


def test_a_backfill_takes_the_latest_posts_of_each_timeline_once(x, follow, clock, caplog):
    texts = numbered(x, 150, clock.time - 30 * DAY)
    settings = {"accounts": ["city_roads", "nobody"], "backfill": 103, "daily_reads": 10_000}
    run = follow(x=settings).connected()
    assert run.texts(103) == texts[-103:]
    assert len(x.served) == 105  # The smallest page has five.
    assert "X has no timeline for @nobody" in caplog.text
    run.stop()
    follow(x=settings).connected()
    assert len(x.served) == 105


def test_a_backfill_ends_where_the_timeline_does(x, follow, clock):
    texts = numbered(x, 7, clock.time - 30 * DAY)
    assert follow(x={"backfill": 3200, "daily_reads": 5000}).texts(7) == texts


def test_the_cap_closes_the_stream_and_holds_after_a_restart(x, follow):
    run = follow(x={"daily_reads": 5}).connected()
    for number in range(10):
        x.post(str(number))
    assert "daily cap of 5 reads" in run.problem("paused")
    assert run.texts(3) == ["0", "1", "2"]  # Their author costs two reads.
    eventually(lambda: not x.connected)
    run.stop()
    x.requests.clear()
    run = follow(x={"daily_reads": 5})
    run.problem("raise daily_reads")
    assert eventually(lambda: run.ticks)
    assert not x.requests
    assert run.live.status()["x"].items() >= {"connected": 0, "reads_today": 5, "daily_reads": 5}.items()


@pytest.mark.parametrize("cap", [50, 120])
def test_a_search_stops_at_the_cap_and_a_higher_cap_reads_the_rest(x, follow, away, cap):
    texts = numbered(x, 400, away(HOUR))
    run = follow(x={"daily_reads": cap})
    run.problem("paused")
    assert cap - 2 <= len(x.served) < cap + 10
    assert run.texts(len(x.served)) == texts[-len(x.served) :]
    run.stop()
    assert follow(x={"daily_reads": 1000}).texts(400) == texts


def test_queries_share_the_cap(x, follow, away):
    numbered(x, 400, left := away(HOUR))
    x.post("Crash", author="police", at=left + MINUTE)
    run = follow(x={"daily_reads": 50, "queries": ["from:police"]})
    run.problem("paused")
    assert "Crash" in run.texts(len(x.served))


@pytest.mark.parametrize("mode", ["stream", "poll"])
def test_a_new_day_is_not_spent_on_what_the_cap_kept_out(x, follow, away, clock, mode):
    numbered(x, 100, away(HOUR))
    run = follow(x={"daily_reads": 10, "mode": mode})
    run.problem("paused")
    eventually(lambda: clock.sleeps)
    x.post("Today", at=MIDNIGHT + DAY + SECOND)
    clock.time = MIDNIGHT + DAY + MINUTE
    assert run.connected().texts(11)[10:] == ["Today"]
    assert run.live.status()["x"]["reads_today"] == 3
