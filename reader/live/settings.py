"""What to follow: the sources' tables in roadpulse.toml, and the matching of their keywords."""

import pkgutil
import re
import unicodedata
from collections.abc import Callable, Sequence
from importlib.metadata import entry_points
from typing import Annotated, ClassVar, Literal
from urllib.parse import urlsplit

from msgspec import Meta, Struct

from ...transport.access import is_loopback
from .source import SourceContext

SOURCES = {
    "x": "settings:XSettings",
    "bluesky": "settings:BlueskySettings",
    "mastodon": "mastodon:MastodonSettings",
    "telegram": "telegram:TelegramSettings",
    "rss": "rss:RssSettings",
}
"""The class of each source's table. Other packages add theirs as entry points."""

ENTRY_POINTS = "roadpulse.sources"

_X_NAME = re.compile(r"\w{1,15}", re.ASCII)
_BLUESKY_NAME = re.compile(r"did:[a-z]+:[\w.:%-]+|([a-z0-9-]+\.)+[a-z0-9-]+", re.ASCII)
_LAST_SPACED = "\u058f"  # Latin, Greek, Cyrillic and Armenian. Later scripts join words, or join endings to them.


class SourceSettings(Struct, kw_only=True, forbid_unknown_fields=True):
    """A live source's table. Each source has a subclass, which adds its own keys and says how to read it."""

    name: ClassVar[str]  # Of its table and its files, and the `source` of its posts.
    title: ClassVar[str]  # What messages call it.

    keywords: list[str | list[str]] = []  # A word or phrase, or several that must all be in the post.
    silence_minutes: Annotated[int, Meta(ge=1)] = 720

    def __post_init__(self) -> None:
        if not all(group and all(group) for group in self.keyword_groups()):
            raise ValueError("A keyword is empty, and would match every post. Take it out")

    def keyword_groups(self) -> list[list[str]]:
        groups = ([keyword] if isinstance(keyword, str) else keyword for keyword in self.keywords)
        return [[" ".join(re.sub(r'["\\]', " ", phrase).split()) for phrase in group] for group in groups]

    def follows_something(self) -> bool:
        """Say whether the table asks for anything. One that does not is off."""
        return True

    def open(self, context: SourceContext) -> Callable[[], None]:
        """Return the function that reads one connection, or makes one poll, and delivers its posts to `context`."""
        raise NotImplementedError


class AccountSettings(SourceSettings, kw_only=True):
    """The table of a social network. A post is read if it is by any of the accounts, or has any of the keywords."""

    accounts: list[str] = []

    def __post_init__(self) -> None:
        super().__post_init__()
        self.accounts = [name.strip().removeprefix("@") for name in self.accounts]

    def follows_something(self) -> bool:
        return bool(self.accounts or self.keywords)


class XSettings(AccountSettings, kw_only=True):
    name, title = "x", "X"

    queries: list[str] = []  # In X's own syntax.
    mode: Literal["stream", "poll"] = "stream"
    poll_seconds: Annotated[float, Meta(ge=1, le=600)] = 60
    backfill: Annotated[int, Meta(ge=0, le=3200)] = 0  # Posts from each account's timeline, once.
    daily_reads: Annotated[int, Meta(ge=1)] = 500
    url: str = "https://api.x.com"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_names(self.accounts, _X_NAME, "an account on X. Write the name that follows the @, such as city_roads")
        check_url(self.url, "https", "http", gets_token=True)
        if not all(query.strip() for query in self.queries):
            raise ValueError("A query is empty. Take it out")
        if (wanted := self.backfill * len(self.accounts)) > self.daily_reads:
            raise ValueError(f"The backfill takes {wanted} reads. Lower backfill, or raise daily_reads above that")

    def follows_something(self) -> bool:
        return super().follows_something() or bool(self.queries)

    def open(self, context: SourceContext) -> Callable[[], None]:
        from .x.source import XSource

        source = XSource(self, context)
        return source.poll if self.mode == "poll" else source.stream


class BlueskySettings(AccountSettings, kw_only=True):
    name, title = "bluesky", "Bluesky"

    url: str = "wss://jetstream.us-east.bsky.network/subscribe"
    resolver_url: str = "https://public.api.bsky.app"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.accounts = [name if name.startswith("did:") else name.lower() for name in self.accounts]
        check_names(self.accounts, _BLUESKY_NAME, "a Bluesky account. Write a DID or a whole handle: name.bsky.social")
        check_url(self.url, "wss", "ws")
        check_url(self.resolver_url, "https", "http")

    def open(self, context: SourceContext) -> Callable[[], None]:
        from .bluesky import BlueskySource

        return BlueskySource(self, context).read


def source_table(name: str) -> type[SourceSettings] | None:
    """Return the class for a table of roadpulse.toml, if a source has that name."""
    if name in SOURCES:
        return pkgutil.resolve_name(f"{__package__}.{SOURCES[name]}")
    return next((entry.load() for entry in entry_points(group=ENTRY_POINTS, name=name)), None)


def check_names(names: list[str], form: re.Pattern[str], what: str) -> None:
    for name in names:
        if not form.fullmatch(name):
            raise ValueError(f"{name!r} is not {what}")


def check_url(url: str, *schemes: str, gets_token: bool = False) -> None:
    address = urlsplit(url)
    if address.scheme not in schemes or not address.hostname or address.port == 0 or address.query:
        raise ValueError(f"{url!r} should be a URL that starts with {schemes[0]}:// and has no query")
    if gets_token and address.scheme != schemes[0] and not is_loopback(address.hostname):
        raise ValueError(f"{url} would carry the token in the clear. Use {schemes[0]}")


class KeywordMatcher:
    """Matches a text that has every phrase of any one group, as whole words and in any case."""

    def __init__(self, groups: Sequence[Sequence[str]]) -> None:
        self._groups = [[_pattern(_fold(phrase)) for phrase in group] for group in groups]
        # Nearly every post has none of the words, and a search for bare literals is the quickest way to know.
        self._hints = {_fold(group[0]).split()[0] for group in groups}

    def match(self, text: str) -> bool:
        text = _fold(text)
        for hint in self._hints:
            if hint in text:
                return any(all(pattern.search(text) for pattern in group) for group in self._groups)
        return False


def _fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFKC", text).casefold().replace("’", "'").replace("i\u0307", "i")


def _pattern(phrase: str) -> re.Pattern[str]:
    before = r"(?<!\w)" if _is_spaced(phrase[0]) else ""
    after = r"(?!\w)" if _is_spaced(phrase[-1]) else ""
    return re.compile(before + r"\s+".join(map(re.escape, phrase.split())) + after)


def _is_spaced(character: str) -> bool:
    return character.isalnum() and (character <= _LAST_SPACED or "\u1e00" <= character <= "\u1fff")
