"""An incident's working state, and how each sighting and each operator's action changes it."""

from msgspec import Struct

from ...model.annotated import LEVEL_NAMES, LEVEL_NUMBERS, Spot
from ...model.incidents import ACTIVE, Action, IncidentStatus, IncidentType, TrackedIncident
from ...model.times import from_ms, to_ms
from .footprints import VAGUE_M, Reach, footprint
from .sightings import LIFETIMES, MINUTE, PLANNED_LIFETIME, Sighting

UNSPECIFIC: tuple[IncidentType, ...] = ("other", "closure")
"""The types that may turn out to be another: a road is closed, and then we hear why."""

_MOST_MARKS = 6
_JAM_MARKS_LAST = 60 * MINUTE  # A jam that is only reported elsewhere for this long has left a spot.
_TRIP_M = 1500  # A less precise stretch that leaves an incident's road is someone's whole trip, and not its extent.
_MOST_WITNESSES = 100
_MOST_POSTS = 20
_CLEARS = Reach(800, 300, -1)  # How far a word that the road is clear reaches. It says nothing of another road.
_STILL_JAMMED = 30 * MINUTE  # How lately the rest of a jam must have been reported, to outlast the clearing of a part.


class Track(Struct, gc=False):
    """An incident as the tracker holds it. Its size is bounded, however many people report it."""

    id: str
    type: IncidentType
    spot: Spot
    started: int
    updated: int = 0
    expires: int = 0
    ended: int | None = None
    status: IncidentStatus = "planned"
    happened: bool = False  # Not while it is only announced.
    direction: str | None = None
    known_as: Spot | None = None  # Where a jam was confirmed, once it has left that spot. It ends under that name.
    unmapped: str | None = None  # As a sighting's, while it is only known to be on a whole road.
    level: int = 0
    peak: int = 0
    cause: str | None = None
    trusted: bool = False  # A trusted account or an operator vouches for it.
    people: int = 0
    voices: int = 0  # The people whose word counts.
    unnamed: bool = False  # Some of those are posts with no author, so there may be fewer people than that.
    witnesses: dict[str, tuple[int, bool]] = {}  # When each person last reported it, and whether their word counts.
    doubters: list[str] = []  # Others who have called it over since the last report.
    marks: dict[str, tuple[Spot, int]] = {}  # Where it has been reported lately, and when, by spot id. Oldest first.
    posts: list[str] = []
    announced: dict[str, int] = {}  # The level of each alert that stands, by rule. It is read from the stored alerts.

    @property
    def is_active(self) -> bool:
        return self.status in ACTIVE

    @property
    def is_credible(self) -> bool:
        """Whether it is active, on the word of someone who counts."""
        return self.status in ACTIVE and (self.voices > 0 or self.trusted)

    def add(self, seen: Sighting) -> None:
        """Take a sighting. One that is older than the last report adds its witness, and replaces nothing newer."""
        time, post = seen.record.time, seen.record.post
        if post.id not in self.posts:
            self.posts = [*self.posts[1 - _MOST_POSTS :], post.id]
        if seen.claim == "ended":
            if self.is_active and time >= self.updated:
                self._hear_ended(seen)
        elif seen.claim == "happening":
            self._hear_happening(seen)
        elif self.status == "planned":
            self._note_witness(seen)
            self._note_place(seen)
            self.updated, self.expires = max(self.updated, time), max(self.expires, time + PLANNED_LIFETIME)

    def apply(self, action: Action) -> None:
        time = to_ms(action.time)
        if action.kind == "close":
            self.end("cleared", time)
        elif action.kind == "confirm":
            if not self.happened:
                self._begin(time)
                self.updated = time
            self.trusted = True
            self._stay_open(time)
        elif action.kind == "reopen" and self.happened:
            self._stay_open(time)
        elif action.kind == "reopen":
            self.status, self.ended, self.expires = "planned", None, time + PLANNED_LIFETIME

    def end(self, status: IncidentStatus, time: int) -> None:
        self.status, self.ended, self.spot = status, time, self.known_as or self.spot

    def to_incident(self) -> TrackedIncident:
        spot = self.spot
        precision, shape = spot.precision_m, spot.shape
        if self.type == "jam" and len(self.marks) > 1:  # It has grown.
            spots, here = [mark for mark, _ in self.marks.values()], footprint(spot)
            precision = max(precision, *(int(round(here.gaps[footprint(mark)].metres, -1)) for mark in spots))
            shape = shape or max((mark.shape for mark in spots if mark.road == spot.road), key=len, default=())
        return TrackedIncident(
            id=self.id,
            type=self.type,
            status=self.status,
            place=spot.name,
            road=spot.road,
            direction=self.direction,
            lat=spot.lat,
            lon=spot.lon,
            precision_m=precision,
            shape=shape or None,
            level=LEVEL_NAMES[self.level],
            people=self.people,
            posts=self.posts,
            started=from_ms(self.started),
            updated=from_ms(self.updated),
            ended=None if self.ended is None else from_ms(self.ended),
            cause=self.cause,
            spot=spot.id,
            peak=LEVEL_NAMES[self.peak],
            expires=from_ms(self.expires),
            happened=self.happened,
        )

    def _begin(self, time: int) -> None:
        """Count it from this time, and not from its announcement. Those who announced it have not seen it."""
        self.happened, self.started, self.updated, self.expires = True, time, 0, 0
        self.witnesses, self.people, self.voices, self.unnamed, self.trusted = {}, 0, 0, False, False

    def _hear_happening(self, seen: Sighting) -> None:
        time = seen.record.time
        if not self.happened:
            self._begin(time)
        if self.type in UNSPECIFIC and seen.type != "other":
            self.type = seen.type
        self.started = min(self.started, time)
        self.cause = self.cause or seen.cause
        self._note_witness(seen)
        level = LEVEL_NUMBERS[seen.spot.level] if self.type == "jam" else 0
        self.peak = max(self.peak, level)
        if self.status == "cleared" and self.ended is not None and time <= self.ended:
            return
        if time >= self.updated:
            is_worse = seen.counted and level > self.level
            self.updated, self.doubters = time, []
            self.level = level if seen.counted or not self.level else self.level
            self._note_place(seen)
            if (
                is_worse
                and self.status == "unconfirmed"
                and seen.spot.id in self.marks
                and seen.spot.id != self.spot.id
            ):
                self.spot = seen.spot  # Its first alert will state this level, and should name where that was seen.
        self._stay_open(time)

    def _hear_ended(self, seen: Sighting) -> None:
        """End it on the word of a trusted account, of a witness, or of two other people with no report in between."""
        time, here = seen.record.time, footprint(seen.spot)
        # The same post may call one spot clear, and the next one jammed.
        rest = {
            name: (spot, when)
            for name, (spot, when) in self.marks.items()
            if name != seen.spot.id and (when == time or not here.gaps[footprint(spot)].is_within(_CLEARS))
        }
        names_it = self.type != "jam" and seen.record.post.incident is not None
        if not seen.counted or (len(rest) == len(self.marks) and not names_it):
            return
        if not (seen.trusted or self.witnesses.get(seen.person, (0, False))[1]):
            self.doubters = list(dict.fromkeys([*self.doubters, seen.person]))
            if len(self.doubters) < 2:
                return
        rest = {name: mark for name, mark in rest.items() if time - mark[1] < _STILL_JAMMED}
        if self.type == "jam" and rest:  # It has only shrunk.
            self.marks, self.doubters = rest, []
            self._settle_place()
        else:
            self.level = LEVEL_NUMBERS[seen.spot.level] if self.type == "jam" else 0
            self.updated = time
            self.end("cleared", time)

    def _stay_open(self, time: int) -> None:
        self.status, self.ended = "confirmed" if self.trusted or self.voices >= 2 else "unconfirmed", None
        self.expires = max(self.expires, time + LIFETIMES[self.type])
        if self.type == "jam" and self.level < LEVEL_NUMBERS["moderate"]:  # It was called clear, or only announced.
            self.level = self.peak = max(self.peak, LEVEL_NUMBERS["moderate"])

    def _note_witness(self, seen: Sighting) -> None:
        before = self.witnesses.pop(seen.person, None)
        last, counted = before or (0, False)
        self.people += before is None
        self.voices += seen.counted and not counted
        if seen.record.account is None:
            self.unnamed |= seen.counted
        self.trusted |= seen.trusted
        self.witnesses[seen.person] = max(last, seen.record.time), counted or seen.counted
        if len(self.witnesses) > _MOST_WITNESSES:
            del self.witnesses[next(iter(self.witnesses))]

    def _note_place(self, seen: Sighting) -> None:
        spot, time = seen.spot, seen.record.time
        self.direction = self.direction or seen.record.post.direction
        if spot.precision_m > _TRIP_M >= self.spot.precision_m and spot.shape and spot.road != self.spot.road:
            return
        if spot.precision_m <= VAGUE_M:
            self.unmapped = None
        elif self.spot.precision_m <= VAGUE_M:
            return  # A whole road says nothing new of where it is.
        else:
            self.unmapped = self.unmapped or seen.unmapped
        self.marks.pop(spot.id, None)
        if self.marks:
            oldest = time - (_JAM_MARKS_LAST if self.type == "jam" else LIFETIMES[self.type])
            kept = [item for item in self.marks.items() if item[1][1] > oldest and item[1][0].precision_m <= VAGUE_M]
            self.marks = dict(kept[1 - _MOST_MARKS :])
        self.marks[spot.id] = spot, time
        if self.type == "event" and spot.id != self.spot.id:  # A march moves.
            self.spot = spot
        self._settle_place()

    def _settle_place(self) -> None:
        """Keep its first name for as long as it is reported there, and then take the oldest that is left."""
        if self.spot.id not in self.marks:
            if self.type == "jam" and self.status == "confirmed" and self.spot.precision_m <= VAGUE_M:
                self.known_as = self.known_as or self.spot
            self.spot = next(iter(self.marks.values()))[0]
