"""Posts from files, in the files' order or in order of time."""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from ...pipeline.errors import InputError
from ...pipeline.post import Post


class Recordings:
    def __init__(self, paths: Sequence[str | Path], *, timezone: str | None = None) -> None:
        for path in paths:
            if path != "-" and not Path(path).exists():
                raise InputError(f"{path}: there is no such file or folder.")
        self._paths = paths
        self.skipped = Counter[str]()
        self.span: tuple[datetime, datetime] | None = None
        self.count = 0

    def progress(self) -> float | None:
        return None

    def in_file_order(self) -> Iterator[list[Post]]:
        for path in self._paths:
            for line in sys.stdin.buffer if path == "-" else Path(path).read_bytes().splitlines():
                post = msgspec.json.decode(line, type=Post)
                yield [msgspec.structs.replace(post, created_at=post.created_at and post.created_at.astimezone(UTC))]

    def in_time_order(self) -> Iterator[list[Post]]:
        timed = [(post.created_at, post) for batch in self.in_file_order() for post in batch if post.created_at]
        timed.sort(key=lambda pair: pair[0])
        self.span, self.count = (timed[0][0], timed[-1][0]), len(timed)
        for start in range(0, len(timed), 1000):
            yield [post for _, post in timed[start : start + 1000]]
