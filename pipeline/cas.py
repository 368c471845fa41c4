"""The common analysis structure: a post, and all that annotators have found in it."""

from typing import Any, TypeVar

from msgspec import Struct

from .annotations import Annotation
from .post import Post, Stamp

A = TypeVar("A", bound=Annotation)


class Cas(Struct):
    post: Post
    stamp: Stamp | None = None
    annotations: list[Annotation] = []  # msgspec gives each CAS a list of its own.
    results: dict[str, Any] = {}  # What users' own annotators returned, as JSON values, by annotator name.
    fields: dict[str, Any] = {}  # The parts of those that rules can use, by attribute name.
    failure: str | None = None  # Why the post was set aside.
    scratch: dict[str, Any] = {}  # What annotators in one process share, such as the spaCy document. It never travels.

    @property
    def text(self) -> str:
        return self.post.text

    @property
    def is_tick(self) -> bool:
        return not self.post.id

    def add(self, annotation: Annotation) -> None:
        self.annotations.append(annotation)

    def select(self, kind: type[A]) -> list[A]:
        """The annotations of one type, in the order in which they were added."""
        return [annotation for annotation in self.annotations if type(annotation) is kind]

    def first(self, kind: type[A]) -> A | None:
        for annotation in self.annotations:
            if type(annotation) is kind:
                return annotation
        return None

    def select_covered(self, kind: type[A], cover: Annotation) -> list[A]:
        return [inner for inner in self.select(kind) if cover.start <= inner.start and inner.end <= cover.end]

    def covered_text(self, annotation: Annotation) -> str:
        return self.post.text[annotation.start : annotation.end]
