from datetime import datetime
from itertools import groupby
from statistics import fmean, pstdev

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roadpulse.cep import App
from tests.cep.timelines import STREAMS, on_a, run, start, timelines, values

AGGREGATES = """count() as n, sum(v) as total, avg(v * 0.5) as mean, min(v) as low, max(v) as high,
    stdDev(v) as spread, distinctCount(v) as kinds, list:collect(v) as each, and(v > 0) as always, or(v > 3) as ever"""


def aggregates(events):
    given = [value for *_, value in events]
    known = [value for value in given if value is not None]
    numbers = (sum(known), fmean(known) / 2, min(known), max(known), pytest.approx(pstdev(known))) if known else ()
    always, ever = all(given), any(value > 3 for value in known)
    return len(given), *(numbers or [None] * 5), len(set(given)), known, always, ever


def recent(seen):
    return [event for event in seen if event[1] > seen[-1][1] - 2000]


def session(seen):
    """Each key's events since its last pause of a second."""
    kept, latest = [], {}
    for event in reversed(seen):
        if latest.setdefault(event[2], seen[-1][1]) - event[1] < 1000:
            latest[event[2]] = event[1]
            kept.insert(0, event)
    return kept


SLIDING = {
    "": list,
    "#window.time(2 sec)": recent,
    "#window.length(3)": lambda seen: seen[-3:],
    "#window.timeLength(2 sec, 3)": lambda seen: recent(seen)[-3:],
    "#window.externalTime(at, 2 sec)": recent,
    "#window.session(1 sec, k)": session,
}
STAMPED = "from A select k, v, eventTimestamp() as at insert into Stamped;"


@pytest.mark.parametrize("window", SLIDING)
@settings(max_examples=40)
@given(timelines())
def test_a_sliding_window_aggregates_exactly_the_events_in_it(window, timeline):
    contents = [SLIDING[window](timeline[: end + 1]) for end in range(len(timeline))]
    query = f"{STAMPED} from Stamped{window} select {AGGREGATES} %s insert into Out"
    assert values(query % "", timeline) == [aggregates(held) for held in contents]
    by_key = [aggregates([event for event in held if event[2] == held[-1][2]]) for held in contents]
    assert values(query % "group by k", timeline) == by_key


@pytest.mark.parametrize("window", ["time(2 sec)", "length(3)"])
@settings(max_examples=40)
@given(timelines())
def test_a_partition_gives_each_key_its_own_window(window, timeline):
    query = f"partition with (k of A) begin from A#window.{window} select {AGGREGATES} insert into Out end"
    own = [[event for event in timeline[: end + 1] if event[2] == key] for end, (_, _, key, _) in enumerate(timeline)]
    assert values(query, timeline) == [aggregates(SLIDING[f"#window.{window}"](seen)) for seen in own if seen[0][2]]


BATCH_OF = {
    "timeBatch(2 sec)": lambda number, time, first: (time - first) // 2000,
    "timeBatch(2 sec, 500)": lambda number, time, first: (time - 500) // 2000,
    "lengthBatch(3)": lambda number, time, first: number // 3,
    "externalTimeBatch(at, 2 sec)": lambda number, time, first: (time - first) // 2000,
}


@pytest.mark.parametrize("window", BATCH_OF)
@settings(max_examples=40)
@given(timelines())
def test_a_batch_gives_one_row_a_group_in_the_order_first_seen(window, timeline):
    numbered = groupby(enumerate(timeline), lambda pair: BATCH_OF[window](pair[0], pair[1][1], timeline[0][1]))
    batches = [[event for _, event in batch] for _, batch in numbered]
    if window.startswith("external") or (window.startswith("length") and len(timeline) % 3):
        batches.pop()
    groups = [[e for e in batch if e[2] == key] for batch in batches for key in dict.fromkeys(e[2] for e in batch)]
    query = f"{STAMPED} from Stamped#window.{window} select k, v, {AGGREGATES} group by k insert into Out"
    assert values(query, timeline) == [(*group[-1][2:], *aggregates(group)) for group in groups]


@given(timelines())
def test_an_event_expires_at_its_own_time_plus_the_span(timeline):
    expected = [(time + 2000, number) for number, (_, time, _, _) in enumerate(timeline)]
    assert run("from A#window.time(2 sec) select id insert expired events into Out", timeline) == expected
    assert run("from A#window.delay(2 sec) select id insert into Out", timeline) == expected


