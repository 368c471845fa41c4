from collections import defaultdict
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roadpulse.cep import App

SPEED = "define stream Speed (road string, speed double, at long, text string);"
ALL_TIME = "within 0L, 9000000000000L"
MINUTE, HOUR, DAY = 60_000, 3_600_000, 86_400_000


def ms(text):
    return int(datetime.fromisoformat(text).timestamp() * 1000)


def speeds(tail, before="", after=""):
    columns = "road, avg(speed) as mean, count() as n, speed * 2 as twice group by road"
    return App(f"{SPEED} {before} define aggregation G from Speed select {columns} aggregate {tail}; {after}", 0)


@given(
    st.lists(st.tuples(st.sampled_from("pq"), st.integers(0, 9), st.integers(0, 12), st.integers(0, 5)), max_size=20),
    st.sampled_from(["UTC", "Asia/Colombo", "America/Edmonton"]),
    st.integers(0, 5),
)
def test_each_bucket_has_its_own_events_in_whatever_order_they_come_and_across_a_restore(draws, zone, per):
    app, expected = speeds("by at every sec ... year", f"@app:timezone('{zone}')"), defaultdict(list)
    for road, speed, steps, scale in draws:
        at = ms("2023-12-31T23:58:00Z") + steps * [700, 40_000, HOUR // 2, 9 * HOUR, 9 * DAY, 99 * DAY][scale]
        app.send("Speed", [(0, road, float(speed), at, None)])
        app.restore(app.snapshot())
        local = datetime.fromtimestamp(at // 1000, ZoneInfo(zone))
        start = datetime(*[*local.timetuple()[: 6 - per], 1, 1][: max(3, 6 - per)], tzinfo=local.tzinfo)
        expected[int(start.timestamp()) * 1000, road].append((at, speed))
    rows = app.query(f"from G {ALL_TIME} per '{['sec', 'min', 'hours', 'days', 'months', 'years'][per]}'")
    assert [row[0] for row in rows] == sorted(start for start, _ in expected)
    for start, road, mean, count, twice in rows:
        events = expected[start, road]
        latest = max(reversed(events), key=lambda event: event[0])
        assert (mean, count, twice) == (sum(speed for _, speed in events) / count, len(events), latest[1] * 2)


@pytest.mark.parametrize(
    ("within", "hours"),
    [
        ("'2025-03-** **:**:**'", [0, 1, 2]),
        ("'2025-03-01 01:**:**'", [1]),
        ("'2025-03-01 **:**:** -01:00'", [1, 2]),
        ("'2025-02-** **:**:** -02:00'", [0, 1]),
        ("'2025-03-01 00:00:00', '2025-03-01 07:30:00 +05:30'", [0, 1]),
        ("'2025-03-01 00:05:00', 1740794400000L", [0, 1]),
        ("'2025-03-01 00:15:00', 1740794400000L", [1]),
    ],
)
def test_within_takes_numbers_texts_and_stars_and_places_a_bucket_at_its_earliest_event(within, hours):
    app = speeds("by text every min ... day")
    app.send("Speed", [(0, "p", 1.0, None, f"2025-03-01 0{hour + 5}:40:00 +05:30") for hour in range(3)])
    rows = app.query(f"from G within {within} per 'hours' select AGG_TIMESTAMP")
    assert rows == [(ms("2025-03-01T00:00Z") + hour * HOUR,) for hour in hours]


def test_a_join_can_take_its_range_from_each_event_and_a_wrong_one_is_logged(caplog):
    join = """from Ask as a left outer join G on a.road == G.road within a.since, a.until per a.per
        select sum(G.n) as n insert into Out"""
    app, out = (
        speeds("every sec, min", "define stream Ask (road string, since long, until long, per string);", join),
        [],
    )
    app.subscribe("Out", out.extend)
    app.send("Speed", [(time, road, 1.0, None, None) for time in (0, 1000, 61_000) for road in "pq"])
    asks = (
        ("p", 0, 99_000, "min"),
        ("q", 1000, 61_000, "sec"),
        (None, 0, 9, "sec"),
        ("p", 0, 9, "day"),
        ("p", None, 9, "sec"),
    )
    app.send("Ask", [(62_000, *ask) for ask in asks])
    assert [n for _, n in out] == [3, 1, None, None, None]
    assert ["seconds or minutes" in caplog.messages[0], "null" in caplog.messages[1]] == [True, True]


@pytest.mark.parametrize(
    ("by", "at", "text"), [("at", None, None), ("at", 10**18, None), ("text", 0, "2025-02-30 00:00:00")]
)
def test_an_event_whose_time_cannot_be_read_is_logged_and_left_out(caplog, by, at, text):
    app = speeds(f"by {by} every sec ... day")
    app.send("Speed", [(0, "p", 1.0, at, text), (0, "q", 1.0, 5, "1970-01-01 00:00:00")])
    assert app.query(f"from G {ALL_TIME} per 'days' select road") == [("q",)]
    assert "leaves out an event" in caplog.text


@pytest.mark.parametrize(
    ("purge", "until", "left"),
    [
        ("", 15 * MINUTE - 1, (10, 10)),
        ("", 15 * MINUTE, (0, 10)),
        ("", 2 * DAY, (0, 0)),
        ("@purge(enable='false')", 999 * DAY, (10, 10)),
        ("@purge(interval='1 min', @retentionPeriod(sec='5 min', min='all'))", 10 * MINUTE + 999, (5, 10)),
        ("@purge(enable='true', @retentionPeriod(sec='all', min='2 h'))", 3 * HOUR, (10, 0)),
    ],
)
def test_old_buckets_are_purged_at_each_interval(purge, until, left):
    app = speeds("every sec ... min", purge)
    app.send("Speed", [(minute * MINUTE, "p", 1.0, None, None) for minute in range(10)])
    app.advance(until)
    assert tuple(len(app.query(f"from G {ALL_TIME} per '{per}'")) for per in ("sec", "min")) == left


def test_purging_keeps_the_state_flat():
    app, sizes = speeds("every sec, min"), []
    for day in range(3):
        app.send("Speed", [(day * DAY + n * 5 * MINUTE, f"road {day} {n}", 1.0, None, None) for n in range(288)])
        sizes.append(len(app.snapshot()))
    assert sizes[2] < 1.1 * sizes[0]


@pytest.mark.parametrize(("hour", "alerts"), [(8, 0), (14, 1)])
def test_the_example_announces_a_jam_only_at_an_hour_that_is_usually_free(hour, alerts):
    app, out = App((Path(__file__).parents[2] / "examples/worse_than_usual/rules.siddhi").read_text()), []
    app.subscribe("UnusualAlert", out.extend)
    history = [(day, at, level) for day in range(3) for at, level in ((8, 4), (14, 2))]
    for day, at, level in [*history, (3, hour, 4)]:
        start = ms(f"2025-03-0{day + 1}T{at:02}:00+05:30")
        app.send("Report", [(start + n * 9 * MINUTE, str(n), True, "A1", 6.9, 79.8, level) for n in range(5)])
    assert len(out) == alerts
