"""What the desk gives the rules, and what it needs back from them."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import itemgetter
from typing import Any

from ...model.annotated import LEVEL_NAMES, LEVEL_NUMBERS
from ...model.errors import RulesError
from ...model.incidents import ACTIVE
from ...store.posts import PostRecord
from ...transport.stream import Attribute, Event, Stream, Type
from ..incidents.sightings import Sighting
from ..incidents.track import Track
from ..language import Language
from ..trust import Trust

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

_CHANGE_ATTRIBUTES = {
    **dict.fromkeys(("incident_id", "type", "status", "direction", "spot", "place", "road", "post_id"), _TEXT),
    **dict.fromkeys(("lat", "lon", "precision_m"), _REAL),
    **dict.fromkeys(("level", "people", "announced_level", "started"), _WHOLE),
    **dict.fromkeys(("active", "trusted", "announced"), _FLAG),
    "posts": ("object",),
    **dict.fromkeys(("type_words", "type_noun", "place_words", "cause", "cause_post_id", "cause_words"), _TEXT),
}
"""The same for `CHANGES`, in the order of `change_event`."""

_PYTHON_TYPES = {"string": str, "int": int, "long": int, "float": float, "double": float, "bool": bool}
_TYPES: dict[str, Mapping[str, tuple[str, ...]]] = {
    "Report": REPORT_ATTRIBUTES,
    CHANGES: _CHANGE_ATTRIBUTES,
    "Condition": {**_SPOT, **_STATE, **dict.fromkeys(("people", "level_lasts", "incident_lasts"), _WHOLE)},
    "Alert": {"rule": _TEXT, "message": _TEXT, "incident_id": _TEXT, **_SPOT, **_STATE},
}
_NEEDED = {"Condition": ("place", "lat", "lon"), "Alert": ("message",)}


def role(stream: str) -> str:
    """Return what a stream is to the desk. Any name that ends in `Alert` carries alerts."""
    return "Alert" if stream.endswith("Alert") else stream


def check(streams: Mapping[str, Stream]) -> None:
    """Raise `RulesError` unless an app's streams fit the desk."""
    if not _NEEDED.keys() & map(role, streams):
        raise RulesError("The desk would show nothing. Insert into Condition, or a stream whose name ends in Alert.")
    for name, stream in streams.items():
        types = dict(stream.attributes)
        given = {*types, "message"} if types.get("sentence") == "string" else types
        if missing := [attribute for attribute in _NEEDED.get(role(name), ()) if attribute not in given]:
            raise RulesError(f"{name} needs the attribute {missing[0]}. Select a value `as {missing[0]}`.")
        if name == CHANGES and (unknown := types.keys() - _CHANGE_ATTRIBUTES.keys()):
            raise RulesError(f"{name} has no attribute {min(unknown)}. It has: {', '.join(_CHANGE_ATTRIBUTES)}.")
        for attribute, allowed in _TYPES.get(role(name), {}).items():
            if types.get(attribute, allowed[0]) not in allowed:
                raise RulesError(f"{name}.{attribute} is {types[attribute]}, and must be {' or '.join(allowed)}.")


def report_events(
    stream: Stream, language: Language
) -> Callable[[PostRecord, Trust, Sequence[tuple[Sighting, Track]]], list[Event]]:
    """Return a function that gives a report as events of this stream: one for each location, or one with no place.

    It takes the report, whom to trust, and its sightings with their incidents.
    """
    own = [attribute for attribute in stream.attributes if attribute.name not in REPORT_ATTRIBUTES]
    names = ["", *REPORT_ATTRIBUTES, *(attribute.name for attribute in own)]
    choose = itemgetter(0, *(names.index(attribute.name) for attribute in stream.attributes))
    level_words, type_words, place_words = language.level_words, language.type_words, language.place_words

    def events(record: PostRecord, trust: Trust, placed: Sequence[tuple[Sighting, Track]]) -> list[Event]:
        post, found = record.post, list[Event]()
        head = (
            *(record.entered, post.id, post.original_id, post.source, record.account, post.direction, post.incident),
            *(type_words.get(post.incident or ""), trust.believes(record), record.time),
        )
        fields = pick(post.fields, own) if own else ()
        # A location that tells of a crash and of its jam is given the crash.
        tracked = {seen.rank: (track.id, track.status, seen.counted) for seen, track in reversed(placed)}
        untracked = None, None, not trust.ignores(record)
        for rank, s in enumerate(post.locations):
            level, where = LEVEL_NUMBERS[s.level], (s.id, s.name, s.road, s.lat, s.lon, float(s.precision_m))
            rest = place_words(s.name, s.road), s.id in record.outdated, *tracked.get(rank, untracked)
            found.append(choose((*head, not rank, level, level_words[level], *where, *rest, *fields)))
        level = LEVEL_NUMBERS[post.level]
        return found or [choose((*head, True, level, level_words[level], *[None] * 7, False, *untracked, *fields))]

    return events


def change_event(stream: Stream, language: Language) -> Callable[[int, Track, Track | None], Event]:
    """Return a function that makes an event of this stream from a time, an incident and that incident's cause."""
    names = ["", *_CHANGE_ATTRIBUTES]
    choose = itemgetter(0, *(names.index(attribute.name) for attribute in stream.attributes))
    level_words, type_words, place_words = language.level_words, language.type_words, language.place_words

    def event(time: int, it: Track, cause: Track | None) -> Event:
        spot, type, announced = it.spot, it.type, it.announced
        words = level_words[it.level] if type == "jam" else type_words[type]
        # fmt: off
        return choose((
            time, it.id, type, it.status, it.direction, spot.id, spot.name, spot.road, it.posts[-1],
            spot.lat, spot.lon, float(spot.precision_m),
            it.level, it.voices, max(announced.values()) if announced else 0, it.started,
            it.status in ACTIVE, it.trusted, bool(announced), it.posts,
            words, language.nouns[type], place_words(spot.name, spot.road, it.direction),
            cause and cause.type, cause and cause.posts[0], cause and _cause_words(language, it, cause),
        ))
        # fmt: on

    return event


def pick(values: Mapping[str, Any], attributes: Iterable[Attribute]) -> list[Any]:
    """Return stored values as these attributes. One that is missing or of another type is null."""
    picked: list[Any] = []
    for name, declared in attributes:
        value, kind = values.get(name), _PYTHON_TYPES.get(declared)
        if kind is float and type(value) is int and abs(value) < 2**63:
            value = float(value)
        picked.append(value if kind is None or type(value) is kind else None)
    return picked


def sentence(language: Language, name: str, row: dict[str, Any], it: Track | None, cause: Track | None) -> str:
    """Return one of a language's alerts, filled in from an incident and from the `place` and `count` of a row."""
    words: dict[str, object] = {"place": row.get("place") or "", "count": row.pop("count", "")}
    if it:
        words |= language.about(it.type, LEVEL_NAMES[it.level], it.spot.name, it.spot.road, it.direction)
        words |= {"people": it.voices, "cause_words": _cause_words(language, it, cause) if cause else ""}
        if name == "jam" and it.unnamed:
            name = "jam_unnamed"
    return language.say("alerts", name, **words)


def _cause_words(language: Language, jam: Track, cause: Track) -> str:
    return language.cause_words(cause.type, cause.spot.name, cause.spot.road, is_there=cause.spot.id == jam.spot.id)
