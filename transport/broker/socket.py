"""The socket under stomp.py's protocol.

stomp.py's own writes each frame apart with Nagle's delay on, hides why a certificate failed, spins when a TLS peer
closes, and logs the password at DEBUG. This one takes its place, at the point that stomp.py leaves for that.
"""

import selectors
import socket
import ssl
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from stomp.transport import BaseTransport
from stomp.utils import convert_frame  # pyright: ignore[reportUnknownVariableType]

from .settings import Host

POLL = 0.1
"""Seconds between looks at whether a wait is still wanted."""

_QUICKACK: int | None = getattr(socket, "TCP_QUICKACK", None)
_NOT_YET = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)


class Socket(BaseTransport):
    """Frames gather until `flush`. Those that arrive go to `on_frame`, on stomp.py's thread."""

    def __init__(self, host: Host, tls: ssl.SSLContext | None, timeout: float, on_frame: Callable[[Any], None]) -> None:
        super().__init__(auto_decode=False)  # pyright: ignore[reportUnknownMemberType]
        plain = socket.create_connection(host, timeout)
        plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket = tls.wrap_socket(plain, server_hostname=host.name) if tls else plain
        self._socket.setblocking(False)
        self._in_use = threading.Lock()  # OpenSSL cannot read on one thread while it writes on another.
        self._unsent: list[bytes] = []
        self._on_frame = on_frame
        self.current_host_and_port = host
        self.vhost: str | None = None
        self.heard = time.monotonic()
        self.closed = threading.Event()

    def transmit(self, frame: Any) -> None:
        self._unsent += convert_frame(frame)

    def flush(self, waiting: Callable[[], None]) -> None:
        """With nothing gathered it sends a heart-beat. While the peer takes nothing it calls `waiting`."""
        data = memoryview(b"".join(self._unsent) or b"\n")
        self._unsent.clear()
        while data and not self.closed.is_set():
            try:
                with self._in_use:
                    data = data[self._socket.send(data) :]
            except _NOT_YET:
                self._wait(selectors.EVENT_WRITE)
                waiting()
            except OSError:
                self.closed.wait(POLL)  # The broker's last words may say why.
                self.cleanup()

    def receive(self) -> bytes:  # pyright: ignore[reportIncompatibleMethodOverride]
        while not self.closed.is_set():
            try:
                with self._in_use:
                    data = self._socket.recv(2**16)
                    if _QUICKACK:  # ActiveMQ leaves Nagle on, so its next frame would wait 40 ms for our ACK.
                        self._socket.setsockopt(socket.IPPROTO_TCP, _QUICKACK, 1)
            except _NOT_YET:
                self._wait(selectors.EVENT_READ)
            else:
                self.heard = time.monotonic()
                return data
        return b""

    def process_frame(self, f: Any, frame_str: bytes) -> None:
        self._on_frame(f)

    def cleanup(self) -> None:
        self.closed.set()
        with self._in_use:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)
            self._socket.close()

    def _wait(self, event: int) -> None:
        with suppress(OSError, ValueError), selectors.DefaultSelector() as selector:  # It may have just been closed.
            selector.register(self._socket, event)
            selector.select(POLL)
