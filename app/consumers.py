"""The consumers that the settings and --to ask for."""

from collections.abc import Sequence
from urllib.parse import urlsplit

from platformdirs import user_data_path

from ..consumers.cep import open_consumer
from ..consumers.search import ENGINES, open_search
from ..pipeline.components import Consumer
from ..transport.access import is_loopback
from ..transport.tls import Certificate, self_signed
from .settings import ConsumerSettings, ReceiverSettings, Settings
from .system import Parts


def open_consumers(parts: Parts, tables: Sequence[ConsumerSettings]) -> list[Consumer]:
    return [parts.own(_consumer(parts, table)) for table in tables]


def consumers_at(parts: Parts, urls: Sequence[str]) -> list[Consumer]:
    return open_consumers(parts, [table_for(url, parts.settings) for url in urls])


def table_for(url: str, settings: Settings, receivers: ReceiverSettings | None = None) -> ConsumerSettings:
    """A URL in [[consumers]] has that table's login and certificate. Any other receiver has those of `receivers`."""
    for table in settings.consumers:
        if table.url == url:
            return table
    if receivers is None or url.startswith(ENGINES):
        return ConsumerSettings(url=url)
    return ConsumerSettings(
        url=url, user=receivers.user, password_env=receivers.password_env, ca_file=receivers.certificate
    )


def own_certificate() -> Certificate:
    """What Thrift's login uses between the processes of one user, when no certificate is named."""
    return self_signed(user_data_path("roadpulse") / "certificate")


def _consumer(parts: Parts, wanted: ConsumerSettings) -> Consumer:
    url, ca_file = wanted.url, wanted.ca_file
    if url.startswith(ENGINES):
        return open_search(url, login=wanted.login(), ca_file=ca_file, stop=parts.stop)
    if ca_file is None and url.startswith("thrift") and is_loopback(urlsplit(url).hostname or ""):
        ca_file = own_certificate().cert_file
    return open_consumer(url, format=wanted.format, login=wanted.login(), ca_file=ca_file, stop=parts.stop)
