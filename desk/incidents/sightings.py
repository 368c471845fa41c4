"""A sighting: what one post says of one spot."""

from msgspec import Struct

from ...model.annotated import FREE, AnnotatedPost, Spot
from ...model.incidents import IncidentType
from ...store.incidents import Claim
from ...store.posts import PostRecord
from ..trust import Trust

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


def sighting(record: PostRecord, rank: int, type: IncidentType, claim: Claim, trust: Trust) -> Sighting:
    person, spot = record.account or record.person, record.post.locations[rank]
    return Sighting(record, rank, type, claim, spot, person, trust.believes(record), not trust.ignores(record))


def sightings(record: PostRecord, trust: Trust) -> list[Sighting]:
    """Return what a report says: first of the incident that it names, and then of the traffic at each location."""
    post, found = record.post, list[Sighting]()
    for rank, spot in enumerate(post.locations):
        is_there = rank == 0 or post.incident == "flood"  # A post's other places are where the traffic is.
        if post.planned:
            if rank == 0:
                found.append(sighting(record, rank, post.incident or "jam", "planned", trust))
        elif spot.level == "clear" or (post.status == "over" and is_there):
            found.append(sighting(record, rank, post.incident or "other", "ended", trust))
        elif post.incident and is_there:
            found.append(sighting(record, rank, post.incident, "happening", trust))
    for rank, spot in enumerate(() if post.planned else post.locations):
        if spot.level:
            found.append(sighting(record, rank, "jam", "ended" if spot.level in FREE else "happening", trust))
    return found


def lifetime(post: AnnotatedPost) -> int:
    """Return for how long a report stays current, in milliseconds."""
    return PLANNED_LIFETIME if post.planned else LIFETIMES[post.incident or "jam"]
