"""Bluesky's Jetstream frames as posts, live or recorded."""

import msgspec
from msgspec import Struct

from ..model.posts import Post
from ..model.times import from_ms
from .decoding import decode
from .tweets import parse_time

POSTS = "app.bsky.feed.post"
_LAST_MICROSECOND = 253_402_300_799_000_000  # Of the year 9999.


class Record(Struct, rename="camel", gc=False):
    text: str | None = None
    created_at: str | None = None


class Commit(Struct, gc=False):
    operation: str = ""
    collection: str = ""
    rkey: str = ""
    rev: str = ""
    record: Record | None = None


class Frame(Struct, gc=False):
    did: str
    time_us: int  # When Jetstream saw it, which is also the cursor.
    commit: Commit | None = None

    def post(self) -> Post | None:
        """None for a like, a deletion, a change of handle and so on. The author is a DID: frames carry no handles."""
        commit = self.commit
        if not (commit and commit.collection == POSTS and commit.record and commit.record.text is not None):
            return None
        # The poster's own client sets the date. It may be an old post brought over, but none comes from the future.
        seen = from_ms(min(max(self.time_us, 0), _LAST_MICROSECOND) // 1000)
        time = min(parse_time(commit.record.created_at or "") or seen, seen)
        uri = f"at://{self.did}/{POSTS}/{commit.rkey}"
        key, original = (f"{uri}#{commit.rev or self.time_us}", uri) if commit.operation == "update" else (uri, None)
        return Post(id=key, created_at=time, author=self.did, text=commit.record.text, original_id=original)


_FRAME = msgspec.json.Decoder(Frame)


def frame(data: bytes | str) -> Frame:
    """Raises ValueError."""
    return decode(data, _FRAME)
