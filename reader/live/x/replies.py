"""What X's replies hold around their posts: what they cost, the next page, and what went wrong."""

import msgspec
from msgspec import Struct

from ....model.posts import Post
from ....model.times import to_ms
from ...decoding import decode
from ...tweets import posts_in, time_of_id


class Item(Struct):
    """A post, a user or a rule."""

    id: str
    username: str = ""
    value: str = ""
    tag: str | None = None


class Includes(Struct):
    users: list[Item] = []
    tweets: list[Item] = []
    posts: list[Item] = []


class Paging(Struct):
    next_token: str | None = None


class Problem(Struct):
    title: str = ""
    detail: str = ""
    message: str = ""
    details: list[str] = []
    connection_issue: str = ""

    def __str__(self) -> str:
        return " ".join(self.details) or self.message or self.detail or self.title


class Reply(Problem):
    """The body of a reply, or a line of the stream. A refusal has its problem at the top, in `errors`, or both."""

    data: Item | list[Item] = []
    includes: Includes = msgspec.field(default_factory=Includes)
    meta: Paging = msgspec.field(default_factory=Paging)
    errors: list[Problem] = []
    matching_rules: list[Item] = []

    @property
    def items(self) -> list[Item]:
        return self.data if isinstance(self.data, list) else [self.data]

    @property
    def problem(self) -> Problem:
        return self.errors[0] if self.errors else self


_REPLY = msgspec.json.Decoder(Reply)


def reply_in(content: bytes) -> Reply:
    """Raises ValueError."""
    return decode(content, _REPLY)


def timed_posts_in(content: bytes) -> list[tuple[int, Post]]:
    """Each post with the time in its id, which is what search goes by. Raises ValueError."""
    return [(to_ms(time), post) for post in posts_in(content) if (time := time_of_id(post.id) or post.created_at)]