@given(timelines())
def test_a_sort_window_keeps_the_events_that_come_first(timeline):
    timeline = [event for event in timeline if event[3] is not None]
    seen = [value for *_, value in timeline]
    held = [[*sorted(seen[:end], reverse=True)[:2], value] for end, value in enumerate(seen)]
    query = "from A#window.sort(2, v, 'desc') select min(v) as low, max(v) as high, sum(v * 1.0) as s insert into Out"
    assert values(query, timeline) == [(min(kept), max(kept), sum(kept)) for kept in held]


def test_an_emptied_window_has_count_zero_and_null_for_the_rest():
    query = "from A#window.time(1 sec) select count() as n, sum(v) as s, max(v) as m insert all events into Out"
    assert run(query, on_a(4)) == [(0, 1, 4, 4), (1000, 0, None, None)]


def test_having_tests_the_finished_batch():
    query = "from A#window.lengthBatch(2) select avg(v) as mean having mean < 2 insert into Out"
    assert values(query, on_a(0, 9, 3, 0)) == [(1.5,)]


def test_groups_come_out_as_they_reached_a_threshold_and_only_if_they_end_above_it():
    timeline = [("A", 0, key, value) for key, value in [("p", 1), ("r", 5), ("q", 5), ("p", 4), ("r", -4)]]
    query = "from A#window.lengthBatch(5) select k, sum(v) as total group by k having total >= 5 insert into Out"
    assert values(query, timeline) == [("q", 5), ("p", 5)]


def test_order_limit_and_offset_apply_within_one_batch_and_nulls_come_last():
    query = "from A#window.lengthBatch(4) select v order by v desc limit 3 offset 1 insert into Out"
    assert values(query, on_a(1, None, 3, 2, 7, 8, 9, 6)) == [(2,), (1,), (None,), (8,), (7,), (6,)]


def test_a_batch_expires_when_the_next_one_ends():
    query = "from A#window.timeBatch(2 sec) select v, currentTimeMillis() as made insert all events into Out"
    assert values(query, on_a(1, 2, 3)) == [(1, 2000), (2, 2000), (1, 4000), (2, 4000), (3, 4000), (3, 6000)]


@pytest.mark.parametrize("selection", ["k", "k, count() as n", "k, v, count() as n"])
def test_a_batchs_row_has_the_time_of_its_groups_last_event(selection):
    query = f"from A#window.timeBatch(5 sec) select {selection} group by k insert into Out"
    assert [row[:2] for row in run(query, [*on_a(1, 2), ("A", 3000, "q", 3)])] == [(1000, "p"), (3000, "q")]


def test_a_later_time_window_counts_from_the_times_that_a_batch_kept():
    query = "from A#window.lengthBatch(3) insert into M; from M#window.time(1500) select %s into Out"
    assert run(query % "v insert expired events", on_a(1, 2, 3)) == [(2000, 1), (2500, 2), (3500, 3)]
    assert values(query % "sum(v) as total insert", on_a(1, 2, 4, 8, 16, 32)) == [(6,), (48,)]


def test_a_first_event_on_an_edge_opens_a_whole_batch_even_if_a_timer_made_it():
    query = """from A#window.delay(2 sec) insert into M;
        from M#window.timeBatch(2 sec, 0) select currentTimeMillis() as made insert into Out"""
    assert values(query, on_a(1)) == [(4000,)]


def test_a_limit_drops_no_expired_event():
    query = "from A#window.lengthBatch(2) select v limit 1 insert all events into Out"
    assert values(query, on_a(1, 2, 3, 4)) == [(1,), (1,), (2,)]


@pytest.mark.parametrize("window", ["timeBatch(2 sec, true)", "lengthBatch(2, true)"])
def test_a_streaming_batch_gives_running_totals_that_start_again(window):
    assert values(f"from A#window.{window} select sum(v) as s insert into Out", on_a(1, 2, 3)) == [(1,), (3,), (3,)]


def test_a_timeout_gives_the_batch_so_far_and_then_all_of_it_again():
    query = """from A select v, convert(id, 'long') as at insert into Stamped;
        from Stamped#window.externalTimeBatch(at, 10, 0, 1500)
        select currentTimeMillis() as made, sum(v) as total insert into Out"""
    assert values(query, on_a(1, 2, 4)) == [(1500, 3), (3000, 7)]


def test_a_batch_that_opens_before_its_start_passes_over_one_edge():
    query = """from A select convert(v, 'long') as at insert into Stamped;
        from Stamped#window.externalTimeBatch(at, 10, 100) select count() as n insert into Out"""
    assert values(query, on_a(5, 15, 20)) == [(2,)]


