"""The bulletin: what is on the road, in plain sentences to read on air or send to a channel."""

from collections.abc import Mapping
from datetime import datetime, tzinfo
from typing import NamedTuple

from msgspec import Struct

from ..model.annotated import LEVEL_NUMBERS
from ..model.incidents import ACTIVE, TrackedIncident
from ..model.times import from_ms, now_ms, to_ms
from ..model.watches import Watch
from ..store import incidents, log, posts, state
from ..store.incidents import IncidentFilter
from ..store.scope import GeoScope
from ..store.sql import EACH, Db, listed
from .language import Language

RECENT_MINUTES = 30
"""How far back something counts as new, or as just cleared."""

BEHIND = 15 * 60_000
"""How far the desk's clock may trail the time before its news is called old."""

_MOST_CURRENT, _MOST_CLEARED, _MOST_PLANNED = 10, 5, 3
_BLOCKING = ("closure", "flood")
_UNPLACED_FOR = 90 * 60_000  # As long as a jam lasts with no further report.
_SAME_DAY = 12 * 3_600_000


class Situation(Struct):
    """The incidents of a moment, each list with the worst first."""

    current: list[TrackedIncident]
    cleared: list[TrackedIncident]
    planned: list[TrackedIncident]


class Bulletin(Struct):
    """`text` is the sentences, one on each line. `incidents` has the ids of those that it tells of, in order."""

    time: datetime
    watch: str | None
    text: str
    sentences: list[str]
    incidents: list[str]


def situation(db: Db, watch: Watch | None, since: int) -> Situation:
    """Return what is open in the city or on a watch's way, whatever its hours, and what has cleared since a time."""
    wanted = IncidentFilter(statuses=(*ACTIVE, "planned", "cleared"), since=min(since, state.progress(db).post_clock))
    found = sorted(incidents.each(db, GeoScope(watch=watch).narrow_incidents(db, wanted)), key=_severity, reverse=True)
    current = [each for each in found if each.status in ACTIVE]
    still_there = {(each.type, each.spot) for each in current}
    ended = (
        each
        for each in found
        if each.status == "cleared" and each.happened and each.ended and to_ms(each.ended) > since
    )
    cleared = {(each.type, each.spot): each for each in ended if (each.type, each.spot) not in still_there}
    return Situation(current, [*cleared.values()], [each for each in found if each.status == "planned"])


def _severity(incident: TrackedIncident) -> tuple[float, bool, int, datetime]:
    """Rank an incident. A blocked road is just over heavy traffic, and any other that is no jam is just under it."""
    rank = LEVEL_NUMBERS[incident.level] if incident.type == "jam" else 4.5 if incident.type in _BLOCKING else 3.5
    return rank, incident.status == "confirmed", incident.people, incident.updated


