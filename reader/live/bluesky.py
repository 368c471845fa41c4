"""Follows Bluesky through Jetstream, which filters by account but not by keyword."""

import logging
from typing import NoReturn
from urllib.parse import urlencode

import msgspec
import requests
from msgspec import Struct
from msgspec.structs import replace
from websockets.exceptions import InvalidStatus, WebSocketException
from websockets.sync.client import ClientConnection, connect
from websockets.typing import Subprotocol

from ...model.posts import Post
from ...model.times import to_ms
from ...pipeline.errors import SetupError
from ...transport.health import Health
from ..decoding import decode
from ..jetstream import POSTS, Commit, Frame, frame
from ..tweets import parse_time
from .clock import HOUR, MINUTE, SECOND, Backoff, Clock
from .feed import STALL, Feed
from .keywords import Keywords
from .settings import BlueskySettings

REACH = 36 * HOUR

REWIND = 5 * SECOND
"""Jetstream's servers see a post at slightly different times, and the next connection may reach another."""

QUIET = 10 * SECOND
"""Jetstream does not say when a replay has caught up. We take it that one has when it is quiet for this long."""

_MOST_DIDS = 100  # More would make too long a URL, so they are picked out here.
_LARGEST_FRAME = 8 << 20  # Well above what the network allows a record, since a larger frame would bar the way.

log = logging.getLogger(__name__)


class Event(Commit, gc=False):
    did: str = ""
    time: str = ""


class Envelope(Struct, gc=False):
    """A frame of `subscribeEvents`, which succeeds the frozen `/subscribe`. It holds the same facts in other places."""

    payload: Event


class Identity(Struct):
    did: str


_ENVELOPE = msgspec.json.Decoder(Envelope)


class Bluesky:
    def __init__(self, settings: BlueskySettings, feed: Feed, clock: Clock) -> None:
        self.settings = settings
        self.feed = feed
        self._clock = clock
        self._successor = settings.url.endswith("subscribeEvents")
        self._keywords = Keywords(settings.keyword_groups()) if settings.keywords else None
        self._names = {name: name for name in settings.accounts if name.startswith("did:")}  # By DID.
        self._unresolved = [name for name in settings.accounts if name not in self._names]
        self._unknown: list[str] = []
        self._backoff = Backoff()

    def follow(self) -> None:
        while True:
            try:
                self._resolve_handles()
                self._listen()
            except InvalidStatus as error:
                self._refused(error.response.status_code, "url")
            except (OSError, WebSocketException, msgspec.MsgspecError) as error:
                url = self.settings.resolver_url if self._unresolved else self.settings.url
                cause = "no usable answer" if self._unresolved else error  # requests' own words run to several lines.
                self.feed.down(f"Bluesky is disconnected ({url}: {cause}).", next(self._backoff.network))

    def hang_up(self) -> None:
        """Its reads are short enough as they are."""

    @property
    def health(self) -> Health:
        return Health(*self._unknown)

    def status(self) -> dict[str, int]:
        return {}

    def _refused(self, status: int, setting: str) -> None:
        if status in (404, 410):
            raise SetupError(f"{getattr(self.settings, setting)} answered {status}. Check {setting} under [bluesky].")
        waits = self._backoff.rate_limit if status == 429 else self._backoff.http
        self.feed.down(f"Bluesky answered {status}.", next(waits))

    def _resolve_handles(self) -> None:
        url = f"{self.settings.resolver_url.rstrip('/')}/xrpc/com.atproto.identity.resolveHandle"
        while self._unresolved:
            handle = self._unresolved[0]
            response = requests.get(url, {"handle": handle}, timeout=20)
            if response.status_code == 400:  # An account that changed its handle should not stop the others.
                self._unknown.append(f"Bluesky has no account {handle}. Check accounts under [bluesky].")
            elif response.ok:
                self._names[msgspec.json.decode(response.content, type=Identity).did] = handle
            else:
                self._refused(response.status_code, "resolver_url")
                continue
            del self._unresolved[0]
            self.feed.busy()
            if not self._unresolved and self._unknown:
                if not self._names and not self._keywords:
                    raise SetupError(" ".join(self._unknown))
                log.warning("%s", " ".join(self._unknown))

    def _listen(self) -> NoReturn:
        since = self.feed.resume_from(REACH)
        collections, dids = ("collections", "dids") if self._successor else ("wantedCollections", "wantedDids")
        query = {collections: POSTS, dids: self._wanted_dids(), "cursor": (since - REWIND) * 1000}
        with connect(
            f"{self.settings.url}?{urlencode(query, doseq=True)}",
            subprotocols=[Subprotocol("xrpc.v1.json")] if self._successor else None,
            max_size=_LARGEST_FRAME,
            close_timeout=0.2,
        ) as socket:
            self.feed.deliver(horizon=since, cursor=replace(self.feed.cursor, through=since))
            self._read(socket)

    def _wanted_dids(self) -> list[str]:
        """None at all asks for everyone's posts."""
        return [] if self._keywords or len(self._names) > _MOST_DIDS else list(self._names)

    def _read(self, socket: ClientConnection) -> NoReturn:
        opened = looked = heard = reported = self._clock.now()
        everyone, reached = not self._wanted_dids(), self.feed.cursor.through
        self.feed.up()
        while True:
            try:
                data = socket.recv(0.1, decode=False)
            except TimeoutError:
                data = None
            now = self._clock.now()
            if now - looked > STALL:
                raise ConnectionError("reading was held up")
            looked, post = now, None
            if data is not None and (event := self._frame(data)):
                heard, reached = now, max(reached, min(event.time_us // 1000, now))
                post = self._wanted(event)
            elif everyone and now - heard > 2 * MINUTE:
                raise ConnectionError("Jetstream fell silent")
            if post or abs(now - reported) >= SECOND:
                # Quiet accounts move the cursor too, or each connection would go through many hours of nothing.
                quiet = now - heard
                reached = max(reached, now - HOUR) if quiet > HOUR else reached
                self.feed.deliver(
                    [(reached, post)] if post else (),
                    horizon=now if quiet > QUIET else reached,
                    cursor=replace(self.feed.cursor, through=reached),
                )
                reported = now
                if now - opened > MINUTE:
                    self._backoff, opened = Backoff(), now
            self._clock.check()

    def _frame(self, data: bytes) -> Frame | None:
        try:
            if not self._successor:
                return frame(data)
            event = decode(data, _ENVELOPE).payload
        except ValueError as error:
            self.feed.unreadable(error)
            return None
        time = parse_time(event.time)
        return Frame(event.did, to_ms(time) * 1000, event) if time else None

    def _wanted(self, event: Frame) -> Post | None:
        if name := self._names.get(event.did):
            post = event.post()
            return post and replace(post, author=name)
        record = event.commit and event.commit.record
        return event.post() if self._keywords and record and self._keywords.match(record.text or "") else None
