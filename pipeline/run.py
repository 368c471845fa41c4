"""The pipeline's loop: read, annotate, consume, acknowledge."""

import logging
import queue
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from typing import NamedTuple

from .annotations import Location, Place, Verdict
from .cas import Cas, annotatable
from .components import AnnotatedBatch, CollectionReader, Consumer, Executor
from .flow import check_needs
from .pool import in_thread

log = logging.getLogger(__name__)

CHUNK_SECONDS = 0.1
"""A batch is cut into chunks that take this long to annotate, so that pools share the work and progress shows."""

FAILURES_SHOWN = 10

_POLL_SECONDS = 0.2


@dataclass
class RunStats:
    """What a run has done so far."""

    read: int = 0
    reports: int = 0
    named: int = 0  # Reports that name a place.
    located: int = 0
    failed: int = 0
    unread: Counter[str] = field(default_factory=Counter[str])  # The posts that no model could read, by language.
    seconds: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))  # By component.

    def count(self, annotated: AnnotatedBatch) -> None:
        for name, seconds in annotated.seconds.items():
            self.seconds[name] += seconds
        for cas in annotated.batch:
            self.read += not cas.is_tick
            if cas.failure:
                self.failed += 1
                if self.failed <= FAILURES_SHOWN:
                    log.warning("Post %r was set aside: %s", cas.post.id, cas.failure)
            elif (verdict := cas.first(Verdict)) and verdict.report:
                self.reports += 1
                self.named += cas.first(Place) is not None
                self.located += cas.first(Location) is not None
            elif verdict and verdict.unread:
                self.unread[cas.post.language or "und"] += 1


def run(
    reader: CollectionReader,
    flow: Executor,
    consumers: Sequence[Consumer],
    stats: RunStats,
    stop: threading.Event,
    *,
    size: int | None = None,
) -> None:
    """Run the pipeline until the reader ends or `stop` is set. Consumers get the posts in the order of reading.

    The flow gets `size` posts at a time when that many are waiting, or else what it can do in `CHUNK_SECONDS`.
    """
    for consumer in consumers:
        check_needs(consumer, flow.gives)
    feeder = _Feeder(reader, flow, stats, size)
    try:
        while chunk := feeder.next(stop):
            annotated = chunk.work.result()
            for cas in annotated.batch:
                cas.scratch.clear()
            if chunk.completes and (tell := getattr(reader, "annotated", None)):
                tell(chunk.completes)
            for consumer in consumers:
                started = time.perf_counter()
                consumer.consume(annotated.batch)
                stats.seconds[consumer.name] += time.perf_counter() - started
            if chunk.completes:
                reader.acknowledge(chunk.completes)
            stats.count(annotated)
    finally:
        feeder.close()


class _Chunk(NamedTuple):
    work: Future[AnnotatedBatch]
    completes: Sequence[Cas]  # The reader's batch, if this is its last chunk.


class _Feeder:
    """Reads in a thread of its own, and keeps the flow full, a bounded way ahead of the consumers."""

    def __init__(self, reader: CollectionReader, flow: Executor, stats: RunStats, size: int | None) -> None:
        self._reader, self._flow, self._stats = reader, flow, stats
        self._chunks = queue.SimpleQueue[_Chunk | None]()
        self._taken = threading.Condition()
        self._fixed_size, self._size = size, 1
        self._closed = False
        self._reading = in_thread(self._read)
        self._reading.add_done_callback(lambda _: self._chunks.put(None))

    def next(self, stop: threading.Event) -> _Chunk | None:
        """Return the oldest chunk once it is annotated, or None at the end. The reader's error is raised in turn."""
        chunk = None
        while not stop.is_set():
            try:
                chunk = chunk or self._chunks.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                continue
            if chunk is None:
                return self._reading.result()
            if wait([chunk.work], _POLL_SECONDS).done:
                with self._taken:
                    self._taken.notify()
                return chunk
        return None

    def close(self) -> None:
        with self._taken:
            self._closed = True
            self._taken.notify()

    def _read(self) -> None:
        started = time.thread_time()  # Not the wall's time, since a reader mostly waits.
        for batch in self._reader.batches():
            if batch:
                self._stats.seconds[self._reader.name] += time.thread_time() - started
                self._submit(batch)
            if self._closed:
                return
            started = time.thread_time()

    def _submit(self, batch: list[Cas]) -> None:
        start = 0
        while start < len(batch):
            with self._taken:
                # Further ahead than the flow is wide, so that it has work while the oldest chunk is slow.
                self._taken.wait_for(lambda: self._closed or self._chunks.qsize() < 2 * self._flow.width)
            if self._closed:
                return
            left = len(batch) - start
            end = start + min(left, self._fixed_size or left // max(1, round(left / self._size)))
            work = self._flow.submit(batch[start:end])
            work.add_done_callback(self._resize)
            self._chunks.put(_Chunk(work, batch if end == len(batch) else ()))
            start = end

    def _resize(self, work: Future[AnnotatedBatch]) -> None:
        """Fit the size of chunks to the flow's speed. It grows by steps, since a few quick posts say little."""
        if not work.exception() and (posts := len(annotatable(work.result().batch))):
            fitting = int(CHUNK_SECONDS * posts / (sum(work.result().seconds.values()) or 1e-9))
            self._size = max(1, min(fitting, max(self._size, 4 * posts)))
