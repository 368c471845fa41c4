import threading

import pytest

from roadpulse.model.posts import Post
from roadpulse.pipeline.annotations import Place, Verdict
from roadpulse.pipeline.errors import SetupError
from roadpulse.pipeline.flow import Flow
from roadpulse.pipeline.run import RunStats, run
from roadpulse.reader.queue import BatchReader
from tests.pipeline.samples import Basket


class Judge:
    name, needs, gives = "judge", (), ("Verdict",)

    def process(self, batch):
        for cas in batch:
            cas.add(Verdict(0, len(cas.text), "jam" in cas.text, 1 / len(cas.text)))

    def close(self):
        pass


class Placer(Judge):
    name, needs, gives = "placer", ("Verdict",), ("Place",)

    def process(self, batch):
        for cas in batch:
            cas.add(Place(0, 3))


class Reader(BatchReader):
    def __init__(self, *batches):
        super().__init__([Post(id=text or "empty", text=text) for text in texts] for texts in batches)
        self.acknowledged = []

    def acknowledge(self, batch):
        self.acknowledged += [cas.post.id for cas in batch]


def test_an_impossible_flow_is_refused_at_the_start():
    with pytest.raises(SetupError, match=r"placer needs Verdict.*Put judge before it"):
        Flow([Placer(), Judge()])
    basket = Basket()
    basket.needs = ("Place",)
    with pytest.raises(SetupError, match="basket needs Place"):
        run(Reader(["jam"]), Flow([Judge()]), [basket], RunStats(), threading.Event())


def test_one_bad_post_is_set_aside_with_its_reason_and_the_rest_are_annotated_once():
    basket, stats = Basket(), RunStats()
    run(Reader(["jam", "", "hello"], ["jam 2"]), Flow([Judge(), Placer()]), [basket], stats, threading.Event())
    assert [len(cas.annotations) for cas in basket] == [2, 0, 2, 2]
    assert basket[1].failure == "judge: ZeroDivisionError: division by zero"
    assert (stats.read, stats.reports, stats.failed) == (4, 2, 1)
    assert set(stats.seconds) == {"reader", "judge", "placer", "basket"}


def test_a_batch_is_acknowledged_only_when_every_consumer_has_it():
    class Fussy(Basket):
        def consume(self, batch):
            if batch[0].text == "second":
                raise OSError("gone")

    reader = Reader(["first"], ["second"], ["third"])
    with pytest.raises(OSError, match="gone"):
        run(reader, Flow([Judge()]), [Basket(), Fussy()], RunStats(), threading.Event())
    assert reader.acknowledged == ["first"]


def test_a_reader_that_fails_ends_the_run_after_what_it_had_read():
    def batches():
        yield [Post(id="1", text="jam")]
        raise OSError("gone")

    basket = Basket()
    with pytest.raises(OSError, match="gone"):
        run(BatchReader(batches()), Flow([Judge()]), [basket], RunStats(), threading.Event())
    assert len(basket) == 1
