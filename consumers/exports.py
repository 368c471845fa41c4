"""Reports and alerts as files for other programs. Each record comes as a line of JSON, and is written at once."""

import codecs
import csv
import re
from collections.abc import Callable, Iterable
from typing import Any, BinaryIO, Literal, NamedTuple

from msgspec import json

Format = Literal["jsonl", "csv", "geojson"]
Record = dict[str, Any]

# A spreadsheet would run a cell that starts like this. Apostrophes count, so that a reader can take ours off again.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_SUSPECT = frozenset("'=+-@\t\r")


class Layout(NamedTuple):
    columns: list[str]
    flatten: Callable[[Record], Record]


def _with_main_location(report: Record) -> Record:
    nowhere: Record = {}
    main, *others = report["locations"] or [nowhere]
    report["place"] = main.get("name")
    for name in ("road", "lat", "lon", "precision_m"):
        report[name] = main.get(name)
    report["other_places"] = "; ".join(spot["name"] for spot in others) or None
    return report


REPORTS = Layout(
    [
        *("id", "created_at", "author", "text", "original_id", "report", "planned", "confidence"),
        *("level", "incident", "direction", "lanes", "place", "road", "lat", "lon", "precision_m", "other_places"),
        *("annotations", "fields"),
    ],
    _with_main_location,
)
ALERTS = Layout(
    ["id", "time", "rule", "message", "place", "lat", "lon", "level", "incident", "acknowledged", "posts", "fields"],
    dict,
)


def write(output: BinaryIO, lines: Iterable[str], layout: Layout, format: Format) -> None:
    records = map(layout.flatten, map(json.Decoder(Record).decode, lines))
    match format:
        case "jsonl":
            output.writelines(f"{line}\n".encode() for line in lines)
        case "csv":
            _write_csv(output, records, layout.columns)
        case "geojson":
            _write_geojson(output, records)
    output.flush()


def _write_csv(output: BinaryIO, records: Iterable[Record], columns: list[str]) -> None:
    output.write(codecs.BOM_UTF8)  # Without it, Excel reads UTF-8 as the local code page.
    table = csv.writer(codecs.getwriter("utf-8")(output))
    table.writerow(columns)
    table.writerows(_cells(map(record.get, columns)) for record in records)


def _cells(values: Iterable[object]) -> list[object]:
    """Most need no change, and are told without a call."""
    return [
        value if value is None or (type(value) is str and value[:1] not in _SUSPECT) else _cell(value)
        for value in values
    ]


def _cell(value: object) -> str:
    if type(value) is str:
        return f"'{value}" if _FORMULA.match(value) else value
    return json.encode(value).decode() if value or value == 0 else ""


def _write_geojson(output: BinaryIO, records: Iterable[Record]) -> None:
    output.write(b'{"type":"FeatureCollection","features":[')
    before = b"\n"
    for record in records:
        position = record.pop("lon"), record.pop("lat")
        point = None if None in position else {"type": "Point", "coordinates": position}
        output.write(before + json.encode({"type": "Feature", "geometry": point, "properties": record}))
        before = b",\n"
    output.write(b"\n]}\n")
