"""The Thrift receiver's two ports: plain for data, and TLS for logging in."""

import socket
import ssl
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from functools import partial

from ...model.errors import MalformedError, RoadpulseError
from ...transport import thrift
from ...transport.access import Login, require_login
from ...transport.databridge import TLS_OFFSET
from ...transport.events import STALL_SECONDS
from ...transport.listener import Listener, bind, serve_sockets
from ...transport.stream import EventSink
from ...transport.tls import Certificate, cut_off
from . import Refusals
from .databridge import SESSION_SECONDS, Databridge

MAX_CONNECTIONS = 64
_LINGER_SECONDS = 2


@contextmanager
def thrift_receiver(
    sink: EventSink,
    host: str = "127.0.0.1",
    port: int = 7611,
    *,
    login: Login | None = None,
    certificate: Certificate,
    refusals: Refusals | None = None,
) -> Generator[Listener]:
    """Take Databridge calls on `port`, and over TLS on `port` + 100, until the block ends."""
    require_login("The Thrift receiver", host, login)
    tls, converse = certificate.context(), partial(_converse, Databridge(sink, login, refusals or Refusals()))
    plain, secure = _bind_pair(host, port)
    with plain, secure, serve_sockets({plain: None, secure: tls}, converse, MAX_CONNECTIONS):
        yield Listener("thrift", host, plain.getsockname()[1])


def _bind_pair(host: str, port: int) -> tuple[socket.socket, socket.socket]:
    tries_left = 0 if port else 50
    while True:
        plain = bind(host, port)
        try:
            return plain, bind(host, plain.getsockname()[1] + TLS_OFFSET)
        except RoadpulseError as error:
            plain.close()
            if (tries_left := tries_left - 1) < 0:
                raise RoadpulseError(f"{error} Thrift needs its data port, and that port plus {TLS_OFFSET}.") from None


def _converse(databridge: Databridge, connection: socket.socket) -> Iterator[None]:
    """Answer a connection's calls, and yield after each that succeeds."""
    with connection.makefile("rb") as calls:
        while True:
            connection.settimeout(SESSION_SECONDS)
            calls.peek(1)
            connection.settimeout(STALL_SECONDS)
            reader = thrift.ThriftReader(calls.read)
            try:
                call = reader.message()
            except MalformedError as error:
                databridge.refusals.note("Thrift", error)
                connection.sendall(thrift.encode(reader.heading.failure(thrift.PROTOCOL_ERROR, str(error))))
                return _linger(connection)
            reply = databridge.answer(call, secure=isinstance(connection, ssl.SSLSocket))
            if reply.kind == thrift.REPLY and not any(reply.fields) and call.name != "disconnect":
                yield
            connection.sendall(thrift.encode(reply))


def _linger(connection: socket.socket) -> None:
    """Discard what is still coming. Closing on unread bytes resets the connection, and the refusal is lost."""
    cut_off(connection, socket.SHUT_WR)
    deadline = time.monotonic() + _LINGER_SECONDS
    connection.settimeout(_LINGER_SECONDS)
    while connection.recv(2**16) and time.monotonic() < deadline:
        pass
