"""Threads for annotators. They are daemons, unlike a ThreadPoolExecutor's, so one that hangs cannot block an exit."""

import ctypes
import math
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, TypeVar

from ..transport.health import Health
from .chain import Chain
from .components import AnnotatedBatch
from .errors import HaltError

T = TypeVar("T")

STUCK_SECONDS = 60
"""After this long on one batch, an annotator shows in the pool's health."""

_CLOSE_SECONDS = 0.1  # How long closing waits for a copy that is at work.


def in_thread(job: Callable[..., T], *arguments: Any) -> Future[T]:
    """Start a job in a thread of its own, and return its future."""
    future = Future[T]()
    threading.Thread(target=_complete, args=[future, job, *arguments], daemon=True).start()
    return future


def _complete(future: Future[T], job: Callable[..., T], *arguments: Any) -> None:
    try:
        future.set_result(job(*arguments))
    except BaseException as error:
        future.set_exception(error)


class Pool:
    """Copies of one chain. Batches go, in order, to whichever is free.

    Each copy is made, used and closed by one thread of its own, so it need not be safe for threads.
    `start` copies are made now, and the others when work is waiting.
    """

    def __init__(self, make: Callable[[], Chain], size: int = 1, start: int = 1) -> None:
        self.width = size
        self._make = make
        self._jobs = queue.SimpleQueue[tuple[Future[AnnotatedBatch], Future[AnnotatedBatch]] | None]()
        self._lock = threading.Lock()
        self._copies: list[Future[None]] = []  # Each is done when its copy is closed.
        self._busy: set[Future[Any]] = set()  # What each copy that is starting or at work will finish.
        self._began: dict[int, float] = {}  # When each thread that is at work began its batch.
        self._unfinished = 0
        self._closed = self._abandoned = False
        try:
            first = self._first = self._add_copy().result()  # Alone, since imports are not safe side by side.
            for made in [self._add_copy() for _ in range(min(start, size) - 1)]:
                made.result()
        except BaseException:
            self._stop_copies()
            raise
        self.name, self.needs, self.gives = first.name, first.needs, first.gives

    @property
    def health(self) -> Health:
        busy = time.monotonic() - min(self._began.copy().values(), default=math.inf)
        stuck = f"{self.name} has been at work on one batch for {busy:.0f} seconds." if busy > STUCK_SECONDS else None
        return Health(*self._first.health.problems, stuck)  # The copies share a threshold and a connection.

    def submit_after(self, earlier: Future[AnnotatedBatch]) -> Future[AnnotatedBatch]:
        """Annotate the batch that an earlier step gives, once it has."""
        future = Future[AnnotatedBatch]()
        with self._lock:
            if self._closed:
                raise HaltError(f"{self.name} is closed.")
            self._jobs.put((earlier, future))
        earlier.add_done_callback(self._grow)
        return future

    def close(self) -> None:
        """Close each copy, but for those that are stuck in their work."""
        self._stop_copies()
        stuck = len(wait(self._busy.copy(), _CLOSE_SECONDS).not_done)
        while len(left := [copy for copy in self._copies if not copy.done()]) > stuck:
            wait(left, return_when="FIRST_COMPLETED")
        for copy in self._copies:
            if copy.done():
                copy.result()

    def abandon(self) -> None:
        """End the copies, and interrupt those at work. None is closed, since a new pool may share its object."""
        self._abandoned = True
        self._stop_copies()
        for thread in self._began.copy():
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), ctypes.py_object(KeyboardInterrupt))

    def _stop_copies(self) -> None:
        with self._lock:
            self._closed = True
            for _ in self._copies:
                self._jobs.put(None)

    def _grow(self, _: object) -> None:
        """Count a batch that is ready to be worked on, and start a copy for it if none is free."""
        with self._lock:
            self._unfinished += 1
            if not self._closed and len(self._copies) < min(self._unfinished, self.width):
                self._add_copy()

    def _add_copy(self) -> Future[Chain]:
        self._busy.add(made := Future[Chain]())
        self._copies.append(in_thread(self._serve, made))
        return made

    def _serve(self, made: Future[Chain]) -> None:
        _complete(made, self._make)
        self._busy.remove(made)
        while job := self._jobs.get():
            earlier, future = job
            self._busy.add(future)
            _complete(future, self._process, made, earlier)
            self._busy.remove(future)
        if not (made.exception() or self._abandoned):
            made.result().close()

    def _process(self, made: Future[Chain], earlier: Future[AnnotatedBatch]) -> AnnotatedBatch:
        try:
            batch, seconds = earlier.result()
            if self._closed:
                raise HaltError(f"{self.name} is closed.")
            self._began[threading.get_ident()] = time.monotonic()
            return AnnotatedBatch(batch, seconds | made.result().process(batch).seconds)
        finally:
            self._began.pop(threading.get_ident(), None)
            with self._lock:
                self._unfinished -= 1