def test_the_batch_window_takes_what_an_earlier_query_made_together():
    query = "from A#window.lengthBatch(3) insert into M; from M#window.batch(2) select sum(v) as s insert into Out"
    assert values(query, on_a(1, 2, 4)) == [(3,), (4,)]


def test_a_filter_after_a_window_sees_what_the_window_kept():
    assert values("from A#window.length(2)[v > 0] select sum(v) as s insert into Out", on_a(1, 0, 2)) == [(1,), (2,)]


def test_a_named_window_is_shared_by_its_writers_and_readers():
    query = """define window Both (v int) time(2 sec);
        from A select v insert into Both; from B select v insert into Both;
        from Both select sum(v) as total, maxForever(v) as most insert all events into Out"""
    timeline = [("A", 0, "p", 5), ("B", 1000, "p", 2)]
    assert run(query, timeline) == [(0, 5, 5), (1000, 7, 5), (2000, 2, 5), (3000, None, 5)]


@pytest.mark.parametrize("events", ["current", "all"])
def test_a_named_window_passes_on_its_events_own_times(events):
    query = f"define window W (v int) lengthBatch(2) output {events} events; from A select v insert into W; %s"
    assert run(query % "from W insert into Out", on_a(1, 2)) == [(0, 1), (1000, 2)]


@pytest.mark.parametrize(
    ("window", "times"),
    [("externalTime(at, 10)", [20, 40]), ("externalTimeBatch(at, 10)", [40]), ("session(5 sec)", [0, 1000, 2000])],
)
def test_an_expired_event_has_its_windows_own_time_and_after_a_session_the_one_it_came_with(window, times):
    query = f"from A select v * 1L as at insert into M; from M#window.{window} insert expired events into Out"
    assert [time for time, _ in run(query, on_a(0, 20, 40))] == times


def test_a_session_counts_from_the_times_that_a_batch_kept():
    query = """from A#window.timeBatch(3 sec) insert into M;
        from M#window.session(4 sec) select currentTimeMillis() as ended insert expired events into Out"""
    assert values(query, on_a(1)) == [(4000,)]


def test_an_empty_length_window_lets_a_batch_through_together():
    query = "from A#window.lengthBatch(2) insert into M; from M#window.length(0) select sum(v) as s insert into Out"
    assert values(query, on_a(1, 2)) == [(2,)]


@pytest.mark.parametrize("window", ["time(2 sec)", "timeLength(2 sec, 3)"])
@pytest.mark.parametrize("source", ["A", "Batched"])
@given(timelines())
def test_aggregates_are_the_same_whether_or_not_events_are_seen_to_leave(window, source, timeline):
    """In a named window, they always leave at their time."""
    first = "from A#window.lengthBatch(2) insert into Batched;"
    select = "select k, sum(v * 0.5) as s, min(v) as least, distinctCount(v) as n group by k insert into Out"
    named = f"define window W (k string, v int, id int) {window}; from {source} insert into W; from W {select}"
    assert run(f"{first} from {source}#window.{window} {select}", timeline) == run(first + named, timeline)


def test_an_idle_window_frees_what_it_holds():
    app, _ = start("partition with (k of A) begin from A#window.time(1 sec) select count() as n insert into Out end")
    app.advance(0)
    empty = len(app.snapshot())
    app.send("A", [(time, str(time % 100), 0, 0) for time in range(1500)])
    app.advance(3500)
    assert len(app.snapshot()) < empty + 20


@pytest.mark.parametrize(
    ("aggregate", "expected"),
    [
        ("math:percentile(v, 50.0)", [4.0, 2.5, 4.0, 4.0]),
        ("math:percentile(v, 97.0)", [4.0, 4.0, 4.0, 9.0]),
        ("str:groupConcat(convert(v, 'string'))", ["4", "4,1", "4,4,1", "1,4,9"]),
        ("str:groupConcat(convert(v, 'string'), '-', true, 'desc')", ["4", "4-1", "4-1", "9-4-1"]),
    ],
)
def test_an_aggregate_takes_its_options(aggregate, expected):
    query = f"from A#window.length(3) select {aggregate} as result insert into Out"
    assert [result for (result,) in values(query, on_a(4, 1, 4, 9))] == expected


def comings_and_goings(window, timeline):
    """The numbers of the events as they pass, and after a minus sign as they expire."""
    seen, steps = set(), []
    for (number,) in values(f"from A#window.{window} select id insert all events into Out", timeline):
        steps.append(f"{'-' * (number in seen)}{number}")
        seen.add(number)
    return " ".join(steps)


