"""Follows Bluesky through Jetstream, which filters by account but not by keyword."""

from contextlib import suppress
from functools import lru_cache
from typing import NoReturn
from urllib.parse import urlencode

import msgspec
from msgspec import Struct
from msgspec.structs import replace
from websockets.exceptions import InvalidStatus, WebSocketException
from websockets.sync.client import ClientConnection, connect
from websockets.typing import Subprotocol

from ...model.posts import Post
from ...model.times import to_ms
from ..formats.bluesky import POSTS, AccountChange, Commit, Frame, Profile
from ..formats.changes import account_deletion
from ..formats.decoding import decode, parse_time
from .client import ServiceClient
from .settings import BlueskySettings, KeywordMatcher
from .source import HOUR, MINUTE, SECOND, STALL, SourceContext, SourceError

REACH = 36 * HOUR

REWIND = 5 * SECOND
"""Jetstream's servers see a post at slightly different times, and the next connection may reach another."""

QUIET = 10 * SECOND
"""Jetstream does not say when a replay has caught up. We take it that one has when it is quiet for this long."""

_GONE = ("deleted", "takendown")  # An account that is only deactivated or suspended may come back.
_MOST_DIDS = 100  # More would make too long a URL, so they are picked out here.
_LARGEST_FRAME = 8 << 20  # Well above what the network allows a record, since a larger frame would bar the way.


class EventPayload(Commit, gc=False):
    did: str = ""
    time: str = ""
    account: AccountChange | None = None


class EventFrame(Struct, gc=False):
    """A frame of `subscribeEvents`, which succeeds the frozen `/subscribe`. It holds the same facts in other places."""

    payload: EventPayload


_PROFILE = msgspec.json.Decoder(Profile)
_FRAME = msgspec.json.Decoder(Frame)
_EVENT_FRAME = msgspec.json.Decoder(EventFrame)


class BlueskySource:
    def __init__(self, settings: BlueskySettings, context: SourceContext) -> None:
        self._settings, self._context = settings, context
        self._successor = settings.url.endswith("subscribeEvents")
        self._keywords = KeywordMatcher(settings.keyword_groups()) if settings.keywords else None
        self._names = {name: name for name in settings.accounts if name.startswith("did:")}  # By DID.
        self._unresolved = [name for name in settings.accounts if name not in self._names]
        self._authors: set[str] | None = None  # The DIDs whose posts were read.
        self._resolver = ServiceClient(context)
        self._profiles = ServiceClient(context, seconds=1)  # A post waits for its author's handle.
        self._next_lookup = 0
        self._handle = lru_cache(maxsize=10_000)(self._ask_for_handle)

    def read(self) -> None:
        """Read one connection, from the cursor on."""
        while self._unresolved:
            self._resolve(self._unresolved[0])
            del self._unresolved[0]
        if not self._names and not self._keywords:
            self._unresolved = list(self._settings.accounts)
            raise SourceError(" ".join(self._context.warnings.values()), 400, needs="settings")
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
                self._listen(socket, since - REWIND, everyone=not wanted)
        except InvalidStatus as error:
            status = error.response.status_code
            advice = " If that goes on, check url under [bluesky]." if status in (404, 410) else ""
            raise SourceError(f"Bluesky answered {status}.{advice}", status) from error
        except (OSError, WebSocketException) as error:
            raise SourceError(f"Bluesky is disconnected ({self._settings.url}: {error}).") from error

    def _resolve(self, handle: str) -> None:
        url = f"{self._settings.resolver_url.rstrip('/')}/xrpc/com.atproto.identity.resolveHandle"
        try:
            response, content = self._resolver.request(url, params={"handle": handle}, expect=[400])
            if response.is_success:
                self._names[decode(content, _PROFILE).did] = handle
        except (SourceError, ValueError) as error:
            status = error.status if isinstance(error, SourceError) else 0
            raise SourceError(
                f"Bluesky cannot look up {handle}. If that goes on, check resolver_url under [bluesky].", status
            ) from error
        # An account that changed its handle should not stop the others.
        unknown = f"Bluesky has no account {handle}. Check accounts under [bluesky]."
        self._context.warn(handle, None if response.is_success else unknown)
        self._context.idle = 0

    def _ask_for_handle(self, did: str) -> str | None:
        """Look a handle up, or raise SourceError. Lookups get a tenth of the time, so that posts do not fall behind."""
        clock, url = self._context.clock, f"{self._settings.resolver_url.rstrip('/')}/xrpc/app.bsky.actor.getProfile"
        if (began := clock.now()) < self._next_lookup:
            raise SourceError("There is no time for a lookup.")
        saved_up, self._next_lookup = max(self._next_lookup, began - 5 * MINUTE), began + MINUTE  # In case it fails.
        response, content = self._profiles.request(url, params={"actor": did}, expect=[400])
        name = decode(content, _PROFILE).name if response.is_success else did
        self._next_lookup = saved_up + 10 * (clock.now() - began)
        return None if name == did else name

    def _listen(self, socket: ClientConnection, since: int, *, everyone: bool) -> NoReturn:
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
                if frame.time_us >= since * 1000:  # A server may start an hour before the cursor.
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
        return Frame(event.did, to_ms(time) * 1000, event, event.account) if time else None

    def _wanted(self, frame: Frame) -> Post | None:
        commit, name = frame.commit, self._names.get(frame.did)
        if commit and commit.record:
            if name or (self._keywords and self._keywords.match(commit.record.text or "")):
                return (post := frame.post()) and self._named(post, frame.did)
        elif commit and commit.operation == "delete" and commit.collection == POSTS:
            self._context.delete(f"at://{frame.did}/{POSTS}/{commit.rkey}")
        elif frame.account and frame.account.status in _GONE and (name or frame.did in self._read_authors()):
            return account_deletion("bluesky", name or frame.did, frame.seen)
        return None

    def _read_authors(self) -> set[str]:
        if self._authors is None:
            self._authors = {key[5:].partition("/")[0] for key in self._context.stored_ids()}
        return self._authors

    def _named(self, post: Post, did: str) -> Post:
        """Give a post its author as the settings write it. A DID stays the author, and gets its handle to show."""
        self._read_authors().add(did)
        if (name := self._names.get(did, did)) == did:
            with suppress(SourceError, ValueError):
                return replace(post, author_name=self._handle(did))
        return replace(post, author=name)
