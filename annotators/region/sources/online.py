"""A place's data from OpenStreetMap's public services: one request to Nominatim, and one to Overpass."""

import logging
from importlib.metadata import version

import httpx
import msgspec

from ....pipeline.errors import InputError
from ..feature import Feature
from ..geometry import Plane
from . import osm, tags

log = logging.getLogger(__name__)

LARGEST_KM2 = 10_000
_PATIENCE_S = 300
_EXTRACT = "download an extract, as from download.geofabrik.de, and give it with --from"


class _Match(msgspec.Struct):
    display_name: str
    boundingbox: tuple[float, float, float, float]  # South, north, west, east.


def fetch(place: str, nominatim_url: str, overpass_url: str) -> list[Feature]:
    # Both services ask that a program says what it is, and does not retry by itself.
    headers = {"User-Agent": f"roadpulse/{version('roadpulse')} (region build)"}
    with httpx.Client(headers=headers, timeout=httpx.Timeout(30, read=_PATIENCE_S + 30)) as client:
        try:
            match = _find(client, place, nominatim_url)
            log.info("Fetching %s. A large city takes a few minutes.", match.display_name)
            query = client.build_request("POST", overpass_url, data={"data": _query(match)})
            return osm.from_overpass(_send(client, query, "Overpass"), "The reply")
        except (httpx.InvalidURL, msgspec.DecodeError) as error:
            raise InputError(f"That is not Nominatim's or Overpass's answer ({error}). Check the URLs.") from None


def _find(client: httpx.Client, place: str, url: str) -> _Match:
    parameters = {"q": place, "format": "jsonv2", "limit": 1, "featureType": "settlement"}
    reply = _send(client, client.build_request("GET", f"{url.rstrip('/')}/search", params=parameters), "Nominatim")
    matches = msgspec.json.decode(reply, type=list[_Match], strict=False)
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


def _query(match: _Match) -> str:
    south, north, west, east = match.boundingbox
    roads = f'[highway~"^({"|".join(tags.ROAD_RANKS)})(_link)?$"]'
    keys = "|".join(key for key in (*tags.LANDMARK_KEYS, "place", "railway") if key != "building")
    return (
        f"[out:json][timeout:{_PATIENCE_S}][bbox:{south},{west},{north},{east}];"
        f"(way{roads}[name];way{roads}[ref];);out tags geom;"
        f'(nwr[name][~"^({keys})$"~"."];node[name][highway];node[name][junction];'
        "node[highway=motorway_junction];);out center;"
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
