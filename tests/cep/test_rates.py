from datetime import datetime

import pytest

from roadpulse.cep import App
from tests.cep.timelines import on_a, run, values


@pytest.mark.parametrize(
    ("rate", "expected"),
    [
        ("first every 2 events", [(0, 1), (2000, 3), (4000, 5)]),
        ("last every 2 events", [(1000, 2), (3000, 4)]),
        ("every 3 events", [(0, 1), (1000, 2), (2000, 3)]),
        ("first every 3 sec", [(0, 1), (3000, 4)]),
        ("last every 3 sec", [(2000, 3), (4000, 5)]),
        ("all every 3 sec", [(0, 1), (1000, 2), (2000, 3), (3000, 4), (4000, 5)]),
        ("snapshot every 3 sec", [(3000, 3), (6000, 5), (9000, 5)]),
    ],
)
def test_an_output_rate_lets_these_events_out(rate, expected):
    assert run(f"from A select v output {rate} insert into Out", on_a(1, 2, 3, 4, 5), until=9000) == expected


@pytest.mark.parametrize("rate", ["last", "all"])
def test_what_is_held_comes_out_as_the_period_ends(rate):
    query = f"from A select v output {rate} every 3 sec insert into Out"
    assert (values(query, on_a(1), until=2999), values(query, on_a(1), until=3000)) == ([], [(1,)])


def test_first_and_last_are_for_each_group():
    timeline = [("A", 0, key, value) for value, key in enumerate("pqp")]
    query = "from A select k, v group by k output %s every 1 sec insert into Out"
    assert values(query % "first", timeline) == [("p", 0), ("q", 1)]
    assert values(query % "last", timeline) == [("p", 2), ("q", 1)]


def test_a_snapshot_of_a_window_has_its_groups_as_they_stand():
    query = (
        "from A#window.time(1500 millisec) select k, sum(v) as s group by k output snapshot every 1 sec insert into Out"
    )
    timeline = [("A", 0, "p", 1), ("A", 0, "q", 2), ("A", 900, "p", 4)]
    assert run(query, timeline) == [(1000, "p", 5), (1000, "q", 2), (2000, "p", 4)]


@pytest.mark.parametrize(("window", "expected"), [("time(1 sec)", [(1000, 7)]), ("session(1 sec)", [])])
def test_a_snapshot_comes_before_an_expired_event_of_its_own_time_but_after_one_that_is_older(window, expected):
    assert run(f"from A#window.{window} select v output snapshot every 1 sec insert into Out", on_a(7)) == expected


def ticks(when, start, until):
    app, out = App(f"define trigger Tick at {when}"), []
    app.subscribe("Tick", out.extend)
    app.advance(start)
    app.advance(until)
    return [time for _, time in out]


def test_triggers_count_from_the_first_time_that_the_app_sees():
    assert ticks("every 2 sec", 10**12, 10**12 + 4000) == [10**12 + 2000, 10**12 + 4000]
    assert ticks("'start'", 10**12, 2 * 10**12) == [10**12]


def at(text):
    return int(datetime.fromisoformat(f"2024-{text}Z").timestamp() * 1000)


def test_a_cron_trigger_rings_on_its_days_in_utc():
    rung = ticks("'0 15/30 7 ? * MON-FRI'", at("03-01T07:15"), at("03-04T12:00"))
    assert rung == [at("03-01T07:45"), at("03-04T07:15"), at("03-04T07:45")]


@pytest.mark.parametrize(
    ("days", "expected"),
    [
        ("L * ?", ["05-31", "06-30"]),
        ("L-2 * ?", ["05-29", "06-28"]),
        ("LW * ?", ["05-31", "06-28"]),
        ("1W * ?", ["05-01", "06-03"]),
        ("19W * ?", ["05-20", "06-19"]),
        ("? * FRI#3", ["05-17", "06-21"]),
        ("? * 6L", ["05-31", "06-28"]),
    ],
)
def test_a_cron_trigger_knows_last_days_working_days_and_nth_weekdays(days, expected):
    assert ticks(f"'0 0 9 {days}'", at("05-01T00:00"), at("07-01T00:00")) == [at(f"{day}T09:00") for day in expected]


def test_a_trigger_comes_after_whatever_else_is_due_at_its_time():
    query = "define trigger T at every 1 sec; from T join A#window.time(2 sec) select A.v insert into Out"
    assert run(query, on_a(7), until=5000) == [(1000, 7)]
