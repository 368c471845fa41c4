"""`roadpulse run` at 500 posts a second from five sources, with Chromium watching. It needs Linux.

    python benchmarks/soak.py [MINUTES]

Four are stand-ins, and the fifth is `POST /api/posts`. One post in 50 is in Spanish.
Ten times over the run (20 minutes, unless given) it prints what must stay flat. Lag is how far behind the wall clock
the newest post of a websocket's message is, in the worst of ten. Caches and the rules' windows take about three
minutes to fill, so only a longer run says anything of growth.
"""

import json
import os
import random
import statistics
import sys
import threading
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
from websockets.sync.client import connect

from tests.browser import chromium, new_page
from tests.posts import generate
from tests.programs import Running, eventually
from tests.stand_ins.bluesky import FakeBluesky
from tests.stand_ins.feeds import FakeFeed
from tests.stand_ins.mastodon import FakeMastodon
from tests.stand_ins.telegram import FakeTelegram
from tests.stores import count

RATE = 500


def post(senders, total):
    """Of each 1,000 posts, a sender gets as many as it is listed with."""
    turns = [send for send, share in senders for _ in range(share)]
    random.Random(3).shuffle(turns)
    started = time.monotonic()
    for number, made in enumerate(generate(total, seed=3)):
        if number % 10 == 0:
            time.sleep(max(0, started + number / RATE - time.monotonic()))
        text = made["text"] if number % 50 else "Mucho tráfico en Borella por un choque, no avanza nada"
        turns[number % 1000](f"{text} ({number}) #roads", number % 20_000)


def write_settings(folder, bluesky, bot, mastodon, feed):
    os.environ |= {"MASTODON_TOKEN": mastodon.token, "TELEGRAM_BOT_TOKEN": bot.token}
    (folder / "roadpulse.toml").write_text(f"""
        region = "colombo"
        web = {{ tiles = "" }}
        bluesky = {{ url = "{bluesky.url}", resolver_url = "{bluesky.resolver_url}", keywords = ["#roads"] }}
        telegram = {{ url = "{bot.url}", chats = ["city_traffic"] }}
        mastodon = {{ url = "{mastodon.url}", keywords = ["#roads"] }}
        rss = {{ feeds = {{ agency = "{feed.url}" }}, poll_seconds = 10 }}
    """)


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


def measure(page, run, store, minutes):
    """Prints a row for each tenth of the time. Returns the stored posts and the bytes of memory at each."""
    tools, started, sizes = page.context.new_cdp_session(page), time.monotonic(), []
    print(f"{'minute':>6}{'stored':>10}{'MB':>6}{'threads':>9}{'files':>7}{'lag, ms':>9}{'page MB':>9}")
    for tenth in range(1, 11):
        page.wait_for_timeout(1000 * max(0, started + tenth * minutes * 6 - 2 - time.monotonic()))
        worst = lag(run.url)
        tools.send("HeapProfiler.collectGarbage")
        heap = tools.send("Runtime.getHeapUsage")["usedSize"] / 2**20
        memory, threads, files = usage(run.process.pid)
        sizes.append((stored := count(store), memory * 2**20))
        row = f"{tenth * minutes / 10:6.1f}{stored:10,}{memory:6.0f}{threads:9}{files:7}"
        print(f"{row}{1000 * worst:9.0f}{heap:9.1f}", flush=True)
    return sizes


def main(minutes):
    total = round(minutes * 60 * RATE)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        sources = [stack.enter_context(each()) for each in (FakeBluesky, FakeTelegram, FakeMastodon, FakeFeed)]
        bluesky, bot, mastodon, feed = sources
        write_settings(folder, *sources)
        run = stack.enter_context(Running(folder, "run", "--port", 0))
        http = stack.enter_context(httpx.Client(base_url=run.url, timeout=60))
        page = stack.enter_context(new_page(stack.enter_context(chromium())))
        page.goto(run.url)
        eventually(lambda: bluesky.connected and bot.requests and mastodon.subscriptions and feed.answers)
        senders = [
            (lambda text, who: bluesky.post(text, author=f"driver{who}.example"), 892),
            (lambda text, who: bot.post(text, {"id": who + 1, "is_bot": False, "first_name": "Driver"}), 100),
            (lambda text, who: mastodon.post(text, f"driver{who}@example.org"), 5),
            (lambda text, _: http.post("/api/posts", json={"text": text}).raise_for_status(), 2),
            (lambda text, _: feed.post(text), 1),
        ]
        poster = threading.Thread(target=post, args=(senders, total), daemon=True)
        poster.start()
        sizes = measure(page, run, folder / "roadpulse.db", minutes)
        poster.join()
        eventually(lambda: count(folder / "roadpulse.db") == total)
    growth = statistics.linear_regression(*zip(*sizes[2:], strict=True)).slope
    print(f"All {total:,} posts were stored. From the third row on, memory grew by {growth:.0f} bytes a post.")


if __name__ == "__main__":
    main(float(sys.argv[1]) if len(sys.argv) > 1 else 20)
