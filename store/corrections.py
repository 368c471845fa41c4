"""What operators put right: reports dismissed or moved, and accounts muted. Each returns the keys of the posts."""

from msgspec.structs import replace

from ..model.annotated import Spot
from ..model.errors import NotFoundError, RoadpulseError
from ..model.posts import account_name
from . import blocks, posts
from .sql import Db


def dismiss(db: Db, post_id: str, dismissed: bool = True) -> list[int]:
    """Take a post off the map and out of searches, or put it back."""
    key = _key_of(db, post_id)
    db.execute("UPDATE posts SET dismissed = ? WHERE key = ?", (dismissed, key))
    return [key]


def move(db: Db, post_id: str, spot: Spot | None) -> list[int]:
    """Give a report one location in place of all of its own, with the main one's level. None undoes that."""
    key = _key_of(db, post_id)
    post = posts.records(db, "key = ?", key)[0].post
    if post.kind == "other":
        raise RoadpulseError("That post is not a report, so it has no place on the map.")
    if spot:
        level = (post.locations[0].level if post.locations else None) or post.level
        posts.add_locations(db, [(key, 0, False, replace(spot, level=level))], moved=True)
    db.execute("UPDATE posts SET moved = ? WHERE key = ?", (spot is not None, key))
    blocks.outdate(db, [key])
    return [key]


def mute(db: Db, author: str, muted: bool = True) -> list[int]:
    """Count an account's posts as dismissed, the earlier ones too, or undo that."""
    if not (account := account_name(author)):
        raise RoadpulseError("Name the author.")
    db.execute("INSERT OR IGNORE INTO muted VALUES (?)" if muted else "DELETE FROM muted WHERE account = ?", (account,))
    return [key for (key,) in db.execute("SELECT key FROM posts WHERE account = ?", (account,))]


def muted(db: Db) -> list[str]:
    return [account for (account,) in db.execute("SELECT account FROM muted ORDER BY account")]


def dismissed(db: Db) -> list[int]:
    return [key for (key,) in db.execute("SELECT key FROM posts WHERE dismissed")]


def _key_of(db: Db, post_id: str) -> int:
    """Return a post's key. Of several with one id, it is the last to come."""
    if not (keys := posts.keys_of(db, [post_id])):
        raise NotFoundError("The store has no post with that id.")
    return keys[-1]
