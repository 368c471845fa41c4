"""Where a region's features come from: map files, or one request each to Nominatim and Overpass."""

import logging
import zlib
from importlib.metadata import version
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import httpx
import msgspec

from ....pipeline.errors import InputError
from ..atlas import Plane
from . import geojson, osm, spreadsheet
from .features import LANDMARK_KEYS, ROAD_RANKS, STRUCTURE_KEYS, Feature

log = logging.getLogger(__name__)

OSM_CREDIT = "© OpenStreetMap contributors (ODbL)"
LARGEST_KM2 = 10_000
_TIMEOUT_S = 300
_LARGEST_STOPS = 256 * 2**20
_EXTRACT = "download an extract, as from download.geofabrik.de, and give it with --from"


class _MaybeOverpass(msgspec.Struct):
    elements: msgspec.Raw = msgspec.Raw()


def read(path: Path) -> tuple[list[Feature], str]:
    """Return the features of a map file, and the credit that they need."""
    name = path.name.lower()
    if name.endswith((".pbf", ".osm", ".xml", ".osm.gz", ".osm.bz2")):
        return osm.from_file(path), OSM_CREDIT
    if not name.endswith((".json", ".geojson", ".csv", ".tsv", ".txt", ".zip")):
        raise InputError(
            f"{path}: a region is built from .osm.pbf, .osm, .json, .geojson and .csv files, and GTFS feeds."
        )
    try:
        text = (_gtfs_stops(path) if name.endswith(".zip") else path.read_bytes()).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    if not name.endswith("json"):
        return spreadsheet.read(text, str(path)), ""
    try:
        if msgspec.json.decode(text, type=_MaybeOverpass).elements:
            return osm.from_overpass(text, str(path)), OSM_CREDIT
        is_osm = any(sign in text for sign in ("openstreetmap", '"osmid"', '"osm_id"', '"@id"'))
        return geojson.read(text, str(path)), OSM_CREDIT if is_osm else ""
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path} is neither GeoJSON nor Overpass JSON: {error}") from None


def _gtfs_stops(path: Path) -> bytes:
    try:
        with ZipFile(path) as feed:
            stops = next(each for each in feed.infolist() if each.filename.rpartition("/")[2] == "stops.txt")
            if stops.file_size > _LARGEST_STOPS:
                raise InputError(f"{path}: its stops.txt is larger than the limit, {_LARGEST_STOPS >> 20} MiB.")
            with feed.open(stops) as content:
                return content.read(_LARGEST_STOPS)
    except StopIteration:
        raise InputError(f"{path} is no GTFS feed: it has no stops.txt.") from None
    except (BadZipFile, RuntimeError, EOFError, zlib.error) as error:
        raise InputError(f"{path} cannot be read as a zip file: {error}.") from None


class _NominatimPlace(msgspec.Struct):
    display_name: str
    boundingbox: tuple[float, float, float, float]  # South, north, west, east.


def fetch(place: str, nominatim_url: str, overpass_url: str) -> list[Feature]:
    """Download a town's features from OpenStreetMap's public services."""
    # Both services ask that a program says what it is, and does not retry by itself.
    headers = {"User-Agent": f"roadpulse/{version('roadpulse')} (region build)"}
    with httpx.Client(headers=headers, timeout=httpx.Timeout(30, read=_TIMEOUT_S + 30)) as client:
        try:
            match = _find(client, place, nominatim_url)
            log.info("Fetching %s. A large city takes a few minutes.", match.display_name)
            query = client.build_request("POST", overpass_url, data={"data": _query(match)})
            return osm.from_overpass(_send(client, query, "Overpass"), "The reply")
        except (httpx.InvalidURL, msgspec.DecodeError) as error:
            raise InputError(f"That is not Nominatim's or Overpass's answer ({error}). Check the URLs.") from None


def _find(client: httpx.Client, place: str, url: str) -> _NominatimPlace:
    parameters = {"q": place, "format": "jsonv2", "limit": 1, "featureType": "settlement"}
    reply = _send(client, client.build_request("GET", f"{url.rstrip('/')}/search", params=parameters), "Nominatim")
    matches = msgspec.json.decode(reply, type=list[_NominatimPlace], strict=False)
    if not matches:
        raise InputError(f'OpenStreetMap knows no town called "{place}". Check the spelling, or add the country.')
    south, north, west, east = matches[0].boundingbox
    size = Plane((south + north) / 2, west).point(north, east)
    if (area := abs(size.real * size.imag) * 2 / 1e6) > LARGEST_KM2:
        raise InputError(
            f"{matches[0].display_name} spans {area:,.0f} km², which is too much to ask of a free service "
            f"(the limit is {LARGEST_KM2:,}). Name a smaller place, or {_EXTRACT}."
        )
    return matches[0]


def _query(match: _NominatimPlace) -> str:
    south, north, west, east = match.boundingbox
    roads = f'[highway~"^({"|".join(ROAD_RANKS)})(_link)?$"]'
    keys = "|".join(key for key in (*LANDMARK_KEYS, "place", "railway") if key != "building")
    return (
        f"[out:json][timeout:{_TIMEOUT_S}][bbox:{south},{west},{north},{east}];"
        f"(way{roads}[name];way{roads}[ref];"
        f'way{roads}[~"^({"|".join(STRUCTURE_KEYS)})$"~"."];);out tags geom;'
        f'(nwr[name][~"^({keys})$"~"."];node[name][highway];node[name][junction];'
        "node[highway=motorway_junction];node[highway=milestone];);out center;"
    )


def _send(client: httpx.Client, request: httpx.Request, service: str) -> bytes:
    try:
        response = client.send(request, follow_redirects=True)
    except httpx.HTTPError as error:
        raise InputError(
            f"{service} at {request.url.host} gave no answer ({error}). Try again, or {_EXTRACT}."
        ) from None
    if response.status_code in (429, 503, 504):
        raise InputError(f"{service} is busy ({response.status_code}). Try again in a few minutes, or {_EXTRACT}.")
    if response.is_error:
        raise InputError(f"{service} at {request.url.host} refused the request ({response.status_code}).")
    return response.content
