"""The common analysis structure: a post, and all that annotators have found in it."""

from collections.abc import Iterable
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import asdict

from ..model.annotated import LEVEL_NUMBERS, AnnotatedPost, Cue, Mention, Spot
from ..model.posts import Post
from .annotations import Annotation, Congestion, Direction, Incident, Lanes, Location, Place, UnknownPlace, Verdict

A = TypeVar("A", bound=Annotation)


class Stamp(Struct, frozen=True, gc=False):
    """A message's place in its publisher's order."""

    run: str
    seq: int  # From 0, with no gaps.
    sent: int = 0  # The publisher's wall clock in milliseconds, or 0 in a replay.


class Cas(Struct):
    """A post, and all that annotators have found in it so far."""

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
        """Return the annotations of one type, in the order in which they were added."""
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

    def set_aside(self, annotator: str, cause: BaseException | str) -> None:
        """Mark the post as failed. Later annotators pass over it, and consumers get it with the reason."""
        reason = cause if isinstance(cause, str) else f"{type(cause).__name__}: {cause}"
        self.failure = f"{annotator}: {reason}"[:1000].encode(errors="replace").decode()


def annotatable(batch: Iterable[Cas]) -> list[Cas]:
    """Return the CASes that annotators work on: all but ticks, deletions and those that were set aside."""
    return [cas for cas in batch if cas.post.id and not cas.failure and not cas.post.deletes]


def to_annotated_post(cas: Cas) -> AnnotatedPost:
    """Sum up a CAS's annotations. One that was set aside gives only its post and the error."""
    post = cas.post
    said = asdict(post)
    said["poster"] = post.poster or post.author
    places: list[Mention] = []
    locations: list[Spot] = []
    unknown: list[str] = []
    cues: list[Cue] = []
    for found in () if cas.failure else cas.annotations:
        match found:
            case Verdict(unread=True):
                said["unread"] = True
            case Verdict():
                said["report"], said["confidence"], said["planned"] = found.report, found.confidence, found.planned
                said["status"] = (
                    "planned" if found.planned else None if not found.report else "over" if found.over else "now"
                )
            case Place():
                places.append(Mention(cas.covered_text(found), found.start, found.end, found.role))
            case Location():
                locations.append(found.to_spot())
            case Congestion():
                if LEVEL_NUMBERS[found.level] > LEVEL_NUMBERS[said.get("level")]:
                    said["level"] = found.level
                cues.append(Cue(found.start, found.end, "level", found.level))
            case Incident():
                said.setdefault("incident", found.kind)
                cues.append(Cue(found.start, found.end, "incident", found.kind))
            case Direction():
                said.setdefault("direction", found.heading)
            case Lanes():
                said.setdefault("lanes", found.lanes)
            case UnknownPlace():
                unknown.append(cas.covered_text(found))
            case _:
                pass
    return AnnotatedPost(
        **said,
        places=places,
        locations=locations,
        unknown_places=unknown,
        cues=cues,
        annotations=cas.results,
        fields=cas.fields,
        error=cas.failure,
    )
