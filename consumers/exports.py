"""Reports, incidents and alerts as files for other programs. Each comes as a line of JSON, and is written at once."""

import codecs
import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from operator import attrgetter
from typing import Any, BinaryIO, Literal, TypedDict, cast

from msgspec import json

from ..model.annotated import Spot
from ..model.incidents import TrackedIncident

Format = Literal["jsonl", "csv", "geojson"]
Record = dict[str, Any]

_MAIN = {"place": "name", **{name: name for name in ("road", "lat", "lon", "precision_m")}}
"""The columns for a report's main location, and the fields of `Spot` that they hold."""

_EXACT = {"exact_id": "id", "exact_original_id": "original_id"}
"""Ids again, with an apostrophe before a number, since a spreadsheet keeps only 15 of its digits."""

REPORTS = (
    *("id", "created_at", "author", "text", "original_id", "report", "planned", "confidence"),
    *("level", "incident", "direction", "lanes", *_MAIN, "other_places", "annotations", "fields"),
    *("status", "source", "poster", "url", "language", *_EXACT),
)
ALERTS = (
    *("id", "time", "rule", "message", "place", "lat", "lon", "level", "incident"),
    *("acknowledged", "posts", "fields", "incident_id", "withdrawn"),
)
INCIDENTS = (*(name for name in TrackedIncident.__struct_fields__ if name != "shape"), "geometry")

# A spreadsheet would run a cell that starts like this. Apostrophes count, so that a reader can take ours off again.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_SUSPECT = frozenset("'=+-@\t\r")
_POSITION = "lon", "lat", "shape"
_main_values = attrgetter(*_MAIN.values())


def write(output: BinaryIO, lines: Iterable[str], columns: Sequence[str], format: Format) -> None:
    """Write lines of JSON in a format. `columns` are those of a CSV: REPORTS, INCIDENTS or ALERTS."""
    match format:
        case "jsonl":
            output.writelines(f"{line}\n".encode() for line in lines)
        case "csv":
            _write_csv(output, lines, columns)
        case "geojson":
            _write_geojson(output, lines)
    output.flush()


def rows(lines: Iterable[str], columns: Sequence[str]) -> Iterator[Record]:
    """Yield each report or alert as a flat record with these columns, less those that only a spreadsheet needs."""
    wanted = [name for name in columns if name not in _EXACT]
    return ({name: record.get(name) for name in wanted} for _, record in _records(lines, wanted))


def _write_csv(output: BinaryIO, lines: Iterable[str], columns: Sequence[str]) -> None:
    output.write(codecs.BOM_UTF8)  # Without it, Excel reads UTF-8 as the local code page.
    table = csv.writer(codecs.getwriter("utf-8")(output))
    table.writerow(columns)
    for _, record in _records(lines, (*columns, "shape")):
        if "geometry" in columns:
            record["geometry"] = _well_known_text(record)
        for column, name in _EXACT.items() if "exact_id" in columns else ():
            record[column] = f"'{key}" if (key := record.get(name)) and key.isdecimal() else key
        table.writerow(_cells(map(record.get, columns)))


def _well_known_text(record: Record) -> str:
    """Return an incident's line, or else its point, in the form that a GIS reads from a table."""
    points = ", ".join(f"{lon} {lat}" for lon, lat in _points(record))
    return f"LINESTRING ({points})" if "," in points else f"POINT ({points})"


def _points(record: Record) -> list[tuple[float, float]]:
    """Return the (lon, lat) points of a record's line. With no line it has one, or none."""
    if len(line := record.get("shape") or ()) > 1:
        return list(line)
    return [] if record.get("lon") is None or record.get("lat") is None else [(record["lon"], record["lat"])]


def _cells(values: Iterable[object]) -> list[object]:
    cells: list[object] = []
    for value in values:
        if value is None:
            pass
        elif type(value) is str:
            if value and value[0] in _SUSPECT and _FORMULA.match(value):
                value = f"'{value}"
        elif type(value) is bool:
            value = "true" if value else "false"
        else:
            value = json.encode(value).decode() if value or value == 0 else None
        cells.append(value)
    return cells


def _write_geojson(output: BinaryIO, lines: Iterable[str]) -> None:
    output.write(b'{"type":"FeatureCollection","features":[')
    before = b"\n"
    for line, record in _records(lines, _POSITION):
        points = _points(record)
        kind, coordinates = ("Point", points[0]) if len(points) == 1 else ("LineString", points)
        geometry = json.encode({"type": kind, "coordinates": coordinates} if points else None)
        added = {name: value for name, value in record.items() if name not in _POSITION}
        properties = b"%s,%s" % (line.encode()[:-1], json.encode(added)[1:]) if added else line.encode()
        output.write(b'%s{"type":"Feature","geometry":%s,"properties":%s}' % (before, geometry, properties))
        before = b",\n"
    output.write(b"\n]}\n")


def _records(lines: Iterable[str], keys: Sequence[str]) -> Iterator[tuple[str, Record]]:
    """Yield each line with its values for these keys, and for a report's main location. Others are not decoded."""
    kinds = {**dict.fromkeys(keys, Any), "locations": list[Spot]}
    decode = json.Decoder(cast(Any, TypedDict)("Wanted", kinds, total=False)).decode
    for line in lines:
        record = cast(Record, decode(line))
        if (spots := record.pop("locations", None)) is not None:
            record |= dict(zip(_MAIN, _main_values(spots[0]) if spots else repeat(None), strict=False))
            record["other_places"] = "; ".join([spot.name for spot in spots[1:]]) or None
        yield line, record
