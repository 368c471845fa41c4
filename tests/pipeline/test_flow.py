import gc
import itertools
import random
import sqlite3
import threading
import time
import weakref
from contextlib import closing
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roadpulse.annotators.plugins.python import FunctionAnnotator
from roadpulse.model.posts import Post, tick
from roadpulse.pipeline.annotations import Lanes
from roadpulse.pipeline.chain import Chain
from roadpulse.pipeline.errors import SetupError
from roadpulse.pipeline.flow import Flow
from roadpulse.pipeline.pool import Pool
from roadpulse.pipeline.run import CHUNK_SECONDS, RunStats, run
from roadpulse.reader.queue import BatchReader
from tests.pipeline.samples import Basket, cases, pool, posts, through
from tests.programs import eventually


class Marker:
    def __init__(self, name, first=lambda: None, needs=()):
        self.name, self.gives, self.needs, self.first = name, [name], needs, first

    def process(self, batch):
        self.first()
        for cas in batch:
            cas.results[self.name] = [lanes.lanes for lanes in cas.select(Lanes)]
            cas.add(Lanes(0, 0, self.name))

    def close(self):
        pass


def test_annotators_side_by_side_run_at_once_and_merge_in_the_order_written():
    together = threading.Barrier(5, timeout=30)
    side_by_side = [Marker(str(n), lambda n=n: (together.wait(), time.sleep(0.01 * (5 - n)))) for n in range(5)]
    with closing(Flow([Marker("a"), side_by_side, Marker("z")])) as flow:
        [cas] = flow.process(cases("jam")).batch
    assert [lanes.lanes for lanes in cas.annotations] == list(cas.results) == list("a01234z")
    assert (cas.results["4"], cas.results["z"]) == (["a"], list("a01234"))


def test_an_annotator_cannot_need_one_that_runs_beside_it():
    with pytest.raises(SetupError, match=r"b needs a.*Put a before it"):
        Flow([[Marker("a"), Marker("b", needs=["a"])]])


def test_a_failure_in_one_branch_sets_only_that_post_aside():
    with closing(Flow([[pool("size", len), pool("number", int)]])) as flow:
        good, bad = flow.process(cases("12", "jam")).batch
    assert (good.results, good.failure) == ({"size": 2, "number": 12}, None)
    assert bad.failure.startswith("number: ValueError")


def test_a_pool_stays_full_across_the_batches_of_its_reader():
    together = threading.Barrier(8, timeout=30)
    with closing(Flow([pool("wait", lambda _: (together.wait(), time.sleep(0.1)), 8)])) as flow:
        assert [cas.failure for cas in through(flow, [["jam"] * 3] * 8)] == [None] * 24


def test_a_pool_starts_only_as_many_copies_as_it_is_told_until_work_waits():
    made, go = [], threading.Event()
    with closing(Flow([Pool(lambda: made.append(1) or Chain("a", [Marker("a", go.wait)]), size=4, start=2)])) as flow:
        assert len(made) == 2
        work = [flow.submit(cases("jam")) for _ in range(9)]
        eventually(lambda: len(made) == 4)
        go.set()
        assert all(each.result() for each in work)
    assert len(made) == 4


def test_a_single_copy_sees_the_posts_in_order_however_uneven_the_pool_before_it():
    seen = []
    uneven = pool("a", lambda text: time.sleep(random.Random(text).random() / 200), 4)
    with closing(Flow([uneven, pool("b", seen.append)])) as flow:
        through(flow, [[str(number)] for number in range(40)])
    assert seen == [str(number) for number in range(40)]


def test_a_deletion_reaches_the_consumers_without_being_annotated():
    deletion = Post(id="d", text="", original_id="p0", deletes="post")
    basket = Basket()
    with closing(Flow([pool("size", len)])) as flow:
        run(BatchReader([[*posts(["jam"]), deletion]]), flow, [basket], RunStats(), threading.Event())
    assert [(cas.post.deletes, cas.results) for cas in basket] == [(None, {"size": 3}), ("post", {})]


