"""Conditions in Waze's Closure and Incident Feed Specification, which takes every position to be exact."""

import threading
from collections.abc import Iterator, Sequence
from datetime import datetime, tzinfo
from hashlib import blake2b
from typing import NamedTuple

from lxml import etree

from ...desk.conditions import Condition
from ...transport.times import from_ms

PRECISION_M = 500
"""A junction is placed within this. A suburb is not."""

Shape = Sequence[tuple[float, float]]
Incident = dict[str, str]


class Evidence(NamedTuple):
    """What the posts behind a condition add to it."""

    shape: Shape
    first: int  # The time of the earliest.
    one_way: bool


class _Kind(NamedTuple):
    type: str
    subtype: str | None
    words: str  # Waze shows about 40 characters.


_JAMS = {
    "moderate": _Kind("JAM", "JAM_MODERATE_TRAFFIC", "Slow traffic"),
    "heavy": _Kind("JAM", "JAM_HEAVY_TRAFFIC", "Heavy traffic"),
    "standstill": _Kind("JAM", "JAM_STAND_STILL_TRAFFIC", "Standstill"),
}
_INCIDENTS = {
    "accident": _Kind("ACCIDENT", None, "Crash"),
    "breakdown": _Kind("HAZARD", "HAZARD_ON_ROAD_CAR_STOPPED", "Breakdown"),
    "roadworks": _Kind("HAZARD", "HAZARD_ON_ROAD_CONSTRUCTION", "Roadworks"),
    "flood": _Kind("HAZARD", "HAZARD_WEATHER_FLOOD", "Flooding"),
    "signal": _Kind("HAZARD", "HAZARD_ON_ROAD_TRAFFIC_LIGHT_FAULT", "Signal fault"),
    "event": _Kind("HAZARD", "HAZARD_ON_ROAD", "Event"),
    "closure": _Kind("HAZARD", "HAZARD_ON_ROAD", "Closure"),
}
_HAZARD = _Kind("HAZARD", "HAZARD_ON_ROAD", "Hazard")
_CLOSED = _Kind("ROAD_CLOSED", None, "Closure")
_LAST_TIME = 253_370_764_800_000  # The year 9999. A rule may make a condition last for ever.


class Feed:
    """It remembers when each incident started, since a condition keeps only its last hour's posts."""

    def __init__(self, zone: tzinfo) -> None:
        self._zone = zone
        self._spans: dict[str, tuple[int, int]] = {}
        self._turn = threading.Lock()

    def incidents(self, conditions: Sequence[tuple[Condition, Evidence]], precision_m: int) -> list[Incident]:
        found: list[Incident] = []
        with self._turn:
            before, self._spans = self._spans, {}
            for condition, evidence in conditions:
                for subject, kind, until, shape in _claims(condition, evidence):
                    key = blake2b(f"{subject} {condition.place}".encode(), digest_size=8).hexdigest()
                    start, end = before.get(key, (0, 0))
                    start = start if evidence.first < end else evidence.first
                    self._spans[key] = start, until
                    if shape or (condition.precision_m is not None and condition.precision_m <= precision_m):
                        found.append({"id": key, **self._describe(condition, kind, shape, start, until)})
        return found

    def _describe(self, condition: Condition, kind: _Kind, shape: Shape, start: int, end: int) -> Incident:
        times = {"starttime": start, "updatetime": condition.time, "endtime": end}
        people = f"{condition.people} people" if condition.people > 1 else "1 person"
        return {
            "type": kind.type,
            **({"subtype": kind.subtype} if kind.subtype else {}),
            "description": f"{kind.words}, reported by {people}",
            "street": _street(condition),
            "polyline": " ".join(f"{lat:.6f} {lon:.6f}" for lon, lat in shape or [(condition.lon, condition.lat)]),
            "direction": "BOTH_DIRECTIONS",  # ONE_DIRECTION would need the side of the road, which is not known.
            **{name: instant(time).astimezone(self._zone).isoformat("T", "seconds") for name, time in times.items()},
        }


def to_xml(incidents: Sequence[Incident]) -> bytes:
    root = etree.Element("incidents")
    schema = "{http://www.w3.org/2001/XMLSchema-instance}noNamespaceSchemaLocation"
    root.set(schema, "http://www.gstatic.com/road-incidents/cifsv2.xsd")
    for incident in incidents:
        element = etree.SubElement(root, "incident", id=incident["id"])
        for name, value in incident.items():
            if name != "id":
                etree.SubElement(element, name).text = value
    return etree.tostring(root, xml_declaration=True, encoding="UTF-8", pretty_print=True)


def instant(time: int) -> datetime:
    return from_ms(min(time, _LAST_TIME))


def _claims(condition: Condition, evidence: Evidence) -> Iterator[tuple[str, _Kind, int, Shape]]:
    """A jam or a closure fills the stretch that a post names. All else is at one spot, somewhere along it."""
    if len(_street(condition)) < 2:
        return
    stretch = evidence.shape if condition.place != condition.road else ()
    if condition.level in _JAMS:
        yield "jam", _JAMS[condition.level], condition.level_until, stretch
    # Waze routes all traffic around ROAD_CLOSED, so in any doubt a closure is only a warning.
    if condition.incident == "closure" and stretch and condition.people > 1 and not evidence.one_way:
        yield "closure", _CLOSED, condition.incident_until, stretch
    elif condition.incident:
        yield condition.incident, _INCIDENTS.get(condition.incident, _HAZARD), condition.incident_until, ()


def _street(condition: Condition) -> str:
    """Without the characters that XML forbids. Sinhala needs its joiners, which do not count as printable."""
    return "".join(each for each in condition.road or "" if each.isprintable() or each in "\u200c\u200d\u00a0")
