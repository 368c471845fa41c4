"""The CAS consumer that publishes to a CEP, over whichever link it is given."""

import logging
import random
import ssl
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from socket import SHUT_RDWR, socket
from typing import Protocol

from ..pipeline.cas import Cas
from ..transport.errors import RoadpulseError, UnavailableError
from ..transport.events import MAX_BYTES, TooLargeError
from ..transport.stream import Event
from .reports import to_reports

log = logging.getLogger(__name__)

CONNECT_SECONDS = 3
REPLY_SECONDS = 60
_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 5.0
_GRACE_SECONDS = 2  # After a stop, a receiver that is working may still answer.


class StoppedError(UnavailableError):
    """The run was stopped while a receiver was away. The batch was not acknowledged."""


class Link(Protocol):
    """A connection to a receiver. It opens when it is first needed, and again after `close`."""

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


class CepConsumer:
    needs = ()

    def __init__(self, name: str, url: str, link: Link, stop: threading.Event) -> None:
        self.name = name
        self.url = url
        self.trouble: str | None = None
        """Why the receiver is not taking events, for as long as it is not."""
        self._link = link
        self._stop = stop
        self._closed = threading.Event()
        self._waiting_since: float | None = None
        threading.Thread(target=self._watch, name=f"{name} consumer", daemon=True).start()

    def consume(self, batch: Sequence[Cas]) -> None:
        if batch:
            self.publish([to_reports(cas) for cas in batch])

    def publish(self, posts: Sequence[Sequence[Event]]) -> None:
        """Sends each post's events, in as few requests as the receiver takes."""
        try:
            self._deliver([event for post in posts for event in post])
        except TooLargeError:
            if len(posts) == 1:
                raise RoadpulseError(
                    f"{self.url} finds a single post too large. Raise its limit on requests."
                ) from None
            half = len(posts) // 2
            self.publish(posts[:half])
            self.publish(posts[half:])

    def close(self) -> None:
        self._closed.set()
        self._link.close()

    def _deliver(self, events: Sequence[Event]) -> None:
        # A kept connection may have gone stale, which is no news: the first retry is silent and at once.
        if self._link.socket and not self._attempt(events):
            return
        pause = _FIRST_PAUSE
        while cause := self._attempt(events):
            known, self.trouble = self.trouble, f"{self.url} is not taking events: {cause.rstrip('.')}."
            if not known:
                log.warning("%s Posts are held back until it does.", self.trouble)
            if self._stop.wait(pause * random.uniform(0.5, 1)):
                raise StoppedError(f"Stopped while {self.trouble} The last posts were not acknowledged.")
            pause = min(2 * pause, _LONGEST_PAUSE)
        if self.trouble:
            log.info("%s is taking events again.", self.url)
            self.trouble = None

    def _attempt(self, events: Sequence[Event]) -> str | None:
        """What went wrong, if it may pass."""
        self._waiting_since = time.monotonic()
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
        finally:
            self._waiting_since = None

    def _watch(self) -> None:
        """Cuts off a receiver that says nothing once the run is stopped, since a blocked read cannot see `stop`."""
        while not self._closed.wait(0.2):
            since, connection = self._waiting_since, self._link.socket
            if self._stop.is_set() and connection and since and time.monotonic() - since > _GRACE_SECONDS:
                with suppress(OSError):
                    socket.shutdown(connection, SHUT_RDWR)  # The base class's, which leaves TLS's state alone.
