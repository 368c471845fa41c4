import threading
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roadpulse.model.posts import Post
from roadpulse.model.times import from_ms, to_ms
from roadpulse.reader.live.merge import SourceMerger
from roadpulse.reader.live.source import HOUR, MINUTE, SECOND, SourceContext
from roadpulse.reader.live.state import SourceCursor

NOW = 100 * HOUR


@pytest.fixture(scope="module")
def new_source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("state")
    clock = SimpleNamespace(now=lambda: NOW + HOUR, check=lambda: None)
    return lambda: SourceContext("a", "A source", folder, clock, threading.Condition())


def give(source, time):
    post = Post(id=f"{id(source)}/{time}", created_at=from_ms(time), text="Jam")
    source.deliver([post], watermark=time, cursor=SourceCursor(through=time))


def run_for(merge, start, seconds):
    return [post for second in range(seconds) for post in merge.take(start + second * SECOND)[0]]


@given(st.lists(st.sets(st.integers(1, NOW - HOUR), max_size=8), min_size=1, max_size=3), st.randoms())
def test_gaps_come_in_time_order_and_no_cursor_passes_a_post_however_the_sources_take_turns(new_source, gaps, random):
    left = {new_source(): sorted(gap) for gap in gaps}
    merge, times, ids = SourceMerger(list(left), NOW), [], set()
    wanted = {source: list(gap) for source, gap in left.items()}
    while left:
        source = random.choice(list(left))
        if left[source]:
            give(source, left[source].pop(0))
        else:
            source.deliver(watermark=NOW)
            del left[source]
        posts, checkpoint = merge.take(NOW)
        times += [to_ms(post.created_at) for post in posts]
        ids |= {post.id for post in posts}
        for owner, cursor in checkpoint.cursors.items() if checkpoint else ():
            assert {f"{id(owner)}/{time}" for time in wanted[owner] if time <= cursor.through} <= ids
    times += [to_ms(post.created_at) for post in merge.take(NOW)[0]]
    assert times == [*sorted(time for gap in gaps for time in gap), NOW]


def test_an_unreachable_source_is_waited_for_a_minute_and_then_not_again(new_source):
    away, live = new_source(), new_source()
    merge = SourceMerger([away, live], NOW)
    give(live, NOW)
    assert run_for(merge, NOW, 60) == []
    assert [post.text for post in run_for(merge, NOW + MINUTE, 2)] == ["Jam", ""]
    give(away, NOW - HOUR)
    give(live, NOW + MINUTE)
    assert len(merge.take(NOW + 62 * SECOND)[0]) == 2


def test_a_source_that_is_getting_on_is_waited_for_as_long_as_it_takes(new_source):
    source = new_source()
    merge = SourceMerger([source], NOW)
    for half_minutes in range(20):
        source.idle = 0
        assert run_for(merge, NOW + half_minutes * 30 * SECOND, 30) == []


def test_a_source_that_reconnects_without_getting_on_is_not_waited_for_for_ever(new_source):
    source, ticks = new_source(), []
    merge = SourceMerger([source], NOW)
    for half_minutes in range(3):
        source.deliver(watermark=NOW - HOUR)
        ticks += run_for(merge, NOW + half_minutes * 30 * SECOND, 30)
    assert len(ticks) == 30


def test_a_source_that_drops_out_of_a_live_run_delays_nothing(new_source):
    dropped, live = new_source(), new_source()
    merge = SourceMerger([dropped, live], NOW)
    dropped.deliver(watermark=NOW)
    live.deliver(watermark=NOW + HOUR)
    assert len(run_for(merge, NOW, 600)) == 600


def test_time_spent_in_a_full_queue_is_not_counted_as_waiting(new_source):
    source = new_source()
    merge = SourceMerger([source], NOW)
    source.deliver(watermark=NOW)
    assert run_for(merge, NOW + HOUR, 30) == []
