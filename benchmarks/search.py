"""Searches with facets through the API, and what else a large store must do quickly.

It stores reports through a desk (200,000, or as many as the first argument says; the targets are for a million).
The baseline is SQL on a table made for it, with FTS5 and a GROUP BY for each facet. Its counts must be the same.
A second argument names a store to keep, and to use again.
"""

import itertools
import random
import resource
import sqlite3
import statistics
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import msgspec

from roadpulse.desk.desk import Desk
from roadpulse.desk.rules import DEFAULT_RULES, Rules
from roadpulse.store.database import Store
from roadpulse.transport.line import Line, Spot
from roadpulse.transport.report import LEVEL_NUMBERS, LEVELS, Report
from roadpulse.transport.times import from_ms, to_ms
from roadpulse.web.app import serve
from roadpulse.web.settings import WebSettings
from roadpulse.web.site import Site

START, APART = to_ms(datetime(2023, 1, 1, tzinfo=UTC)), 30_000
SEARCHES = [
    {},
    {"q": "traffic"},
    {"q": "heavy traffic"},
    {"q": '"traffic near"'},
    {"q": "w1"},
    {"q": "w40 w3"},
    {"q": "w9000"},
    {"q": "nothing"},
    {"place": "Junction 3"},
    {"author": "driver0"},
    {"level": "heavy", "hour": 8},
    {"q": "traffic", "incident": "accident", "weekday": 4},
]


def reports(count):
    """One every 30 seconds. Words, places and authors follow Zipf's law, and each text has "traffic near"."""
    chance = random.Random(1)

    def zipf(size):
        weights = list(itertools.accumulate(1 / rank for rank in range(1, size + 1)))
        while True:
            yield from chance.choices(range(size), cum_weights=weights, k=10_000)

    words, places, authors = zipf(50_000), zipf(2_000), zipf(100_000)
    for number in range(count):
        spot, level, when = next(places), chance.choice(LEVELS), START + number * APART
        post, author, place = str(10**18 + number), f"driver{next(authors)}", f"Junction {spot}"
        text = f"{level} traffic near {place} {' '.join(f'w{next(words)}' for _ in range(10))}"
        incident = chance.choice(["accident", "flood", *[None] * 18])
        where = Spot(place, 6.8 + spot / 10_000, 79.9, 100, level, f"Road {spot // 10}")
        line = Line(id=post, created_at=from_ms(when), author=author, text=text, report=True, locations=[where])
        line.level, line.incident = level, incident
        about = place, where.road, where.lat, where.lon, 100.0, LEVEL_NUMBERS[level], incident
        yield Report(
            when, "run", number, 0, "report", post, None, author, when, *about, msgspec.json.encode(line).decode()
        )


def fill(path, count):
    """In a process of its own, so that its memory can be told. Making the events is part of the time."""
    events, started = reports(count), time.perf_counter()
    with closing(Store(path)) as store, Desk(store, Rules(), live=False) as desk:
        while batch := list(itertools.islice(events, 500)):
            desk.accept("Report", batch)
        desk.settle()
    return time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


class PlainSql:
    FACETS = ("place", "level", "incident", "author", "hour", "weekday")

    def __init__(self, path):
        self.db = sqlite3.connect(":memory:")
        self.db.execute("ATTACH ? AS store", (str(path),))
        self.db.executescript("""
            CREATE TABLE flat (key INTEGER PRIMARY KEY, place, level, incident, author, hour, weekday);
            INSERT INTO flat SELECT key, line ->> '$.locations[0].name', line ->> 'level', line ->> 'incident', author,
                time / 3600000 % 24, (time / 86400000 + 3) % 7 FROM posts WHERE key NOT IN dismissed""")

    def counts(self, search):
        found = {}
        for facet in self.FACETS:
            given = {name: value for name, value in search.items() if name != facet}
            tests = ["key IN (SELECT rowid FROM words(:q))" if name == "q" else f"{name} = :{name}" for name in given]
            where = " AND ".join([f"{facet} NOT NULL", *tests])
            found[facet] = dict(self.db.execute(f"SELECT {facet}, count(*) FROM flat WHERE {where} GROUP BY 1", given))
        return found


