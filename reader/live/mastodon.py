"""Follows hashtags and accounts on a Mastodon server by polling, and with a token by its stream as well."""

import logging
import re
from collections.abc import Callable
from contextlib import ExitStack
from typing import Annotated, Any
from urllib.parse import quote

import msgspec
from msgspec import Meta, Raw, Struct
from msgspec.structs import replace
from websockets.exceptions import WebSocketException
from websockets.sync.client import ClientConnection, connect

from ...model.posts import Post
from ...model.times import to_ms
from ..formats.decoding import T, decode, parse_time
from ..formats.mastodon import MastodonAccount, MastodonStatus
from .client import ServiceClient, read_token
from .settings import AccountSettings, KeywordMatcher, check_names, check_url
from .source import DAY, MINUTE, RECENT, SECOND, SourceContext, SourceError

TOKEN_VARIABLE = "MASTODON_TOKEN"
PAGE = 40
PAGES_A_POLL = 10

RECHECK = 5 * MINUTE
"""How often the latest posts are asked for again, to find their edits and deletions."""

_RECHECKED, _IDS_AT_ONCE = 100, 20
_PER_TIMELINE = 1200  # Milliseconds. A server allows 300 requests in five minutes.
_NAME = re.compile(r"[\w.-]+(@[\w.:-]+)?")
_NO_LOG = logging.Logger("unused", logging.CRITICAL)  # websockets would log the token with the headers.


class MastodonSettings(AccountSettings, kw_only=True):
    name, title = "mastodon", "Mastodon"

    url: str = "https://mastodon.social"
    poll_seconds: Annotated[float, Meta(ge=1, le=3600)] = 30

    def __post_init__(self) -> None:
        super().__post_init__()
        self.url = self.url.rstrip("/")
        check_names(self.accounts, _NAME, "an account on Mastodon. Write it as name@example.org")
        check_url(self.url, "https", "http", gets_token=True)

    def open(self, context: SourceContext) -> Callable[[], None]:
        return MastodonSource(self, context).poll


class StreamEvent(Struct):
    stream: list[str] = []
    event: str = ""
    payload: Any = None
    error: str = ""


_LIST = msgspec.json.Decoder(list[Raw])
_STATUS = msgspec.json.Decoder(MastodonStatus)
_ACCOUNT = msgspec.json.Decoder(MastodonAccount)
_EVENT = msgspec.json.Decoder(StreamEvent)
_OBJECT = msgspec.json.Decoder(dict[str, Any])


