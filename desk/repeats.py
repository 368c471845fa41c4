"""A post, its repeats, its retweets and its edits are one report."""

from collections import defaultdict
from collections.abc import Iterable
from hashlib import blake2b

from ..store.posts import Identity

SAME_WORDS_WITHIN = 30 * 60_000


def fingerprint(author: str | None, words: str) -> int:
    said = " ".join([author or "@", *words.split()]).casefold()
    return int.from_bytes(blake2b(said.encode(), digest_size=8).digest(), signed=True)


class Seen:
    def __init__(self, earlier: Iterable[Identity] = ()) -> None:
        self._originals: set[str] = set()  # Ids that a retweet or an edit pointed to.
        self._ids: set[str] = set()
        self._posts: set[tuple[str, int]] = set()
        self._times: defaultdict[int, list[int]] = defaultdict(list)
        for post in earlier:
            self.add(post)

    def add(self, post: Identity) -> None:
        if post.original_id:
            self._originals.add(post.original_id)
        self._ids.add(post.id)
        self._posts.add((post.id, post.created))
        self._times[post.fingerprint].append(post.created)

    def __contains__(self, post: Identity) -> bool:
        # An id alone is not enough: two files may each number their rows from 1.
        if (post.id, post.created) in self._posts:
            return True
        if (post.original_id or post.id) in self._originals or post.original_id in self._ids:
            return True
        times = self._times.get(post.fingerprint)
        return times is not None and any(abs(post.created - time) <= SAME_WORDS_WITHIN for time in times)
