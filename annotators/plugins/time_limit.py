"""A time limit for an annotator that runs in this process."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait

from ...pipeline.cas import Cas
from ...pipeline.chain import Chain
from ...pipeline.components import AnnotatedBatch, Annotator
from ...pipeline.flow import copy_of
from ...pipeline.pool import Pool

TIMEOUT = 60.0


class TimeLimited:
    """Runs an annotator on a thread of its own. One that takes too long is left behind, and made anew."""

    def __init__(self, make: Callable[[], Annotator], timeout: float = TIMEOUT) -> None:
        self._make, self._timeout = make, timeout
        self._pool: Pool | None = (first := self._start())
        self.name, self.needs, self.gives = first.name, first.needs, first.gives

    def process(self, batch: Sequence[Cas]) -> None:
        pool = self._pool = self._pool or self._start()
        copies = Future[AnnotatedBatch]()
        copies.set_result(AnnotatedBatch([*map(copy_of, batch)], {}))  # A thread that is left behind may wake.
        if not wait([work := pool.submit_after(copies)], self._timeout).done:
            self._pool = None
            pool.abandon()
            raise TimeoutError(f"it took over {self._timeout:g} s. If it needs that long, raise its `timeout`")
        for cas, copy in zip(batch, work.result().batch, strict=True):
            for field in Cas.__struct_fields__:
                setattr(cas, field, getattr(copy, field))

    def close(self) -> None:
        if self._pool:
            self._pool.close()

    def _start(self) -> Pool:
        return Pool(lambda: Chain((annotator := self._make()).name, [annotator]))
