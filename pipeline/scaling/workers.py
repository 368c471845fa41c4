"""A flow in several processes. One that dies or freezes is replaced, and its posts go to another."""

import logging
import math
import os
import threading
import time
from collections import Counter
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress
from pathlib import Path
from typing import cast

from ...transport.health import Health, health_of
from ..cas import Cas, annotatable
from ..components import AnnotatedBatch
from ..errors import HaltError
from ..flow import Flow
from ..pool import in_thread
from . import wire
from .worker import Recipe, Worker

log = logging.getLogger(__name__)

BACKLOG = 0.25
"""Seconds for which this process must have had no rest from annotating before more workers start."""

CALM = 60.0
"""Seconds for which this process could have done all the work with ease before the others end."""

FROZEN = 5.0
"""Seconds of silence after which a worker is replaced. An annotator that holds Python's lock is silent too, so
its posts then get the `longest_silence`."""

_BUSY, _EASY = 0.8, 0.5  # Shares of the time.
_TRIES = 3


class _Load:
    """Measures the share of each period that is spent on work."""

    def __init__(self, period: float) -> None:
        self._period, self._since, self._worked = period, time.monotonic(), 0.0

    def share(self, seconds: float) -> float:
        """Add some work. Return the share at the end of a period, and until then NaN."""
        self._worked += seconds
        if (elapsed := time.monotonic() - self._since) < self._period:
            return math.nan
        share, self._since, self._worked = self._worked / elapsed, time.monotonic(), 0.0
        return share


