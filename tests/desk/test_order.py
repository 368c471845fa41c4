from hypothesis import given
from hypothesis import strategies as st

from roadpulse.desk.intake.order import ReorderBuffer
from roadpulse.store.inbox import Delivery, SeqRange

NOW = 10**12


def numbered(run, first, last=None, time=0, stream="Report"):
    return Delivery(SeqRange(run, first, first if last is None else last), time, NOW, stream, ())


def ready(order, now=0):
    return [arrival for arrival, _ in iter(lambda: order.pop(now), None)]


def filled(*deliveries, expected=(), gap_seconds=None):
    order = ReorderBuffer(dict(expected), gap_seconds)
    for arrival, delivery in enumerate(deliveries):
        order.add(arrival, delivery, now=0)
    return order


@given(st.permutations(range(12)), st.lists(st.integers(0, 11)))
def test_messages_come_out_in_their_publishers_order_however_they_arrive(numbers, repeats):
    arrivals = [*numbers[:6], *repeats, *numbers[6:]]
    order = filled(*(numbered("run", seq) for seq in arrivals))
    taken = ready(order)
    assert list(dict.fromkeys(arrivals[arrival] for arrival in taken)) == list(range(12))
    assert (len(taken), order.waiting) == (len(arrivals), 0)


@given(st.permutations([(run, seq) for run in "ab" for seq in range(4)]))
def test_two_halves_of_a_backlog_come_out_in_order_however_workers_deliver_them(arrivals):
    order, taken = ReorderBuffer({}, gap_seconds=60), []
    for arrival, (run, seq) in enumerate(arrivals):
        order.add(arrival, numbered(run, seq, time=seq + 100 * (run == "b")), now=arrival / 4)
        taken += ready(order, now=arrival / 4)
    taken += ready(order, now=3) + ready(order, now=9)
    assert [arrivals[arrival] for arrival in taken] == sorted(arrivals)


def test_a_backlog_holds_a_sensor_and_a_live_run_only_while_it_goes_on():
    order = filled(
        numbered("old", 0), numbered("", 0, time=NOW, stream="Speed"), numbered("new", 0, time=NOW), gap_seconds=60
    )
    assert ready(order, now=3) == [0]
    order.add(3, numbered("old", 1, time=1), now=7)
    assert ready(order, now=7) == [3]
    assert order.held_seconds(now=7) == 7
    assert ready(order, now=12) == [1, 2]


def test_two_runs_of_the_same_backlog_do_not_wait_for_each_other():
    order = filled(*(numbered(run, seq, time=seq) for run in "ab" for seq in range(3)), gap_seconds=60)
    assert ready(order, now=3) == [0, 3, 1, 4, 2, 5]


def test_two_live_runs_do_not_wait_for_each_other():
    assert ready(filled(numbered("a", 0, time=NOW - 9), numbered("b", 0, time=NOW), gap_seconds=60)) == [0, 1]


def test_in_a_replay_a_gap_holds_back_only_its_own_run():
    order = filled(numbered("a", 7, 9), numbered("b", 0, 3), numbered("", 0), expected={"a": 5})
    assert (ready(order), order.waiting) == ([1, 2], 1)


def test_a_range_that_overlaps_what_has_come_fills_the_gap():
    assert ready(filled(numbered("a", 8, 9), numbered("a", 3, 7), expected={"a": 5})) == [1, 0]


def test_a_gap_in_a_backlog_is_skipped_only_when_its_run_has_stood_still_for_long():
    order = filled(numbered("a", 2), gap_seconds=60)
    order.add(1, numbered("a", 0), now=50)
    assert (ready(order, now=50), ready(order, now=100), ready(order, now=110)) == ([1], [], [0])
    order.add(2, numbered("a", 1), now=120)
    assert ready(order, now=120) == [2]


def test_fresh_posts_wait_only_seconds_for_a_frozen_worker():
    order = filled(numbered("a", 1, time=NOW), gap_seconds=60)
    assert (ready(order, now=4), ready(order, now=5)) == ([], [0])
