"""Conditions in Waze's Closure and Incident Feed Specification, which takes every position to be exact."""

from collections.abc import Iterator, Sequence
from datetime import tzinfo
from hashlib import blake2b
from typing import NamedTuple

from lxml import etree

from ...desk.conditions import Condition
from ...model.annotated import AnnotatedPost
from ...model.times import from_ms

PRECISION_M = 500
"""A junction is placed within this. A suburb is not."""

Shape = Sequence[tuple[float, float]]
Incident = dict[str, str]


class SupportedCondition(NamedTuple):
    condition: Condition
    lines: Sequence[AnnotatedPost]  # The posts behind it, oldest first.

    @property
    def shape(self) -> Shape:
        spots = (spot for line in reversed(self.lines) for spot in line.locations if spot.name == self.condition.place)
        return next((spot.shape for spot in spots if len(spot.shape) > 1), ())


class _Kind(NamedTuple):
    type: str
    subtype: str | None
    words: str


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
_WITHIN_NAMES = "\u00a0\u200c\u200d"  # They do not count as printable, but Sinhala needs its joiners.


def incidents(supported: SupportedCondition, zone: tzinfo, precision_m: int) -> Iterator[Incident]:
    """A jam or a closure fills the stretch that a post names. All else is at one spot, somewhere along it."""
    now = supported.condition
    street = "".join(each for each in now.road or "" if each.isprintable() or each in _WITHIN_NAMES)
    stretch = supported.shape if now.place != now.road else ()
    spot = [(now.lon, now.lat)] if now.precision_m is not None and now.precision_m <= precision_m else ()

    def incident(subject: str, kind: _Kind, shape: Shape, start: int, end: int) -> Iterator[Incident]:
        times = {"starttime": start, "updatetime": now.time, "endtime": end}
        if shape and len(street) > 1:
            yield {
                "id": blake2b(f"{subject} {start} {now.place}".encode(), digest_size=8).hexdigest(),
                "type": kind.type,
                **({"subtype": kind.subtype} if kind.subtype else {}),
                "description": f"{kind.words}, reported on social media",
                "street": street,
                "polyline": " ".join(f"{lat:.6f} {lon:.6f}" for lon, lat in shape),
                "direction": "BOTH_DIRECTIONS",  # ONE_DIRECTION would need the side of the road, which is not known.
                **{name: from_ms(time).astimezone(zone).isoformat("T", "seconds") for name, time in times.items()},
            }

    if now.level in _JAMS:
        yield from incident("jam", _JAMS[now.level], stretch or spot, now.level_since, now.level_until)
    if now.incident:
        # Waze routes all traffic around ROAD_CLOSED, so in any doubt a closure is only a warning.
        closed = now.incident == "closure" and stretch and _agree_on_closure(supported.lines)
        kind, shape = (_CLOSED, stretch) if closed else (_INCIDENTS.get(now.incident, _HAZARD), spot)
        yield from incident(now.incident, kind, shape, now.incident_since, now.incident_until)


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


def _agree_on_closure(lines: Sequence[AnnotatedPost]) -> bool:
    closures = [line for line in lines if line.incident == "closure"]
    return len({(line.author or "").lower() for line in closures}) > 1 and not any(map(_is_partial, closures))


def _is_partial(line: AnnotatedPost) -> bool:
    heading = line.direction or any(place.role == "toward" for place in line.places)
    return heading not in (False, "both") or line.lanes not in (None, "all")
