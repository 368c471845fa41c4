"""What a command has opened, and the pipeline at its heart."""

import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from functools import partial
from typing import Protocol, TypeVar

from msgspec.structs import replace

from ..pipeline import run
from ..pipeline.components import CollectionReader, Consumer
from ..pipeline.run import RunStats
from ..transport.health import Health, health_of
from .flows import open_cluster, open_region, open_workers
from .settings import Settings


class Part(Protocol):
    def close(self) -> None: ...


P = TypeVar("P", bound=Part)


class Parts(ExitStack):
    """What one command has opened. Leaving it closes them all, the last first."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.region = open_region(settings)
        # Workers must find the same aliases, wherever the store turns out to be.
        self.settings = replace(settings, aliases=self.region.alias_file if self.region else None)
        self.timezone = self.region.timezone if self.region else None
        self.stop = threading.Event()
        self.stats = RunStats()
        self._parts: list[Part] = []

    def own(self, part: P) -> P:
        self._parts.append(part)
        return self.enter_context(closing(part))

    def owned(self, kind: type[P]) -> P:
        return next(part for part in self._parts if isinstance(part, kind))

    @property
    def health(self) -> Health:
        return health_of(*self._parts)

    def pipeline(
        self, reader: CollectionReader, consumers: Sequence[Consumer], *, ray: str | None = None
    ) -> Callable[[], None]:
        settings, region = self.settings, self.region
        flow = self.own(open_cluster(settings, region, ray) if ray else open_workers(settings, region))
        return partial(run.run, reader, flow, consumers, self.stats, self.stop, size=settings.pipeline.batch)
