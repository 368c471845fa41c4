"""Follows Bluesky through Jetstream, which filters by account but not by keyword."""

import logging
from typing import NoReturn
from urllib.parse import urlencode

import httpx
import msgspec
from msgspec import Struct
from msgspec.structs import replace
from websockets.exceptions import InvalidStatus, WebSocketException
from websockets.sync.client import ClientConnection, connect
from websockets.typing import Subprotocol

from ...model.posts import Post
from ...model.times import to_ms
from ...pipeline.errors import SetupError
from ..decoding import decode, parse_time
from ..jetstream import POSTS, Commit, Frame
from .settings import BlueskySettings, KeywordMatcher
from .source import HOUR, MINUTE, SECOND, STALL, SourceContext, SourceError

REACH = 36 * HOUR

REWIND = 5 * SECOND
"""Jetstream's servers see a post at slightly different times, and the next connection may reach another."""

QUIET = 10 * SECOND
"""Jetstream does not say when a replay has caught up. We take it that one has when it is quiet for this long."""

_MOST_DIDS = 100  # More would make too long a URL, so they are picked out here.
_LARGEST_FRAME = 8 << 20  # Well above what the network allows a record, since a larger frame would bar the way.

log = logging.getLogger(__name__)


class EventPayload(Commit, gc=False):
    did: str = ""
    time: str = ""


class EventFrame(Struct, gc=False):
    """A frame of `subscribeEvents`, which succeeds the frozen `/subscribe`. It holds the same facts in other places."""

    payload: EventPayload


_FRAME = msgspec.json.Decoder(Frame)
_EVENT_FRAME = msgspec.json.Decoder(EventFrame)


class BlueskySource:
    def __init__(self, settings: BlueskySettings, context: SourceContext) -> None:
        self._settings, self._context = settings, context
        self._successor = settings.url.endswith("subscribeEvents")
        self._keywords = KeywordMatcher(settings.keyword_groups()) if settings.keywords else None
        self._names = {name: name for name in settings.accounts if name.startswith("did:")}  # By DID.
        self._unresolved = [name for name in settings.accounts if name not in self._names]

    def read(self) -> None:
        """Read one connection, from the cursor on."""
        while self._unresolved:
            self._resolve(self._unresolved[0])
            del self._unresolved[0]
        if not self._names and not self._keywords:
            raise SetupError(" ".join(self._context.warnings))
        since = self._context.resume_from(REACH)
        wanted = [] if self._keywords or len(self._names) > _MOST_DIDS else list(self._names)  # None means everyone.
        collections, dids = ("collections", "dids") if self._successor else ("wantedCollections", "wantedDids")
        query = urlencode({collections: POSTS, dids: wanted, "cursor": (since - REWIND) * 1000}, doseq=True)
        try:
            with connect(
                f"{self._settings.url}?{query}",
                subprotocols=[Subprotocol("xrpc.v1.json")] if self._successor else None,
                max_size=_LARGEST_FRAME,
                close_timeout=0.2,
            ) as socket:
                self._context.deliver(watermark=since, cursor=replace(self._context.cursor, through=since))
                self._listen(socket, everyone=not wanted)
        except InvalidStatus as error:
            self._refused(error.response.status_code, "url")
        except (OSError, WebSocketException) as error:
            raise SourceError(f"Bluesky is disconnected ({self._settings.url}: {error}).") from error

    def _refused(self, status: int, setting: str) -> NoReturn:
        if status in (404, 410):
            raise SetupError(f"{getattr(self._settings, setting)} answered {status}. Check {setting} under [bluesky].")
        raise SourceError(f"Bluesky answered {status}.", status)

    def _resolve(self, handle: str) -> None:
        url = self._settings.resolver_url.rstrip("/")
        try:
            response = httpx.get(f"{url}/xrpc/com.atproto.identity.resolveHandle?handle={handle}", timeout=20)
            if response.status_code == 400:  # An account that changed its handle should not stop the others.
                self._context.warnings.append(f"Bluesky has no account {handle}. Check accounts under [bluesky].")
                log.warning("%s", self._context.warnings[-1])
            elif response.is_success:
                self._names[response.json()["did"]] = handle
            else:
                self._refused(response.status_code, "resolver_url")
        except (httpx.HTTPError, ValueError, KeyError, TypeError) as error:
            raise SourceError(f"Bluesky is disconnected ({url}: no usable answer).") from error
        self._context.idle = 0

    def _listen(self, socket: ClientConnection, *, everyone: bool) -> NoReturn:
        context = self._context
        looked = heard = reported = context.clock.now()
        reached = context.cursor.through
        context.mark_connected()
        while True:
            try:
                data = socket.recv(0.1, decode=False)
            except TimeoutError:
                data = None
            now = context.clock.now()
            if now - looked > STALL:
                raise ConnectionError("reading was held up")
            looked, post = now, None
            if data is not None and (frame := self._frame(data)):
                heard, reached = now, max(reached, min(frame.time_us // 1000, now))
                post = self._wanted(frame)
            elif everyone and now - heard > 2 * MINUTE:
                raise ConnectionError("Jetstream fell silent")
            if post or abs(now - reported) >= SECOND:
                # Quiet accounts move the cursor too, or each connection would go through many hours of nothing.
                reached = max(reached, now - HOUR) if now - heard > HOUR else reached
                context.deliver(
                    [post] if post else (),
                    watermark=now if now - heard > QUIET else reached,
                    cursor=replace(context.cursor, through=reached),
                )
                reported = now
            context.clock.check()

    def _frame(self, data: bytes) -> Frame | None:
        try:
            if not self._successor:
                return decode(data, _FRAME)
            event = decode(data, _EVENT_FRAME).payload
        except ValueError as error:
            return self._context.skip(error)
        time = parse_time(event.time)
        return Frame(event.did, to_ms(time) * 1000, event) if time else None

    def _wanted(self, frame: Frame) -> Post | None:
        if name := self._names.get(frame.did):
            post = frame.post()
            return post and replace(post, author=name)
        record = frame.commit and frame.commit.record
        return frame.post() if self._keywords and record and self._keywords.match(record.text or "") else None
