"""Reads the frames of Bluesky's Jetstream as posts, live or recorded."""

from msgspec import Struct

from ..model.posts import Post
from ..model.times import from_ms
from .decoding import parse_language, parse_time

POSTS = "app.bsky.feed.post"
_LAST_MICROSECOND = 253_402_300_799_000_000  # Of the year 9999.


class PostRecord(Struct, rename="camel", gc=False):
    text: str | None = None
    created_at: str | None = None
    langs: list[str] | None = None


class Commit(Struct, gc=False):
    operation: str = ""
    collection: str = ""
    rkey: str = ""
    rev: str = ""
    record: PostRecord | None = None


class Frame(Struct, gc=False):
    did: str
    time_us: int  # When Jetstream saw it, which is also the cursor.
    commit: Commit | None = None

    def post(self) -> Post | None:
        """Return the post, or None for a like, a deletion and so on. The author is a DID: frames carry no handles."""
        commit = self.commit
        if not (commit and commit.collection == POSTS and (record := commit.record) and record.text is not None):
            return None
        seen = from_ms(min(max(self.time_us, 0), _LAST_MICROSECOND) // 1000)
        uri, edited = f"at://{self.did}/{POSTS}/{commit.rkey}", commit.operation == "update"
        return Post(
            id=f"{uri}#{commit.rev or self.time_us}" if edited else uri,
            # The poster's own client sets the date. It may be an old post brought over, but none is from the future.
            created_at=min(parse_time(record.created_at or "") or seen, seen),
            author=self.did,
            text=record.text,
            original_id=uri if edited else None,
            source="bluesky",
            url=f"https://bsky.app/profile/{self.did}/post/{commit.rkey}",
            language=parse_language(record.langs[0]) if record.langs else None,
        )
