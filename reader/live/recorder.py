"""The file of `--record`: posts are appended to it, and erased from it when they are deleted or forgotten."""

import mmap
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import msgspec

from ...model.posts import Post
from ...pipeline.errors import SetupError

_LINE_START = b'{"id":'
_ERASED = b'{"id":0,"erased":1}'  # No post is shorter.
_encode_lines = msgspec.json.Encoder().encode_lines
_decode = msgspec.json.Decoder(Post).decode


class Recorder:
    """Appends posts to the file of `--record`, as JSON lines that `replay` reads."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.has_deletions = threading.Event()
        """Set while the file may hold posts that it says are deleted."""
        self.has_deletions.set()
        try:
            with path.open("ab+") as file:
                file.seek(0)
                self._check(file.read(len(_LINE_START)))
            self.mend()
        except OSError as error:
            raise SetupError(f"Cannot record to {path}: {error.strerror}. Give --record another file.") from error

    def append(self, posts: Sequence[Post]) -> None:
        """Append posts, or raise OSError. The file is opened each time, so it can be moved away to start anew."""
        with self.path.open("ab") as file:
            file.write(_encode_lines(posts))
        if any(post.deletes for post in posts):
            self.has_deletions.set()

    def erase_deleted(self) -> None:
        """Erase the posts that the file's notices of deletion are about, or raise OSError."""
        with self.path.open("rb") as file:
            notices = [post for _, _, post in _posts(file, holding=b'"deletes"') if post.deletes]
        ids = {(each.source, each.original_id) for each in notices if each.deletes == "post"}
        ends = {(each.source, each.author): each.created_at for each in notices if each.deletes == "account"}

        def is_deleted(post: Post) -> bool:
            if (post.source, post.id) in ids or (post.source, post.original_id) in ids:
                return True
            # An account that comes back may post again.
            times = (ends.get((post.source, name)) for name in (post.author, post.poster))
            return any(end and post.created_at and post.created_at <= end for end in times)

        if notices:
            erase(self.path, lambda post: not post.deletes and is_deleted(post))

    def mend(self) -> None:
        """Take off the half line that a kill or a full disk left. Its post was not published, so it comes again."""
        with self.path.open("ab+") as file:
            if not file.tell():
                return
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                end = content.rfind(b"\n") + 1
                rest = content[end:]
            try:
                msgspec.json.decode(rest)
            except ValueError:
                self._check(rest)
                file.truncate(end)
            else:
                file.write(b"\n")

    def _check(self, line: bytes) -> None:
        if not _LINE_START.startswith(line[: len(_LINE_START)].rstrip(b"\0")):  # A power cut may leave zeros.
            raise SetupError(f"{self.path} holds something other than a recording. Give --record a new file.")


def erase(path: Path, is_gone: Callable[[Post], bool]) -> int:
    """Overwrite some posts of a recording, and count them. No line moves, so a run may append meanwhile."""
    with path.open("rb+") as file:  # Only once, since another file may take its place at any time.
        gone = [(start, size) for start, size, post in _posts(file) if is_gone(post)]
        for start, size in gone:
            file.seek(start)
            file.write(_ERASED.ljust(size))
        file.flush()
        os.fsync(file.fileno())
    return len(gone)


def _posts(file: BinaryIO, holding: bytes = b"") -> Iterator[tuple[int, int, Post]]:
    """Yield the posts whose lines hold some bytes, each after its place in the file and its size."""
    end = 0
    for line in file:
        start, end = end, end + len(line)
        if holding in line:
            try:
                yield start, len(line.rstrip()), _decode(line)
            except ValueError:
                continue
