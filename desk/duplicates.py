"""Decides what a duplicate is. A post, its repeats, its retweets and its edits are one report."""

from collections import defaultdict
from collections.abc import Iterable
from hashlib import blake2b

from ..store.posts import Identity

SAME_WORDS_WITHIN = 30 * 60_000


def fingerprint(author: str | None, words: str) -> int:
    """Return a number that stands for an author's words, whatever their case and spacing."""
    said = " ".join([author or "@", *words.split()]).casefold()
    return int.from_bytes(blake2b(said.encode(), digest_size=8).digest(), signed=True)


class SeenPosts:
    """The posts that have come. `post in seen` tells whether one is a duplicate."""

    def __init__(self, earlier: Iterable[Identity] = ()) -> None:
        self._by_mark: defaultdict[str | int, list[Identity]] = defaultdict(list)  # By ids and by fingerprint.
        for post in earlier:
            self.add(post)

    def add(self, post: Identity) -> None:
        for mark in _marks(post):
            self._by_mark[mark].append(post)

    def __contains__(self, post: Identity) -> bool:
        return any(_is_same(post, other) for mark in _marks(post) for other in self._by_mark.get(mark, ()))


def _marks(post: Identity) -> tuple[str | int, ...]:
    return (post.id, post.fingerprint, post.original_id) if post.original_id else (post.id, post.fingerprint)


def _is_same(post: Identity, other: Identity) -> bool:
    if post.source and other.source and post.source != other.source:
        return False
    if post.fingerprint == other.fingerprint and abs(post.created - other.created) <= SAME_WORDS_WITHIN:
        return True
    if not (post.original_id or other.original_id):
        return (post.id, post.created) == (other.id, other.created)  # Two files may each number their rows from 1.
    # With no source to vouch for the ids, the author has to agree too.
    related = post.id == other.id or (post.original_id or post.id) == (other.original_id or other.id)
    return related and bool((post.source and other.source) or post.account == other.account)
