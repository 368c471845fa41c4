import pytest

from roadpulse.cep import App, LimitError, Limits
from tests.cep.queries import QUERIES
from tests.cep.timelines import STREAMS, run, start

SELF_JOIN = "from A#window.time(1 hour) as a join A#window.time(1 hour) as b on %s select a.id insert into Out"


def flood(app, count):
    app.send("A", [(number, "p", 1, number) for number in range(count)])


@pytest.mark.parametrize(
    ("query", "limits", "message"),
    [
        (SELF_JOIN % "a.k == b.k", Limits(max_rows=100), "Over 100 rows were made at once, the last of them for Out"),
        (SELF_JOIN % "a.v > b.v", Limits(max_work=100), "look through over 100"),
        ("from every a=A -> A[v > a.v] select a.id insert into Out", Limits(max_work=100), "look through"),
        ("from A select list:collect(id) as ids insert into Out", Limits(max_work=100), "look through"),
        (
            "define table T (v int); from A select v insert into T; from A[T.v > v in T] insert into Out",
            Limits(max_work=100),
            "look through",
        ),
        ("from A#window.time(1 hour) select count() as n insert into Out", Limits(max_state_bytes=9000), "bytes"),
        ("from every a=A -> B select a.id insert into Out", Limits(max_state_bytes=9000), "bytes"),
    ],
)
def test_an_app_is_stopped_at_a_limit_and_not_before(query, limits, message):
    flood(start(query, limits=limits)[0], 40)
    with pytest.raises(LimitError, match=message):
        flood(start(query, limits=limits)[0], 3000)


def test_a_loop_that_doubles_its_events_is_stopped():
    halve = "from A[v > 0] select k, v - 1 as v, id insert into A;"
    with pytest.raises(LimitError):
        App(STREAMS + halve * 2, limits=Limits(max_rows=1000)).send("A", [(0, "p", 60, 0)])


def test_rows_that_wait_for_a_subscriber_count_as_state():
    app, _ = start(
        "define trigger T at every 1 millisec; from T insert into Out", limits=Limits(max_state_bytes=50_000)
    )
    with pytest.raises(LimitError):
        app.advance(10**12)


def test_a_restored_state_is_measured_at_the_next_event():
    query = "from A#window.time(1 hour) select count() as n insert into Out"
    (roomy, _), (tight, _) = (start(query, limits=Limits(max_state_bytes=most)) for most in (10**9, 2000))
    flood(roomy, 500)
    flood(tight, 1)
    tight.restore(roomy.snapshot())
    with pytest.raises(LimitError):
        flood(tight, 1)


@pytest.mark.parametrize("query", QUERIES, ids=range(len(QUERIES)))
def test_limits_change_no_rows_and_leave_no_trace_in_an_app_without_them(query):
    timeline = [("AABC"[n % 4], n * 90, f"key {n * n % 7}", n % 5) for n in range(300)]
    assert run(query, timeline, 30_000, limits=Limits(99, 99, 99_999)) == run(query, timeline, 30_000)
    assert "budget" not in start(query)[0].source
