"""What the desk gives the rules, and what it needs back from them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import itemgetter
from typing import Any

from ..model.annotated import LEVEL_NUMBERS, Spot
from ..model.errors import RulesError
from ..model.incidents import IncidentType
from ..store.posts import PostRecord
from ..transport.stream import Attribute, Event, Stream, Type
from .incidents.sightings import Sighting
from .incidents.track import Track

CHANGES = "IncidentChange"
"""The stream that has an event for each change to an incident."""

_WHOLE: tuple[Type, ...] = ("int", "long")
_REAL: tuple[Type, ...] = ("double", "float")
_TEXT: tuple[Type, ...] = ("string",)
_FLAG: tuple[Type, ...] = ("bool",)

_SPOT = {"place": _TEXT, "road": _TEXT, "lat": _REAL, "lon": _REAL, "precision_m": _REAL}
_STATE = {"level": _WHOLE, "incident": _TEXT}

REPORT_ATTRIBUTES = {
    **dict.fromkeys(("post_id", "original_id", "source", "author", "direction", "incident", "incident_words"), _TEXT),
    "trusted": _FLAG,
    "posted": ("long",),
    "main": _FLAG,
    "level": _WHOLE,
    "level_words": _TEXT,
    "spot": _TEXT,
    **_SPOT,
    "place_words": _TEXT,
    "outdated": _FLAG,
    "incident_id": _TEXT,
    "incident_status": _TEXT,
    "counted": _FLAG,
}
"""What the desk can fill in when rules define the stream `Report`, in the order in which `report_events` does."""

# Each attribute of `CHANGES`: its types, and its value for an incident and for that incident's cause.
_CHANGE_ATTRIBUTES: dict[str, tuple[tuple[Type, ...], Callable[[Track, Track | None], Any]]] = {
    "incident_id": (_TEXT, lambda it, _: it.id),
    "type": (_TEXT, lambda it, _: it.type),
    "status": (_TEXT, lambda it, _: it.status),
    "active": (_FLAG, lambda it, _: it.is_active),
    "spot": (_TEXT, lambda it, _: it.spot.id),
    "place": (_TEXT, lambda it, _: it.spot.name),
    "road": (_TEXT, lambda it, _: it.spot.road),
    "direction": (_TEXT, lambda it, _: it.direction),
    "lat": (_REAL, lambda it, _: it.spot.lat),
    "lon": (_REAL, lambda it, _: it.spot.lon),
    "precision_m": (_REAL, lambda it, _: float(it.spot.precision_m)),
    "level": (_WHOLE, lambda it, _: it.level),
    "people": (_WHOLE, lambda it, _: it.voices),
    "trusted": (_FLAG, lambda it, _: it.trusted),
    "started": (("long",), lambda it, _: it.started),
    "posts": (("object",), lambda it, _: it.posts),
    "post_id": (_TEXT, lambda it, _: it.posts[-1]),
    "announced": (_FLAG, lambda it, _: bool(it.announced)),
    "announced_level": (_WHOLE, lambda it, _: max(it.announced.values()) if it.announced else 0),
    "cause": (_TEXT, lambda _, cause: cause and cause.type),
    "cause_post_id": (_TEXT, lambda _, cause: cause and cause.posts[0]),
    "type_words": (_TEXT, lambda it, _: _LEVEL_WORDS[it.level] if it.type == "jam" else _INCIDENT_WORDS[it.type]),
    "type_noun": (_TEXT, lambda it, _: _NOUNS.get(it.type, it.type)),
    "place_words": (_TEXT, lambda it, _: place_words(it.spot.name, it.spot.road) + _heading(it.direction)),
    "cause_words": (_TEXT, lambda it, cause: cause and _cause_words(it, cause)),
}

_PYTHON_TYPES = {"string": str, "int": int, "long": int, "float": float, "double": float, "bool": bool}
_TYPES: dict[str, Mapping[str, tuple[str, ...]]] = {
    "Report": REPORT_ATTRIBUTES,
    CHANGES: {name: types for name, (types, _) in _CHANGE_ATTRIBUTES.items()},
    "Condition": {**_SPOT, **_STATE, **dict.fromkeys(("people", "level_lasts", "incident_lasts"), _WHOLE)},
    "Alert": {"rule": _TEXT, "message": _TEXT, "incident_id": _TEXT, **_SPOT, **_STATE},
}
_UNTRACKED = None, None, True
_NEEDED = {"Condition": ("place", "lat", "lon"), "Alert": ("message",)}

_LEVEL_WORDS = ("Traffic", "No traffic", "Light traffic", "Slow traffic", "Heavy traffic", "A standstill")
_INCIDENT_WORDS = {
    "accident": "A crash",
    "breakdown": "A breakdown",
    "roadworks": "Roadworks",
    "flood": "Flooding",
    "hazard": "A hazard",
    "event": "An event",
    "signal": "A signal fault",
    "closure": "A closure",
    "other": "An incident",
}
_NOUNS = {"accident": "crash", "roadworks": "work", "flood": "flooding", "signal": "signal fault", "other": "incident"}


def role(stream: str) -> str:
    """Return what a stream is to the desk. Any name that ends in `Alert` carries alerts."""
    return "Alert" if stream.endswith("Alert") else stream


def check(streams: Mapping[str, Stream]) -> None:
    """Raise `RulesError` unless an app's streams fit the desk."""
    if not _NEEDED.keys() & map(role, streams):
        raise RulesError("The desk would show nothing. Insert into Condition, or a stream whose name ends in Alert.")
    for name, stream in streams.items():
        types = dict(stream.attributes)
        if missing := [attribute for attribute in _NEEDED.get(role(name), ()) if attribute not in types]:
            raise RulesError(f"{name} needs the attribute {missing[0]}. Select a value `as {missing[0]}`.")
        if name == CHANGES and (unknown := types.keys() - _CHANGE_ATTRIBUTES.keys()):
            raise RulesError(f"{name} has no attribute {min(unknown)}. It has: {', '.join(_CHANGE_ATTRIBUTES)}.")
        for attribute, allowed in _TYPES.get(role(name), {}).items():
            if types.get(attribute, allowed[0]) not in allowed:
                raise RulesError(f"{name}.{attribute} is {types[attribute]}, and must be {' or '.join(allowed)}.")


