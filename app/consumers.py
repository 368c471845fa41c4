"""Where annotated posts go: to the desk in this process, or to what the settings and --to name."""

import threading
from collections.abc import Generator
from contextlib import ExitStack, closing, contextmanager, suppress
from urllib.parse import urlsplit

from platformdirs import user_data_path

from ..consumers.cep import CepConsumer, open_consumer
from ..consumers.copies import Copy, is_copy, open_copy
from ..pipeline.components import Consumer
from ..transport.access import Login, is_loopback, require_tls, throwaway_login
from ..transport.stream import EventSink
from ..transport.tls import Certificate, self_signed, throwaway_certificate
from .settings import ConsumerSettings, ReceiverSettings, Settings

_WITH_TLS = {"http": "https", "soap": "soaps", "opensearch": "opensearch+https", "elasticsearch": "elasticsearch+https"}
"""The schemes that send a password as it is. Thrift's login has TLS, and MongoDB's sends only a proof."""


def table_for(url: str, settings: Settings, receivers: ReceiverSettings | None = None) -> ConsumerSettings:
    """Return a URL's [[consumers]] table. A receiver that has none gets the login and certificate of `receivers`."""
    for table in settings.consumers:
        if table.url == url:
            return table
    if receivers is None or is_copy(url):
        return ConsumerSettings(url=url)
    login = {key: getattr(receivers, key) for key in ("user", "password_env", "cleartext")}
    return ConsumerSettings(url=url, ca_file=receivers.certificate, **login)


def own_certificate() -> Certificate:
    """Return what Thrift's login uses between the processes of one user, when no certificate is named."""
    return self_signed(user_data_path("roadpulse") / "certificate")


def copy_for(wanted: ConsumerSettings, stop: threading.Event) -> Copy:
    """Open the search index or MongoDB collection that a [[consumers]] table describes."""
    return open_copy(wanted.url, login=_login(wanted), ca_file=wanted.ca_file, stop=stop)


def receivers_in(settings: Settings) -> list[ConsumerSettings]:
    """Return the [[consumers]] that the pipeline sends to. The others are copies, which a live desk keeps."""
    return [table for table in settings.consumers if not is_copy(table.url)]


def consumer_for(wanted: ConsumerSettings, stop: threading.Event) -> Consumer:
    """Open the consumer that a [[consumers]] table describes."""
    url, ca_file = wanted.url, wanted.ca_file
    if is_copy(url):
        return copy_for(wanted, stop)
    if ca_file is None and url.startswith("thrift") and is_loopback(urlsplit(url).hostname or ""):
        ca_file = own_certificate().cert_file
    return open_consumer(url, format=wanted.format, login=_login(wanted), ca_file=ca_file, stop=stop)


@contextmanager
def connect_via(transport: str, sink: EventSink, *, stop: threading.Event | None = None) -> Generator[CepConsumer]:
    """Join a consumer to `sink` over "http", "soap" or "thrift", on free loopback ports that only it can use."""
    from ..cep.receivers.http import http_receiver  # The web server is slow to import.
    from ..cep.receivers.thrift import thrift_receiver

    login, wire = throwaway_login(), "json" if transport == "http" else transport
    with ExitStack() as stack:
        certificate = stack.enter_context(throwaway_certificate())
        receiver = thrift_receiver if transport == "thrift" else http_receiver
        url = stack.enter_context(receiver(sink, port=0, login=login, certificate=certificate)).url
        consumer = open_consumer(
            url, name="sending", format=wire, login=login, ca_file=certificate.cert_file, stop=stop
        )
        yield stack.enter_context(closing(consumer))


def _login(wanted: ConsumerSettings) -> Login | None:
    if wanted.user and not wanted.cleartext:
        with suppress(ValueError):  # The consumer says what is wrong with its URL.
            scheme, host = (url := urlsplit(wanted.url)).scheme, url.hostname
            if host and scheme in _WITH_TLS:
                require_tls(f"{scheme}://{host}", [host], _WITH_TLS[scheme])
    return wanted.login()
