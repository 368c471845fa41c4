"""The parts that commands are put together from."""

import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Protocol, TypeVar
from urllib.parse import urlsplit

from platformdirs import user_data_path

from ..consumers.cep import open_consumer
from ..consumers.search import ENGINES, open_search
from ..pipeline import run
from ..pipeline.components import CollectionReader, Consumer
from ..pipeline.tally import Tally
from ..reader.activemq import BrokerOutlet, BrokerReader
from ..reader.live.follow import Live
from ..reader.queue import LocalQueue, Outlet
from ..transport.access import is_loopback
from ..transport.broker import Broker
from ..transport.tls import Certificate, self_signed
from .flows import open_cluster, open_region, open_workers
from .settings import ConsumerSettings, Settings


class Part(Protocol):
    def close(self) -> None: ...


P = TypeVar("P", bound=Part)


class Parts(ExitStack):
    """What one command has opened. Leaving it closes them all, the last first."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.settings = settings
        self.region = open_region(settings)
        self.timezone = self.region.timezone if self.region else None
        self.stop = threading.Event()
        self.tally = Tally()
        self._parts: list[Part] = []

    def own(self, part: P) -> P:
        self._parts.append(part)
        return self.enter_context(closing(part))

    def owned(self, kind: type[P]) -> P:
        return next(part for part in self._parts if isinstance(part, kind))

    def troubles(self) -> list[str]:
        """Those of the parts that talk to something outside."""
        return list(dict.fromkeys(trouble for part in self._parts if (trouble := getattr(part, "trouble", None))))

    def live(self, record: Path | None) -> Live:
        settings = self.settings
        state = settings.store.with_name(f"{settings.store.name}-sources")
        return Live(settings.x, settings.bluesky, state=state, record=record)

    def queue(self, broker: Broker | None, *, patient: bool = True) -> tuple[Outlet, CollectionReader]:
        if broker is None:
            queue = LocalQueue(stop=self.stop)
            return queue, queue
        reader = self.own(BrokerReader(broker, stop=self.stop, patient=patient))
        return self.own(BrokerOutlet(broker, stop=self.stop, patient=patient)), reader

    def consumer(self, wanted: ConsumerSettings) -> Consumer:
        ca_file = wanted.ca_file
        if wanted.url.startswith(ENGINES):
            return self.own(open_search(wanted.url, login=wanted.login(), ca_file=ca_file, stop=self.stop))
        if ca_file is None and wanted.url.startswith("thrift") and is_loopback(urlsplit(wanted.url).hostname or ""):
            ca_file = own_certificate().cert_file
        return self.own(
            open_consumer(wanted.url, format=wanted.format, login=wanted.login(), ca_file=ca_file, stop=self.stop)
        )

    def consumers_at(self, urls: Sequence[str]) -> list[Consumer]:
        """A URL that is also in [[consumers]] has that table's login and certificate."""
        tables = {table.url: table for table in self.settings.consumers}
        return [self.consumer(tables.get(url) or ConsumerSettings(url=url)) for url in urls]

    def pipeline(
        self, reader: CollectionReader, consumers: Sequence[Consumer], *, ray: str | None = None
    ) -> Callable[[], None]:
        settings, region = self.settings, self.region
        flow = self.own(open_cluster(settings, region, ray) if ray else open_workers(settings, region))
        return partial(run.run, reader, flow, consumers, self.tally, self.stop, size=settings.pipeline.batch)


def own_certificate() -> Certificate:
    """What Thrift's login uses between the processes of one user, when no certificate is named."""
    return self_signed(user_data_path("roadpulse") / "certificate")
