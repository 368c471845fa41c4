"""OpenStreetMap's own formats: PBF, XML, and the JSON of the Overpass API."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from ....pipeline.errors import InputError
from .features import STRUCTURE_KEYS, Feature, Line, from_tags

log = logging.getLogger(__name__)

Latitude = Annotated[float, Meta(ge=-90, le=90)]
Longitude = Annotated[float, Meta(ge=-180, le=180)]


class LatLon(Struct, gc=False):
    lat: Latitude
    lon: Longitude


class OsmElement(Struct, gc=False):
    """A node, a way or a relation, or a member of one, in any of the forms that Overpass's `out` gives."""

    type: str
    id: int = 0
    ref: int = 0
    tags: dict[str, str] = {}
    lat: Latitude | None = None
    lon: Longitude | None = None
    center: LatLon | None = None
    nodes: Sequence[int] = ()
    geometry: Sequence[LatLon | None] = ()
    members: Sequence["OsmElement"] = ()


class _OverpassReply(Struct):
    elements: list[OsmElement]
    remark: str = ""


def from_overpass(text: str | bytes, where: str) -> list[Feature]:
    reply = msgspec.json.decode(text, type=_OverpassReply)
    if "error" in reply.remark:
        raise InputError(f"{where} is incomplete, since Overpass stopped early: {reply.remark}")
    points = {each.id: (each.lon, each.lat) for each in reply.elements if each.lat is not None and each.lon is not None}
    return list(_features(reply.elements, points, where))


def from_file(path: Path) -> list[Feature]:
    """Read PBF or XML: relations, then ways, then nodes, so that any order works and only what is named is held."""
    import osmium
    from osmium.filter import EntityFilter, IdFilter, KeyFilter
    from osmium.io import File
    from osmium.osm import NODE, RELATION, WAY

    def scan(kind: Any, wanted: Any) -> Iterator[Any]:
        source = File(str(path), "osm") if path.suffix.lower() == ".xml" else str(path)
        return iter(osmium.FileProcessor(source, kind).with_filter(wanted))

    def way(found: Any, labels: dict[str, str]) -> OsmElement:
        inline = [LatLon(node.lat, node.lon) for node in found.nodes if node.location.valid()]
        return OsmElement("way", found.id, tags=labels, nodes=[node.ref for node in found.nodes], geometry=inline)

    path.stat()
    named = KeyFilter("name", "name:en", "ref", "distance", "pk", *STRUCTURE_KEYS)
    try:
        elements = [
            OsmElement(
                "relation", tags=labels, members=[OsmElement("way", ref=m.ref) for m in it.members if m.type == "w"]
            )
            for it in scan(RELATION, named)
            if (labels := dict(it.tags)).get("type") == "multipolygon"
            or (labels.get("type") == "boundary" and "place" in labels)
        ]
        members = [member.ref for element in elements for member in element.members if member.ref >= 0]
        elements += [way(found, {}) for found in scan(WAY, IdFilter(members))]
        elements += [way(found, dict(found.tags)) for found in scan(WAY, named)]
        needed = {node for element in elements for node in element.nodes}
        # An editor's unsaved nodes have negative numbers, which the quick filter cannot hold.
        nodes = IdFilter(needed) if min(needed, default=0) >= 0 else EntityFilter(NODE)
        points = {it.id: (it.lon, it.lat) for it in scan(NODE, nodes) if it.location.valid()}
        elements += [
            OsmElement("node", tags=dict(it.tags), lat=it.lat, lon=it.lon)
            for it in scan(NODE, named)
            if it.location.valid()
        ]
    except (RuntimeError, ValueError, osmium.InvalidLocationError) as error:
        raise InputError(f"{path} cannot be read as OpenStreetMap data: {error}") from None
    return list(_features(elements, points, str(path)))


def _features(elements: Sequence[OsmElement], points: dict[int, tuple[float, float]], where: str) -> Iterator[Feature]:
    ways = {element.id: element for element in elements if element.type == "way"}

    def lines(element: OsmElement) -> list[Line]:
        if element.lat is not None and element.lon is not None:
            return [[(element.lon, element.lat)]]
        line = [(at.lon, at.lat) for at in element.geometry if at] or [points[n] for n in element.nodes if n in points]
        members = [ways.get(each.ref, each) for each in element.members if each.type == "way"]
        found: list[Line] = [line] if line else [line for member in members for line in lines(member)]
        return found or ([[(element.center.lon, element.center.lat)]] if element.center else [])

    unplaced = 0
    for element in elements:
        features = from_tags(element.tags, lines(element), is_line=element.type == "way") if element.tags else []
        yield from (feature for feature in features if feature.lines)
        unplaced += any(not feature.lines for feature in features)
    if unplaced:
        log.warning("%s has no coordinates for %d named things. In Overpass, end with `out geom;`.", where, unplaced)
