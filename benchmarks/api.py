"""The REST API and the websocket's snapshot, from `roadpulse serve` on the store of a replay of each size.

A time is the median of a few requests, and memory is the server's peak so far. The baseline of a search is SQL on a
table made for it, with FTS5 and a GROUP BY for each facet, whose counts must be the same. That of the rest is /healthz.
"""

import json
import shutil
import sqlite3
import statistics
from contextlib import ExitStack
from functools import cache, partial

import urllib3
from _matrix import SCRATCH, SIZES, Peer, Run, finish, heading, peak, row, timed
from _posts import APART, START, posts, store, stored, stored_incidents
from websockets.sync.client import connect

from roadpulse.desk.rules import DEFAULT_RULES
from tests.programs import Running

FACETS = ("level", "incident", "author", "hour", "weekday")
SEARCHES = [
    *({}, {"q": "traffic"}, {"q": "heavy traffic"}, {"q": '"stuck in traffic"'}, {"q": "17 minutes"}, {"q": "nothing"}),
    *({"author": "driver1"}, {"level": "heavy", "hour": 8}, {"q": "traffic", "incident": "accident", "weekday": 4}),
]


class Server:
    def __init__(self, size, stack):
        self.size, self.path = size, shutil.copy(store(size), SCRATCH / f"served-{size}.db")  # It gets corrected.
        self.reports, self.alerts = stored(size)
        ports = "--port", 0, "--http-port", 0, "--thrift-port", 0
        self.running = stack.enter_context(Running(SCRATCH, "serve", "--store", self.path, *ports))
        self.url, self._http = self.running.url, urllib3.PoolManager(timeout=300)

    def ask(self, method, path, **values):
        answer = self._http.request(method, self.url + path, **{"fields" if method == "GET" else "json": values})
        assert answer.status < 300, answer.data
        return answer.json() if answer.data.startswith((b"{", b"[")) else answer.data

    def timed(self, work, *arguments):
        return timed(work, *arguments, pid=self.running.process.pid)

    def each(self, method, path, requests, pick=statistics.median):
        runs = [self.timed(partial(self.ask, method, path, **values)) for values in requests]
        return Run(pick([run.seconds for run in runs]), runs[-1].megabytes, [run.result for run in runs])

    def time_at(self, share):
        return (START + self.size * share * APART).isoformat()


def restart(server):
    def start():
        server.running.start()
        server.url = server.running.url
        return server.ask("GET", "/api/status")["progress"]["reports"]

    server.running.kill()
    run = timed(start).giving(server.reports)
    return run._replace(megabytes=peak(server.running.process.pid))


def search(server, searches=SEARCHES, pick=statistics.median):
    run = server.each("GET", "/api/reports", [{"facets": "true", **each} for each in searches], pick)
    for found, counts in zip(run.result, in_sql(server).result, strict=False):
        for facet in FACETS:
            assert all(counts[facet].get(each["value"], 0) == each["count"] for each in found["facets"][facet]), facet
    return run._replace(result=run.result[0]["total"]).giving(server.reports)


@cache
def in_sql(server):
    def counts(search):
        found = {}
        for facet in ("place", *FACETS):
            given = {name: value for name, value in search.items() if name != facet}
            tests = ["key IN (SELECT rowid FROM words(:q))" if name == "q" else f"{name} = :{name}" for name in given]
            where = " AND ".join([f"{facet} NOT NULL", *tests])
            found[facet] = dict(db.execute(f"SELECT {facet}, count(*) FROM flat WHERE {where} GROUP BY 1", given))
        return found

    server.ask("GET", "/api/reports", q="jam")  # Brings the index of words up to date.
    db = sqlite3.connect(":memory:")
    db.execute("ATTACH ? AS store", (str(server.path),))
    db.executescript("""
        CREATE TABLE flat (key INTEGER PRIMARY KEY, place, level, incident, author, hour, weekday);
        INSERT INTO flat SELECT key, (SELECT spot FROM locations WHERE post = key), level, incident, account,
            colombo / 3600000 % 24, (colombo / 86400000 + 3) % 7
        FROM (SELECT *, time + 19800000 AS colombo FROM posts) WHERE kind = 'report'""")
    runs = [timed(counts, each) for each in SEARCHES]
    db.close()
    return Run([run.seconds for run in runs], 0, [run.result for run in runs])


def first_words(server):
    run = server.each("GET", "/api/reports", [{"q": "traffic"}])
    assert run.result[0]["total"]
    return run


def alerts(server):
    run = server.each("GET", "/api/alerts", [{"facets": "true"}, {"facets": "true", "rule": "jam"}] * 3)
    return run._replace(result=run.result[0]["total"]).giving(server.alerts)


def incidents(server, **filters):
    run = server.each("GET", "/api/incidents", [{"facets": "true", **filters}] * 3)
    assert 0 < run.result[0]["total"] <= stored_incidents(server.size) or server.size <= 10
    return run


def latest_incidents(server):
    return [each["id"] for each in server.ask("GET", "/api/incidents", limit=5)["incidents"]]


def story(server):
    runs = [server.each("GET", f"/api/incidents/{name}", [{}]) for name in latest_incidents(server)]
    assert all(run.result[0]["reports"] for run in runs)
    return max(runs, key=lambda run: run.seconds)


