"""How soon a post is on the websocket, how an alert fans out to 1,000 clients, and how the page bears a flood.

It runs the real commands, with a stand-in for Bluesky as the source. The baseline for the fan-out is a bare server
that sends the same message with websockets' own `broadcast`. Name a store to also time the page's start on it.
"""

import asyncio
import csv
import json
import multiprocessing
import random
import resource
import selectors
import socket
import statistics
import sys
import time
from contextlib import ExitStack, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from websockets.asyncio.server import broadcast, serve
from websockets.sync.client import connect

sys.path.insert(0, str(Path(__file__).parent.parent))

from roadpulse.annotators.region import load_region
from tests.browser import chromium, new_page
from tests.programs import Running, eventually, free_port
from tests.stand_ins.bluesky import FakeBluesky

CLIENTS, ROUNDS, LONE, FLOOD = 1000, 20, 200, 120_000
PLACES = [
    feature["properties"]["name"]
    for feature in load_region("colombo").basemap()["features"]
    if feature["properties"]["kind"] == "suburb" and feature["properties"]["name"].isalpha()
]
WORDS = ["Heavy traffic", "Slow traffic", "No traffic", "Standstill", "Accident", "Nice weather"]
SETTINGS = 'region = "colombo"\n[web]\ntiles = ""\n'
UPGRADE = (
    b"GET /ws HTTP/1.1\r\nHost: localhost\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
    b"Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\n\r\n"
)
FRAMES = """() => {
  window.gaps = [];
  let last = performance.now();
  const note = (now) => { gaps.push(now - last); last = now; requestAnimationFrame(note); };
  requestAnimationFrame(note);
}"""


def row(what, milliseconds, remark=""):
    ranked = sorted(milliseconds)
    figures = statistics.median(ranked), ranked[int(0.95 * len(ranked))], ranked[-1]
    print(f"{what:<46}" + "".join(f"{figure:>9.1f}" for figure in figures) + f"   {remark}", flush=True)


class Crowd(ExitStack):
    """Plain sockets, so that the clients' own work hardly counts. One more never reads."""

    def __init__(self, port):
        super().__init__()
        self.selector = self.enter_context(selectors.DefaultSelector())
        self.clients = [self.enter_context(socket.create_connection(("127.0.0.1", port))) for _ in range(CLIENTS + 1)]
        for client in self.clients:
            client.sendall(UPGRADE)
        self.clients.pop()
        for client in self.clients:
            self.selector.register(client, selectors.EVENT_READ)

    def wait_for(self, mark):
        waiting = dict.fromkeys(self.clients, b"")
        while waiting:
            ready = self.selector.select(30)
            assert ready, f"{len(waiting)} clients never got {mark}"
            for key, _ in ready:
                data = key.fileobj.recv(1 << 20)
                assert data, "a client that reads was dropped"
                if key.fileobj in waiting:
                    waiting[key.fileobj] = waiting[key.fileobj][-len(mark) :] + data
                    if mark in waiting[key.fileobj]:
                        del waiting[key.fileobj]

    def time(self, cause, mark):
        time.sleep(0.2)
        started = time.perf_counter()
        cause()
        self.wait_for(mark)
        return 1000 * (time.perf_counter() - started)


def bare_server(port):
    async def relay(connection):
        await connection.send("snapshot")
        with suppress(Exception):
            async for message in connection:
                broadcast(server.connections, message)

    async def main():
        nonlocal server
        server = await serve(relay, "127.0.0.1", port, compression=None, backlog=2 * CLIENTS, ping_interval=None)
        await server.serve_forever()

    server = None
    asyncio.run(main())


def bare_fan_out(message):
    port = free_port()
    process = multiprocessing.get_context("spawn").Process(target=bare_server, args=[port], daemon=True)
    process.start()
    eventually(lambda: socket.socket().connect_ex(("127.0.0.1", port)) == 0)
    with Crowd(port) as crowd, connect(f"ws://127.0.0.1:{port}", proxy=None, max_queue=None) as sender:
        crowd.wait_for(b"snapshot")
        times = [crowd.time(lambda: sender.send(message), b'"rule"') for _ in range(ROUNDS)]
        process.kill()
    return times


