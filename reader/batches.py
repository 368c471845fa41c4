"""The simplest collection reader: posts that need no acknowledging, such as a file's."""

from collections.abc import Iterable, Iterator, Sequence

from ..model.posts import Post
from ..pipeline.cas import Cas


class BatchReader:
    name = "reader"

    def __init__(self, batches: Iterable[list[Post]]) -> None:
        self._batches = batches

    def batches(self) -> Iterator[list[Cas]]:
        return ([Cas(post) for post in posts] for posts in self._batches)

    def acknowledge(self, batch: Sequence[Cas]) -> None:
        pass

    def close(self) -> None:
        pass
