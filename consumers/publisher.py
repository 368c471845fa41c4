"""The CAS consumer that publishes to a CEP, over whichever link it is given."""

import random
import ssl
import threading
import time
from collections.abc import Sequence
from socket import socket
from typing import Protocol

from ..model.errors import RoadpulseError, StoppedError, TooLargeError, UnavailableError
from ..pipeline.cas import Cas
from ..pipeline.report_stream import to_reports
from ..transport.events import MAX_BYTES
from ..transport.health import Health, Outage, doubling
from ..transport.stream import Event, Stream
from ..transport.tls import cut_off

CONNECT_SECONDS = 3
REPLY_SECONDS = 60
_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 5.0
_SILENT_SECONDS = 10
_GRACE_SECONDS = 2  # After a stop, a receiver that is working may still answer.


class Link(Protocol):
    """A connection to a receiver. It opens when it is first needed, and again after `close`."""

    @property
    def url(self) -> str:
        """The receiver's address, as messages may show it."""
        ...

    @property
    def stream(self) -> Stream: ...

    @property
    def socket(self) -> socket | None: ...

    def send(self, events: Sequence[Event]) -> None:
        """Sends one request. `OSError` and `UnavailableError` mean try again, and `TooLargeError` send fewer."""
        ...

    def close(self) -> None: ...


def within_limit(request: bytes) -> bytes:
    if len(request) > MAX_BYTES:
        raise TooLargeError
    return request


def refused(link: Link, said: str, *, wrong_login: bool = False) -> RoadpulseError:
    advice = (
        "Give the consumer the receiver's user name and password."
        if wrong_login
        else f"Check the URL and the format, and that the receiver defines {link.stream.name} as the sender does."
    )
    return RoadpulseError(f"{link.url} refused the events ({said.rstrip('.')}). {advice}")


class CepConsumer:
    needs = ()

    def __init__(self, name: str, link: Link, stop: threading.Event) -> None:
        self.name = name
        self.url = link.url
        self._outage = Outage()
        self._link = link
        self._stop = stop
        self._closed = threading.Event()
        self._waiting_since: float | None = None
        threading.Thread(target=self._watch, name=f"{name} consumer", daemon=True).start()

    @property
    def health(self) -> Health:
        """Why the receiver is not taking events, for as long as it is not."""
        waited = self._waited()
        silence = f"{self.url} has not answered for {waited:.0f} seconds." if waited > _SILENT_SECONDS else None
        return Health(str(self._outage.health) or silence)

    def consume(self, batch: Sequence[Cas]) -> None:
        if batch:
            self.publish([to_reports(cas) for cas in batch])

    def publish(self, posts: Sequence[Sequence[Event]]) -> None:
        """Sends each post's events, in as few requests as the receiver takes."""
        self._waiting_since = time.monotonic()
        try:
            self._deliver([event for post in posts for event in post])
        except TooLargeError:
            if len(posts) == 1:
                raise RoadpulseError(f"{self.url} finds one post too large. Raise its limit on requests.") from None
            half = len(posts) // 2
            self.publish(posts[:half])
            self.publish(posts[half:])
        finally:
            self._waiting_since = None
        self._outage.end(f"{self.url} is taking events again.")

    def close(self) -> None:
        self._closed.set()
        self._link.close()

    def _deliver(self, events: Sequence[Event]) -> None:
        # A kept connection may have gone stale, which is no news: the first retry is silent and at once.
        if self._link.socket and not self._attempt(events):
            return
        pauses = doubling(_FIRST_PAUSE, _LONGEST_PAUSE)
        while cause := self._attempt(events):
            away = f"{self.url} is not taking events: {cause.rstrip('.')}."
            self._outage.note(f"{away} Posts are held back until it does.")
            if self._stop.wait(next(pauses) * random.uniform(0.5, 1)):
                raise StoppedError(f"Stopped while {away} The last posts were not acknowledged.")

    def _attempt(self, events: Sequence[Event]) -> str | None:
        """What went wrong, if it may pass."""
        try:
            return self._link.send(events)
        except (OSError, UnavailableError) as error:
            self._link.close()
            if isinstance(error, ssl.SSLCertVerificationError):
                raise RoadpulseError(
                    f"The certificate of {self.url} is not trusted: {error.verify_message.rstrip('.')}. "
                    "Give the certificate, or its issuer's, as ca_file, and use a host name that it lists."
                ) from None
            if isinstance(error, ssl.SSLError) and error.reason in ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE"):
                raise RoadpulseError(f"{self.url} does not speak TLS. Check the URL's scheme and port.") from None
            return getattr(error, "strerror", None) or str(error)

    def _watch(self) -> None:
        """Cuts off a receiver that says nothing once the run is stopped, since a blocked read cannot see `stop`."""
        while not self._closed.wait(0.2):
            if self._stop.is_set() and self._waited() > _GRACE_SECONDS and (connection := self._link.socket):
                cut_off(connection)

    def _waited(self) -> float:
        since = self._waiting_since
        return 0 if since is None else time.monotonic() - since
