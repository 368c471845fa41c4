"""Edits and deletions as posts of their own, and the shared locations that add to a post in a chat."""

from collections import OrderedDict
from collections.abc import Iterable
from datetime import datetime, timedelta

from msgspec.structs import replace

from ...model.posts import Post
from ...model.times import to_ms

PAIRING = timedelta(minutes=5)
"""A shared location belongs to what its sender wrote this soon before or after it."""

_REMEMBERED_SENDERS = 1000


def as_edit(post: Post, time: datetime) -> Post:
    """Return a changed post as an edit of its first version, for a service in which both have the same id."""
    first = post.id.partition("#edit-")[0]
    return replace(post, id=f"{first}#edit-{to_ms(time)}", original_id=first, poster=None, created_at=time)


def post_deletion(source: str, key: str, time: datetime) -> Post:
    """Return the post that says that another is gone."""
    return Post(id=f"{key}#deleted", created_at=time, text="", source=source, original_id=key, deletes="post")


def account_deletion(source: str, author: str, time: datetime) -> Post:
    """Return the post that says that an account is gone."""
    return Post(
        id=f"deleted-{to_ms(time)}-{author}", created_at=time, text="", source=source, author=author, deletes="account"
    )


class LocationPairer:
    """Gives posts the locations that their senders share. In a chat, those are messages of their own, with no text."""

    def __init__(self, earlier: Iterable[Post] = ()) -> None:
        self._latest: OrderedDict[tuple[str, str, bool], Post] = OrderedDict()  # By chat, sender, and having text.
        for post in earlier:
            self.pair(post)

    def waiting(self, time: datetime) -> list[Post]:
        """Return the posts that one from this time on could still be paired with."""
        return [post for post in self._latest.values() if post.created_at and time - post.created_at <= PAIRING]

    def pair(self, post: Post) -> Post | None:
        """Return a text with the point shared before it, or for a location the edit of the text before it, if any."""
        if not ((time := post.created_at) and (sender := post.poster or post.author)):
            return post if post.text else None
        chat = post.id.rpartition("/")[0]
        other = self._latest.get((chat, sender, not post.text))
        if other and other.created_at and abs(time - other.created_at) > PAIRING:
            other = None
        if other and post.text:
            post = replace(post, point=post.point or other.point)
        self._latest[key := (chat, sender, bool(post.text))] = post
        self._latest.move_to_end(key)
        if len(self._latest) > 2 * _REMEMBERED_SENDERS:
            self._latest.popitem(last=False)
        if post.text:
            return post
        if not other or other.point:
            return None
        self._latest[chat, sender, True] = other = replace(other, point=post.point)
        return as_edit(other, time)
