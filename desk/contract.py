"""What the desk gives the rules, and what it needs back from them."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

from ..transport.errors import RoadpulseError
from ..transport.report import REPORT
from ..transport.stream import Stream, Type

Values = Mapping[str, Any]


class RulesError(RoadpulseError):
    """A valid SiddhiQL app that does not fit the desk."""


_WHOLE: tuple[Type, ...] = ("int", "long")
_REAL: tuple[Type, ...] = ("double", "float")
_TEXT: tuple[Type, ...] = ("string",)
_FLAG: tuple[Type, ...] = ("bool",)

_SPOT = {"place": _TEXT, "road": _TEXT, "lat": _REAL, "lon": _REAL, "precision_m": _REAL}
_STATE = {"level": _WHOLE, "incident": _TEXT}

STORED = {
    **dict.fromkeys(("post_id", "original_id", "author"), _TEXT),
    "posted": ("long",),
    **_SPOT,
    **_STATE,
    **dict.fromkeys(("main", "outdated"), _FLAG),
}
"""The attributes of `Report` that the log holds for every event."""

_TYPES: dict[str, Mapping[str, tuple[str, ...]]] = {
    REPORT.name: {**STORED, "trusted": _FLAG, **dict.fromkeys(("level_words", "incident_words", "place_words"), _TEXT)},
    "Condition": {**_SPOT, **_STATE, **dict.fromkeys(("people", "level_lasts", "incident_lasts"), _WHOLE)},
    "Alert": {"rule": _TEXT, "message": _TEXT, **_SPOT, **_STATE},
}
_NEEDED = {"Condition": ("place", "lat", "lon"), "Alert": ("rule", "message")}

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
}


def check(streams: Mapping[str, Stream]) -> None:
    if not _NEEDED.keys() & streams.keys():
        raise RulesError("The rules insert into neither Alert nor Condition, so the desk would show nothing.")
    for stream, allowed in _TYPES.items():
        types = dict(streams[stream].attributes) if stream in streams else None
        if types is None:
            continue
        if missing := [name for name in _NEEDED.get(stream, ()) if name not in types]:
            raise RulesError(f"{stream} needs the attribute {missing[0]}. Select a value `as {missing[0]}`.")
        for name, kind in types.items():
            if kind not in allowed.get(name, (kind,)):
                raise RulesError(f"{stream}.{name} is {kind} in the rules, and must be {' or '.join(allowed[name])}.")


def derived(trusted: Collection[str]) -> dict[str, Callable[[Values], Any]]:
    """The attributes of `Report` that are worked out from the stored ones."""
    accounts = {name.lstrip("@").lower() for name in trusted}
    return {
        "trusted": lambda report: report["author"] in accounts,
        "level_words": lambda report: _LEVEL_WORDS[report["level"]],
        "incident_words": lambda report: _INCIDENT_WORDS.get(report["incident"], report["incident"]),
        "place_words": _place_words,
    }


def _place_words(report: Values) -> str | None:
    place, road = report["place"], report["road"]
    if place is None:
        return None
    preposition = "on" if road and place.startswith(road) else "from" if " to " in place else "at"
    return f"{preposition} {place}"