def timed(work, /, *arguments, **options):
    started = time.perf_counter()
    answer = work(*arguments, **options)
    return 1000 * (time.perf_counter() - started), answer


def row(name, times, note=""):
    print(f"{name:42}{statistics.median(times):9,.0f}{max(times):9,.0f}  {note}", flush=True)


@contextmanager
def accepting(desk, waits):
    """Hands the desk a tick every 20 ms, and notes how long each takes."""
    tick = Report(0, "", 0, 0, "tick", "", None, None, 0, None, None, 0.0, 0.0, 0.0, 0, None, "")
    done = threading.Event()

    def send():
        while not done.wait(0.02):
            waits.append(timed(desk.accept, "Report", [tick])[0])

    (thread := threading.Thread(target=send)).start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def measure(path, desk, http, count):
    def ask(method, name, /, **values):
        answer = http.request(method, f"/api/{name}", **{"params" if method == "GET" else "json": values})
        return answer.raise_for_status().json()

    def each(name, method, endpoint, requests):
        row(name, [timed(ask, method, endpoint, **values)[0] for values in requests])

    each("The first search", "GET", "reports", [{"q": "traffic", "facets": True}])
    plain, ours, theirs = PlainSql(path), [], []
    for search in SEARCHES:
        runs = [timed(ask, "GET", "reports", facets=True, **search) for _ in range(3)]
        ours += [taken for taken, _ in runs]
        taken, counts = timed(plain.counts, search)
        theirs.append(taken)
        for facet, values in runs[0][1]["facets"].items():
            assert all(counts[facet].get(value["value"], 0) == value["count"] for value in values), (search, facet)
    row("Search with facets, in plain SQL", theirs)
    ratio = statistics.median(theirs) / statistics.median(ours)
    row("Search with facets", ours, f"{ratio:.1f} times as fast; targets 200 and 1,000")

    each("Alerts with facets", "GET", "alerts", [{"facets": True}, {"facets": True, "rule": "jam"}] * 2)
    each("A place's panel", "GET", "place", [{"name": f"Junction {spot}"} for spot in (0, 10, 1000)])
    each("The timeline", "GET", "timeline", [{}] * 3)
    each("The map at a past time", "GET", "moment", [{"at": START + count * APART * n // 10} for n in range(1, 10)])
    ids = [str(10**18 + number) for number in (count - 1, count - 50, count - 20_000, 5)]
    with accepting(desk, waits := []):
        each(
            "Dismiss, restore",
            "POST",
            "reports/dismiss",
            [{"id": i, "dismissed": d} for i in ids for d in (True, False)],
        )
        each("Mute, unmute", "POST", "muted", [{"author": "driver0", "muted": muted} for muted in (True, False)])
        each("Apply rules", "PUT", "rules", [{"text": f"{DEFAULT_RULES}\n"}, {"text": DEFAULT_RULES}])
        each("Forget an author", "POST", "forget", [{"author": f"driver{random.randrange(2000, 3000)}"}])
        each(
            "Try rules on the last 30 days",
            "POST",
            "rules/trial",
            [{"text": DEFAULT_RULES, "since": desk.progress.clock - 30 * 86_400_000}],
        )
    row("Accepting an event meanwhile", waits)


def main(count=200_000, kept=None):
    with TemporaryDirectory() as folder:
        path, count = Path(kept or Path(folder, "store.db")), int(count)
        if not path.exists():
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                seconds, memory = process.submit(fill, path, count).result()
            print(f"Stored in {seconds:.0f} s, with {memory:.0f} MB of memory, in {path.stat().st_size / 1e6:.0f} MB")
        with closing(Store(path)) as store:
            taken, desk = timed(lambda: Desk(store, Rules(), live=False))
            print(f"{desk.progress.reports:,} reports and {desk.progress.alerts:,} alerts")
            print(f"{'ms':42}{'median':>9}{'worst':>9}")
            row("Restart", [taken], "target 15,000")
            site = Site(desk=desk, settings=WebSettings(port=0), token=None)
            with desk, serve(site) as server, httpx.Client(base_url=server.url, trust_env=False, timeout=120) as http:
                measure(path, desk, http, count)


if __name__ == "__main__":
    main(*sys.argv[1:])
