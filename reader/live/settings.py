"""The `[x]` and `[bluesky]` tables of roadpulse.toml."""

import re
from typing import Annotated, Literal
from urllib.parse import urlsplit

from msgspec import Meta, Struct

from ...transport.access import is_loopback

TOKEN_VARIABLE = "X_BEARER_TOKEN"

Keyword = str | list[str]
"""A word or phrase, or several that must all be in the post."""

_X_NAME = re.compile(r"\w{1,15}", re.ASCII)
_BLUESKY_NAME = re.compile(r"did:[a-z]+:[\w.:%-]+|([a-z0-9-]+\.)+[a-z0-9-]+", re.ASCII)


class Following(Struct, kw_only=True, forbid_unknown_fields=True):
    """A post is read if it is by any of the accounts, or has any of the keywords."""

    accounts: list[str] = []
    keywords: list[Keyword] = []
    silence_minutes: Annotated[int, Meta(ge=1)] = 720

    def __post_init__(self) -> None:
        self.accounts = [name.strip().removeprefix("@") for name in self.accounts]
        if not all(group and all(group) for group in self.keyword_groups()):
            raise ValueError("A keyword is empty, and would match every post. Take it out")

    def keyword_groups(self) -> list[list[str]]:
        groups = ([keyword] if isinstance(keyword, str) else keyword for keyword in self.keywords)
        return [[" ".join(re.sub(r'["\\]', " ", phrase).split()) for phrase in group] for group in groups]

    def follows_something(self) -> bool:
        return bool(self.accounts or self.keywords)


class XSettings(Following, kw_only=True):
    queries: list[str] = []  # In X's own syntax.
    mode: Literal["stream", "poll"] = "stream"
    poll_seconds: Annotated[float, Meta(ge=1, le=600)] = 60
    backfill: Annotated[int, Meta(ge=0, le=3200)] = 0  # Posts from each account's timeline, once.
    daily_reads: Annotated[int, Meta(ge=1)] = 500
    url: str = "https://api.x.com"

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_names(self.accounts, _X_NAME, "an account on X. Write the name that follows the @, such as city_roads")
        _check_url(self.url, "https", "http")
        if not all(query.strip() for query in self.queries):
            raise ValueError("A query is empty. Take it out")
        if (wanted := self.backfill * len(self.accounts)) > self.daily_reads:
            raise ValueError(f"The backfill takes {wanted} reads. Lower backfill, or raise daily_reads above that")
        address = urlsplit(self.url)
        if address.scheme == "http" and not is_loopback(address.hostname or ""):
            raise ValueError(f"{self.url} would carry the token in the clear. Use https")

    def follows_something(self) -> bool:
        return super().follows_something() or bool(self.queries)


class BlueskySettings(Following, kw_only=True):
    url: str = "wss://jetstream.us-east.bsky.network/subscribe"
    resolver_url: str = "https://public.api.bsky.app"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.accounts = [name if name.startswith("did:") else name.lower() for name in self.accounts]
        _check_names(self.accounts, _BLUESKY_NAME, "a Bluesky account. Write a DID or a whole handle: name.bsky.social")
        _check_url(self.url, "wss", "ws")
        _check_url(self.resolver_url, "https", "http")


def _check_names(names: list[str], form: re.Pattern[str], what: str) -> None:
    for name in names:
        if not form.fullmatch(name):
            raise ValueError(f"{name!r} is not {what}")


def _check_url(url: str, *schemes: str) -> None:
    address = urlsplit(url)
    if address.scheme not in schemes or not address.hostname or address.port == 0 or address.query:
        raise ValueError(f"{url!r} should be a URL that starts with {schemes[0]}:// and has no query")
