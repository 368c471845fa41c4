"""Decides what a duplicate is, and what an edit is. A post, its repeats and its retweets are one report."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from ...model.annotated import FREE, AnnotatedPost
from ...store.posts import Identity

SAME_WORDS_WITHIN = 30 * 60_000


class SeenPosts:
    """The posts that have come."""

    def __init__(self, earlier: Iterable[Identity] = ()) -> None:
        self._by_mark: defaultdict[str | int, dict[int, Identity]] = defaultdict(dict)  # By ids and by fingerprint.
        self._latest: dict[int, Identity] = {}
        for post in earlier:
            self.add(post)

    def add(self, post: Identity) -> None:
        """Note a post. One with a known key takes the place of the earlier version."""
        self._latest[post.key] = post
        for mark in (*_ids(post), post.fingerprint):
            self._by_mark[mark][post.key] = post

    def remove(self, notice: Identity, *, whole_account: bool) -> list[Identity]:
        """Let go of the posts that a notice of deletion is about, and return them."""
        if whole_account:
            gone = [post for post in self._latest.values() if post.account and post.account == notice.account]
        else:
            gone = list(self._lookalikes(notice, [notice.original_id or ""]))
        for post in gone:
            del self._latest[post.key]
        return gone

    def same_post(self, post: Identity) -> Identity | None:
        """Return the post that this one is, retweets or edits."""
        for other in self._lookalikes(post, _ids(post)):
            if (post.original_id or post.id) != (other.original_id or other.id) and post.id != other.id:
                continue
            if post.source and other.source:
                return other
            # Nothing vouches for the ids in a file: two may each number their rows from 1.
            if post.original_id or other.original_id:
                if post.account == other.account or post.fingerprint == other.fingerprint:
                    return other
            elif post.fingerprint == other.fingerprint and abs(post.created - other.created) <= SAME_WORDS_WITHIN:
                return other
        return None

    def same_words(self, post: Identity, *, is_copy: bool) -> Identity | None:
        """Return the latest post that said the same lately, by the same author or, for a typed copy, by anyone."""
        if post.account is None and not is_copy:
            return None
        same = [
            other
            for other in self._lookalikes(post, [post.fingerprint])
            if abs(post.created - other.created) <= SAME_WORDS_WITHIN and (is_copy or post.account == other.account)
        ]
        return max(same, key=lambda other: other.created) if same else None

    def _lookalikes(self, post: Identity, marks: Iterable[str | int]) -> Iterator[Identity]:
        for mark in marks:
            if found := self._by_mark.get(mark):
                for other in reversed(found.values()):  # Of a post and its follow-up, the later.
                    is_current = self._latest.get(other.key) is other
                    if is_current and (post.source == other.source or not (post.source and other.source)):
                        yield other


def is_edit(post: AnnotatedPost, identity: Identity, earlier: Identity) -> bool:
    """Tell whether a post gives new words to an earlier one. A retweet does not, even if it is cut short."""
    return (
        (post.original_id is not None or identity.created > earlier.created)
        and post.poster in (None, post.author)
        and identity.account == earlier.account
        and identity.fingerprint != earlier.fingerprint
        and identity.created >= earlier.created
        and not post.text.endswith("…")
    )


def is_follow_up(edit: AnnotatedPost, report: AnnotatedPost) -> bool:
    """Tell whether an edit calls its report over. It is then a post of its own, since the report was true."""
    is_there = any(one.id == other.id for one in edit.locations for other in report.locations)
    return is_there and is_over(edit) and report.kind == "report" and not is_over(report)


def is_over(post: AnnotatedPost) -> bool:
    return post.kind == "report" and (post.status == "over" or post.level in FREE)


def _ids(post: Identity) -> tuple[str, ...]:
    return (post.id, post.original_id) if post.original_id else (post.id,)