class Workers:
    """Runs `count` worker processes. With `here`, that flow is the first, and others run only for a backlog."""

    def __init__(self, recipe: Recipe, count: int, here: Flow | None = None, longest_silence: float = 60) -> None:
        self._longest_silence = longest_silence
        self._recipe, self._most, self._here = recipe, count, here
        self._changed = threading.Condition()
        self._started: set[Worker] = set()
        self._free: dict[Worker, int] = {}  # How many more batches each ready worker takes.
        self._failure: BaseException | None = None
        self._described: wire.Description | Flow | None = here
        self._count = 1 if here else 0
        self._load_here = 0
        self._own_load, self._total_load = _Load(BACKLOG), _Load(CALM)
        try:
            with self._changed:
                self._grow(0 if here else count)
                self._changed.wait_for(lambda: self._failure or self._all_ready)
            if self._failure or not self._described:
                raise self._failure or HaltError("No worker started.")
        except BaseException:
            self.close()
            raise
        self.name, self.needs, self.gives = self._described.name, self._described.needs, self._described.gives

    @property
    def width(self) -> int:
        return self._count * self._room

    @property
    def health(self) -> Health:
        return health_of(self._here, *self._started.copy())

    def submit(self, batch: list[Cas]) -> Future[AnnotatedBatch]:
        return in_thread(self._process_or_retry, batch, self._reserve())

    def close(self) -> None:
        with self._changed:
            self._failure = self._failure or HaltError("The workers are closed.")
            self._changed.notify_all()
            workers = self._started.copy()
        for worker in workers:
            worker.dismiss()
        for worker in workers:
            worker.close()
        if self._here:
            self._here.close()

    @property
    def _room(self) -> int:
        """The batches that a worker holds: one more than it works on, so that the next is at hand."""
        return self._described.width + 1 if self._described else 0

    @property
    def _all_ready(self) -> bool:
        return len(self._free) + bool(self._here) == self._count

    def _reserve(self, *, alone: bool = False) -> Worker | None:
        """Wait for room in a worker, or for a whole worker if `alone`. None stands for this process."""
        share = self._room if alone else 1
        with self._changed:
            while not self._failure:
                worker = max((each for each in self._free if not each.death), key=self._free.__getitem__, default=None)
                if worker and self._free[worker] >= share:
                    self._free[worker] -= share
                    return worker
                # This process is the last choice, as it also reads and consumes. It leaves suspects to the others.
                if self._here and self._load_here < self._room and (not alone or self._count == 1):
                    self._load_here += 1
                    return None
                self._changed.wait()
            raise self._failure

    def _process(self, batch: list[Cas], worker: Worker | None, *, alone: bool = False) -> AnnotatedBatch:
        """Annotate a batch in the room that was reserved for it."""
        seconds, patience = 0.0, self._longest_silence if alone else 0
        try:
            annotated = worker.process(batch, patience) if worker else cast(Flow, self._here).process(batch)
            seconds = sum(annotated.seconds.values())
            return annotated
        finally:
            with self._changed:
                if worker is None:
                    self._load_here -= 1
                elif worker in self._free:
                    self._free[worker] += self._room if alone else 1
                if self._here:
                    self._scale(seconds, here=worker is None)
                self._changed.notify_all()

    def _process_or_retry(self, batch: list[Cas], worker: Worker | None) -> AnnotatedBatch:
        try:
            return self._process(batch, worker)
        except BrokenExecutor:
            return self._retry(batch)

    def _retry(self, batch: list[Cas]) -> AnnotatedBatch:
        """Give a worker of its own to a batch whose worker died, and then to each post, to find the cause."""
        death = None
        for _ in range(1 if len(batch) > 1 else _TRIES - 1):
            try:
                return self._process(batch, self._reserve(alone=True), alone=True)
            except BrokenExecutor as error:
                death = error
        seconds = Counter[str]()
        for cas in annotatable(batch):
            if len(batch) > 1:
                seconds.update(self._retry([cas]).seconds)
            else:
                cas.set_aside("workers", f"each worker that was given it died, the last with {death}")
        return AnnotatedBatch(batch, dict(seconds))

    def _scale(self, seconds: float, *, here: bool) -> None:
        """Count some work: double the workers while there is a backlog, and end the idle ones after a calm."""
        if here and self._own_load.share(seconds) > _BUSY and self._all_ready:
            self._grow(min(self._count, self._most - self._count))
            self._total_load = _Load(CALM)
        elif self._total_load.share(seconds) < _EASY:
            for worker in [worker for worker, room in self._free.items() if room == self._room]:
                del self._free[worker]
                self._count -= 1
                worker.dismiss()

    def _grow(self, more: int) -> None:
        self._count += more
        for _ in range(more):
            in_thread(self._supervise).add_done_callback(self._supervisor_ended)

    def _supervise(self) -> None:
        """Keep one worker running, until it is not needed."""
        false_starts = 0
        while True:
            with self._changed:
                if self._failure:
                    return
                self._started.add(worker := Worker(self._recipe, FROZEN, self._most > 1))
            try:
                described = worker.start()
            except BrokenExecutor as death:
                if (false_starts := false_starts + 1) == _TRIES:
                    raise HaltError(f"Workers die as they start, the last with {death}. Try --workers 1.") from None
            else:
                false_starts = 0
                if not self._employ(worker, described):
                    return
            finally:
                self._started.remove(worker)
                worker.close()

    def _employ(self, worker: Worker, described: wire.Description) -> bool:
        """Give a worker batches until it ends. Return whether it was still wanted."""
        with self._changed:
            self._described = described
            self._free[worker] = self._room
            self._changed.notify_all()
        worker.listen()
        with self._changed:
            if wanted := self._free.pop(worker, None) is not None and not self._failure:
                log.warning("A worker died with %s. Another takes its place and its posts.", worker.death)
            return wanted

    def _supervisor_ended(self, supervisor: Future[None]) -> None:
        """End the run if a worker cannot be started, unless this process annotates too."""
        if not (error := supervisor.exception()):
            return
        with self._changed:
            if self._here and not self._failure:
                log.warning("Going on with one worker fewer. %s", error)
                self._most = self._count = self._count - 1
            else:
                self._failure = self._failure or error
            self._changed.notify_all()


def cores() -> int:
    """Return how many cores this process may use, within a container's quota too."""
    if os.name != "posix":
        return 1
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        count = min(count, math.ceil(quota / period))
    return count
