from hypothesis import given
from hypothesis import strategies as st

from roadpulse.desk.order import ReorderBuffer
from roadpulse.store.inbox import Delivery, SeqRange


def numbered(run, first, last):
    return Delivery(SeqRange(run, first, last), 0, 0, "Report", ())


def ready(order):
    return [arrival for arrival, _ in order.ready]


@given(st.permutations(range(12)), st.lists(st.integers(0, 11)))
def test_messages_come_out_in_their_publishers_order_however_they_arrive(numbers, repeats):
    order = ReorderBuffer({})
    arrivals = [*numbers[:6], *repeats, *numbers[6:]]
    for arrival, seq in enumerate(arrivals):
        order.add(arrival, numbered("run", seq, seq), now=0)
    assert list(dict.fromkeys(arrivals[arrival] for arrival in ready(order))) == list(range(12))
    assert (len(order.ready), order.waiting) == (len(arrivals), 0)


def test_a_gap_holds_back_only_its_own_run():
    order = ReorderBuffer({"a": 5})
    for arrival, stretch in enumerate([numbered("a", 7, 9), numbered("b", 0, 3), numbered("", 0, 0)]):
        order.add(arrival, stretch, now=0)
    assert (ready(order), order.waiting) == ([1, 2], 1)


def test_a_stretch_that_overlaps_what_has_come_fills_the_gap():
    order = ReorderBuffer({"a": 5})
    order.add(0, numbered("a", 8, 9), now=0)
    order.add(1, numbered("a", 3, 7), now=0)
    assert ready(order) == [1, 0]


def test_a_gap_is_skipped_only_when_its_run_has_stood_still_for_long():
    order = ReorderBuffer({})
    order.add(0, numbered("a", 2, 2), now=0)
    order.add(1, numbered("a", 0, 0), now=50)
    order.skip_gaps(now=100, seconds=60)
    assert ready(order) == [1]
    order.skip_gaps(now=110, seconds=60)
    order.add(2, numbered("a", 1, 1), now=120)
    assert ready(order) == [1, 0, 2]
