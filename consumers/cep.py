"""The CAS consumer that publishes to a CEP, and tries again for as long as that is away."""

import random
import secrets
import ssl
import threading
import time
from collections.abc import Sequence
from concurrent.futures import wait
from pathlib import Path
from typing import Generic, Protocol, TypeVar
from urllib.parse import SplitResult, urlsplit

from ..model.errors import RoadpulseError, StoppedError, TooLargeError, UnavailableError
from ..pipeline.cas import Cas
from ..pipeline.errors import SetupError
from ..pipeline.pool import in_thread
from ..pipeline.report_stream import REPORT, to_reports
from ..transport.access import Login
from ..transport.health import Health, Outage, doubling
from ..transport.stream import Event, Stream
from ..transport.tls import client_context

T = TypeVar("T")

_SCHEMES = ("http", "https", "soap", "soaps", "thrift", "thrifts")
_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 5.0
_SILENT_SECONDS = 10
_GRACE_SECONDS = 2  # After a stop, a receiver that is working may still answer.


class Client(Protocol[T]):
    """A connection to a receiver."""

    url: str  # As messages may show it.

    def send(self, items: list[T], key: str) -> None:
        """Send one request, whose `key` is the same at each try.

        `OSError` and `UnavailableError` mean try again, and `TooLargeError` means send fewer.
        """
        ...

    def close(self) -> None: ...


class Sender(Generic[T]):
    """Sends through a client until all is taken. It raises `StoppedError` if `stop` is set first."""

    needs = ()

    def __init__(self, name: str, client: Client[T], stop: threading.Event | None) -> None:
        self.name, self.url = name, client.url
        self._client, self._stop = client, stop or threading.Event()
        self._outage = Outage()
        self._silence: str | None = None

    @property
    def health(self) -> Health:
        return Health(str(self._outage.health) or self._silence)

    def publish(self, posts: Sequence[Sequence[T]]) -> None:
        """Send each post's items, in as few requests as the receiver takes."""
        try:
            self._deliver([item for post in posts for item in post])
        except TooLargeError:
            if len(posts) == 1:
                raise RoadpulseError(f"{self.url} finds one post too large. Raise its limit on requests.") from None
            half = len(posts) // 2
            self.publish(posts[:half])
            self.publish(posts[half:])
        self._outage.end(f"{self.url} is taking events again.")

    def close(self) -> None:
        self._client.close()

    def _deliver(self, items: list[T]) -> None:
        key = secrets.token_hex(16)
        # A kept connection may have gone stale, which is no news: the first retry is silent and at once.
        if not self._attempt(items, key):
            return
        pauses = doubling(_FIRST_PAUSE, _LONGEST_PAUSE)
        while cause := self._attempt(items, key):
            away = f"{self.url} is not taking events: {cause.rstrip('.')}."
            self._outage.note(f"{away} Trying again until it does.")
            if self._stop.wait(next(pauses) * random.uniform(0.5, 1)):
                raise StoppedError(f"Stopped while {away} The last posts were not acknowledged.")

    def _attempt(self, items: list[T], key: str) -> str | None:
        """Send once. Return what went wrong, if trying again may help."""
        try:
            return self._send_unless_stopped(items, key)
        except (OSError, RoadpulseError) as error:
            self._client.close()
            if isinstance(error, ssl.SSLCertVerificationError):
                raise RoadpulseError(
                    f"The certificate of {self.url} is not trusted: {error.verify_message.rstrip('.')}. "
                    "Give the certificate, or its issuer's, as ca_file, and use a host name that it lists."
                ) from None
            if isinstance(error, ssl.SSLError) and error.reason in ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE"):
                raise RoadpulseError(f"{self.url} does not speak TLS. Check the URL's scheme and port.") from None
            if not isinstance(error, OSError | UnavailableError):
                raise
            return getattr(error, "strerror", None) or str(error)
        finally:
            self._silence = None

    def _send_unless_stopped(self, items: list[T], key: str) -> None:
        """Send from another thread, since a blocked read cannot see `stop`."""
        sending, started = in_thread(self._client.send, items, key), time.monotonic()
        while not wait([sending], 0.2).done:
            waited = time.monotonic() - started
            if waited > _GRACE_SECONDS and self._stop.is_set():
                raise StoppedError(f"Stopped before {self.url} answered. The last posts were not acknowledged.")
            if waited > _SILENT_SECONDS:
                self._silence = f"{self.url} has not answered for {waited:.0f} seconds."
        sending.result()


class CepConsumer(Sender[Event]):
    """Publishes each CAS as events of the `Report` stream."""

    def consume(self, batch: Sequence[Cas]) -> None:
        if batch:
            self.publish([to_reports(cas) for cas in batch])


def open_consumer(
    url: str,
    *,
    format: str | None = None,
    login: Login | None = None,
    ca_file: Path | str | None = None,
    stop: threading.Event | None = None,
    name: str | None = None,
    stream: Stream = REPORT,
) -> CepConsumer:
    """Return a consumer for `http(s)://`, `soap(s)://` or `thrift(s)://`. It connects when it has something to send.

    Over HTTP, `format` is "json" (WSO2's, the default), "xml", "siddhi" (flat JSON) or "soap".
    With another `stream`, its events go through `publish`.
    """
    from .clients import FORMATS, HttpClient, ThriftClient  # httpx and lxml are slow to import.

    parts = _split(url)
    kind = parts.scheme.removesuffix("s")
    formats = {"http": [*FORMATS], "soap": ["soap"], "thrift": ["thrift"]}[kind]
    format = format or formats[0]
    if format not in formats:
        raise SetupError(f"{parts.scheme}:// has no format {format!r}. Choose from: {', '.join(formats)}.")
    tls = client_context(ca_file) if parts.scheme not in ("http", "soap") else None
    if tls and kind == "thrift":
        client = ThriftClient(parts, stream, login, tls)
    else:
        client = HttpClient(parts, stream, format, login, tls)
    return CepConsumer(name or ("soap" if format == "soap" else kind), client, stop)


def _split(url: str) -> SplitResult:
    if "@" in url:
        raise SetupError("A consumer's URL holds a login, which would show in logs. Give it apart, or write @ as %40.")
    try:
        parts = urlsplit(url)
        if (
            parts.scheme in _SCHEMES
            and parts.hostname
            and parts.hostname.encode("idna")
            and parts.port != 0
            and " " not in parts.netloc
        ):
            return parts
    except ValueError:
        pass
    raise SetupError(
        f"{url.partition('?')[0]!r} is not a receiver's URL. Write one such as http://127.0.0.1:9763, "
        f"with a scheme from: {', '.join(_SCHEMES)}."
    )
