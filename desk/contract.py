"""What the desk gives the rules, and what it needs back from them."""

from collections.abc import Callable, Collection, Iterable, Mapping
from operator import itemgetter
from typing import Any

from ..model.annotated import LEVEL_NUMBERS
from ..model.errors import RulesError
from ..store.posts import PostRecord
from ..transport.stream import Attribute, Event, Stream, Type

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
}
"""What the desk can fill in when rules define the stream `Report`, in the order in which `report_events` does."""

_PYTHON_TYPES = {"string": str, "int": int, "long": int, "float": float, "double": float, "bool": bool}
_TYPES: dict[str, Mapping[str, tuple[str, ...]]] = {
    "Report": REPORT_ATTRIBUTES,
    "Condition": {**_SPOT, **_STATE, **dict.fromkeys(("people", "level_lasts", "incident_lasts"), _WHOLE)},
    "Alert": {"rule": _TEXT, "message": _TEXT, **_SPOT, **_STATE},
}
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
        for attribute, allowed in _TYPES.get(role(name), {}).items():
            if types.get(attribute, allowed[0]) not in allowed:
                raise RulesError(f"{name}.{attribute} is {types[attribute]}, and must be {' or '.join(allowed)}.")


def report_events(stream: Stream, trusted: Collection[str]) -> Callable[[PostRecord], list[Event]]:
    """Return a function that gives a report as events of this stream: one for each location, or one with no place."""
    own = [attribute for attribute in stream.attributes if attribute.name not in REPORT_ATTRIBUTES]
    names = ["", *REPORT_ATTRIBUTES, *(attribute.name for attribute in own)]
    choose = itemgetter(0, *(names.index(attribute.name) for attribute in stream.attributes))
    accounts = frozenset(trusted)

    def events(record: PostRecord) -> list[Event]:
        post, found = record.post, list[Event]()
        head = (
            *(record.entered, post.id, post.original_id, post.source, record.account, post.direction, post.incident),
            *(_INCIDENT_WORDS.get(post.incident or ""), record.account in accounts, record.time),
        )
        fields = pick(post.fields, own) if own else ()
        for s in post.locations:
            level, where = LEVEL_NUMBERS[s.level], (s.id, s.name, s.road, s.lat, s.lon, float(s.precision_m))
            words, outdated = place_words(s.name, s.road), s.id in record.outdated
            found.append(choose((*head, not found, level, _LEVEL_WORDS[level], *where, words, outdated, *fields)))
        level = LEVEL_NUMBERS[post.level]
        return found or [choose((*head, True, level, _LEVEL_WORDS[level], *[None] * 7, False, *fields))]

    return events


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
