"""What leaves roadpulse, by its commands, from start to exit. A size is that of the replay that filled the store.

The peer of `export` is sqlite-utils, given SQL for the same records. It guards no cell and applies no corrections.
"""

import shutil
import sys
from functools import cache, partial
from tempfile import mkdtemp

from _matrix import OUTPUT, SCRATCH, Peer, command, finish, heading, printing, row
from _posts import ROADPULSE, recording, store, stored, stored_incidents

from roadpulse.consumers.exports import ALERTS, REPORTS
from tests.opensearch import OpenSearch

MAIN = {"place": "locations[0].name", "exact_id": "id", "exact_original_id": "original_id"} | {
    name: f"locations[0].{name}" for name in ("road", "lat", "lon", "precision_m")
}
SOURCES = {
    "reports": "(SELECT line AS record FROM posts JOIN lines USING (key) WHERE kind = 'report' ORDER BY time)",
    "alerts": "(SELECT alert AS record FROM alerts ORDER BY time)",
}
AROUND = {"jsonl": 0, "csv": 1, "geojson": 2}  # Lines that are not records.


def records(kind, size):
    return stored(size)[kind == "alerts"]


def export(kind, format, size):
    options = "--store", store(size), "--format", format, *["--alerts"] * (kind == "alerts")
    return printing(records(kind, size) + AROUND[format], *ROADPULSE, "export", *options)


def query(kind, format, size):
    columns, paths = (REPORTS, MAIN) if kind == "reports" else (ALERTS, {})
    value = {name: f"record ->> '$.{paths.get(name, name)}'" for name in columns}
    point = f"json_object('type', 'Point', 'coordinates', json_array({value['lon']}, {value['lat']}))"
    selected = {
        "jsonl": "record",
        "csv": ", ".join(f'{each} AS "{name}"' for name, each in value.items()),
        "geojson": f"json_object('type', 'Feature', 'geometry', {point}, 'properties', json(record))",
    }[format]
    arguments = store(size), f"SELECT {selected} FROM {SOURCES[kind]}", "--csv" if format == "csv" else "--raw-lines"
    return printing(records(kind, size) + (format == "csv"), sys.executable, "-m", "sqlite_utils", "query", *arguments)


def export_incidents(format, size):
    options = "--store", store(size), "--format", format, "--incidents"
    return printing(stored_incidents(size) + AROUND[format], *ROADPULSE, "export", *options)


def query_incidents(size):
    posts = (
        "SELECT json_group_array(id) FROM sightings JOIN posts ON key = post WHERE sightings.incident = incidents.id"
    )
    arguments = store(size), f"SELECT *, ({posts}) AS posts FROM incidents ORDER BY started", "--nl"
    return printing(stored_incidents(size), sys.executable, "-m", "sqlite_utils", "query", *arguments)


def write(words, holds, size):
    run = command(*ROADPULSE, *words, "--store", store(size))
    return run._replace(result=holds in OUTPUT.read_text()).giving(True)


def annotate(size, *options):
    return printing(size, *ROADPULSE, "annotate", recording(size), *options)


def into_files(format, size):
    folder = SCRATCH / mkdtemp(dir=SCRATCH)
    run = command(*ROADPULSE, "annotate", recording(size), "--format", format, "--output", folder)
    written = sum(1 for _ in folder.glob("0*"))
    shutil.rmtree(folder)
    return run._replace(result=written).giving(size)


def into_an_index(engine, size):
    run = annotate(size, "--to", engine.url(f"posts{size}"))
    reports = OUTPUT.read_bytes().count(b'"report":true')
    total = engine.search(f"posts{size}", size=0, track_total_hits=True)["hits"]["total"]["value"]
    assert 0.99 * reports <= total, f"{total} documents for {reports} reports"
    return run


def main():
    heading("Exports")
    for kind in SOURCES:
        for format in AROUND:
            peer = Peer("sqlite-utils", partial(query, kind, format), "sqlite_utils")
            row(f"export {kind} as {format}", partial(export, kind, format), peer)
    for format in AROUND:
        peer = Peer("sqlite-utils, as JSON Lines", cache(query_incidents), "sqlite_utils")
        row(f"export incidents as {format}", partial(export_incidents, format), peer)
    start = Peer("--help", lambda _: command(*ROADPULSE, "--help"))
    row("bulletin", partial(write, ["bulletin"], "Colombo"), start, rate=False)
    row("report month", partial(write, ["report", "month"], "</html>"), start, rate=False)
    plain = Peer("annotate to JSON Lines", cache(annotate))
    for format in ("xmi", "cas-json"):
        row(f"annotate to {format}, a file a post", partial(into_files, format), plain, most=20_000)
    if shutil.which("opensearch"):
        with OpenSearch() as engine:
            row("annotate to OpenSearch", partial(into_an_index, engine), plain, most=20_000)
    else:
        print("OpenSearch is skipped, as it is not installed.")
    finish()


if __name__ == "__main__":
    main()
