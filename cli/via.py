"""A receiver and a consumer joined over loopback, for a pipeline that runs in one process."""

import threading
from collections.abc import Generator
from contextlib import ExitStack, closing, contextmanager

from ..cep.receivers.http import http_receiver
from ..cep.receivers.thrift import thrift_receiver
from ..consumers.cep import open_consumer
from ..consumers.publisher import CepConsumer
from ..transport.access import throwaway_login
from ..transport.stream import EventSink
from ..transport.tls import throwaway_certificate

_FORMATS = {"http": "json", "soap": "soap", "thrift": "thrift"}


@contextmanager
def connect_via(transport: str, inlet: EventSink, *, stop: threading.Event | None = None) -> Generator[CepConsumer]:
    """A consumer whose events reach `inlet` over "http", "soap" or "thrift", on free ports that only it can use."""
    login = throwaway_login()
    with ExitStack() as stack:
        certificate = stack.enter_context(throwaway_certificate())
        receiver = thrift_receiver if transport == "thrift" else http_receiver
        url = stack.enter_context(receiver(inlet, port=0, login=login, certificate=certificate)).url
        consumer = open_consumer(
            url, name="sending", format=_FORMATS[transport], login=login, ca_file=certificate.cert_file, stop=stop
        )
        yield stack.enter_context(closing(consumer))
