"""The three kinds of component. Each is set up once, works on batches, and is closed at the end."""

from collections.abc import Collection, Iterator, Sequence
from typing import Protocol

from .cas import Cas


class Component(Protocol):
    @property
    def name(self) -> str: ...

    def close(self) -> None: ...


class CollectionReader(Component, Protocol):
    def batches(self) -> Iterator[list[Cas]]:
        """A CAS for each post, as posts come.

        While none comes it yields an empty batch at least five times a second, so that its caller can stop.
        """
        ...

    def acknowledge(self, batch: Sequence[Cas]) -> None:
        """Every consumer has this batch. Batches that are not empty come back in the order in which they were read."""
        ...


class Annotator(Component, Protocol):
    @property
    def needs(self) -> Collection[str]:
        """What must be in the CAS first: names of annotation types, or of other annotators' results."""
        ...

    @property
    def gives(self) -> Collection[str]: ...

    def process(self, batch: Sequence[Cas]) -> None:
        """Adds to each CAS. If it raises, the posts are tried again one by one, and the bad one is set aside."""
        ...


class Consumer(Component, Protocol):
    @property
    def needs(self) -> Collection[str]: ...

    def consume(self, batch: Sequence[Cas]) -> None:
        """Returns once the whole batch is safe, ticks and failures too. Until then it holds the reader back."""
        ...
