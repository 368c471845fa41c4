"""Reads what `train` and `evaluate` are given: files of labelled posts, or a store with its operators' corrections."""

from contextlib import closing
from pathlib import Path

from ..annotators.learning.examples import Example, read_examples
from ..pipeline.errors import InputError
from ..store import posts
from ..store.database import Store

_KEPT_PER_DISMISSED = 3


def read_labelled(path: Path) -> list[Example]:
    """Return the examples of a file, a folder or a store."""
    if path.is_file():
        with path.open("rb") as file:
            if file.read(16) == b"SQLite format 3\0":
                return _read_corrections(path)
    return read_examples(path)


def _read_corrections(path: Path) -> list[Example]:
    """Return each dismissed post as no report. The latest reports that were let stand keep the lesson from spreading.

    A mute is about an account and a move is about the map, so neither says that a post was read wrongly.
    """
    with closing(Store(path, "read")) as store, store.read() as db:
        dismissed = posts.records(db, "dismissed")
        standing = "SELECT key FROM posts WHERE report AND NOT dismissed AND (account IN muted) IS NOT TRUE"
        kept = posts.records(db, f"key IN ({standing} ORDER BY key DESC LIMIT ?)", _KEPT_PER_DISMISSED * len(dismissed))
    if not dismissed:
        raise InputError(f"{path} has no corrections to learn from. Dismiss wrong reports on the dashboard first.")
    return [Example(text=record.post.text, id=record.post.id, report=False) for record in dismissed] + [
        Example(post.text, post.id, report=True, level=post.level, incident=post.incident, status=post.status)
        for post in (record.post for record in kept)
    ]
