"""Annotators that run one after another, in the thread that calls them."""

import time
from collections.abc import Sequence
from contextlib import ExitStack

from ..transport.health import Health, health_of
from .cas import Cas, annotatable
from .components import AnnotatedBatch, Annotator
from .errors import HaltError


class Chain:
    """Runs annotators in order and times each. One chain serves one thread at a time."""

    def __init__(self, name: str, annotators: Sequence[Annotator]) -> None:
        self.name = name
        self.needs: set[str] = set()
        self.gives: set[str] = set()
        for annotator in annotators:
            self.needs |= set(annotator.needs) - self.gives
            self.gives.update(annotator.gives)
        self._annotators = annotators

    @property
    def health(self) -> Health:
        return health_of(*self._annotators)

    def process(self, batch: list[Cas]) -> AnnotatedBatch:
        seconds: dict[str, float] = {}
        for annotator in self._annotators:
            started = time.perf_counter()
            apply(annotator, annotatable(batch))
            seconds[annotator.name] = time.perf_counter() - started
        return AnnotatedBatch(batch, seconds)

    def close(self) -> None:
        with ExitStack() as stack:
            for annotator in self._annotators:
                stack.callback(annotator.close)


def apply(annotator: Annotator, batch: Sequence[Cas]) -> None:
    """Run one annotator on a batch, and set aside the posts that it fails on, and only those."""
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
                cas.set_aside(annotator.name, error)
