"""What leaves roadpulse, in CPU a record, beside the usual way to write the same thing.

The search index is measured too if `opensearch` is on the PATH.
"""

import csv
import io
import json
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import cassis
import msgspec

from roadpulse.annotators.region import load_region
from roadpulse.annotators.traffic import traffic
from roadpulse.consumers import exports
from roadpulse.consumers.reports import to_reports
from roadpulse.consumers.search import MAPPING, open_search
from roadpulse.desk.desk import Desk
from roadpulse.desk.rules import Rules
from roadpulse.pipeline import uima
from roadpulse.pipeline.cas import Cas
from roadpulse.pipeline.flow import Flow
from roadpulse.pipeline.line import to_line
from roadpulse.pipeline.post import Post
from roadpulse.store.database import Store
from roadpulse.store.search import Filter, Search

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.opensearch import OpenSearch
from tests.posts import generate

# The peak of the process itself: ru_maxrss would start from that of its parent.
PEAK = """
import re, sys
from roadpulse.cli.main import main
main(["export", "--format", "csv", "--store", sys.argv[1]], standalone_mode=False)
print(int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) >> 10, file=sys.stderr)
"""


def annotated(count):
    cases = [Cas(msgspec.convert(post, Post)) for post in generate(count)]
    return [cas for cas in Flow(traffic(load_region("colombo"))).process(cases).batch if to_line(cas).report]


def fill(desk, cases, rounds):
    """The same reports again, as new posts of later years."""
    for number in rounds:
        for start in range(0, len(cases), 1000):
            events = []
            for cas in cases[start : start + 1000]:
                when = cas.post.created_at.replace(year=2025 + number)
                post = msgspec.structs.replace(cas.post, id=f"{cas.post.id}{number}", created_at=when)
                events += to_reports(Cas(post, annotations=cas.annotations))
            desk.accept("Report", events)
            desk.settle()


def cpu(work, count):
    times = []
    for _ in range(3):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return min(times) / count * 1e6


def compare(name, count, ours, peer, theirs):
    our_time, their_time = cpu(ours, count), cpu(theirs, count)
    print(f"{name:<16}{our_time:>9.1f}{their_time:>9.1f}{their_time / our_time:>7.1f}x  {peer}")


def plain_export(lines, format):
    records = map(exports.REPORTS.flatten, map(json.loads, lines))
    if format == "csv":
        csv.DictWriter(io.StringIO(), exports.REPORTS.columns, extrasaction="ignore").writerows(records)
    elif format == "jsonl":
        io.StringIO().writelines(json.dumps(json.loads(line)) + "\n" for line in lines)
    else:
        points = (({"type": "Point", "coordinates": [each["lon"], each["lat"]]}, each) for each in records)
        json.dumps([{"type": "Feature", "geometry": point, "properties": each} for point, each in points])


def from_the_store(cases, path):
    with closing(Store(path)) as store, Desk(store, Rules(), live=False) as desk:
        fill(desk, cases, range(1))
        search = Search(store)
        for format in ("jsonl", "csv", "geojson"):
            compare(
                f"export {format}",
                desk.progress.reports,
                lambda format=format: exports.write(io.BytesIO(), search.lines(Filter()), exports.REPORTS, format),
                "the same lines, parsed and written by the standard library",
                lambda format=format: plain_export(search.lines(Filter()), format),
            )
        peaks = []
        for rounds in (range(0), range(1, 10)):
            fill(desk, cases, rounds)
            done = subprocess.run([sys.executable, "-c", PEAK, path], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
            peaks.append(f"{int(done.stderr)} MB for {desk.progress.reports:,} reports")
    return f"Peak memory of `export --format csv`: {', '.join(peaks)}."


def as_cases(cases):
    system = uima.type_system()
    for format, write, read in [
        ("xmi", cassis.Cas.to_xmi, lambda text: cassis.load_cas_from_xmi(text, system)),
        ("cas-json", cassis.Cas.to_json, cassis.load_cas_from_json),
    ]:
        texts = [uima.dumps(cas, format) for cas in cases]
        built = [read(text) for text in texts]
        compare(
            f"write {format}",
            len(cases),
            lambda format=format: [uima.dumps(cas, format) for cas in cases],
            "cassis alone, given a finished CAS",
            lambda write=write, built=built: list(map(write, built)),
        )
        compare(
            f"read {format}",
            len(cases),
            lambda texts=texts: list(map(uima.loads, texts)),
            "cassis alone",
            lambda read=read, texts=texts: list(map(read, texts)),
        )


def into_an_index(cases):
    batches = [cases[start : start + 500] for start in range(0, len(cases), 500)]
    with OpenSearch() as engine, closing(open_search(engine.url("ours"))) as consumer:
        engine.http.put("/theirs", json={"mappings": MAPPING})

        def plain_bulk(batch):
            lines = (msgspec.to_builtins(to_line(cas)) for cas in batch)
            body = "".join(f"{json.dumps({'index': {'_id': line['id']}})}\n{json.dumps(line)}\n" for line in lines)
            reply = engine.http.post("/theirs/_bulk", content=body, headers={"Content-Type": "application/json"})
            assert not reply.json()["errors"]

        def ours():
            return list(map(consumer.consume, batches))

        compare("index", len(cases), ours, "json and httpx", lambda: list(map(plain_bulk, batches)))
        started = time.perf_counter()
        ours()
        return f"One small node indexes {len(cases) / (time.perf_counter() - started):,.0f} reports a second."


if __name__ == "__main__":
    reports = annotated(15_000)
    print(f"{'µs of CPU each':<16}{'ours':>9}{'peer':>9}{'ratio':>8}")
    with tempfile.TemporaryDirectory() as folder:
        notes = [from_the_store(reports, Path(folder, "store.db"))]
    as_cases(reports[:300])
    if shutil.which("opensearch"):
        notes.append(into_an_index(reports))
    print(*notes, sep="\n")
