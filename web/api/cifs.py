"""Incidents in Waze's Closure and Incident Feed Specification (CIFS), which takes every position to be exact."""

from collections.abc import Sequence
from datetime import tzinfo
from typing import NamedTuple

from lxml import etree
from shapely import LineString, Point
from shapely.ops import substring

from ...annotators.region.atlas import Atlas, readable
from ...annotators.region.geocoding.headings import HEADINGS
from ...model.annotated import AnnotatedPost
from ...model.incidents import TrackedIncident

MATCH_M = 50
"""Waze matches a line to the roads that are within this many metres of it."""

CifsIncident = dict[str, str]


class _CifsType(NamedTuple):
    type: str
    subtype: str | None
    words: str


_HAZARD = _CifsType("HAZARD", "HAZARD_ON_ROAD", "Hazard")
_CLOSED = _CifsType("ROAD_CLOSED", None, "Closure")
_TYPES = {  # By a jam's level, or another incident's type.
    "moderate": _CifsType("JAM", "JAM_MODERATE_TRAFFIC", "Slow traffic"),
    "heavy": _CifsType("JAM", "JAM_HEAVY_TRAFFIC", "Heavy traffic"),
    "standstill": _CifsType("JAM", "JAM_STAND_STILL_TRAFFIC", "Standstill"),
    "accident": _CifsType("ACCIDENT", None, "Crash"),
    "breakdown": _CifsType("HAZARD", "HAZARD_ON_ROAD_CAR_STOPPED", "Breakdown"),
    "roadworks": _CifsType("HAZARD", "HAZARD_ON_ROAD_CONSTRUCTION", "Roadworks"),
    "flood": _CifsType("HAZARD", "HAZARD_WEATHER_FLOOD", "Flooding"),
    "signal": _CifsType("HAZARD", "HAZARD_ON_ROAD_TRAFFIC_LIGHT_FAULT", "Signal fault"),
    "event": _CifsType("HAZARD", "HAZARD_ON_ROAD", "Event"),
    "closure": _CifsType("HAZARD", "HAZARD_ON_ROAD", "Closure"),
}
_FILL_A_STRETCH = ("jam", "closure")  # All else is at one spot, somewhere along it.
_LEAST_ALONG = 0.35  # The cosine of 70°. A road that runs more across a heading than that cannot be oriented by it.
_WITHIN_NAMES = "\u00a0\u200c\u200d"  # They do not count as printable, but Sinhala needs its joiners.


def to_cifs(
    incident: TrackedIncident, posts: Sequence[AnnotatedPost], atlas: Atlas, zone: tzinfo, precision_m: int
) -> CifsIncident | None:
    """Return an incident as Waze takes it, or None unless it is confirmed and its road and its side are known."""
    if incident.status != "confirmed" or not incident.road or atlas.error_m > MATCH_M:
        return None
    is_stretch = bool(incident.shape) and incident.place != incident.road and incident.type in _FILL_A_STRETCH
    if not is_stretch and incident.precision_m > precision_m:
        return None
    places = incident.shape if is_stretch and incident.shape else [(incident.lon, incident.lat)]
    line = _on_road(atlas, incident.road, [atlas.plane.point(lat, lon) for lon, lat in places])
    one_way = incident.direction not in (None, "both")
    if not (line := _oriented(line, incident.direction) if one_way else line):
        return None

    kind = _TYPES.get(incident.level or incident.type, _HAZARD)
    # Waze routes all traffic around ROAD_CLOSED, so in any doubt a closure is only a warning.
    if incident.type == "closure" and is_stretch and not any(_leaves_doubt(post, one_way) for post in posts):
        kind = _CLOSED
    times = {"starttime": incident.started, "updatetime": incident.updated, "endtime": incident.expires}
    return {
        "id": incident.id,
        "type": kind.type,
        **({"subtype": kind.subtype} if kind.subtype else {}),
        "description": f"{kind.words}, reported on social media",
        "street": "".join(
            each for each in incident.road.partition(" (")[0] if each.isprintable() or each in _WITHIN_NAMES
        ),
        "polyline": " ".join(f"{lat:.6f} {lon:.6f}" for lon, lat in map(atlas.plane.lon_lat, line)),
        "direction": "ONE_DIRECTION" if one_way else "BOTH_DIRECTIONS",
        **{name: time.astimezone(zone).isoformat("T", "seconds") for name, time in times.items()},
    }


def to_xml(incidents: Sequence[CifsIncident]) -> bytes:
    root = etree.Element("incidents")
    schema = "{http://www.w3.org/2001/XMLSchema-instance}noNamespaceSchemaLocation"
    root.set(schema, "http://www.gstatic.com/road-incidents/cifsv2.xsd")
    for incident in incidents:
        element = etree.SubElement(root, "incident", id=incident["id"])
        for name, value in incident.items():
            if name != "id":
                etree.SubElement(element, name).text = value
    return etree.tostring(root, xml_declaration=True, encoding="UTF-8", pretty_print=True)


def _on_road(atlas: Atlas, road: str, places: Sequence[complex]) -> list[complex]:
    """Return the road's own course along a stretch or around a point, or nothing if that is not on the road."""
    points = [Point(place.real, place.imag) for place in places]
    features = (spot.feature for _, spot in atlas.around(places[0], MATCH_M) if readable(spot.name) == road)
    for line in (line.tolist() for feature in features for line in atlas.lines(feature) if len(line) > 1):
        course = LineString([(point.real, point.imag) for point in line])
        if all(course.distance(point) <= MATCH_M for point in points):
            start, end = sorted((course.project(points[0]), course.project(points[-1])))
            if end - start < MATCH_M:
                start, end = max(0, start - MATCH_M), end + MATCH_M
            part = substring(course, start, end)
            if all(part.distance(point) <= MATCH_M for point in points):  # A ring has two ways between two points.
                return [complex(*point) for point in part.segmentize(min(2 * MATCH_M, part.length / 2)).coords]
    return []


def _oriented(line: list[complex], direction: str | None) -> list[complex]:
    """Return a line in the order in which the traffic passes along it, or nothing if the direction does not tell."""
    if not line or direction not in HEADINGS:
        return []
    span = (line[-1] - line[0]) / HEADINGS[direction]
    return [] if abs(span.real) <= _LEAST_ALONG * abs(span) else line if span.real > 0 else line[::-1]


def _leaves_doubt(post: AnnotatedPost, one_way: bool) -> bool:
    """Tell whether a post closes only some lanes, or only one way that is not known by the compass."""
    is_heading = any(place.role == "toward" for place in post.places)
    return post.lanes not in (None, "all") or (is_heading and not one_way)
