import gc
import math
import os
import pickle
import subprocess
import sys
import weakref
from hashlib import sha256
from itertools import groupby
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roadpulse.cep import App, EventError, SnapshotError
from tests.cep.queries import QUERIES
from tests.cep.timelines import STREAMS, run, start, timelines

each_query = pytest.mark.parametrize("query", QUERIES, ids=range(len(QUERIES)))


@each_query
@settings(max_examples=15)
@given(timelines("AABC"))
def test_rows_do_not_depend_on_how_events_are_batched_or_how_the_clock_is_moved(query, timeline):
    app, out = start(query)
    for stream, events in groupby(enumerate(timeline), lambda pair: pair[1][0]):
        app.send(stream, [(*event[1:], number) for number, event in events])
    for time in range(0, 70_001, 700):
        app.advance(time)
    assert out == run(query, timeline, until=70_000)


@each_query
@settings(max_examples=15)
@given(timelines("AABC"), st.sets(st.integers(0, 20), min_size=1, max_size=3))
def test_a_restored_snapshot_carries_on_as_if_nothing_had_happened(query, timeline, breaks):
    app, out = start(query)
    for number, (stream, *event) in enumerate(timeline):
        if number in breaks:
            saved, app = app.snapshot(), App(STREAMS + query)
            app.subscribe("Out", out.extend)
            app.restore(saved)
        app.send(stream, [(*event, number)])
    app.advance(70_000)
    assert out == run(query, timeline, until=70_000)


@each_query
def test_state_stays_flat_under_ever_new_keys(query):
    app, sizes = App(STREAMS + query), []
    for number in range(6000):
        app.send("AABC"[number % 4], [(number * 20, f"key {number // 3}", number % 5, number)])
        if number % 100 == 0:
            sizes.append(len(app.snapshot()))
    assert max(sizes[40:]) < 1.25 * max(sizes[:20])


