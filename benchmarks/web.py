"""The websocket through a whole replay, a lone post on it, an alert for 1,000 clients, and the page in a flood.

It runs the real commands, with a stand-in for Bluesky as the live source. The baseline for the fan-out is a bare server
that sends the same message with websockets' own `broadcast`.
"""

import asyncio
import json
import multiprocessing
import resource
import selectors
import socket
import statistics
import time
from contextlib import ExitStack, suppress
from functools import cache, partial

import httpx
from _matrix import LARGEST, SCRATCH, Peer, finish, heading, row, spread, timed
from _posts import APART, START, recording, replay, store
from websockets.asyncio.server import broadcast, serve
from websockets.sync.client import connect

from roadpulse.annotators.region import load_region
from roadpulse.model.times import to_ms
from tests.browser import chromium, new_page
from tests.programs import Running, eventually, free_port
from tests.stand_ins.bluesky import FakeBluesky

CLIENTS, ROUNDS, LONE, FLOOD = 1000, 20, 200, min(LARGEST, 100_000)
PLACES = [
    feature["properties"]["name"]
    for feature in load_region("colombo").basemap()["features"]
    if feature["properties"]["kind"] == "suburb" and feature["properties"]["name"].isalpha()
]
SETTINGS = 'region = "colombo"\n[web]\ntiles = ""\n'
UPGRADE = (
    b"GET /ws HTTP/1.1\r\nHost: localhost\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
    b"Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\n\r\n"
)
FRAMES = """() => {
  window.gaps = [];
  let last = performance.now();
  const note = (now) => { gaps.push((now - last) / 1000); last = now; requestAnimationFrame(note); };
  requestAnimationFrame(note);
}"""

unwatched = cache(replay)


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
        return time.perf_counter() - started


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
        urls = f'url = "{bluesky.url}"\nresolver_url = "{bluesky.resolver_url}"'
        (folder / "roadpulse.toml").write_text(f'{SETTINGS}[bluesky]\nkeywords = ["traffic"]\n{urls}')
        with Running(folder, "run", "--port", 0) as run:
            eventually(lambda: bluesky.connected)
            lone = []
            with connect(run.url.replace("http", "ws") + "/ws", proxy=None) as client:
                for number in range(LONE):
                    time.sleep(0.02)
                    started = time.perf_counter()
                    post = bluesky.post(f"No traffic at Kandy, day {number}")
                    next(message for message in client if post in message)
                    lone.append(time.perf_counter() - started)
                bluesky.post("Accident at Galle, traffic is heavy")
                alert = next(message for message in client if json.loads(message)["alerts"])
            spread("A lone post, source to websocket", lone, "target 50 ms")
            with Crowd(int(run.url.rpartition(":")[2])) as crowd:
                crowd.wait_for(b"Galle")
                # Each has its own author, since the desk counts only a few posts of one account at a time.
                crashes = [(f"Accident at {at}, heavy traffic", f"{at.lower()}.example.org") for at in PLACES[:ROUNDS]]
                times = [crowd.time(partial(bluesky.post, *crash), b"crash reported") for crash in crashes]
    bare = bare_fan_out(alert)
    spread(f"An alert, source to the last of {CLIENTS:,} clients", times, "target 250 ms")
    ratio = statistics.median(times) / statistics.median(bare)
    spread("  the same message from a bare broadcast()", bare, f"the whole path takes {ratio:.1f} times that")


def watched(size):
    """From the command's start until a client has had every alert, and the last post's time."""

    def follow(run):
        clock, alerts = 0, set()
        with connect(run.url.replace("http", "ws") + "/ws", proxy=None, max_size=None) as client:
            httpx.post(f"{run.url}/api/replay", json={"speed": "max"}, trust_env=False).raise_for_status()
            while clock < to_ms(START + (size - 1) * APART) or len(alerts) < expected:
                message = json.loads(client.recv(120))
                clock = message["clock"]
                alerts.update(alert["id"] for alert in message["alerts"])
        return len(alerts)

    expected = unwatched(size).result[1]
    with Running(SCRATCH, "replay", recording(size), "--speed", 1, "--port", 0) as run:
        return timed(follow, run, pid=run.process.pid).giving(expected)


def start_times(browser, url):
    """With nothing cached, until the first posts are drawn."""
    for _ in range(5):
        with new_page(browser) as page:
            page.wait_for_timeout(1500)  # A new window is busy with pages of its own.
            page.goto(url, wait_until="commit")
            yield page.evaluate("""() => new Promise(function look(done) {
              const seconds = () => performance.now() / 1000;
              requestAnimationFrame(() => document.querySelector(".post") ? done(seconds()) : look(done));
            })""")


def flood(folder, browser):
    with Running(folder, "replay", recording(FLOOD), "--speed", 1, "--port", 0) as run:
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
        spread(f"A frame, while {FLOOD:,} posts replay at max", gaps, "16.7 ms is 60 a second")
    return ", ".join(f"{size / 1e6:.1f} MB and {counts['nodes']:,} nodes" for size, counts in held)


def main():
    resource.setrlimit(resource.RLIMIT_NOFILE, (4 * CLIENTS, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    heading("The websocket")
    row("replay, with a client watching", watched, Peer("--no-serve", unwatched), most=100_000)
    print()
    (folder := SCRATCH / "web").mkdir(exist_ok=True)
    websocket(folder)
    (folder / "roadpulse.toml").write_text(SETTINGS)
    with chromium() as browser:
        print(f"The page holds, after each quarter of the replay: {flood(folder, browser)}.")
        ports = "--port", 0, "--http-port", 0, "--thrift-port", 0
        with Running(folder, "serve", "--store", store(LARGEST), *ports) as run:
            spread(f"The page's start, on {LARGEST:,} posts", start_times(browser, run.url), "target 1 s")
    finish()


if __name__ == "__main__":
    main()
