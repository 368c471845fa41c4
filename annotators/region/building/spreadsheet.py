"""A CSV of names and coordinates, such as a GTFS feed's stops.txt."""

import csv
import io
import math
import re
from collections.abc import Iterator, Sequence
from itertools import islice

from ....pipeline.errors import InputError
from ..file import KINDS, Kind
from .features import PLACES, Feature

_HEADINGS = {
    "name": ("name", "placename", "place", "location", "title", "stopname"),
    "lat": ("lat", "latitude", "y", "stoplat"),
    "lon": ("lon", "lng", "long", "longitude", "x", "stoplon"),
    "kind": ("kind",),
    "other_names": ("othernames", "aliases", "alias", "altname", "altnames", "alternatenames"),
    "radius_m": ("radiusm", "radius"),
    "stop": ("stopid",),
    "stop_type": ("locationtype",),
}
_MOST_TITLE_ROWS = 20
_DEGREES = re.compile(r"([-+]?\d+(?:[.,]\d+)?(?:e[-+]\d+)?)\s*°?\s*([nsew]?)")
_TOTAL = re.compile(r"(?:grand |sub)?totals?\b|(?:sum|average|mean)$", re.IGNORECASE)
_UNSAID_RADIUS_M = 500
_LARGEST_RADIUS_M = 1_000_000


def read(text: str, where: str) -> list[Feature]:
    features: list[Feature] = []
    try:
        for number, row in _rows(text, where):
            if "stop" in row and row.get("stop_type", "") not in ("", "0", "1"):  # A station's doors and stairs.
                continue
            try:
                features.append(_feature(row))
                features[-1].origin = f"{where}, line {number}"
            except ValueError as error:
                hint = " If this row sums up the others, delete it." if _TOTAL.match(row["name"]) else ""
                raise InputError(f"{where}, line {number}: {error}{hint}") from None
    except csv.Error as error:
        raise InputError(f"{where} cannot be read as CSV: {error}. Look for a quote that is not closed.") from None
    _refuse_totals(features)
    return features


def _refuse_totals(features: Sequence[Feature]) -> None:
    """Refuse a row that adds up or averages those above it. A petrol station that is called Total is no such row."""
    east = north = 0.0
    for count, feature in enumerate(features):
        lon, lat = feature.lines[0][0]
        sums = [(east, north), (east / count, north / count)] if count > 1 else [(east, north)]
        if _TOTAL.match(feature.name) and any(math.dist((lon, lat), each) < 1e-4 for each in sums):
            raise InputError(f'{feature.origin}: "{feature.name}" sums up other rows, and is no place. Delete it.')
        east, north = east + lon, north + lat


def _rows(text: str, where: str) -> Iterator[tuple[int, dict[str, str]]]:
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True, strict=True)
        for header in islice(reader, _MOST_TITLE_ROWS):
            columns = _columns(header)
            if {"name", "lat", "lon"} <= columns.keys():
                for cells in reader:
                    if any(cell.strip() for cell in cells[len(header) :]):
                        raise InputError(
                            f"{where}, line {reader.line_num}: it has more cells than the header. "
                            f'Put quotes around a value that holds "{delimiter}".'
                        )
                    if cells != header and any(cell.strip() for cell in cells):
                        yield reader.line_num, {key: "".join(cells[at : at + 1]).strip() for key, at in columns.items()}
                return
    raise InputError(f"{where} needs a header row with the columns name, lat and lon.")


def _columns(header: list[str]) -> dict[str, int]:
    cells = [re.sub(r"\(.*\)|[^a-z]", "", cell.lower()) for cell in header]
    return {key: cells.index(form) for key, forms in _HEADINGS.items() for form in reversed(forms) if form in cells}


def _feature(row: dict[str, str]) -> Feature:
    if not row["name"]:
        raise ValueError("it has no name.")
    point = _degrees(row["lon"], "longitude", 180, "ew"), _degrees(row["lat"], "latitude", 90, "ns")
    others = [name.strip() for name in re.split(r"[;|,]", row.get("other_names", "")) if name.strip()]
    kind = _kind(row.get("kind", "").lower()) or ("landmark" if "stop" in row else None)
    radius = _radius(row.get("radius_m", "")) or (None if kind else _UNSAID_RADIUS_M)
    return Feature(row["name"], kind or "landmark", [[point]], others, None if kind else 3, radius)


def _degrees(cell: str, what: str, limit: int, sides: str) -> float:
    found = _DEGREES.fullmatch(cell.lower().replace("−", "-").lstrip("'"))
    if not found or found[2] not in sides or abs(value := float(found[1].replace(",", "."))) > limit:
        raise ValueError(f'"{cell}" is no {what}. Give decimal degrees, from -{limit} to {limit}.')
    return -abs(value) if found[2] == sides[1] else value


def _kind(cell: str) -> Kind | None:
    if cell in KINDS:
        return cell
    if cell and cell not in PLACES:
        raise ValueError(f'"{cell}" is no kind. Give one of {", ".join(KINDS)}, or leave it empty.')
    return PLACES[cell][0] if cell else None


def _radius(cell: str) -> int | None:
    found = re.fullmatch(r"(\d+)(?:[.,]\d\d?)?\s*m?", cell)
    if cell and not (found and int(found[1]) <= _LARGEST_RADIUS_M):
        raise ValueError(f'"{cell}" is no radius. Give whole metres up to {_LARGEST_RADIUS_M}, as plain digits.')
    return int(found[1]) if found else None
