"""Incidents, the sightings that they are made of, and what operators did to them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from msgspec import Struct, convert, json
from msgspec.structs import replace

from ..model.errors import NotFoundError
from ..model.incidents import Action, IncidentType, TrackedIncident
from ..model.times import from_ms, to_ms
from . import posts
from .sql import EACH, Count, Db, as_json, commonest, insert, listed, select

Claim = Literal["happening", "planned", "ended"]

UNTRACKED = "untracked"
"""The name in `state` of the key after which a migrated store's posts are still to be given their incidents."""

_LONG = 172_800_000  # As in the index incidents_long.
_COLUMNS = [name for name in TrackedIncident.__struct_fields__ if name != "posts"]
_TIMES = ("started", "updated", "ended", "expires")
_FACETS = {
    "type": ("type", "types"),
    "status": ("status", "statuses"),
    "level": ("peak", "levels"),
    "road": ("road", "roads"),
    "place": ("place", "places"),
}
_PAGE = 1000
_POSTS = f"""(SELECT json_group_array(id) FROM (
    SELECT DISTINCT key, time, posts.id FROM sightings JOIN posts ON key = post
    WHERE sightings.incident = incidents.id AND (incidents.status = 'withdrawn' OR {posts.SHOWN})
    ORDER BY time, key))"""


class Link(NamedTuple):
    """A row of the table `sightings`."""

    incident: str
    post: int
    rank: int
    type: IncidentType
    claim: Claim
    counted: int
    cause: str | None


class IncidentFilter(Struct, kw_only=True, frozen=True):
    """Chooses incidents. One must meet every part that is given, with any one of its values.

    It meets `since` and `until` if it was open at some time between them. `until` is exclusive.
    """

    ids: Sequence[str] = ()
    statuses: Sequence[str] = ()
    types: Sequence[str] = ()
    roads: Sequence[str] = ()
    places: Sequence[str] = ()  # Names or spot ids.
    levels: Sequence[str] = ()  # A jam's worst.
    box: tuple[float, float, float, float] | None = None  # West, south, east and north.
    since: int | None = None
    until: int | None = None
    among: Sequence[str] | None = None  # Like `ids`, but an empty one chooses nothing.


def save(db: Db, incidents: Iterable[TrackedIncident]) -> None:
    rows = [
        (
            *(i.id, i.type, i.status, i.place, i.road, i.direction, i.lat, i.lon, i.precision_m, as_json(i.shape)),
            *(i.level, i.people, to_ms(i.started), to_ms(i.updated), i.ended and to_ms(i.ended), i.cause, i.spot),
            *(i.peak, to_ms(i.expires), +i.happened, i.merged_into),
        )
        for i in incidents
    ]
    insert(db, "REPLACE INTO incidents", " ".join(_COLUMNS), rows)


def save_tracks(db: Db, tracks: Mapping[str, bytes | None]) -> None:
    """Store the tracker's state of these incidents. None is one that it has let go."""
    insert(db, "REPLACE INTO tracks", "id track", [item for item in tracks.items() if item[1]])
    db.execute(f"DELETE FROM tracks WHERE id IN {EACH}", (listed(name for name in tracks if not tracks[name]),))


def tracks(db: Db) -> list[bytes]:
    return [track for (track,) in db.execute("SELECT track FROM tracks")]


def add_links(db: Db, links: Sequence[Link]) -> None:
    insert(db, "REPLACE INTO sightings", " ".join(Link._fields), links)


def links(db: Db, column: Literal["incident", "post"], values: Iterable[str | int]) -> list[Link]:
    """Return the sightings of these incidents or posts, in the order in which they came."""
    rows = select(db, ",".join(Link._fields), f"FROM sightings WHERE {column} IN {EACH}", listed(values))
    return sorted(map(Link._make, rows), key=lambda link: (link.post, link.rank, link.incident))


def at_spots(db: Db, keys: Iterable[int], spots: Iterable[str]) -> list[str]:
    """Return the ids of the incidents that these posts tell of at these spots."""
    query = f"""SELECT DISTINCT sightings.incident FROM sightings JOIN locations USING (post, rank)
        JOIN posts ON key = post WHERE post IN {EACH} AND spot IN {EACH} AND locations.moved = posts.moved"""
    return [name for (name,) in db.execute(query, (listed(keys), listed(spots)))]


def move_links(db: Db, keys: Iterable[int], source: str, target: str) -> None:
    """Give the sightings of these posts to another incident, which then stands by itself if it had been merged."""
    query = f"UPDATE OR REPLACE sightings SET incident = ? WHERE incident = ? AND post IN {EACH}"
    db.execute(query, (target, source, listed(keys)))
    db.execute("UPDATE incidents SET merged_into = NULL WHERE id = ?", (target,))


def merge(db: Db, source: str, target: str) -> set[int]:
    """Give all of an incident's sightings to another. Return the keys of their posts."""
    keys = {link.post for link in links(db, "incident", [source])}
    move_links(db, keys, source, target)
    db.execute("UPDATE incidents SET merged_into = ? WHERE id = ?", (target, source))
    return keys


def by_id(db: Db, name: str) -> TrackedIncident:
    if not (found := page(db, IncidentFilter(ids=[name]), 1)):
        raise NotFoundError("The store has no incident with that id.")
    return found[0]


