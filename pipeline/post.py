"""A post, and the message that carries it from a publisher to a collection reader."""

from datetime import datetime

from msgspec import Struct

from ..transport.line import credit

MAX_TEXT = 30_000
"""The most characters in a post. X's longest have 25,000."""


class Post(Struct, kw_only=True, frozen=True, omit_defaults=True, gc=False):
    """What someone wrote. As JSON it is a line of a recording, and the body of a message on the broker."""

    id: str
    created_at: datetime | None = None  # In UTC. Only `annotate` takes posts with no time.
    author: str | None = None  # With no "@". For a retweet that the source marks as one, the first author.
    text: str
    original_id: str | None = None  # The post that this one retweets or edits.

    def credit(self) -> tuple[str | None, str]:
        return credit(self.author, self.text)


class Stamp(Struct, frozen=True, gc=False):
    """A message's place in its publisher's order."""

    run: str
    seq: int  # From 0, with no gaps.
    sent: int = 0  # The publisher's wall clock in milliseconds, or 0 in a replay.


class Message(Struct, frozen=True, gc=False):
    post: Post
    stamp: Stamp | None = None


def tick(time: datetime) -> Post:
    """A post with no id and no words, which only says that time has passed."""
    return Post(id="", created_at=time, text="")
