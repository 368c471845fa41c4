"""Listening on a port, and serving there from the background: an ASGI app, or a protocol over plain sockets."""

import asyncio
import errno
import selectors
import socket
import ssl
import threading
import time
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import uvicorn

from ..model.errors import RoadpulseError
from .tls import Certificate, cut_off

_DEFAULTS: dict[str, Any] = {
    "http": "h11",  # It bounds a request's headers.
    "ws": "websockets-sansio",
    "log_config": None,
    "log_level": "error",
    "access_log": False,
    "server_header": False,
    "proxy_headers": False,
    "timeout_graceful_shutdown": 1,
}
_CLOSE_SECONDS = 2


@dataclass(frozen=True)
class Listener:
    scheme: str
    host: str
    port: int

    @property
    def url(self) -> str:
        """Where this machine reaches it, with no slash at the end."""
        host = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"{self.scheme}://{f'[{host}]' if ':' in host else host}:{self.port}"


def bind(host: str, port: int) -> socket.socket:
    """Return a listening socket whose connections send small replies at once. Port 0 picks a free one."""
    if not 0 <= port <= 65535:
        raise RoadpulseError(f"{port} is not a port. Choose one from 1 to 65535, or 0 for any free one.")
    try:
        listening = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        advice = {
            errno.EADDRINUSE: "the port is in use. Stop the program that has it (another roadpulse?) or choose another",
            errno.EACCES: "this user may not use that port. Choose one above 1023",
        }.get(error.errno or 0, f"{error.strerror}. Give an address of this machine, such as 127.0.0.1")
        raise RoadpulseError(f"Cannot listen on {host}:{port}: {advice}.") from None
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listening


@contextmanager
def listen(
    app: Callable[..., Any],
    host: str = "127.0.0.1",
    port: int = 0,
    *,
    certificate: Certificate | None = None,
    **options: Any,
) -> Generator[Listener]:
    """Serve `app` until the block ends. `options` go to uvicorn, which leaves signals alone off the main thread."""
    config = uvicorn.Config(app, **(_DEFAULTS | options))
    config.load()
    config.ssl = certificate.context() if certificate else None
    server = _UvicornServer(config)
    with bind(host, port) as listening:
        listener = Listener("https" if certificate else "http", host, listening.getsockname()[1])
        thread = threading.Thread(target=server.run, args=([listening],), name=listener.url, daemon=True)
        thread.start()
        try:
            while not server.started:
                if not thread.is_alive():
                    raise RoadpulseError(f"The server at {listener.url} did not start. The log above says why.")
                thread.join(0.002)
            yield listener
        finally:
            server.should_exit = True
            thread.join(5)


class _UvicornServer(uvicorn.Server):
    def run(self, sockets: list[socket.socket] | None = None) -> None:
        with suppress(SystemExit):  # How uvicorn says that an app did not start, after it has logged why.
            super().run(sockets)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        asyncio.get_running_loop().call_later(0.05, self._drop_closing)
        await super().shutdown(sockets)

    def _drop_closing(self) -> None:
        """Abort the connections that are closing, since an idle TLS client or a stalled browser never answers."""
        for connection in list(self.server_state.connections):
            if connection.transport.is_closing():
                connection.transport.abort()


@contextmanager
def serve_sockets(
    ports: Mapping[socket.socket, ssl.SSLContext | None], converse: Callable[[socket.socket], Iterator[None]], most: int
) -> Generator[None]:
    """Give each connection to these listening sockets a thread, until the block ends.

    `converse` answers a connection's calls, and yields after each good one. One connection more than `most` closes the
    one that has gone longest without a good call, and strangers first.
    """
    last_good: dict[socket.socket, float] = {}
    threads: list[threading.Thread] = []
    waker, woken = socket.socketpair()

    def serve(connection: socket.socket) -> None:
        try:
            with suppress(OSError, EOFError), connection:
                for _ in converse(connection):
                    last_good[connection] = time.monotonic()
        finally:
            last_good.pop(connection, None)

    def admit(connection: socket.socket, tls: ssl.SSLContext | None) -> None:
        if len(others := last_good.copy()) >= most:
            last_good.pop(idlest := min(others, key=others.__getitem__), None)
            cut_off(idlest)
        connection.setblocking(True)
        if tls:
            connection = tls.wrap_socket(connection, server_side=True, do_handshake_on_connect=False)
        last_good[connection] = 0
        thread = threading.Thread(target=serve, args=[connection], daemon=True)
        threads[:] = [*filter(threading.Thread.is_alive, threads), thread]
        thread.start()

    def accept() -> None:
        with selectors.DefaultSelector() as selector:
            for listening in (*ports, woken):
                listening.setblocking(False)
                selector.register(listening, selectors.EVENT_READ, listening)
            while woken not in (ready := [key.data for key, _ in selector.select()]):
                for listening in ready:
                    with suppress(OSError):
                        admit(listening.accept()[0], ports[listening])

    (accepting := threading.Thread(target=accept, daemon=True)).start()
    try:
        yield
    finally:
        waker.close()
        accepting.join()
        woken.close()
        for connection in last_good.copy():
            cut_off(connection)
        deadline = time.monotonic() + _CLOSE_SECONDS
        for thread in threads:
            thread.join(deadline - time.monotonic())
