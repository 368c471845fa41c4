"""Listening on a port, and serving an ASGI app there from a background thread."""

import asyncio
import errno
import socket
import threading
from collections.abc import Callable, Generator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import uvicorn

from ..model.errors import RoadpulseError
from .tls import Certificate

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
