"""Reads Bluesky's posts: the frames of Jetstream, and the replies of its API."""

from collections.abc import Iterator
from datetime import datetime

from msgspec import Struct, field
from msgspec.structs import replace

from ...model.posts import Post
from ...model.times import from_ms
from .decoding import parse_language, parse_time

POSTS = "app.bsky.feed.post"
_LAST_MICROSECOND = 253_402_300_799_000_000  # Of the year 9999.


class BlueskyRecord(Struct, gc=False):
    text: str | None = None
    written: str | None = field(name="createdAt", default=None)
    created_at: str | None = None  # As Python's client writes it.
    langs: list[str] | None = None

    def post(self, uri: str, seen: datetime | None) -> Post | None:
        """Return the post, with its author's DID. `seen` is when the network first had it."""
        if self.text is None or not uri.startswith("at://"):
            return None
        did, key = uri[5:].partition("/")[0], uri.rpartition("/")[2]
        # The poster's own client sets the date. It may be an old post brought over, but none is from the future.
        time = parse_time(self.written or self.created_at or "") or seen
        return Post(
            id=uri,
            created_at=min(time, seen) if time and seen else time,
            author=did,
            text=self.text,
            source="bluesky",
            url=f"https://bsky.app/profile/{did}/post/{key}",
            language=parse_language(self.langs[0]) if self.langs else None,
        )


class Commit(Struct, gc=False):
    operation: str = ""
    collection: str = ""
    rkey: str = ""
    rev: str = ""
    record: BlueskyRecord | None = None


class AccountChange(Struct, gc=False):
    status: str | None = None  # Why it is not active, if it is not.


class Frame(Struct, gc=False):
    """A message of Jetstream."""

    did: str
    time_us: int  # When Jetstream saw it, which is also the cursor.
    commit: Commit | None = None
    account: AccountChange | None = None

    @property
    def seen(self) -> datetime:
        return from_ms(min(max(self.time_us, 0), _LAST_MICROSECOND) // 1000)

    def posts(self) -> Iterator[Post | None]:
        yield self.post()

    def post(self) -> Post | None:
        """Return the post, or None for a like, a deletion and so on. The author is a DID: frames carry no handles."""
        commit = self.commit
        if not (commit and commit.collection == POSTS and commit.record):
            return None
        post = commit.record.post(f"at://{self.did}/{POSTS}/{commit.rkey}", self.seen)
        if post and commit.operation == "update":
            return replace(post, id=f"{post.id}#{commit.rev or self.time_us}", original_id=post.id)
        return post


class Profile(Struct, gc=False):
    did: str
    handle: str = ""

    @property
    def name(self) -> str:
        return self.did if self.handle in ("", "handle.invalid") else self.handle


class RepostReason(Struct, rename="camel", gc=False):
    by: Profile | None = None  # A pinned post has a reason too, with no one in it.
    uri: str | None = None
    indexed_at: str = ""


class PostView(Struct, rename="camel", gc=False):
    """A post in a reply of the API: alone, as an item of a feed, in a thread, or as a repository's record."""

    uri: str = ""
    author: Profile | None = None
    record: BlueskyRecord | None = None
    value: BlueskyRecord | None = None
    indexed_at: str = ""
    post: "PostView | None" = None
    reason: RepostReason | None = None
    parent: "PostView | None" = None
    replies: "list[PostView] | None" = None

    def posts(self) -> Iterator[Post | None]:
        yield from self.parent.posts() if self.parent else ()
        view, reason = self.post or self, self.reason
        record = view.record or view.value
        if post := record.post(view.uri, parse_time(view.indexed_at)) if record else None:
            post = replace(post, author=view.author.name) if view.author else post
            if reason and reason.by:
                key, time = reason.uri or f"{post.id}#{reason.by.did}", parse_time(reason.indexed_at) or post.created_at
                post = replace(post, id=key, created_at=time, original_id=post.id, poster=reason.by.name)
            yield post
        for reply in self.replies or ():
            yield from reply.posts()