@each_query
def test_state_is_freed_with_its_app_and_needs_no_collector(query):
    class Key(str):
        pass

    app, keys = App(STREAMS + query), weakref.WeakSet()
    gc.disable()
    try:
        for number in range(200):
            app.send("AABC"[number % 4], [(number * 50, key := Key(number // 6), number % 5, number)])
            keys.add(key)
        del app, key
        assert not keys
    finally:
        gc.enable()


@pytest.mark.parametrize("window", ["time(3)", "length(3)", "sort(3, at, 'desc')"])
def test_a_sliding_sum_keeps_no_trace_of_values_that_have_left(window):
    app = App(
        f"define stream S (x double, at long); from S#window.{window} select sum(x) as s insert all events into Out"
    )
    out = []
    app.subscribe("Out", out.extend)
    numbers = [0.1, 1e300, 0.7, 1e100, math.inf, 0.3, math.nan, 1e16, 0.1, 0.0, 0.0, 0.0]
    app.send("S", [(time, number, time) for time, number in enumerate(numbers)])
    assert out[-1] == (11, 0.0)


def test_nan_leaves_a_window_like_any_other_value_even_after_a_restore():
    app = App("""define stream S (x double, at long); from S#window.sort(1, at, 'desc')
        select x, list:collect(x) as each group by x insert expired events into Out""")
    out = []
    app.subscribe("Out", out.extend)
    app.send("S", [(0, math.nan, 0)])
    app.restore(app.snapshot())
    app.send("S", [(1, 1.0, 1)])
    assert repr(out) == "[(1, nan, [])]"


def test_an_older_event_is_taken_at_the_clocks_time():
    app, out = start("from A select id, eventTimestamp() as at insert into Out")
    echoed = []
    app.subscribe("A", echoed.extend)
    app.send("A", [(5000, "p", 0, 0), (1000, "p", 0, 1)])
    app.advance(2000)
    assert out == [(5000, 0, 5000), (5000, 1, 5000)]
    assert echoed == [(5000, "p", 0, 0), (5000, "p", 0, 1)]
    assert app.clock == 5000


def test_an_idle_app_sets_no_timers_so_any_jump_is_cheap():
    query = "from A#window.timeBatch(1) select count() as n output last every 1 millisec insert into Out"
    assert run(query, [("A", 0, "p", 0), ("A", 10**15, "p", 0)], until=10**18) == [(0, 1), (10**15, 1)]


def test_streams_lists_all_and_inputs_only_those_that_no_query_feeds():
    app = App(f"{STREAMS} from A insert into B; from A select avg(v) as mean insert into Out")
    assert list(app.inputs) == ["A", "C"]
    assert app.streams["Out"].attributes == (("mean", "double"),)
    assert app.clock is None


def test_a_merged_subscriber_gets_events_in_the_order_they_were_made():
    app, merged, alone = App(f"{STREAMS} from A select v insert into X; from A select id insert into Y"), [], []
    app.subscribe_merged(["X", "Y"], merged.extend)
    app.subscribe("Y", alone.extend)
    app.send("A", [(0, "p", 1, 2), (0, "p", 3, 4)])
    assert merged == [("X", (0, 1)), ("Y", (0, 2)), ("X", (0, 3)), ("Y", (0, 4))]
    assert alone == [(0, 2), (0, 4)]


@pytest.mark.parametrize(
    ("stream", "events", "message"),
    [
        ("a", [], "Did you mean 'A'?"),
        ("A", [(0, "p")], "has a time and then k, v, id"),
        ("A", [(0, "p", "fast", 0)], "A.v is of type int, and cannot be 'fast'"),
        ("A", (0, "p", 1, 0), "Send a list of events"),
    ],
)
def test_an_event_that_cannot_be_processed_is_explained_and_the_app_goes_on(stream, events, message):
    app, out = start("from A[v > 0] select id insert into Out")
    with pytest.raises(EventError) as caught:
        app.send(stream, events)
    app.send("A", [(1, "p", 1, 7)])
    assert message in str(caught.value)
    assert out == [(1, 7)]


def test_queries_may_feed_each_other_but_not_without_end():
    query = "from A[v > 0] select k, v - 1 as v, id insert into A; from A select v insert into Out"
    assert run(query, [("A", 0, "p", 2)]) == [(0, 0), (0, 1), (0, 2)]
    with pytest.raises(EventError, match="without end"):
        run(query, [("A", 0, "p", 10**9)])


def test_a_snapshot_that_is_foreign_damaged_or_not_plain_data_is_refused():
    app, out = start("from A select count() as n insert into Out")
    good, code = app.snapshot(), pickle.dumps(os.getpid)
    foreign = start("from A select count() as m insert into Out")[0].snapshot()
    for bad in (b"", foreign, good[:-5], good[:32] + sha256(code).digest() + code):
        with pytest.raises(SnapshotError):
            app.restore(bad)
    app.send("A", [(0, "p", 0, 0)])
    assert out == [(0, 1)]


def test_code_and_output_do_not_depend_on_the_hash_seed():
    script = """if True:
        from tests.cep.queries import QUERIES
        from tests.cep.timelines import run, start
        timeline = [("AABC"[n % 4], n * 90, f"key {n * n % 7}", n % 5) for n in range(200)]
        print([(start(query)[0].source, run(query, timeline, 30_000)) for query in QUERIES])
    """
    root = Path(__file__).parents[2]
    printed = {
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": seed}, cwd=root)
        for seed in "12"
    }
    assert len(printed) == 1


@pytest.mark.parametrize(
    ("query", "seconds"),
    [
        ("from A[k == '3 days'] insert into Out -- tuned on 2 years of data", 0),
        ("from A#window.length(5000) insert into Out", 0),
        ("from A#window.time(5000) insert into Out; from B#window.time(2 sec) insert into Out", 5),
        ("from B#window.time(5 sec) insert into C; from A#window.timeBatch(2 sec) insert into B", 7),
        ("from A#window.time(5 sec) join B#window.time(2 sec) select A.k output every 1 sec insert into Out", 6),
        ("from every a=A -> not B for 2 sec -> not C for 3 sec select a.k insert into Out", 5),
        ("from every a=A -> not B for 2 sec -> C within 9 sec select a.k insert into Out", 9),
        ("define window W (k string) time(4 sec); from A#window.delay(1 sec) select k insert into W", 5),
        ("from A select eventTimestamp() + 1 min as until insert into Out", 60),
        ("from A#window.delay(3 sec) insert into A", 3),
        ("define aggregation G from A select count() as n aggregate every sec, min", 86_400 + 900),
        (
            """define aggregation G from A select count() as n aggregate every sec;
            from B join G within eventTimestamp() - 1 min, eventTimestamp() per 'sec' select n insert into Out""",
            120 + 900,
        ),
    ],
)
def test_lookback_adds_up_the_spans_along_the_longest_chain(query, seconds):
    assert App(STREAMS + query).lookback == seconds * 1000


@pytest.mark.parametrize("window", ["time(2500)", "length(3)"])
def test_a_value_that_depends_on_the_clock_leaves_an_aggregate_as_it_came(window):
    query = f"from A#window.{window} select min(eventTimestamp()) as oldest insert into Out"
    assert [row[1] for row in run(query, [("A", n * 1000, "p", 0) for n in range(5)])] == [0, 0, 0, 1000, 2000]