def page(
    db: Db, wanted: IncidentFilter, limit: int, after: tuple[int, str] | None = None, *, newest_first: bool = True
) -> list[TrackedIncident]:
    """Return incidents in the order of their starts. `after` is the start and the id of the last page's last."""
    test, values = condition(wanted)
    order, beyond = ("DESC", "<") if newest_first else ("ASC", ">")
    if after:
        test, values = f"{test} AND (started, id) {beyond} (?, ?)", [*values, *after]
    in_order = f"ORDER BY started {order}, id {order}"
    chosen = f"SELECT * FROM incidents WHERE {test} {in_order} LIMIT ?"  # Only these then have their posts looked up.
    query = f"SELECT {', '.join(_COLUMNS)}, {_POSTS} FROM ({chosen}) AS incidents {in_order}"
    return [_incident(row) for row in db.execute(query, (*values, limit))]


def each(db: Db, wanted: IncidentFilter) -> Iterator[TrackedIncident]:
    """Yield all matching incidents, oldest first."""
    after = None
    while found := page(db, wanted, _PAGE, after, newest_first=False):
        yield from found
        after = to_ms(found[-1].started), found[-1].id


def count(db: Db, wanted: IncidentFilter) -> int:
    test, values = condition(wanted)
    return db.execute(f"SELECT count(*) FROM incidents WHERE {test}", values).fetchone()[0]


def facets(db: Db, wanted: IncidentFilter) -> dict[str, list[Count]]:
    """Count the incidents that have each value of each facet, leaving out that facet's own filter."""
    chosen: dict[str, Any] = {part: getattr(wanted, part) for _, part in _FACETS.values()}
    lists: list[str] = []
    values: list[object] = []
    for column, part in _FACETS.values():
        test, some = condition(replace(IncidentFilter(**chosen), **{part: ()}))
        lists.append(f"json_group_array({column}) FILTER (WHERE {test} AND {column} NOT NULL)")
        values += some
    test, some = condition(replace(wanted, **dict.fromkeys(chosen, ())))
    found = db.execute(f"SELECT {', '.join(lists)} FROM incidents WHERE {test}", values + some).fetchone()
    return {
        name: commonest(Counter(json.decode(each)), chosen[part])
        for (name, (_, part)), each in zip(_FACETS.items(), found, strict=True)
    }


def of_posts(db: Db, keys: Iterable[int]) -> list[str]:
    """Return the ids of the incidents that these posts are about. Dismissed and muted posts do not count."""
    shown = f"SELECT key FROM posts WHERE key IN {EACH} AND {posts.SHOWN}"
    return [name for (name,) in select(db, "incident", f"FROM sightings WHERE post IN ({shown})", listed(keys))]


def ids(db: Db, wanted: IncidentFilter) -> list[str]:
    test, values = condition(wanted)
    return [name for (name,) in db.execute(f"SELECT id FROM incidents WHERE {test}", values)]


def add_action(db: Db, action: Action, keys: Iterable[int] = ()) -> Action:
    """Store an action, with the keys of the posts that it entered or moved. Return it with its id."""
    row = action.incident, action.kind, to_ms(action.time), action.note, action.other, posts.end(db), listed(keys)
    columns = "incident, kind, time, note, other, after_post, posts"
    action.id = db.execute(f"INSERT INTO actions ({columns}) VALUES (?, ?, ?, ?, ?, ?, ?)", row).lastrowid or 0
    return action


def actions(
    db: Db, column: Literal["id", "incident", "other"], value: str | int
) -> list[tuple[Action, int, list[int]]]:
    """Return actions in order, each with the key of the last post before it, and the keys of its own posts."""
    rows = db.execute(f"SELECT * FROM actions WHERE {column} = ? ORDER BY id", (value,))
    return [
        (
            Action(
                id=number, incident=name, kind=kind, time=from_ms(time), note=note, other=other, undone=bool(undone)
            ),
            after_post,
            json.decode(keys),
        )
        for number, name, kind, time, note, other, undone, after_post, keys in rows
    ]


def _incident(row: Sequence[Any]) -> TrackedIncident:
    values = dict(zip([*_COLUMNS, "posts"], row, strict=True))
    values |= {name: from_ms(values[name]) for name in _TIMES if values[name] is not None}
    values |= {name: json.decode(values[name]) for name in ("shape", "posts") if values[name]}
    return convert(values, TrackedIncident, strict=False)


def condition(wanted: IncidentFilter) -> tuple[str, list[object]]:
    """Return a filter as a test in SQL, with its parameters."""
    chosen = {"id": wanted.ids, "status": wanted.statuses, "type": wanted.types, "peak": wanted.levels}
    tests: dict[str, Sequence[object]] = {f"{name} IN {EACH}": [listed(some)] for name, some in chosen.items() if some}
    if wanted.roads:
        tests[f"road COLLATE NOCASE IN {EACH}"] = [listed(wanted.roads)]
    if wanted.places:
        tests[f"(place IN {EACH} OR spot IN {EACH})"] = [listed(wanted.places)] * 2
    if wanted.among is not None:
        tests[f"(id IN {EACH})"] = [listed(wanted.among)]
    if wanted.box:
        tests["lon >= ? AND lat >= ? AND lon <= ? AND lat <= ?"] = wanted.box
    if wanted.until is not None:
        tests["started < ?"] = [wanted.until]
    if wanted.since is not None:
        long = f"SELECT min(started) FROM incidents WHERE expires - started > {_LONG} AND expires >= ?"
        test = f"coalesce(ended, expires) >= ? AND started >= min(?, coalesce(({long}), ?))"
        tests[test] = [wanted.since, wanted.since - _LONG, wanted.since, wanted.since]
    return " AND ".join(["true", *tests]), [value for values in tests.values() for value in values]
