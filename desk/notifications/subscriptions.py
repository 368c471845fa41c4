"""What a target asks for beyond rules: only the alerts of a watch, and bulletins at set times."""

from collections.abc import Callable, Sequence
from datetime import datetime, time, timedelta
from hashlib import blake2b

from ...model.alerts import Alert
from ...model.errors import NotFoundError
from ...model.incidents import ACTIVE
from ...model.times import from_ms, now_ms, to_ms
from ...model.watches import Watch, WeeklyHours
from ...store import incidents, outbox, state, watches
from ...store.alerts import AlertFilter
from ...store.database import Store
from ...store.incidents import IncidentFilter
from ...store.outbox import Notification
from ...store.scope import GeoScope
from ...store.sql import Db
from ..bulletin import RECENT_MINUTES, Newsreader

BULLETIN = "bulletin"
"""The rule that a bulletin has, as an alert."""

POLL_SECONDS = 5.0
_LATEST = 15 * 60_000  # How long after its time a bulletin is still sent.
_CLOCK_ERROR = 3_600_000  # One that is marked as sent further ahead than this was marked by a wrong clock.
_LONGEST_GAP_MINUTES = 180  # Between two bulletins, for the second to take up where the first left off.


class TargetSubscription:
    """A target's watch and its times for bulletins.

    The watch is read from the store each time, so a change to it holds at once.
    """

    def __init__(
        self,
        newsreader: Newsreader,
        watch: str | None = None,
        times: Sequence[timedelta] = (),
        clock: Callable[[], int] = now_ms,
    ) -> None:
        self.missing: str | None = None
        """The name of its watch, while the store has none of that name."""
        self._newsreader, self._watch_name, self._times, self._clock = newsreader, watch, times, clock

    def choose(self, store: Store, target: str, waiting: Sequence[Notification]) -> list[Notification]:
        """Return the notifications that are to be sent.

        A target that was told of an incident gets all that follows it up, also after hours or after a move.
        """
        now = self._clock()
        waiting = [each for each in waiting if not _is_bulletin(each) or now - to_ms(each.alert.time) <= _LATEST]
        if not (self._watch_name and waiting):
            return waiting
        with store.read() as db:
            told = outbox.told(db, target, (_subject(each.alert) for each in waiting))
            fresh = [each.alert_key for each in waiting if not each.amends and _subject(each.alert) not in told]
            watch = self._watch(db)
            scope = GeoScope(watch=watch, zone=self._newsreader.zone)
            inside = {*(scope.narrow_alerts(db, AlertFilter(among=fresh)).among or ())} if watch and fresh else ()
        chosen: list[Notification] = []
        new: set[str] = set()
        for each in waiting:
            subject = _subject(each.alert)
            new |= {subject} if each.alert_key in inside else set()
            chosen += [each] if _is_bulletin(each) or subject in told or subject in new else []
        if new:
            with store.write(durable=False) as db:
                outbox.note_told(db, target, new)
        return chosen

    def queue_due(self, store: Store, target: str) -> None:
        """Queue a bulletin whose time has come, and the alerts of open incidents that have come into the watch."""
        now, mark = self._clock(), outbox.BULLETIN_SENT + target
        with store.read() as db:
            watch = self._watch(db)
            if self.missing:
                return
            due, last = self._last_due(now, watch), state.load(db, mark, int) or 0
            is_sent = due <= last <= now + _CLOCK_ERROR
            bulletin = None if is_sent or now - due > _LATEST else self._bulletin(db, watch, now, due, last)
            standing = self._untold(db, target, watch, now) if watch else []
        if bulletin or standing:
            with store.write() as db:
                outbox.add_standing(db, target, standing)
                if bulletin:
                    outbox.add_message(db, target, bulletin)
                    state.save(db, mark, due)

    def _watch(self, db: Db) -> Watch | None:
        try:
            watch, self.missing = watches.get(db, self._watch_name) if self._watch_name else None, None
        except NotFoundError:
            watch, self.missing = None, self._watch_name
        return watch

    def _last_due(self, now: int, watch: Watch | None) -> int:
        """Return the latest time for a bulletin that has come, today or yesterday, or else 0."""
        zone = self._newsreader.zone
        today = datetime.combine(from_ms(now).astimezone(zone).date(), time(), zone)
        schedule = WeeklyHours((), watch.days if watch else (), zone)
        days = (day for day in (today - timedelta(days=1), today) if schedule.has_day(day))
        # A time that the clocks pass twice is taken the first time, and one that they skip comes an hour later.
        return max((due for day in days for each in self._times if (due := to_ms(day + each)) <= now), default=0)

    def _bulletin(self, db: Db, watch: Watch | None, now: int, due: int, last: int) -> Alert:
        gap = (now - last) / 60_000
        bulletin = self._newsreader.bulletin(db, watch, gap if 0 < gap <= _LONGEST_GAP_MINUTES else RECENT_MINUTES, now)
        key = watch.id if watch else "city"
        return Alert(
            id=blake2b(repr((BULLETIN, key, due)).encode(), digest_size=8).hexdigest(),
            time=from_ms(due),
            rule=BULLETIN,
            key=key,
            message=bulletin.text,
            place=watch.name if watch else self._newsreader.city,
            fields={"incidents": bulletin.incidents},
        )

    def _untold(self, db: Db, target: str, watch: Watch, now: int) -> list[str]:
        """Return the open, announced incidents in the watch that a target has not heard of."""
        if not WeeklyHours(watch.hours, watch.days, self._newsreader.zone).holds(now):
            return []
        unheard = outbox.unheard(db, target, incidents.ids(db, IncidentFilter(statuses=ACTIVE, since=now)))
        wanted = IncidentFilter(among=unheard)
        return incidents.ids(db, GeoScope(watch=watch).narrow_incidents(db, wanted)) if unheard else []


def _is_bulletin(each: Notification) -> bool:
    return each.alert_key == outbox.NO_ALERT


def _subject(alert: Alert) -> str:
    return alert.incident_id or alert.id
