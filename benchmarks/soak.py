"""`roadpulse run` at 500 posts a second from a stand-in for Bluesky, with Chromium watching. It needs Linux.

    python benchmarks/soak.py [MINUTES]

Ten times over the run (20 minutes, unless given) it prints what must stay flat. Lag is how far behind the wall clock
the newest post of a websocket's message is, in the worst of ten. Caches and the rules' windows take about three
minutes to fill, so only a longer run says anything of growth.
"""

import json
import statistics
import sys
import threading
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from websockets.sync.client import connect

from tests.browser import chromium, new_page
from tests.posts import PLACES, generate
from tests.programs import Running, eventually
from tests.stand_ins.bluesky import FakeBluesky
from tests.stores import count

RATE = 500


def post(bluesky, total):
    started = time.monotonic()
    for number, made in enumerate(generate(total, seed=3)):
        if number % 10 == 0:
            time.sleep(max(0, started + number / RATE - time.monotonic()))
        bluesky.post(f"{made['text']} ({number})", author=f"driver{number % 20_000}.example")


def lag(url):
    with connect(url.replace("http", "ws") + "/ws", max_size=None) as socket:
        socket.recv()
        clocks = (json.loads(socket.recv(30))["clock"] / 1000 for _ in range(10))
        return max(time.time() - clock for clock in clocks)


def usage(pid):
    """Megabytes, threads and open files of a process and its children."""
    family = [
        pid,
        *(child for task in Path(f"/proc/{pid}/task").glob("*/children") for child in task.read_text().split()),
    ]
    homes = [Path(f"/proc/{member}") for member in family]
    memory = sum(int((home / "statm").read_text().split()[1]) for home in homes) * 4096 / 2**20
    return memory, *(sum(len(list((home / kind).iterdir())) for home in homes) for kind in ("task", "fd"))


def main(minutes):
    total = round(minutes * 60 * RATE)
    keywords = json.dumps([place.strip() for place in PLACES.split(",")])
    with TemporaryDirectory() as name, FakeBluesky() as bluesky, chromium() as browser, new_page(browser) as page:
        folder = Path(name)
        settings = f'region = "colombo"\n[web]\ntiles = ""\n[bluesky]\nkeywords = {keywords}\nurl = "{bluesky.url}"'
        settings += f'\nresolver_url = "{bluesky.resolver_url}"'
        (folder / "roadpulse.toml").write_text(settings)
        with Running(folder, "run", "--port", 0) as run:
            page.goto(run.url)
            tools = page.context.new_cdp_session(page)
            eventually(lambda: bluesky.connected)
            poster = threading.Thread(target=post, args=(bluesky, total), daemon=True)
            poster.start()
            started, sizes = time.monotonic(), []
            print(f"{'minute':>6}{'stored':>10}{'MB':>6}{'threads':>9}{'files':>7}{'lag, ms':>9}{'page MB':>9}")
            for tenth in range(1, 11):
                page.wait_for_timeout(1000 * max(0, started + tenth * minutes * 6 - 2 - time.monotonic()))
                worst = lag(run.url)
                tools.send("HeapProfiler.collectGarbage")
                heap = tools.send("Runtime.getHeapUsage")["usedSize"] / 2**20
                memory, threads, files = usage(run.process.pid)
                sizes.append((stored := count(folder / "roadpulse.db"), memory * 2**20))
                row = f"{tenth * minutes / 10:6.1f}{stored:10,}{memory:6.0f}{threads:9}{files:7}"
                print(f"{row}{1000 * worst:9.0f}{heap:9.1f}", flush=True)
            poster.join()
            eventually(lambda: count(folder / "roadpulse.db") == total)
            growth = statistics.linear_regression(*zip(*sizes[2:], strict=True)).slope
            print(f"All {total:,} posts were stored. From the third row on, memory grew by {growth:.0f} bytes a post.")


if __name__ == "__main__":
    main(float(sys.argv[1]) if len(sys.argv) > 1 else 20)