@pytest.mark.parametrize(
    ("window", "steps"),
    [
        ("expression('sum(v) <= 6')", "0 1 2 -0 -1 -2 3 -3 4 -4 5 -5"),
        ("expression('last.v - first.v < 2')", "0 1 -0 2 -1 3 4 -2 -3 -4 5"),
        ("expression('v < 9')", "0 1 2 3 4 -0 5"),
        ("expression('max(v) < 9')", "0 1 2 3 4 -0 -1 -2 -3 -4 5 -5"),
        ("expression('eventTimestamp(last) - eventTimestamp(first) < 2 sec')", "0 1 -0 2 -1 3 -2 4 -3 5"),
        ("expressionBatch('count() <= 2')", "0 1 -0 -1 2 3"),
        ("expressionBatch('count() <= 2', true)", "0 1 2 -0 -1 -2 3 4"),
        ("expressionBatch('count() <= 2', false, true)", "0 1 -0 -1 2 3 -2 -3 4 5"),
        ("cron('*/2 * * * * ?')", "0 1 -0 -1 2 3 -2 -3 4 5"),
    ],
)
def test_events_come_and_go_as_a_condition_or_a_schedule_says(window, steps):
    assert comings_and_goings(window, on_a(1, 2, 3, 4, 3, 9)) == steps


def test_events_may_bring_an_expression_windows_condition_and_a_wrong_one_changes_nothing(caplog):
    texts = ["count() <= 3", "count() <= 3", "count() <=", None, "count() <= 1"]
    timeline = [("A", 0, text, 0) for text in texts]
    assert comings_and_goings("expression(k)", timeline) == "0 1 2 -0 3 -1 -2 -3 4"
    assert "keeps the expression that it had" in caplog.text


@given(st.text("pqrs", min_size=1, max_size=40))
def test_the_frequent_windows_keep_each_key_that_has_its_share(keys):
    app = App(
        f"""{STREAMS} define window F (k string, v int, id int) frequent(2, k); from A insert into F;
        define window L (k string, v int, id int) lossyFrequent(0.4, 0.2, k); from A insert into L"""
    )
    app.send("A", [(0, key, 0, number) for number, key in enumerate(keys)])
    frequent, lossy = (dict(app.query(f"from {name} select k, id")) for name in "FL")
    assert len(frequent) <= 2
    for key in (key for key in set(keys) if keys.count(key) > len(keys) / 2):
        assert frequent[key] == lossy[key] == keys.rindex(key)


@pytest.mark.parametrize("window", ["frequent(2, k)", "lossyFrequent(0.4, 0.2, k)"])
@given(st.text("pqrs", min_size=1, max_size=40))
def test_aggregates_over_a_frequent_window_are_of_what_it_holds(window, keys):
    app, out = start(f"""define window F (k string, v int, id int) {window}; from A insert into F;
        from F select count() as n, sum(id) as total insert all events into Out""")
    app.send("A", [(0, key, 0, number) for number, key in enumerate(keys)])
    held = [number for (number,) in app.query("from F select id")]
    assert out[-1][1:] == (len(held), sum(held) if held else None)


def test_the_frequent_windows_pass_only_common_keys():
    timeline = [("A", 0, key, 0) for key in "ppqqrrp"]
    assert comings_and_goings("frequent(2, k)", timeline) == "0 1 2 3 -1 -3 5 6"
    assert comings_and_goings("lossyFrequent(0.5, 0.1, k)", timeline) == "0 1 3 6"


@pytest.mark.parametrize(
    ("cron", "start", "hours"),
    [
        ("0 30 7 * * ?", "2025-03-08T00:00Z", [14.5, 37.5, 61.5]),
        ("0 30 2 * * ?", "2025-03-08T00:00Z", [9.5, 33.5, 56.5]),
        ("0 30 1 * * ?", "2025-11-01T00:00Z", [7.5, 31.5, 56.5]),
        ("0 30 * * * ?", "2025-11-02T07:00Z", [0.5, 1.5, 2.5]),
    ],
)
def test_a_cron_trigger_keeps_local_time_when_the_clocks_change(cron, start, hours):
    origin, fired = int(datetime.fromisoformat(start).timestamp()) * 1000, []
    app = App(f"@app:timezone('America/Edmonton') define trigger T at '{cron}'", origin)
    app.subscribe("T", fired.extend)
    app.advance(origin + 70 * 3_600_000)
    assert [(time - origin) / 3_600_000 for time, _ in fired[:3]] == hours