class MastodonSource:
    """Polls timelines, and listens to the stream between polls. Only polls move the cursor, so no post is lost."""

    def __init__(self, settings: MastodonSettings, context: SourceContext) -> None:
        self._settings, self._context = settings, context
        self._token = read_token(TOKEN_VARIABLE)
        self._client = ServiceClient(context, token=self._token)
        self._keywords = KeywordMatcher(groups := settings.keyword_groups())
        # A group with no hashtag has "", and is looked for in the server's public timeline.
        self._tags = sorted({next((each[1:] for each in group if re.fullmatch(r"#\S+", each)), "") for group in groups})
        self._timelines = {
            f"/timelines/tag/{quote(tag, safe='')}" if tag else "/timelines/public": tag for tag in self._tags
        }
        self._unresolved = list(settings.accounts)
        self._names: dict[str, str] = {}  # As the settings write them, by the server's id.
        self._socket: ClientConnection | None = None
        self._open = context.on_stop.enter_context(ExitStack())
        self._rechecked = context.clock.now() - RECHECK
        if not any(mark.startswith(f"{settings.url}/") for mark in context.cursor.marks):  # Ids are a server's own.
            context.cursor = replace(context.cursor, marks={}, versions={})

    def poll(self) -> None:
        """Read every timeline, and then wait, or listen to the stream, until the next poll is due."""
        context, began = self._context, self._context.clock.now()
        self._find_accounts()
        self._open_stream()
        if self._read_timelines(began):
            if began - self._rechecked >= RECHECK:
                self._recheck()
                self._rechecked = began
            due = began + max(round(self._settings.poll_seconds * SECOND), _PER_TIMELINE * len(self._timelines))
            context.paused_until = due
            context.mark_connected()
            self._listen(due)
            context.pause_until(due)

    def _get(self, path: str, decoder: msgspec.json.Decoder[T], **query: Any) -> T | None:
        """Return the server's answer, or None if it has no such thing or does not show it."""
        version = "v2" if path == "/instance" else "v1"
        response, content = self._client.request(
            f"{self._settings.url}/api/{version}{path}", params=query, expect=(401, 403, 404, 410, 422)
        )
        self._context.idle = 0
        if response.status_code == 401 and self._token:
            raise SourceError(f"Mastodon refused the token in {TOKEN_VARIABLE}. Renew it.", 401, needs="settings")
        try:
            return decode(content, decoder) if response.is_success else None
        except ValueError:
            raise SourceError(f"{self._settings.url} did not answer as Mastodon does. Check url.", 200) from None

    def _find_accounts(self) -> None:
        while self._unresolved:
            name = self._unresolved[0]
            if account := self._get("/accounts/lookup", _ACCOUNT, acct=name):
                self._names[str(account.id)] = name
                self._timelines[f"/accounts/{account.id}/statuses"] = ""
            else:
                self._context.warn(
                    name, f"{self._settings.url} shows no account {name}. Check accounts under [mastodon]."
                )
            del self._unresolved[0]
        if not self._timelines:
            self._unresolved = list(self._settings.accounts)
            raise SourceError(" ".join(self._context.warnings.values()), 404, needs="settings")

    def _read_timelines(self, began: int) -> bool:
        """Deliver what is new in every timeline, and say whether that was all."""
        context, posts, marks, reached = self._context, list[Post](), dict[str, str](), began
        for path, tag in self._timelines.items():
            key = self._settings.url + path
            mark = context.cursor.marks.get(key)
            since = context.cursor.through - (DAY if mark else RECENT)
            found = self._read_timeline(path, mark, since)
            advice = f"Set {TOKEN_VARIABLE}, or choose another url under [mastodon]."
            context.warn(path, None if found else f"{self._settings.url} does not show {path}. {advice}")
            if found:
                statuses, marks[key], whole = found
                posts += [post for each in statuses if _time(each) >= since and (post := self._wanted(each, tag))]
                reached = reached if whole else min(reached, max(map(_time, statuses), default=reached))
        if all(path in context.warnings for path in self._timelines):
            raise SourceError("Mastodon shows none of the timelines.", 403, needs="waiting")
        context.deliver_changes(posts, marks=marks)
        context.deliver(watermark=reached, cursor=replace(context.cursor, through=reached))
        return reached == began

    def _read_timeline(self, path: str, mark: str | None, since: int) -> tuple[list[MastodonStatus], str, bool] | None:
        """Return the statuses after a mark, the new mark, and whether that was all. None if the timeline is not shown.

        With no mark, it goes back from the newest status as far as `since`.
        """
        statuses, newest, place = list[MastodonStatus](), mark, {"min_id": mark} if mark else {}
        for _ in range(PAGES_A_POLL):
            if (page := self._get(path, _LIST, limit=PAGE, **place)) is None:
                return None
            statuses += (some := self._statuses(page))
            if some and (mark or not newest):
                newest = str(some[-1].id)
            if not some or len(page) < PAGE or (not mark and _time(some[0]) < since):
                return statuses, newest or "0", True
            place = {"min_id": newest} if mark else {"max_id": str(some[0].id)}
        return statuses, newest or "0", not mark

    def _statuses(self, items: list[Raw] | list[str]) -> list[MastodonStatus]:
        """Decode statuses, which come newest first, and return them oldest first."""
        statuses: list[MastodonStatus] = []
        for item in reversed(items):
            try:
                statuses.append(decode(item if isinstance(item, str) else bytes(item), _STATUS))
            except ValueError as error:
                self._context.skip(error)
        return statuses

    def _wanted(self, status: MastodonStatus, tag: str) -> Post | None:
        if not ((post := status.post()) and post.text):
            return None
        if name := self._names.get(str(status.account.id)):
            return replace(post, poster=name) if status.reblog else replace(post, author=name)
        # The server has its own idea of which spellings are one hashtag.
        return (
            post
            if str(status.id) in self._context.cursor.versions or self._keywords.match(f"{post.text} #{tag}")
            else None
        )

    def _recheck(self) -> None:
        """Ask for the latest posts again. Servers older than 4.3 cannot be asked."""
        latest = list(self._context.cursor.versions)[-_RECHECKED:]
        for start in range(0, len(latest), _IDS_AT_ONCE):
            ids = latest[start : start + _IDS_AT_ONCE]
            if (page := self._get("/statuses", _LIST, **{"id[]": ids})) is None:
                return
            statuses = self._statuses(page)
            self._context.deliver_changes(post for status in statuses if (post := self._wanted(status, "")))
            for key in sorted({*ids} - {str(status.id) for status in statuses}):
                url = f"{self._settings.url}/api/v1/statuses/{quote(key, safe='')}"
                if self._client.request(url, expect=(401, 403, 404, 410, 422))[0].status_code in (404, 410):
                    self._context.delete(key)

    def _open_stream(self) -> None:
        if self._socket or not (self._token and self._tags):
            return
        try:
            url = (self._get("/instance", _OBJECT) or {})["configuration"]["urls"]["streaming"]
            check_url(url, "wss", "ws", gets_token=True)
            headers = {"Authorization": f"Bearer {self._token}"}
            opening = connect(f"{url}/api/v1/streaming", additional_headers=headers, logger=_NO_LOG, close_timeout=0.2)
            self._socket = self._open.enter_context(opening)
            for tag in self._tags:
                stream = {"stream": "hashtag", "tag": tag} if tag else {"stream": "public"}
                self._socket.send(msgspec.json.encode({"type": "subscribe"} | stream), text=True)
            self._context.warn("stream", None)
        except (OSError, WebSocketException, KeyError, TypeError, ValueError) as error:
            self._close_stream(error)

    def _close_stream(self, cause: object) -> None:
        self._open.close()
        self._socket = None
        self._context.clock.check()
        self._context.warn("stream", f"Mastodon's stream is down ({cause}), so posts come only with each poll.")

    def _listen(self, until: int) -> None:
        while self._socket and self._context.clock.now() < until:
            self._context.clock.check()
            try:
                event = decode(self._socket.recv(0.1), _EVENT)
            except TimeoutError:
                continue
            except ValueError as error:
                self._context.skip(error)
                continue
            except (OSError, WebSocketException) as error:
                return self._close_stream(error)
            if event.error:
                self._close_stream(event.error)
            elif event.event == "delete":
                self._context.delete(str(event.payload))
            elif event.event in ("update", "status.update"):
                tag = "".join(event.stream[1:2])
                statuses = self._statuses([str(event.payload)])
                self._context.deliver_changes(post for status in statuses if (post := self._wanted(status, tag)))
        return None


def _time(status: MastodonStatus) -> int:
    return to_ms(time) if (time := parse_time(status.created_at)) else 0
