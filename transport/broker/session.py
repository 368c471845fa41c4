"""One STOMP 1.2 session with one host, from its login until it is lost."""

import re
import selectors
import socket
import ssl
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from hashlib import blake2b
from itertools import count, groupby
from typing import Any

from msgspec import Struct
from stomp.protocol import Protocol12
from stomp.transport import BaseTransport
from stomp.utils import convert_frame  # pyright: ignore[reportUnknownVariableType]

from ...model.errors import BrokerError, BrokerRefusedError, ConnectionLostError, StoppedError
from ...model.times import now_ms
from .settings import PASSWORD, REPLAYS, Host

POLL = 0.1
"""Seconds between looks at whether a wait is still wanted."""

CONNECT_TIMEOUT = 5.0
HEARTBEAT = 5.0
"""Seconds between heart-beats. After `SILENCE` of them are missed, either side gives the other up."""

SILENCE = 6

ACTIVEMQ, RABBITMQ = "ActiveMQ", "RabbitMQ"
"""How ActiveMQ Classic and RabbitMQ name themselves at a login."""

_DENIED = re.compile(r"password|not authori[sz]ed|authenticat|access.refused|SecurityException", re.IGNORECASE)
_QUICKACK: int | None = getattr(socket, "TCP_QUICKACK", None)
_NOT_YET = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)

Headers = Mapping[str, str]
Waiting = Callable[[], None]
"""Called now and then while the broker keeps us waiting. It raises to give up."""


class Outgoing(Struct, gc=False):
    """A text message, unless `headers` has a content-length. It is persistent, unless they say otherwise."""

    destination: str
    body: bytes
    headers: Headers = {}


class Incoming(Struct):
    """A message that the broker has delivered."""

    headers: Headers
    body: bytes
    session: "Session"  # The only one in which it can be acknowledged.


