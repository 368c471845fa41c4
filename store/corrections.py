"""What is put right: reports dismissed, moved or edited, and accounts muted. Each returns the keys of its posts."""

from collections.abc import Mapping

from msgspec.structs import replace

from ..model.annotated import AnnotatedPost, Spot
from ..model.errors import NotFoundError, RoadpulseError
from ..model.posts import account_name
from . import alerts, blocks, copies, posts, words
from .posts import PostRecord
from .sql import EACH, Db, as_json, listed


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


def relocate(db: Db, found: Mapping[int, AnnotatedPost]) -> list[int]:
    """Give the posts with these keys the places and locations that were found for them since they came."""
    keys = [key for (key,) in db.execute(f"SELECT key FROM posts WHERE key IN {EACH}", (listed(found),))]
    for key in keys:
        named = as_json(found[key].places), as_json(found[key].unknown_places)
        db.execute("UPDATE posts SET places = ?, unknown_places = ? WHERE key = ?", (*named, key))
        db.execute("DELETE FROM locations WHERE post = ? AND NOT moved", (key,))
        posts.add_locations(db, [(key, rank, False, spot) for rank, spot in enumerate(found[key].locations)])
    blocks.outdate(db, keys)
    return keys


def edit(db: Db, record: PostRecord) -> list[int]:
    """Put an author's edit in the place of the post with its key. Alerts then name it by its new id."""
    for old_id, time in db.execute("SELECT id, time FROM posts WHERE key = ?", (record.key,)).fetchall():
        for key, alert in alerts.resting_on(db, [old_id], since=time):
            alerts.update(
                db, key, replace(alert, posts=[record.post.id if each == old_id else each for each in alert.posts])
            )
        words.remove(db, listed([record.key]))
        posts.replace_words(db, record)
        words.restore(db, record.key)
        blocks.outdate(db, [record.key])
    return [record.key]


def mute(db: Db, author: str, muted: bool = True, source: str | None = None) -> list[int]:
    """Count an account's posts as dismissed, the earlier ones too, or undo that."""
    if not (account := account_name(author, source)):
        raise RoadpulseError("Name the author.")
    db.execute("INSERT OR IGNORE INTO muted VALUES (?)" if muted else "DELETE FROM muted WHERE account = ?", (account,))
    query = f"SELECT key FROM posts WHERE key IN {EACH} AND ? IN (account, relay)"
    keys = [key for (key,) in db.execute(query, (words.maybe_by(db, account), account))]
    copies.note_changes(db, keys)
    return keys


def muted(db: Db) -> list[str]:
    return [account for (account,) in db.execute("SELECT account FROM muted ORDER BY account")]


def dismissed(db: Db) -> list[int]:
    """Return the keys of the posts that are hidden for another reason than that their author is muted."""
    query = "SELECT key FROM posts WHERE dismissed UNION SELECT key FROM posts WHERE relay IN muted"
    return [key for (key,) in db.execute(query)]


def _key_of(db: Db, post_id: str) -> int:
    """Return a post's key. Of several with one id, it is the last to come."""
    if not (keys := posts.keys_of(db, [post_id])):
        raise NotFoundError("The store has no post with that id.")
    return keys[-1]
