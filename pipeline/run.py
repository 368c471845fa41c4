"""The pipeline's loop: read, annotate, consume, acknowledge."""

import queue
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future, wait
from typing import NamedTuple

from .cas import Cas
from .chain import open_posts
from .components import CollectionReader, Consumer
from .executor import Annotated, Executor
from .flow import check_needs
from .tally import Tally

PIECE = 0.1
"""The seconds of annotating that a batch is cut to, so that pools share the work evenly and progress shows."""

_PATIENCE = 0.2  # Seconds between looks at `stop`.


class _Piece(NamedTuple):
    work: Future[Annotated]
    ends: Sequence[Cas] = ()  # The reader's batch, if this is the last of it.


def run(
    reader: CollectionReader,
    flow: Executor,
    consumers: Sequence[Consumer],
    tally: Tally,
    stop: threading.Event,
    *,
    size: int | None = None,
) -> None:
    """Returns when the reader ends or `stop` is set. Consumers get the posts in the order in which they were read.

    The flow gets `size` posts at a time when that many are waiting, or else what it can do in `PIECE` seconds.
    """
    for consumer in consumers:
        check_needs(consumer, flow.gives)
    feeder = _Feeder(reader, flow, tally, size)
    # A daemon, because nothing can wake a reader that waits on standard input.
    threading.Thread(target=feeder.feed, name="reader", daemon=True).start()
    try:
        while piece := feeder.next(stop):
            annotated = piece.work.result()
            for consumer in consumers:
                with tally.timing(consumer.name):
                    consumer.consume(annotated.batch)
            if piece.ends:
                reader.acknowledge(piece.ends)
            tally.count(annotated)
    finally:
        feeder.close()


class _Feeder:
    """Keeps the flow full, a bounded way ahead of the consumers."""

    def __init__(self, reader: CollectionReader, flow: Executor, tally: Tally, size: int | None) -> None:
        self._reader, self._flow, self._tally = reader, flow, tally
        self._pieces: queue.SimpleQueue[_Piece | None] = queue.SimpleQueue()
        self._taken = threading.Condition()
        self._fixed, self._size = size, 1
        self._closed = False

    def feed(self) -> None:
        try:
            started = time.thread_time()  # Not the wall's time, since a reader mostly waits.
            for batch in self._reader.batches():
                if batch:
                    self._tally.seconds[self._reader.name] += time.thread_time() - started
                    self._submit(batch)
                if self._closed:
                    return
                started = time.thread_time()
            self._pieces.put(None)
        except BaseException as error:
            failed = Future[Annotated]()
            failed.set_exception(error)
            self._pieces.put(_Piece(failed))

    def next(self, stop: threading.Event) -> _Piece | None:
        """The oldest piece, once it is annotated."""
        piece = None
        while not stop.is_set():
            try:
                piece = piece or self._pieces.get(timeout=_PATIENCE)
            except queue.Empty:
                continue
            if piece is None or wait([piece.work], _PATIENCE).done:
                with self._taken:
                    self._taken.notify()
                return piece
        return None

    def close(self) -> None:
        with self._taken:
            self._closed = True
            self._taken.notify()

    def _submit(self, batch: list[Cas]) -> None:
        start = 0
        while start < len(batch):
            with self._taken:
                # Further ahead than the flow is wide, so that it has work while the oldest piece is slow.
                self._taken.wait_for(lambda: self._closed or self._pieces.qsize() < 2 * self._flow.width)
            if self._closed:
                return
            left = len(batch) - start
            end = start + min(left, self._fixed or left // max(1, round(left / self._size)))
            work = self._flow.submit(batch[start:end])
            work.add_done_callback(self._resize)
            self._pieces.put(_Piece(work, batch if end == len(batch) else ()))
            start = end

    def _resize(self, work: Future[Annotated]) -> None:
        """It grows by steps, since a few quick posts say little about the next."""
        if not work.exception() and (posts := len(open_posts(work.result().batch))):
            fitting = int(PIECE * posts / (sum(work.result().seconds.values()) or 1e-9))
            self._size = max(1, min(fitting, max(self._size, 4 * posts)))
