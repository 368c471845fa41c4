"""The parts of a pipeline. Each is set up once, works on batches, and is closed at the end."""

from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import Future
from typing import NamedTuple, Protocol

from .cas import Cas


class Component(Protocol):
    @property
    def name(self) -> str: ...

    def close(self) -> None: ...


class CollectionReader(Component, Protocol):
    """Brings posts in. It may also have `annotated(batch)`, which is called before a batch's end is consumed."""

    def batches(self) -> Iterator[list[Cas]]:
        """Yield a CAS for each post, as posts come.

        While none comes it yields an empty batch at least five times a second, so that its caller can stop.
        """
        ...

    def acknowledge(self, batch: Sequence[Cas]) -> None:
        """Note that every consumer has this batch. Those that are not empty come back in the order of reading."""
        ...


class FlowStep(Component, Protocol):
    """Anything that adds to a CAS, and says what it builds on."""

    @property
    def needs(self) -> Collection[str]:
        """What must be in the CAS first: names of annotation types, or of other annotators' results."""
        ...

    @property
    def gives(self) -> Collection[str]: ...


class Annotator(FlowStep, Protocol):
    """Annotates in the thread that calls it."""

    def process(self, batch: Sequence[Cas]) -> None:
        """Add to each CAS. If it raises, the posts are tried again one by one, and the bad one is set aside."""
        ...


class AnnotatedBatch(NamedTuple):
    batch: list[Cas]
    seconds: dict[str, float]  # By annotator, not counting the wait for its turn.


class Executor(FlowStep, Protocol):
    """Annotates in the background: in threads, in other processes or on a cluster."""

    @property
    def width(self) -> int:
        """How many batches it can work on at once."""
        ...

    def submit(self, batch: list[Cas]) -> Future[AnnotatedBatch]:
        """Start to annotate these CASes in place. Any thread may call it, and may wait while the executor is full."""
        ...


class Consumer(Component, Protocol):
    """Takes annotated posts out."""

    @property
    def needs(self) -> Collection[str]: ...

    def consume(self, batch: Sequence[Cas]) -> None:
        """Return once the whole batch is safe, ticks and failures too. Until then the reader is held back."""
        ...
