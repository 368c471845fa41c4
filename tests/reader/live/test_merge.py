import threading
from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from roadpulse.model.posts import Post
from roadpulse.model.times import from_ms, to_ms
from roadpulse.reader.live.clock import HOUR, MINUTE, SECOND, Clock
from roadpulse.reader.live.feed import Feed
from roadpulse.reader.live.merge import Merge
from roadpulse.reader.live.state import Cursor

NOW = 100 * HOUR


def new_feed():
    return Feed("A source", SimpleNamespace(value=Cursor(through=0)), Clock(), threading.Condition())


def give(feed, time):
    post = Post(id=f"{id(feed)}/{time}", created_at=from_ms(time), text="Jam")
    feed.deliver([(time, post)], horizon=time, cursor=Cursor(through=time))


def run_for(merge, start, seconds):
    return [post for second in range(seconds) for post in merge.take(start + second * SECOND)[0]]


@given(st.lists(st.sets(st.integers(1, NOW - HOUR), max_size=8), min_size=1, max_size=3), st.randoms())
def test_gaps_come_in_time_order_and_no_cursor_passes_a_post_however_the_sources_take_turns(gaps, random):
    left = {new_feed(): sorted(gap) for gap in gaps}
    merge, times, ids = Merge(list(left), NOW), [], set()
    wanted = {feed: list(gap) for feed, gap in left.items()}
    while left:
        feed = random.choice(list(left))
        if left[feed]:
            give(feed, left[feed].pop(0))
        else:
            feed.deliver(horizon=NOW)
            del left[feed]
        posts, cursors = merge.take(NOW)
        times += [to_ms(post.created_at) for post in posts]
        ids |= {post.id for post in posts}
        for owner, cursor in cursors.items():
            assert {f"{id(owner)}/{time}" for time in wanted[owner] if time <= cursor.through} <= ids
    times += [to_ms(post.created_at) for post in merge.take(NOW)[0]]
    assert times == [*sorted(time for gap in gaps for time in gap), NOW]


def test_an_unreachable_source_is_waited_for_a_minute_and_then_not_again():
    away, live = new_feed(), new_feed()
    merge = Merge([away, live], NOW)
    give(live, NOW)
    assert run_for(merge, NOW, 60) == []
    assert [post.text for post in run_for(merge, NOW + MINUTE, 2)] == ["Jam", ""]
    give(away, NOW - HOUR)
    give(live, NOW + MINUTE)
    assert len(merge.take(NOW + 62 * SECOND)[0]) == 2


def test_a_source_that_is_getting_on_is_waited_for_as_long_as_it_takes():
    feed = new_feed()
    merge = Merge([feed], NOW)
    for half_minutes in range(20):
        feed.busy()
        assert run_for(merge, NOW + half_minutes * 30 * SECOND, 30) == []


def test_a_source_that_reconnects_without_getting_on_is_not_waited_for_for_ever():
    feed, ticks = new_feed(), []
    merge = Merge([feed], NOW)
    for half_minutes in range(3):
        feed.deliver(horizon=NOW - HOUR)
        ticks += run_for(merge, NOW + half_minutes * 30 * SECOND, 30)
    assert len(ticks) == 30


def test_a_source_that_drops_out_of_a_live_run_delays_nothing():
    dropped, live = new_feed(), new_feed()
    merge = Merge([dropped, live], NOW)
    dropped.deliver(horizon=NOW)
    live.deliver(horizon=NOW + HOUR)
    assert len(run_for(merge, NOW, 600)) == 600


def test_time_spent_in_a_full_queue_uses_up_no_patience():
    feed = new_feed()
    merge = Merge([feed], NOW)
    feed.deliver(horizon=NOW)
    assert run_for(merge, NOW + HOUR, 30) == []