def test_a_copy_is_made_used_and_closed_in_one_thread():
    closed = []

    def make():
        database = sqlite3.connect(":memory:")
        shout = lambda text: database.execute("select upper(?)", [text]).fetchone()[0]  # noqa: E731
        return Chain("a", [FunctionAnnotator("a", shout, lambda: closed.append(database.close()))])

    with closing(Flow([Pool(make, 3, 3)])) as flow:
        assert {cas.results["a"] for cas in through(flow, [["jam"] * 50])} == {"JAM"}
    assert len(closed) == 3


@settings(max_examples=25)
@given(st.lists(st.integers(0, 40), max_size=6), st.integers(1, 5))
def test_order_is_kept_and_each_batch_is_acknowledged_whole_after_its_last_post(sizes, copies):
    numbers, basket, acknowledged = itertools.count(), Basket(), []
    batches = [posts(str(next(numbers)) for _ in range(size)) for size in sizes]
    reader = BatchReader(batches)
    reader.acknowledge = lambda batch: acknowledged.append((len(batch), len(basket)))
    uneven = pool("a", lambda text: time.sleep(random.Random(text).random() / 2000) or int(text), copies)
    with closing(Flow([uneven, [pool("b", len, 2), Marker("c")]])) as flow:
        run(reader, flow, [basket], RunStats(), threading.Event())
    assert [cas.results["a"] for cas in basket] == list(range(sum(sizes)))
    assert acknowledged == [pair for pair in zip(sizes, itertools.accumulate(sizes), strict=True) if pair[0]]


def test_an_annotator_that_hangs_holds_the_reader_back_and_does_not_keep_the_run_from_stopping():
    read, stop, never = [], threading.Event(), threading.Event()
    endless = BatchReader(read.append(1) or posts(["jam"]) for _ in itertools.count())
    threading.Timer(0.3, stop.set).start()
    with closing(Flow([pool("stuck", lambda _: never.wait(), 2)])) as flow:
        run(endless, flow, [Basket()], RunStats(), stop)
    never.set()
    assert len(read) <= 6


def test_an_annotator_that_hangs_shows_in_health_until_it_goes_on(monkeypatch):
    monkeypatch.setattr("roadpulse.pipeline.pool.STUCK_SECONDS", 0.1)
    go = threading.Event()
    with closing(Flow([pool("parser", lambda _: go.wait())])) as flow:
        work = flow.submit(cases("jam"))
        assert "parser has been at work on one batch" in eventually(lambda: str(flow.health))
        go.set()
        work.result()
        assert flow.health.ok


def sizes_given(first, batches, **options):
    sizes, slow = [], Marker("slow")
    slow.process = lambda batch: (sizes.append(len(batch)), first())
    run(BatchReader(batches), Flow([slow]), [Basket()], RunStats(), threading.Event(), **options)
    return sizes


def test_a_slow_annotator_gets_one_post_at_a_time_however_many_ticks_came_first():
    ticks = [[tick(datetime.now(UTC))]] * 5
    assert sizes_given(lambda: time.sleep(CHUNK_SECONDS), [*ticks, posts("abcd")]) == [1, 1, 1, 1]


def test_the_size_of_a_batch_can_be_fixed():
    assert sizes_given(lambda: None, [posts("abcdefg"), posts("h")], size=3) == [3, 3, 1, 1]


@pytest.mark.parametrize("beside", [True, False])
def test_a_batch_is_freed_without_the_cyclic_collector(beside):
    steps = [Marker("a"), Marker("b")]
    gc.disable()
    try:
        with closing(Flow([steps] if beside else steps)) as flow:
            batch = cases("Jam")
            batch[0].results["held"] = held = Marker("held")
            left = weakref.ref(held)
            flow.process(batch)
            flow.process(cases("The next"))  # A pool's thread holds its last job.
            del batch, held
            eventually(lambda: left() is None)
    finally:
        gc.enable()