def report_events(stream: Stream) -> Callable[[PostRecord, bool, Sequence[tuple[Sighting, Track]]], list[Event]]:
    """Return a function that gives a report as events of this stream: one for each location, or one with no place.

    It takes the report, whether that is trusted, and its sightings with their incidents.
    """
    own = [attribute for attribute in stream.attributes if attribute.name not in REPORT_ATTRIBUTES]
    names = ["", *REPORT_ATTRIBUTES, *(attribute.name for attribute in own)]
    choose = itemgetter(0, *(names.index(attribute.name) for attribute in stream.attributes))

    def events(record: PostRecord, trusted: bool, placed: Sequence[tuple[Sighting, Track]]) -> list[Event]:
        post, found = record.post, list[Event]()
        head = (
            *(record.entered, post.id, post.original_id, post.source, record.account, post.direction, post.incident),
            *(_INCIDENT_WORDS.get(post.incident or ""), trusted, record.time),
        )
        fields = pick(post.fields, own) if own else ()
        # A location that tells of a crash and of its jam is given the crash.
        tracked = {seen.rank: (track.id, track.status, seen.counted) for seen, track in reversed(placed)}
        for rank, s in enumerate(post.locations):
            level, where = LEVEL_NUMBERS[s.level], (s.id, s.name, s.road, s.lat, s.lon, float(s.precision_m))
            rest = place_words(s.name, s.road), s.id in record.outdated, *tracked.get(rank, _UNTRACKED)
            found.append(choose((*head, not rank, level, _LEVEL_WORDS[level], *where, *rest, *fields)))
        level = LEVEL_NUMBERS[post.level]
        return found or [choose((*head, True, level, _LEVEL_WORDS[level], *[None] * 7, False, *_UNTRACKED, *fields))]

    return events


def change_event(stream: Stream) -> Callable[[int, Track, Track | None], Event]:
    """Return a function that makes an event of this stream from a time, an incident and that incident's cause."""
    getters = [_CHANGE_ATTRIBUTES[attribute.name][1] for attribute in stream.attributes]
    return lambda time, track, cause: (time, *[get(track, cause) for get in getters])


def pick(values: Mapping[str, Any], attributes: Iterable[Attribute]) -> list[Any]:
    """Return stored values as these attributes. One that is missing or of another type is null."""
    picked: list[Any] = []
    for name, declared in attributes:
        value, kind = values.get(name), _PYTHON_TYPES.get(declared)
        if kind is float and type(value) is int and abs(value) < 2**63:
            value = float(value)
        picked.append(value if kind is None or type(value) is kind else None)
    return picked


def place_words(place: str, road: str | None) -> str:
    """Return a place as it stands in a sentence: "at Borella", "on Galle Road", "between Fort and Pettah"."""
    if road and place.startswith(road):
        return f"on {place}"
    return f"between {place.replace(' – ', ' and ')}" if " – " in place else f"at {place}"


def describe(type: IncidentType, spot: Spot) -> str:
    """Return an incident in a few words: "Heavy traffic at Borella"."""
    what = _LEVEL_WORDS[LEVEL_NUMBERS[spot.level]] if type == "jam" else _INCIDENT_WORDS[type]
    return f"{what} {place_words(spot.name, spot.road)}"


def _heading(direction: str | None) -> str:
    return "" if direction is None else " (both ways)" if direction == "both" else f" ({direction})"


def _cause_words(jam: Track, cause: Track) -> str:
    where = "there" if cause.spot.id == jam.spot.id else place_words(cause.spot.name, cause.spot.road)
    return f"{_INCIDENT_WORDS[cause.type].lower()} {where}"
