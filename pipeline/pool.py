"""Copies of one annotator. A batch goes to whichever is free."""

import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any

from ..transport.health import Health
from .cas import Cas
from .chain import Chain
from .errors import HaltError
from .executor import Annotated, in_thread, settle

_GRACE = 0.1  # Seconds that closing waits for a copy that is at work.


class Pool:
    """Each copy is made, used and closed by one thread of its own, so it need not be safe for threads.

    `start` copies are made now, and the others when work is waiting.
    """

    def __init__(self, make: Callable[[], Chain], size: int = 1, start: int = 1) -> None:
        self.width = size
        self._make = make
        self._jobs: queue.SimpleQueue[tuple[list[Cas], Future[Annotated]] | None] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._copies: list[Future[None]] = []  # Each is done when its copy is closed.
        self._busy: set[Future[Any]] = set()  # What each copy that is starting or at work will finish.
        self._unfinished = 0
        self._closed = False
        try:
            self._first = first = self._add().result()  # Alone, since Python's imports are not safe side by side.
            for made in [self._add() for _ in range(min(start, size) - 1)]:
                made.result()
        except BaseException:
            self._dismiss()
            raise
        self.name, self.needs, self.gives = first.name, first.needs, first.gives

    @property
    def health(self) -> Health:
        return self._first.health  # The copies share what can fail: a threshold and a connection.

    def submit(self, batch: list[Cas]) -> Future[Annotated]:
        future = Future[Annotated]()
        with self._lock:
            if self._closed:
                raise HaltError(f"{self.name} is closed.")
            self._unfinished += 1
            if len(self._copies) < min(self._unfinished, self.width):
                self._add()
            self._jobs.put((batch, future))
        return future

    def close(self) -> None:
        self._dismiss()
        stuck = len(wait(self._busy.copy(), _GRACE).not_done)
        while len(left := [copy for copy in self._copies if not copy.done()]) > stuck:
            wait(left, return_when="FIRST_COMPLETED")
        for copy in self._copies:
            if copy.done():
                copy.result()

    def _dismiss(self) -> None:
        with self._lock:
            self._closed = True
            for _ in self._copies:
                self._jobs.put(None)

    def _add(self) -> Future[Chain]:
        self._busy.add(made := Future[Chain]())
        self._copies.append(in_thread(self._serve, made))
        return made

    def _serve(self, made: Future[Chain]) -> None:
        settle(made, self._make)
        self._busy.remove(made)
        while job := self._jobs.get():
            batch, future = job
            self._busy.add(future)
            settle(future, self._process, made, batch)
            self._busy.remove(future)
        if not made.exception():
            made.result().close()

    def _process(self, made: Future[Chain], batch: list[Cas]) -> Annotated:
        try:
            if self._closed:
                raise HaltError(f"{self.name} is closed.")
            return made.result().process(batch)
        finally:
            with self._lock:
                self._unfinished -= 1
