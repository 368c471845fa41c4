"""Annotators that run one after another, in the thread that calls them."""

import threading
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from contextlib import ExitStack

from ..transport.health import Health, health_of
from .cas import Cas
from .components import Annotator
from .errors import HaltError
from .executor import Annotated, settle


class Chain:
    width = 1

    def __init__(self, name: str, annotators: Sequence[Annotator]) -> None:
        self.name = name
        self.needs: set[str] = set()
        self.gives: set[str] = set()
        for annotator in annotators:
            self.needs |= set(annotator.needs) - self.gives
            self.gives.update(annotator.gives)
        self._annotators = annotators
        self._turn = threading.Lock()

    @property
    def health(self) -> Health:
        return health_of(*self._annotators)

    def submit(self, batch: list[Cas]) -> Future[Annotated]:
        return settle(Future[Annotated](), self.process, batch)

    def process(self, batch: list[Cas]) -> Annotated:
        seconds: dict[str, float] = {}
        with self._turn:
            for annotator in self._annotators:
                started = time.perf_counter()
                apply(annotator, open_posts(batch))
                seconds[annotator.name] = time.perf_counter() - started
        return Annotated(batch, seconds)

    def close(self) -> None:
        with ExitStack() as stack:
            for annotator in self._annotators:
                stack.callback(annotator.close)


def open_posts(batch: Iterable[Cas]) -> list[Cas]:
    """Those that are neither ticks nor set aside."""
    return [cas for cas in batch if cas.post.id and not cas.failure]


def set_aside(cas: Cas, name: str, cause: BaseException | str) -> None:
    reason = cause if isinstance(cause, str) else f"{type(cause).__name__}: {cause}"
    cas.failure = f"{name}: {reason}"[:1000].encode(errors="replace").decode()


def apply(annotator: Annotator, batch: Sequence[Cas]) -> None:
    """Sets aside the posts that the annotator fails on, and only those."""
    if not batch:
        return
    marks = [len(cas.annotations) for cas in batch]
    try:
        annotator.process(batch)
    except HaltError:
        raise
    except (Exception, SystemExit) as error:
        for cas, mark in zip(batch, marks, strict=True):
            del cas.annotations[mark:]
            if len(batch) > 1:
                apply(annotator, [cas])
            else:
                set_aside(cas, annotator.name, error)
