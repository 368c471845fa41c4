from hypothesis import given
from hypothesis import strategies as st

from roadpulse.desk.order import Order
from roadpulse.store.inbox import Stretch


@given(st.permutations(range(12)), st.lists(st.integers(0, 11)))
def test_messages_come_out_in_their_publishers_order_however_they_arrive(numbers, repeats):
    order = Order({})
    arrivals = [*numbers[:6], *repeats, *numbers[6:]]
    for arrival, seq in enumerate(arrivals):
        order.add(arrival, Stretch("run", seq, seq), now=0)
    assert list(dict.fromkeys(arrivals[arrival] for arrival in order.ready)) == list(range(12))
    assert (len(order.ready), order.waiting) == (len(arrivals), 0)


def test_a_gap_holds_back_only_its_own_run():
    order = Order({"a": 5})
    for arrival, stretch in enumerate([Stretch("a", 7, 9), Stretch("b", 0, 3), Stretch("", 0, 0)]):
        order.add(arrival, stretch, now=0)
    assert (list(order.ready), order.waiting) == ([1, 2], 1)


def test_a_stretch_that_overlaps_what_has_come_fills_the_gap():
    order = Order({"a": 5})
    order.add(0, Stretch("a", 8, 9), now=0)
    order.add(1, Stretch("a", 3, 7), now=0)
    assert list(order.ready) == [1, 0]


def test_a_gap_is_skipped_only_when_its_run_has_stood_still_for_long():
    order = Order({})
    order.add(0, Stretch("a", 2, 2), now=0)
    order.add(1, Stretch("a", 0, 0), now=50)
    order.skip_gaps(now=100, patience=60)
    assert list(order.ready) == [1]
    order.skip_gaps(now=110, patience=60)
    order.add(2, Stretch("a", 1, 1), now=120)
    assert list(order.ready) == [1, 0, 2]