class Session:
    """One connection to the broker, for any thread. A wait raises a `BrokerError` if the session ends."""

    def __init__(
        self,
        host: Host,
        login: tuple[str | None, str | None],
        vhost: str | None,
        tls: ssl.SSLContext | None,
        deliver: Callable[[Incoming], None],
    ) -> None:
        self.host = host
        self.product = ACTIVEMQ  # Until the broker gives another name.
        self.stalled = False  # This process was too slow to keep its promise of heart-beats.
        self._promise = HEARTBEAT * SILENCE
        self._user, self._password = login
        self._deliver = deliver
        self._error: BrokerError | None = None
        self._writing = threading.Lock()
        self._numbers = count()
        self._awaited: dict[str, threading.Event] = {}
        try:
            self._socket = _StompSocket(host, tls, CONNECT_TIMEOUT, self._on_frame)
        except ssl.SSLCertVerificationError as error:
            raise BrokerRefusedError(
                f"The certificate of the broker at {host} cannot be trusted ({error.verify_message.rstrip('.')}). "
                "Use a host name that it lists, and set ca_file in [broker] to the authority that signed it."
            ) from None
        except OSError as error:
            hint = "; is that its TLS port?" if tls and not isinstance(error, ConnectionRefusedError) else ""
            raise ConnectionLostError(f"{error.strerror or error}{hint}") from None
        self._socket.vhost = vhost
        self._stomp: Any = Protocol12(self._socket, auto_content_length=False)
        self._socket.start()
        self.ended = self._socket.closed

    @property
    def error(self) -> BrokerError:
        """Why it ended."""
        return self._error or ConnectionLostError("it closed the connection")

    def log_in(self, client_id: str | None, promise: float) -> None:
        """Log in. The broker may give this session up once it has been silent for `promise` seconds."""
        self._promise = min(promise, self._promise)
        headers = {"heart-beat": f"{self._promise * 1000:.0f},{HEARTBEAT * 1000:.0f}", "client-id": client_id}
        waiting = within(CONNECT_TIMEOUT)
        self._ask(lambda _: self._stomp.connect(self._user, self._password, headers=headers), waiting, "CONNECTED")

    def subscribe(self, destination: str, headers: Headers, waiting: Waiting) -> None:
        headers = self._in_dialect(destination, headers)
        self._ask(lambda n: self._stomp.subscribe(destination, n, headers["ack"], headers, receipt=n), waiting)

    def commit(self, messages: Iterable[Outgoing], acks: Sequence[Incoming], waiting: Waiting) -> None:
        """Send and acknowledge in one transaction, and return once the broker confirms it."""

        def write(number: str) -> None:
            self._stomp.begin(number)
            for message in messages:
                self._send(message, {"transaction": number})
            for delivery in acks:
                self._stomp.ack(delivery.headers["ack"], number)
            self._stomp.commit(number, receipt=number)

        if self.product == RABBITMQ:
            # It confirms a commit before the messages are safe. A receipt for a queue's last message covers the rest.
            for _, group in groupby(messages, lambda message: message.destination):
                self._ask(partial(self._send_with_receipt, list(group)), waiting)
            messages = ()
        self._ask(write, waiting)

    def ack(self, delivery: Incoming, waiting: Waiting) -> None:
        """Acknowledge with no receipt, which would cost a sync of the disk. A lost ack only causes a repeat."""
        self._write(lambda: self._stomp.ack(delivery.headers["ack"]), waiting)

    def keep_alive(self) -> None:
        """Send heart-beats until the session ends."""
        while True:
            before = time.monotonic()
            ended = self.ended.wait(self._promise / SILENCE)
            self.stalled |= time.monotonic() - before > self._promise
            if ended:
                return
            if time.monotonic() - self._socket.heard > HEARTBEAT * SILENCE:
                self.end(ConnectionLostError("it has fallen silent"))
            elif self._writing.acquire(blocking=False):
                try:
                    self._socket.flush(lambda: self.end(ConnectionLostError("it has stopped reading")))
                finally:
                    self._writing.release()

    def log_out(self, waiting: Waiting) -> None:
        """Return once the broker has dealt with all that was sent before."""
        self._ask(lambda number: self._stomp.send_frame("DISCONNECT", {"receipt": number}), waiting)

    def end(self, error: BrokerError | None = None) -> None:
        self._error = self._error or error
        self._socket.cleanup()

    def _send(self, message: Outgoing, more: Headers) -> None:
        headers = {"destination": message.destination, "persistent": "true", **more, **message.headers}
        if b"\0" in message.body:
            headers["content-length"] = ""  # stomp.py fills it in.
        self._stomp.send_frame("SEND", self._in_dialect(message.destination, headers), message.body)

    def _send_with_receipt(self, messages: Sequence[Outgoing], number: str) -> None:
        for sent, message in enumerate(messages, 1):
            self._send(message, {"receipt": number} if sent == len(messages) else {})

    def _in_dialect(self, destination: str, headers: Headers) -> Headers:
        """Return ActiveMQ's headers, with RabbitMQ's words for the same things if that is the broker."""
        if self.product != RABBITMQ:
            return headers
        headers = dict(headers)
        if prefetch := headers.pop("activemq.prefetchSize", None):
            headers["prefetch-count"] = prefetch
        if headers.get("persistent") == "false":  # It would take that to describe the queue.
            del headers["persistent"]
        if expires := headers.pop("expires", None):
            headers["expiration"] = str(max(0, int(expires) - now_ms()))
        if destination.startswith(f"/queue/{REPLAYS}"):
            headers["x-expires"] = "600000"  # It deletes the queue once nothing has read it for ten minutes.
        return headers

    def _write(self, write: Callable[[], None], waiting: Waiting) -> None:
        while not self._writing.acquire(timeout=POLL):
            waiting()
        try:
            write()
            self._socket.flush(waiting)
        except BaseException:
            self.end()  # Nothing can follow half a frame.
            raise
        finally:
            self._writing.release()

    def _ask(self, write: Callable[[str], None], waiting: Waiting, receipt: str | None = None) -> None:
        number = receipt or str(next(self._numbers))
        answered = self._awaited[number] = threading.Event()
        try:
            self._write(lambda: write(number), waiting)
            while not answered.wait(POLL):
                if self.ended.is_set() and not answered.is_set():
                    raise self.error
                waiting()
        except (BrokerError, StoppedError):
            self.end()  # Otherwise a later ack could cover messages whose transaction then fails.
            raise
        finally:
            del self._awaited[number]

    def _on_frame(self, frame: Any) -> None:
        if frame.cmd == "CONNECTED":
            self.product = frame.headers.get("server", ACTIVEMQ).partition("/")[0]
        if frame.cmd == "MESSAGE":
            if self.product == RABBITMQ:
                frame.headers["message-id"] = _lasting_id(frame.headers, frame.body)
            self._deliver(Incoming(frame.headers, frame.body, self))
        elif frame.cmd == "ERROR":
            self.end(self._explain(frame.headers.get("message", "an error"), frame.body.decode(errors="replace")))
        elif not self._error and (answered := self._awaited.get(frame.headers.get("receipt-id", frame.cmd))):
            answered.set()

    def _explain(self, message: str, details: str) -> BrokerError:
        if message == "Bad CONNECT":  # RabbitMQ's, whose body has the cause.
            if "Virtual host" in details:
                return BrokerRefusedError(
                    f'RabbitMQ at {self.host} refused the virtual host. Set `vhost` in [broker]: its default is "/".'
                )
            message = details.strip()[:200]
        denied = _DENIED.search(message)
        if self._password:
            message = re.sub(rf"(?<!\w){re.escape(self._password)}(?!\w)", "…", message)
        if denied:
            return BrokerRefusedError(
                f"The broker at {self.host} refused: {message.rstrip('.')}. "
                f"Check `user` in [broker], the password in {PASSWORD}, and that user's rights on the broker."
            )
        return ConnectionLostError(f"it said: {message}")


def _lasting_id(headers: Headers, body: bytes) -> str:
    """Return the sender's id for a message, or one from its content. RabbitMQ's own is new at each delivery."""
    content = headers.get("timestamp", "").encode() + b" " + body
    return headers.get("amqp-message-id") or blake2b(content, digest_size=7).hexdigest()


def within(seconds: float) -> Waiting:
    """Return a `Waiting` that gives up after that time."""
    deadline = time.monotonic() + seconds

    def waiting() -> None:
        if time.monotonic() > deadline:
            raise ConnectionLostError("no answer came; is that its STOMP port?")

    return waiting


class _StompSocket(BaseTransport):
    """The socket under stomp.py's protocol. Frames gather until `flush`, and those that arrive go to `on_frame`.

    stomp.py's own writes each frame apart with Nagle's delay on, hides why a certificate failed, spins when a TLS peer
    closes, and logs the password at DEBUG. This one takes its place, at the point that stomp.py leaves for that.
    """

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
        """Send what has gathered, or else a heart-beat. While the peer takes nothing it calls `waiting`."""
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