class Newsreader(NamedTuple):
    """Writes the bulletins of one city in one language."""

    language: Language
    zone: tzinfo
    city: str | None = None

    def bulletin(
        self, db: Db, watch: Watch | None = None, minutes: float = RECENT_MINUTES, time: int | None = None
    ) -> Bulletin:
        """Return the bulletin of a store. It is dated `time`, or else by the store's clock."""
        clock = state.progress(db).clock
        time = time or clock or now_ms()
        since = time - round(minutes * 60_000)
        now = situation(db, watch, since)
        believed = _believed(db, [*now.current, *now.cleared, *now.planned])
        current, cleared, planned = (
            [each for each in some if each.id in believed] for some in (now.current, now.cleared, now.planned)
        )
        unchecked, told = len(now.current) - len(current), self._current(db, current, time, since)
        unplaced = 0 if watch else _count_unplaced(db, time - _UNPLACED_FOR)

        name, heading = (watch.name, "watch_heading") if watch else (self.city, "city_heading")
        sentences = [self._say(heading if name else "heading", name=name, time=self._time(time, time))]
        sentences += [self._say("behind", time=self._time(clock, time))] if 0 < clock < time - BEHIND else []
        sentences += [sentence for sentence, _ in told[:_MOST_CURRENT]]
        sentences += [self._say("more", count=len(told) - _MOST_CURRENT)] if len(told) > _MOST_CURRENT else []
        sentences += [self._say("unchecked", count=unchecked)] if unchecked else []
        sentences += [self._say("unplaced", count=unplaced)] if unplaced else []
        sentences += [] if now.current or unplaced else [self._say("quiet")]
        cleared, planned = cleared[:_MOST_CLEARED], planned[:_MOST_PLANNED]
        for each in cleared:
            sentences.append(
                self.language.say("alerts", "eased" if each.level == "light" else "cleared", **self._about(each))
            )
        sentences += [self._say("planned", **self._about(each)) for each in planned]
        ids = [name for _, names in told[:_MOST_CURRENT] for name in names] + [each.id for each in cleared + planned]
        return Bulletin(from_ms(time), watch and watch.id, "\n".join(sentences), sentences, [*dict.fromkeys(ids)])

    def _current(self, db: Db, current: list[TrackedIncident], time: int, since: int) -> list[tuple[str, list[str]]]:
        """Return sentences, each with its incidents' ids. A cause that is named with its jam is not told again."""
        causes = _causes(db, current)
        told: list[tuple[str, list[str]]] = []
        named: set[str] = set()
        for each in current:
            if each.id in named:
                continue
            notes, ids = "", [each.id]
            if each.status == "unconfirmed":
                notes += self._say("unconfirmed")
            if cause := causes.get(each.cause or ""):
                words = self.language.cause_words(cause.type, cause.place, cause.road, is_there=cause.spot == each.spot)
                notes += self._say("caused", cause_words=words)
                named.add(cause.id)
                ids.append(cause.id)
            form, started = "new" if to_ms(each.started) > since else "ongoing", self._time(to_ms(each.started), time)
            told.append((self._say(form, **self._about(each), notes=notes, time=started), ids))
        return told

    def _about(self, it: TrackedIncident) -> Mapping[str, object]:
        level = "delays" if it.status == "planned" else it.level
        return self.language.about(it.type, level, it.place, it.road, it.direction)

    def _say(self, sentence: str, /, **values: object) -> str:
        return self.language.say("bulletin", sentence, **values)

    def _time(self, time: int, now: int) -> str:
        return self.language.time(from_ms(time).astimezone(self.zone), "hour" if now - time < _SAME_DAY else "day")


def _count_unplaced(db: Db, since: int) -> int:
    """Count the reports of trouble that name a place, but none that the region knows. They are in no incident."""
    query = f"""SELECT count(*) FROM posts WHERE key > ? AND time >= ? AND kind = 'report' AND status = 'now'
        AND (level IN ('moderate', 'heavy', 'standstill') OR incident NOT NULL AND level IS NOT 'clear')
        AND places NOT NULL AND {posts.SHOWN}
        AND NOT EXISTS (SELECT 1 FROM locations WHERE post = key AND moved = posts.moved)"""
    return db.execute(query, (log.before(db, since).post, since)).fetchone()[0]


def _causes(db: Db, jams: list[TrackedIncident]) -> dict[str, TrackedIncident]:
    """Return the causes that are still there, by id. One may lie outside the watch that its jam is in."""
    found = [*incidents.each(db, IncidentFilter(among=[jam.cause for jam in jams if jam.cause], statuses=ACTIVE))]
    believed = _believed(db, found)
    return {each.id: each for each in found if each.id in believed}


def _believed(db: Db, found: list[TrackedIncident]) -> set[str]:
    """Return the ids of those that rest on a word that counts, so that no one account can fill a bulletin."""
    query = f"""SELECT sightings.incident FROM sightings JOIN posts ON key = post
        WHERE sightings.incident IN {EACH} AND counted AND claim != 'ended' AND {posts.SHOWN}
        UNION SELECT incident FROM actions WHERE incident IN {EACH} AND kind = 'confirm' AND NOT undone"""
    return {name for (name,) in db.execute(query, [listed(each.id for each in found)] * 2)}
