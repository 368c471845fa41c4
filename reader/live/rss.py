"""Follows RSS and Atom feeds, by asking each whether it has changed."""

import re
from collections.abc import Callable
from hashlib import blake2b
from typing import Annotated
from urllib.parse import urlsplit

from msgspec import Meta
from msgspec.structs import replace

from ...model.times import from_ms
from ...transport.access import is_loopback
from ..formats.rss import FEED_START, read_feed
from .client import ServiceClient, without_secrets
from .settings import KeywordMatcher, SourceSettings, check_names
from .source import DAY, RECENT, SECOND, SourceContext, SourceError


class RssSettings(SourceSettings, kw_only=True):
    name, title = "rss", "RSS"

    feeds: list[str] | dict[str, str] = []  # URLs, or URLs under the names that their posts get as author.
    poll_seconds: Annotated[float, Meta(ge=1, le=86_400)] = 60

    def __post_init__(self) -> None:
        super().__post_init__()
        check_names(
            list(self.authors()), re.compile(r"https?://[^\s/]+\S*"), "a feed's URL, which starts with https://"
        )
        for url in map(urlsplit, self.authors()):
            if url.scheme == "http" and url.password and not is_loopback(url.hostname or ""):
                raise ValueError(f"The feed at {url.hostname} would carry its password in the clear. Use https")

    def authors(self) -> dict[str, str]:
        """Return each feed's author, by its URL."""
        if isinstance(self.feeds, dict):
            return {url: name for name, url in self.feeds.items()}
        return {url: urlsplit(url).hostname or "" for url in self.feeds}

    def follows_something(self) -> bool:
        return bool(self.feeds)

    def open(self, context: SourceContext) -> Callable[[], None]:
        return RssSource(self, context).poll


class RssSource:
    def __init__(self, settings: RssSettings, context: SourceContext) -> None:
        self._settings, self._context = settings, context
        self._client = ServiceClient(context)
        self._keywords = KeywordMatcher(settings.keyword_groups()) if settings.keywords else None
        self._authors = settings.authors()
        self._conditions: dict[str, dict[str, str]] = {}  # The headers that ask each feed whether it has changed.
        self._read_at = dict.fromkeys(self._authors, context.cursor.through)
        self._not_before = dict.fromkeys(self._authors, 0)

    def poll(self) -> None:
        """Read each feed once, and wait until the next poll is due. One that fails does not stop the others."""
        context, began = self._context, self._context.clock.now()
        for url in self._authors:
            try:
                if began >= self._not_before[url]:
                    self._read(url)
                    self._read_at[url] = began
                    context.warn(url, None)
            except SourceError as error:
                self._not_before[url] = context.clock.now() + error.wait
                context.warn(url, f"The feed {without_secrets(url)} cannot be read: {error}")
            context.idle = 0
        times = self._read_at.values()
        context.deliver(watermark=min(times), cursor=replace(context.cursor, through=max(times)))
        if all(url in context.warnings for url in self._authors):
            raise SourceError("No feed can be read.", 503, wait=min(self._not_before.values()) - context.clock.now())
        context.pause_until(began + round(self._settings.poll_seconds * SECOND))

    def _read(self, url: str) -> None:
        context = self._context
        response, content = self._client.request(url, headers=self._conditions.get(url), expect=[304], redirects=True)
        if response.status_code == 304:
            return
        if not FEED_START.match(content):
            raise SourceError("It is neither RSS nor Atom.")
        try:
            posts = [entry.post for entries in read_feed([content], self._authors[url]) for entry in entries]
        except ValueError as error:
            raise SourceError(f"Its XML is damaged ({error}).") from error
        mark = blake2b(url.encode(), digest_size=8).hexdigest()  # The URL may hold a key.
        if known := mark in context.cursor.marks:
            since = context.cursor.through - 7 * DAY
        else:  # What a feed holds when it is first read is old news, unless its date says otherwise.
            since = context.cursor.through - RECENT
        undated = from_ms(context.clock.now() if known else 0)
        posts = [replace(post, created_at=post.created_at or undated) for post in reversed(posts) if post.text]
        wanted = [post for post in posts if not self._keywords or self._keywords.match(post.text)]
        context.deliver_changes(wanted, since=since, marks={mark: ""})
        asks = {
            "If-None-Match": response.headers.get("etag"),
            "If-Modified-Since": response.headers.get("last-modified"),
        }
        self._conditions[url] = {name: value for name, value in asks.items() if value and value.isascii()}
