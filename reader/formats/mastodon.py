"""Reads Mastodon's statuses, and the activities of an account's outbox, as posts."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct, field

from ...model.posts import Post
from .decoding import html_to_text, parse_language, parse_time, parse_url


class MastodonAccount(Struct, gc=False):
    acct: str  # With "@server", unless the account is on the server that was asked.
    id: str | int = ""


class MastodonStatus(Struct, gc=False):
    id: str | int
    created_at: str
    content: str
    account: MastodonAccount
    spoiler_text: str | None = None
    visibility: str = "public"
    url: str | None = None
    language: str | None = None
    reblog: "MastodonStatus | None" = None

    def posts(self) -> Iterator[Post | None]:
        yield self.post()

    def post(self) -> Post | None:
        """Return the post, or None if it was meant only for followers or for those whom it mentions."""
        shown = self.reblog or self
        if shown.visibility not in ("public", "unlisted"):
            return None
        return Post(
            id=str(self.id),
            created_at=parse_time(self.created_at),
            author=shown.account.acct,
            text=_text(shown.spoiler_text, shown.content),
            original_id=str(shown.id) if self.reblog else None,
            source="mastodon",
            poster=self.account.acct if self.reblog else None,
            url=parse_url(shown.url),
            language=parse_language(shown.language),
        )


class ActivityNote(Struct, gc=False):
    id: str
    content: str = ""
    published: str = ""
    summary: str | None = None
    url: Any = None
    by_language: dict[str, str] | None = field(name="contentMap", default=None)


class Activity(Struct, gc=False):
    """An item of outbox.json, which has the form of ActivityPub."""

    type: str
    actor: str  # Such as https://example.org/users/amal.
    object: ActivityNote | str  # A boost has only the other post's address.
    published: str = ""
    to: list[str] | str | None = None
    cc: list[str] | str | None = None

    def posts(self) -> Iterator[Post | None]:
        """Yield the post, or None for a boost and for what was not public."""
        note, public = self.object, self.to is None or "Public'" in str([self.to, self.cc])
        if self.type != "Create" or isinstance(note, str) or not public:
            yield None
            return
        server, _, path = self.actor.partition("://")[2].partition("/")
        number = note.id.rpartition("/")[2]  # The id that its own server's API gives it.
        yield Post(
            id=number if number.isdecimal() and len(number) > 14 else note.id,
            created_at=parse_time(note.published or self.published),
            author=f"{path.rpartition('/')[2].removeprefix('@')}@{server}",
            text=_text(note.summary, note.content),
            source="mastodon",
            url=parse_url(note.url if isinstance(note.url, str) else note.id),
            language=parse_language(next(iter(note.by_language or ()), None)),
        )


def _text(warning: str | None, content: str) -> str:
    """Return a status's words, under its content warning, which often says what happened."""
    return f"{warning}\n{html_to_text(content)}".strip() if warning else html_to_text(content)
