"""What the desk gives the rules, and what it needs back from them."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

from ..model.errors import RulesError
from ..pipeline.report_stream import REPORT
from ..transport.stream import Stream, Type

Values = Mapping[str, Any]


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
}


def role(stream: str) -> str:
    """Every stream whose name ends in `Alert` carries alerts, so each rule can select what it likes."""
    return "Alert" if stream.endswith("Alert") else stream


def check(streams: Mapping[str, Stream]) -> None:
    if not _NEEDED.keys() & map(role, streams):
        raise RulesError("The desk would show nothing. Insert into Condition, or a stream whose name ends in Alert.")
    for name, stream in streams.items():
        types = dict(stream.attributes)
        if missing := [attribute for attribute in _NEEDED.get(role(name), ()) if attribute not in types]:
            raise RulesError(f"{name} needs the attribute {missing[0]}. Select a value `as {missing[0]}`.")
        for attribute, allowed in _TYPES.get(role(name), {}).items():
            if types.get(attribute, allowed[0]) not in allowed:
                raise RulesError(f"{name}.{attribute} is {types[attribute]}, and must be {' or '.join(allowed)}.")


def derived(trusted: Collection[str]) -> dict[str, Callable[[Values], Any]]:
    """The attributes of `Report` that are worked out from the stored ones."""
    accounts = {name.lstrip("@").lower() for name in trusted}
    return {
        "trusted": lambda report: report["author"] in accounts,
        "level_words": lambda report: _LEVEL_WORDS[int(report["level"])],
        "incident_words": lambda report: _INCIDENT_WORDS.get(report["incident"], report["incident"]),
        "place_words": _place_words,
    }


def _place_words(report: Values) -> str | None:
    place, road = report["place"], report["road"]
    if place is None:
        return None
    if road and place.startswith(road):
        return f"on {place}"
    return f"between {place.replace(' – ', ' and ')}" if " – " in place else f"at {place}"
