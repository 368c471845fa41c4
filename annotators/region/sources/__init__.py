"""The files that a region is built from, a module for each kind."""

from pathlib import Path
from typing import NamedTuple

import msgspec

from ....pipeline.errors import InputError
from ..feature import Feature
from . import geojson, osm, spreadsheet

OSM_CREDIT = "© OpenStreetMap contributors (ODbL)"


class Source(NamedTuple):
    features: list[Feature]
    credit: str = ""


class _Document(msgspec.Struct):
    elements: msgspec.Raw = msgspec.Raw()


def read(path: Path) -> Source:
    name = path.name.lower()
    if name.endswith((".pbf", ".osm", ".xml", ".osm.gz", ".osm.bz2")):
        return Source(osm.from_file(path), OSM_CREDIT)
    if not name.endswith((".json", ".geojson", ".csv", ".tsv", ".txt")):
        raise InputError(f"{path}: a region is built from .osm.pbf, .osm, .json, .geojson and .csv files.")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    if not name.endswith("json"):
        return Source(spreadsheet.read(text, str(path)))
    try:
        if msgspec.json.decode(text, type=_Document).elements:
            return Source(osm.from_overpass(text, str(path)), OSM_CREDIT)
        is_osm = any(sign in text for sign in ("openstreetmap", '"osmid"', '"osm_id"', '"@id"'))
        return Source(geojson.read(text, str(path)), OSM_CREDIT if is_osm else "")
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path} is neither GeoJSON nor Overpass JSON: {error}") from None
