"""What has been announced of an incident. It is read from the stored alerts, and taken back if it was wrong."""

from collections.abc import Sequence

from msgspec.structs import replace

from ...model.alerts import Alert
from ...model.annotated import LEVEL_NUMBERS
from ...model.times import to_ms
from ...store import alerts, incidents, outbox, posts, state
from ...store.incidents import IncidentFilter
from ...store.sql import EACH, Db, listed
from ..language import CODES, built_in
from .track import Track

_WORTH_TELLING = 86_400_000  # Nobody is notified of a change to an older alert.
_MERGED = """WITH RECURSIVE family(id, root) AS (
    SELECT value, value FROM json_each(?)
    UNION SELECT incidents.id, root FROM incidents JOIN family ON merged_into = family.id)"""


def recall(db: Db, tracks: Sequence[Track]) -> None:
    """Tell these tracks which alerts stand for them, and for the incidents that were merged into them."""
    by_id = {track.id: track for track in tracks}
    for track in tracks:
        track.announced = {}
    query = f"{_MERGED} SELECT root, rule, level FROM family JOIN alerts ON incident_id = family.id WHERE NOT withdrawn"
    for name, rule, level in db.execute(query, (listed(by_id),)):
        by_id[name].announced[rule] = max(LEVEL_NUMBERS.get(level, 0), by_id[name].announced.get(rule, 0))


def adopt(db: Db, since: int) -> None:
    """Give alerts of the built-in kinds that name no incident to the incident of their posts, so none comes twice."""
    db.execute(
        """UPDATE alerts SET incident_id = (
            SELECT sightings.incident FROM json_each(alerts.posts) AS named
            CROSS JOIN posts ON posts.id = named.value CROSS JOIN sightings ON post = posts.key
            CROSS JOIN incidents ON incidents.id = sightings.incident
            WHERE (sightings.type = 'jam') = (rule != 'incident') AND abs(posts.time - alerts.time) < 86400000
            AND CASE rule WHEN 'cleared' THEN incidents.status = 'cleared'
                WHEN 'cause' THEN incidents.cause NOT NULL ELSE 1 END
            ORDER BY rank, posts.key DESC)
        WHERE incident_id IS NULL AND time >= ? AND rule IN ('jam', 'worsening', 'cleared', 'incident', 'cause')""",
        (since,),
    )


def reconcile(db: Db, name: str) -> None:
    """Withdraw, restore or move an incident's alerts, as it now stands."""
    found = alerts.where(db, f"incident_id IN ({_MERGED} SELECT id FROM family) ORDER BY key", listed([name]))
    incident = next(incidents.each(db, IncidentFilter(ids=[name])), None)
    if incident is None or incident.status == "merged":
        return
    query = """SELECT name FROM sightings JOIN posts ON key = sightings.post JOIN locations USING (post, rank)
        WHERE sightings.incident = ? AND locations.moved = posts.moved"""
    places = {place for (place,) in db.execute(query, (name,))}
    standing = {alert.rule for _, alert in found if not alert.withdrawn}
    for number, (key, alert) in enumerate(found):
        is_wrong = (
            incident.status == "withdrawn"
            or (alert.rule == "cleared" and incident.status != "cleared")
            or (alert.rule == "cause" and incident.cause is None)
            or (number > 0 and alert.rule not in ("jam", "incident", "cleared") and _is_unfounded(db, alert))
        )
        now = replace(alert, withdrawn=is_wrong or (alert.withdrawn and alert.rule in standing))
        standing |= set() if now.withdrawn else {alert.rule}
        if alert.place and alert.place not in places and not now.withdrawn:
            now = _moved(now, incident.place, incident.road, incident.lat, incident.lon)
        if "(" in now.message and not now.withdrawn:
            now = _turned(now, incident.direction)
        _amend(db, key, alert, now)


def reconcile_others(db: Db, keys: Sequence[int]) -> None:
    """Withdraw or restore the alerts that rest on these posts, and belong to no incident."""
    found = db.execute(f"SELECT id, time FROM posts WHERE key IN {EACH}", (listed(keys),)).fetchall()
    for key, alert in alerts.resting_on(db, (name for name, _ in found), min((time for _, time in found), default=0)):
        if alert.incident_id is None:
            _amend(db, key, alert, replace(alert, withdrawn=_is_unfounded(db, alert)))


def _is_unfounded(db: Db, alert: Alert) -> bool:
    """Tell whether operators have hidden all the posts behind an alert."""
    query = f"SELECT max({posts.SHOWN}) FROM posts WHERE id IN {EACH}"
    return db.execute(query, (listed(alert.posts),)).fetchone()[0] == 0


def _moved(alert: Alert, place: str, road: str | None, lat: float, lon: float) -> Alert:
    """Put another place in an alert, in whichever language that was announced."""
    old = alert.place or ""
    roads = old.partition(" at ")[0].partition(" between ")[0], None
    forms = (
        (each.place_words(old, on), each.place_words(place, road)) for each in map(built_in, CODES) for on in roads
    )
    before, after = next((form for form in forms if form[0] in alert.message), (old, place))
    return replace(alert, message=alert.message.replace(before, after, 1), place=place, lat=lat, lon=lon)


def _turned(alert: Alert, direction: str | None) -> Alert:
    """Put right the direction that an alert states."""
    for language in map(built_in, CODES):
        for way, words in language.tables["directions"].items():
            if way != direction and f" ({words})" in alert.message:
                right = f" ({language.say('directions', direction)})" if direction else ""
                return replace(alert, message=alert.message.replace(f" ({words})", right, 1))
    return alert


def _amend(db: Db, key: int, before: Alert, now: Alert) -> None:
    if now != before:
        alerts.update(db, key, now)
        if state.progress(db).clock - to_ms(now.time) < _WORTH_TELLING:
            outbox.add_amendment(db, key, now)
