"""A flow: annotators in an order that is checked before it runs."""

import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .cas import Cas
from .components import Annotator, Consumer
from .errors import SetupError


class Annotated(NamedTuple):
    batch: list[Cas]
    seconds: dict[str, float]  # By annotator.


class Flow:
    def __init__(self, annotators: Sequence[Annotator]) -> None:
        self._annotators = annotators
        self.gives: set[str] = set()
        for annotator in annotators:
            check_needs(annotator, self.gives, annotators)
            self.gives.update(annotator.gives)

    def process(self, batch: list[Cas]) -> Annotated:
        seconds: dict[str, float] = {}
        for annotator in self._annotators:
            started = time.perf_counter()
            _apply(annotator, [cas for cas in batch if not (cas.is_tick or cas.failure)])
            seconds[annotator.name] = time.perf_counter() - started
        for cas in batch:
            cas.scratch.clear()
        return Annotated(batch, seconds)

    def close(self) -> None:
        for annotator in self._annotators:
            annotator.close()


def check_needs(component: Annotator | Consumer, given: set[str], annotators: Iterable[Annotator] = ()) -> None:
    for need in sorted(set(component.needs) - given):
        giver = next((annotator.name for annotator in annotators if need in annotator.gives), None)
        mend = f"Put {giver} before it." if giver else "Add an annotator that does."
        raise SetupError(f"{component.name} needs {need}, which nothing before it in the flow gives. {mend}")


def _apply(annotator: Annotator, batch: Sequence[Cas]) -> None:
    """Sets aside the posts that the annotator fails on, and only those."""
    if not batch:
        return
    marks = [len(cas.annotations) for cas in batch]
    try:
        annotator.process(batch)
    except Exception as error:
        for cas, mark in zip(batch, marks, strict=True):
            del cas.annotations[mark:]
            if len(batch) > 1:
                _apply(annotator, [cas])
            else:
                cas.failure = f"{annotator.name}: {type(error).__name__}: {error}"