def close_and_undo(server):
    def both(name):
        return server.ask("POST", f"/api/actions/{server.ask('POST', f'/api/incidents/{name}/close')['id']}/undo")

    name = server.ask("GET", "/api/incidents", status="unconfirmed")["incidents"][0]["id"]
    run = server.timed(both, name)
    return run._replace(result=run.result["undone"]).giving(True)


def on_a_watch(path, server):
    if not server.ask("GET", "/api/watches")["watches"]:
        server.ask("POST", "/api/watches", name="Way", roads=["Galle Road", "Baseline Road"])
    run = server.each("GET", path, [{} if "watches" in path else {"watch": "way"}] * 3)
    assert run.result[0].get("total", 1) or server.size <= 10
    return run


def place(server):
    busiest = server.ask("GET", "/api/reports", facets="true")["facets"]["place"][:5]
    run = server.each("GET", "/api/place", [{"name": each["value"]} for each in busiest])
    return run._replace(result=[each["total"] for each in run.result]).giving([each["count"] for each in busiest])


def view(path, holds, server, shares=()):
    """`holds` is a part of the answer that must not be empty, unless there are too few posts to be sure of that."""
    run = server.each("GET", path, [{"at": server.time_at(share)} for share in shares] or [{}] * 5)
    found = all(holds in each if isinstance(holds, bytes) else each[holds] for each in run.result)
    assert found or server.size <= 10, run.result
    return run


def snapshot(server):
    def first_message():
        with connect(server.url.replace("http", "ws") + "/ws", proxy=None, max_size=None) as socket:
            return len(json.loads(socket.recv())["posts"])

    return sorted(server.timed(first_message).giving(min(server.size, 100)) for _ in range(5))[2]


def annotate(server):
    def all_of(texts):
        return sum(server.ask("POST", "/api/annotate", text=text)["text"] == text for text in texts)

    all_of(["Loads the annotators"])
    return server.timed(all_of, [post.text for post in posts(server.size)]).giving(server.size)


def as_often(server):
    return timed(lambda: [server.ask("GET", "/healthz") for _ in range(server.size)])


def dismiss(server):
    ids = [each["id"] for each in server.ask("GET", "/api/reports", limit=1000)["reports"]]
    requests = [{"id": each, "dismissed": gone} for each in (ids[0], ids[-1]) for gone in (True, False)]
    return server.each("POST", "/api/reports/dismiss", requests)


def mute(server):
    return server.each("POST", "/api/muted", [{"author": "driver1", "muted": muted} for muted in (True, False)])


def apply_rules(server):
    return server.each("PUT", "/api/rules", [{"text": f"{DEFAULT_RULES}\n"}, {"text": DEFAULT_RULES}])


def try_rules(server):
    since = server.time_at(1 - min(1, 100_000 / server.size))
    run = server.each("POST", "/api/rules/trial", [{"text": DEFAULT_RULES, "since": since}])
    return run._replace(result=run.result[0]["complete"]).giving(True)


def forget(server):
    author = server.ask("GET", "/api/reports", q="traffic")["reports"][0]["author"]
    run = server.each("POST", "/api/forget", [{"author": author}])
    return run._replace(result=server.ask("GET", "/api/reports", author=author)["total"]).giving(0)


def main():
    def show(name, case, baseline="/healthz", theirs=lambda server: server.each("GET", "/healthz", [{}] * 9), **more):
        peer = Peer(baseline, lambda size: theirs(servers[size])._replace(megabytes=0))
        row(name, lambda size: case(servers[size]), peer, **{"rate": False, **more})

    def sql(pick):
        return "plain SQL", lambda server: Run(pick(in_sql(server).seconds), 0)

    with ExitStack() as stack:
        servers = {size: Server(size, stack) for size in SIZES}
        print("\n".join(f"{s.size:,} posts gave {s.reports:,} reports, {s.alerts:,} alerts" for s in servers.values()))
        heading("The API")
        show("serve, from kill -9 to an answer", restart)
        show("the first search for a word", first_words)
        show("a search with facets", search, *sql(statistics.median))
        show("the slowest of those searches", partial(search, pick=max), *sql(max))
        show("alerts with facets", alerts)
        show("incidents with facets", incidents)
        show("the same, with a word", partial(incidents, q="accident"))
        show("an incident's story", story)
        show("reports on a watch, of all time", partial(on_a_watch, "/api/reports"))
        show("incidents on a watch, of all time", partial(on_a_watch, "/api/incidents"))
        show("is my way clear?", partial(on_a_watch, "/api/watches/way/now"))
        show("the bulletin", partial(view, "/api/bulletin", "text"))
        show("a month's printed report", partial(view, "/api/review?period=month", b"</html>"))
        show("a place's panel", place)
        show("the timeline", partial(view, "/api/timeline", "counts"))
        show("the map at a past time", partial(view, "/api/moment", "posts", shares=(0.3, 0.5, 0.7, 0.9)))
        show("conditions.geojson", partial(view, "/api/conditions.geojson", "features"))
        show("the websocket's snapshot", snapshot)
        show("POST /api/annotate, a post each", annotate, "/healthz as often", as_often, most=10_000, rate=True)
        show("closing an incident, and undoing that", close_and_undo)
        show("dismissing or restoring a report", dismiss)
        show("muting or unmuting the busiest author", mute)
        show("applying rules", apply_rules)
        show("trying rules, on up to 100,000 posts", try_rules)
        show("forgetting an author", forget)
    finish()


if __name__ == "__main__":
    main()
