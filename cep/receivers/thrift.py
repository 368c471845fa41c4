"""The Thrift receiver's two ports: plain for data, and TLS for logging in."""

import selectors
import socket
import ssl
import threading
import time
from collections.abc import Generator
from contextlib import contextmanager, suppress

from ...model.errors import MalformedError, RoadpulseError
from ...transport import thrift
from ...transport.access import Login, require_login
from ...transport.databridge import TLS_OFFSET
from ...transport.events import STALL_SECONDS
from ...transport.listener import Listener, bind
from ...transport.stream import EventSink
from ...transport.tls import Certificate, cut_off
from .databridge import SESSION_SECONDS, Databridge

MAX_CONNECTIONS = 64
"""One more than this closes the one that has gone longest without a good call, and strangers first."""

_LINGER_SECONDS = 2


@contextmanager
def thrift_receiver(
    sink: EventSink, host: str = "127.0.0.1", port: int = 7611, *, login: Login | None = None, certificate: Certificate
) -> Generator[Listener]:
    """Take Databridge calls on `port`, and over TLS on `port` + 100, until the block ends."""
    require_login("The Thrift receiver", host, login)
    server = _ThriftServer(Databridge(sink, login), certificate.context())
    plain, secure = _bind_pair(host, port)
    waker, woken = socket.socketpair()
    with plain, secure, woken:
        thread = threading.Thread(target=server.run, args=(plain, secure, woken), name="Thrift receiver", daemon=True)
        thread.start()
        try:
            yield Listener("thrift", host, plain.getsockname()[1])
        finally:
            waker.close()
            thread.join()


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


class _ThriftServer:
    """Gives a thread to each connection, since only reading a message tells where it ends."""

    def __init__(self, databridge: Databridge, tls: ssl.SSLContext) -> None:
        self._databridge = databridge
        self._tls = tls
        self._last_good: dict[socket.socket, float] = {}
        self._threads: list[threading.Thread] = []

    def run(self, plain: socket.socket, secure: socket.socket, woken: socket.socket) -> None:
        with selectors.DefaultSelector() as selector:
            for listening in (plain, secure, woken):
                listening.setblocking(False)
                selector.register(listening, selectors.EVENT_READ, listening)
            while woken not in (ready := [key.data for key, _ in selector.select()]):
                for listening in ready:
                    with suppress(OSError):
                        self._admit(listening.accept()[0], secure=listening is secure)
        for connection in self._last_good.copy():
            cut_off(connection)
        deadline = time.monotonic() + _LINGER_SECONDS
        for thread in self._threads:
            thread.join(deadline - time.monotonic())

    def _admit(self, connection: socket.socket, *, secure: bool) -> None:
        if len(others := self._last_good.copy()) >= MAX_CONNECTIONS:
            idlest = min(others, key=others.__getitem__)
            self._last_good.pop(idlest, None)
            cut_off(idlest)
        connection.settimeout(STALL_SECONDS)
        if secure:
            connection = self._tls.wrap_socket(connection, server_side=True, do_handshake_on_connect=False)
        self._last_good[connection] = 0
        thread = threading.Thread(target=self._serve, args=(connection,), name="Thrift connection", daemon=True)
        self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]
        thread.start()

    def _serve(self, connection: socket.socket) -> None:
        with suppress(OSError, EOFError), connection, connection.makefile("rb") as calls:
            try:
                while True:
                    connection.settimeout(SESSION_SECONDS)
                    calls.peek(1)
                    connection.settimeout(STALL_SECONDS)
                    if not self._answer(connection, thrift.ThriftReader(calls.read)):
                        return _linger(connection)
            finally:
                self._last_good.pop(connection, None)

    def _answer(self, connection: socket.socket, reader: thrift.ThriftReader) -> bool:
        """Answer one call, and tell whether another can follow."""
        try:
            call = reader.message()
        except MalformedError as error:
            connection.sendall(thrift.encode(reader.heading.failure(thrift.PROTOCOL_ERROR, str(error))))
            return False
        reply = self._databridge.answer(call, secure=isinstance(connection, ssl.SSLSocket))
        if reply.kind == thrift.REPLY and not any(reply.fields) and call.name != "disconnect":
            self._last_good[connection] = time.monotonic()
        connection.sendall(thrift.encode(reply))
        return True


def _linger(connection: socket.socket) -> None:
    """Discard what is still coming. Closing on unread bytes resets the connection, and the refusal is lost."""
    cut_off(connection, socket.SHUT_WR)
    deadline = time.monotonic() + _LINGER_SECONDS
    connection.settimeout(_LINGER_SECONDS)
    while connection.recv(2**16) and time.monotonic() < deadline:
        pass
