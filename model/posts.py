"""A post: what someone wrote, and where it came from."""

import re
from datetime import datetime
from typing import Literal

from msgspec import Struct

MAX_TEXT = 30_000
"""The most characters in a post. X's longest have 25,000."""

_TYPED_RETWEET = re.compile(r"""(?:["“]?[RM]T:? ?@([\w.-]*\w):?\s*)+""", re.IGNORECASE)


class Point(Struct, frozen=True, gc=False):
    """Where a post says that it was written: a geotag, or a shared location."""

    lat: float
    lon: float
    precision_m: float = 0  # A tag for a whole city has that city's radius.


class Post(Struct, kw_only=True, frozen=True, omit_defaults=True, gc=False):
    """What someone wrote. As JSON it is a line of a recording, and the body of a message on the broker.

    Ids and account names mean something only within their `source`.
    """

    id: str
    created_at: datetime | None = None  # In UTC. Only `annotate` takes posts with no time.
    author: str | None = None  # Who is credited, with no "@". For a retweet that the source marks, the first author.
    text: str
    original_id: str | None = None  # The post that this one retweets, edits or deletes.
    source: str | None = None  # Such as "x" or "bluesky". None when a file does not say.
    poster: str | None = None  # The account that sent it, when that is not the author.
    author_name: str | None = None  # What to show when `author` is an id. Others may take it, so it proves nothing.
    url: str | None = None
    language: str | None = None  # An ISO 639 code.
    point: Point | None = None
    deletes: Literal["post", "account"] | None = None  # It only says that `original_id`, or `author`, is gone.


def tick(time: datetime) -> Post:
    """Return a post with no id and no words, which only says that time has passed."""
    return Post(id="", created_at=time, text="")


def split_credit(text: str) -> tuple[str | None, str]:
    """Return the name that a typed retweet credits, if any, and its words: "RT @a: MT @b: jam" gives ("b", "jam")."""
    prefix = _TYPED_RETWEET.match(text)
    return (prefix[1], text[prefix.end() :]) if prefix else (None, text)


def account_name(name: str, source: str | None = None) -> str:
    """Return an account's name in the form in which accounts are compared: "@Ann" gives "ann".

    X's, Bluesky's and Mastodon's names cannot be mistaken for each other. Any other source's name is put in front,
    as in "telegram:ann", so that nobody gains an account's trust by taking its name elsewhere.
    """
    name = name.strip().removeprefix("@").lower()
    is_plain = source in (None, "x", "bluesky") or (source == "mastodon" and "@" in name)
    return name if is_plain or not name else f"{source}:{name}"
