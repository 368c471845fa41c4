"""Following Bluesky by keywords: a stand-in sends Jetstream's frames as fast as they are read, and 1 in 1,000 matches.

The baseline is the loop that one would write, with websockets' threaded client, `json` and a search for each keyword.
"""

import json
import multiprocessing
import threading
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

from _formats import frame
from _matrix import SCRATCH, Peer, apart, finish, heading, row, timed
from _posts import posts
from msgspec.json import encode
from msgspec.structs import replace
from websockets.exceptions import ConnectionClosed
from websockets.frames import Frame, Opcode
from websockets.sync.client import connect
from websockets.sync.server import serve

from roadpulse.reader.live.follow import Live
from roadpulse.reader.live.settings import BlueskySettings
from roadpulse.reader.publisher import Publisher

KEYWORDS = ["gridlock", "tailback", "pile up", "#cmbtraffic", "road closed"]


def matches(size):
    return len(range(0, size, 1000))


def jetstream(size, ports):
    def send(socket):
        socket.socket.sendall(frames)
        with suppress(ConnectionClosed):
            socket.recv()

    frames, now = bytearray(), time.time_ns() // 1000
    for number, post in enumerate(posts(size), 1):
        post = post if (size - number) % 1000 else replace(post, text=f"Gridlock! {post.text}")
        frames += Frame(Opcode.TEXT, encode(frame(post) | {"time_us": now + number})).serialize(mask=False)
    with serve(send, "127.0.0.1", 0, compression=None, ping_interval=None, close_timeout=0.1) as server:
        ports.put(server.socket.getsockname()[1])
        server.serve_forever()


class Counting:
    def __init__(self, wanted):
        self.left, self.done = wanted, threading.Event()

    def send(self, messages, receipt=None):
        self.left -= sum(bool(message.post.id) for message in messages)
        if not self.left:
            self.done.set()


def ours(url, size):
    outlet, stop = Counting(matches(size)), threading.Event()
    resolver = url.replace("ws:", "http:")  # It knows no handles, which the plain loop does not ask for either.
    live = Live(BlueskySettings(url=url, resolver_url=resolver, keywords=KEYWORDS), state=Path(mkdtemp(dir=SCRATCH)))
    thread = threading.Thread(target=live.run, args=[Publisher(outlet), stop])
    run = timed(lambda: thread.start() or outlet.done.wait(600))
    stop.set()
    thread.join()
    return run.giving(True)


def plain(url, size):
    def follow():
        with connect(url, proxy=None) as socket:
            texts = (json.loads(message)["commit"]["record"]["text"].lower() for message in socket)
            found = (text for text in texts if any(keyword in text for keyword in KEYWORDS))
            return len([next(found) for _ in range(matches(size))])

    return timed(follow).giving(matches(size))


def served(client, size):
    context = multiprocessing.get_context("spawn")
    (server := context.Process(target=jetstream, args=[size, ports := context.Queue()])).start()
    try:
        return apart(client, f"ws://127.0.0.1:{ports.get(timeout=600)}/subscribe", size)
    finally:
        server.kill()


if __name__ == "__main__":
    heading("Live")
    row("Bluesky, by keywords", partial(served, ours), Peer("a plain loop", partial(served, plain)))
    finish()
