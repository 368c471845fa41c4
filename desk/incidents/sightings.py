"""A sighting: what one post says of one spot."""

from msgspec import Struct

from ...model.annotated import FREE, AnnotatedPost, Spot
from ...model.incidents import IncidentType
from ...store.incidents import Claim
from ...store.posts import PostRecord
from ..trust import Trust
from .footprints import VAGUE_M

MINUTE = 60_000
HOUR = 60 * MINUTE

LIFETIMES: dict[IncidentType, int] = {
    **dict.fromkeys(("jam", "accident", "breakdown", "other"), 90 * MINUTE),
    **dict.fromkeys(("hazard", "event", "signal"), 3 * HOUR),
    **dict.fromkeys(("flood", "closure"), 6 * HOUR),
    "roadworks": 12 * HOUR,
}
"""How much silence ends an incident of each type."""

PLANNED_LIFETIME = 36 * HOUR


class Sighting(Struct, gc=False):
    record: PostRecord
    rank: int  # Which of the post's locations.
    type: IncidentType
    claim: Claim
    spot: Spot
    person: str
    trusted: bool
    counted: bool  # Not when its author has spoken of too many incidents lately, or is anonymous.
    cause: str | None = None

    @property
    def unmapped(self) -> str | None:
        """The place that the post names, if it is put on a whole road since the map lacks that place."""
        unknown = self.record.post.unknown_places
        return unknown[0].casefold() if unknown and self.spot.precision_m > VAGUE_M else None


def sighting(record: PostRecord, rank: int, type: IncidentType, claim: Claim, trust: Trust) -> Sighting:
    return Sighting(record, rank, type, claim, record.post.locations[rank], *_speaker(record, trust))


def sightings(record: PostRecord, trust: Trust) -> list[Sighting]:
    """Return what a report says: first of the incident that it names, and then of the traffic at each location."""
    post, speaker = record.post, _speaker(record, trust)
    if post.planned:
        return [Sighting(record, 0, post.incident or "jam", "planned", spot, *speaker) for spot in post.locations[:1]]
    named: list[Sighting] = []
    traffic: list[Sighting] = []
    for rank, spot in enumerate(post.locations):
        is_there = rank == 0 or post.incident == "flood"  # A post's other places are where the traffic is.
        if spot.level == "clear" or (post.status == "over" and is_there):
            named.append(Sighting(record, rank, post.incident or "other", "ended", spot, *speaker))
        elif post.incident and is_there:
            named.append(Sighting(record, rank, post.incident, "happening", spot, *speaker))
        if spot.level:
            traffic.append(
                Sighting(record, rank, "jam", "ended" if spot.level in FREE else "happening", spot, *speaker)
            )
    return named + traffic


def _speaker(record: PostRecord, trust: Trust) -> tuple[str, bool, bool]:
    return record.account or record.person, trust.believes(record), not trust.ignores(record)


def lifetime(post: AnnotatedPost) -> int:
    """Return for how long a report stays current, in milliseconds."""
    return PLANNED_LIFETIME if post.planned else LIFETIMES[post.incident or "jam"]