def websocket(folder):
    with FakeBluesky() as bluesky:
        (folder / "roadpulse.toml").write_text(f'{SETTINGS}[bluesky]\nkeywords = ["traffic"]\nurl = "{bluesky.url}"')
        with Running(folder, "run", "--port", 0) as run:
            eventually(lambda: bluesky.connected)
            lone = []
            with connect(run.url.replace("http", "ws") + "/ws", proxy=None) as client:
                for number in range(LONE):
                    time.sleep(0.02)
                    started = time.perf_counter()
                    post = bluesky.post(f"No traffic at Kandy, day {number}")
                    next(message for message in client if post in message)
                    lone.append(1000 * (time.perf_counter() - started))
                bluesky.post("Accident at Galle, traffic is heavy")
                alert = next(message for message in client if json.loads(message)["alerts"])
            row("A lone post, source to websocket", lone, "target 50")
            with Crowd(int(run.url.rpartition(":")[2])) as crowd:
                crowd.wait_for(b"Galle")
                times = [
                    crowd.time(lambda at=at: bluesky.post(f"Accident at {at}, heavy traffic"), b"crash reported")
                    for at in PLACES[:ROUNDS]
                ]
    bare = bare_fan_out(alert)
    row(f"An alert, source to the last of {CLIENTS:,} clients", times, "target 250")
    ratio = statistics.median(times) / statistics.median(bare)
    row("  the same message from a bare broadcast()", bare, f"the whole path takes {ratio:.1f} times that")


def write_flood(path):
    chance, start = random.Random(1), datetime(2024, 5, 6, tzinfo=UTC)
    with path.open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["id", "created_at", "author", "text"])
        for number in range(FLOOD):
            text = f"{chance.choice(WORDS)} at {chance.choice(PLACES)}, {chance.randrange(60)} minutes so far"
            rows.writerow([number, start + timedelta(seconds=45 * number), f"driver{chance.randrange(5000)}", text])


def start_times(browser, url):
    """With nothing cached, until the first posts are drawn."""
    for _ in range(5):
        with new_page(browser) as page:
            page.wait_for_timeout(1500)  # A new window is busy with pages of its own.
            page.goto(url, wait_until="commit")
            yield page.evaluate("""() => new Promise(function look(done) {
              requestAnimationFrame(() => document.querySelector(".post") ? done(performance.now()) : look(done));
            })""")


def flood(folder, browser):
    (folder / "roadpulse.toml").write_text(SETTINGS)
    write_flood(folder / "flood.csv")
    with Running(folder, "replay", "flood.csv", "--store", "flood.db", "--speed", 1, "--port", 0) as run:
        with new_page(browser, reduced_motion="no-preference") as page:
            page.goto(run.url)
            tools, held = page.context.new_cdp_session(page), []
            page.evaluate(FRAMES)
            page.get_by_label("Speed").select_option("max")
            gaps = []
            for share in (0.25, 0.5, 0.75, 1):
                while page.request.get(f"{run.url}/api/status").json()["progress"]["posts"] < 0.98 * share * FLOOD:
                    time.sleep(0.2)
                gaps += page.evaluate("gaps.splice(0)")
                tools.send("HeapProfiler.collectGarbage")
                held.append((tools.send("Runtime.getHeapUsage")["usedSize"], tools.send("Memory.getDOMCounters")))
                page.evaluate("new Promise((done) => requestAnimationFrame(() => done(gaps.splice(0))))")
        row(f"A frame, while {FLOOD:,} posts replay at max", gaps, "16.7 is 60 a second")
        row("The page's start, after them", start_times(browser, run.url), "target 1,000")
    return ", ".join(f"{size / 1e6:.1f} MB and {counts['nodes']:,} nodes" for size, counts in held)


def main():
    resource.setrlimit(resource.RLIMIT_NOFILE, (4 * CLIENTS, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    print(f"{'milliseconds':<46}{'median':>9}{'95%':>9}{'worst':>9}")
    with TemporaryDirectory() as folder:
        websocket(Path(folder))
        with chromium() as browser:
            memory = flood(Path(folder), browser)
            for store in sys.argv[1:]:
                ports = "--port", 0, "--http-port", 0, "--thrift-port", 0
                with Running(Path(folder), "serve", "--store", Path(store).resolve(), *ports) as run:
                    row(f"The page's start, on {Path(store).name}", start_times(browser, run.url), "target 1,000")
    print(f"\nThe page holds, after each quarter of the replay: {memory}.")


if __name__ == "__main__":
    main()
