"""Small annotators, and a run of texts through a flow."""

import ctypes
import os
import subprocess
import threading
import time
from datetime import UTC, datetime

import msgspec

from roadpulse.annotators.plugins.python import FunctionAnnotator
from roadpulse.model.posts import Point, Post
from roadpulse.pipeline.cas import Cas
from roadpulse.pipeline.chain import Chain
from roadpulse.pipeline.flow import Flow
from roadpulse.pipeline.pool import Pool
from roadpulse.pipeline.run import RunStats, run
from roadpulse.reader.queue import BatchReader
from roadpulse.transport.health import Health

WHOLE_POST = Post(
    id="17",
    created_at=datetime(2025, 3, 4, 2, 15, tzinfo=UTC),
    author="ann",
    text="Jam at Borella",
    original_id="9",
    source="mastodon",
    poster="relay",
    url="https://social.example/@ann/17",
    language="en",
    point=Point(6.9, 79.8, 25),
)


class Basket(list):
    name, needs = "basket", ()

    def consume(self, batch):
        self.extend(batch)


def posts(texts):
    return [Post(id=f"p{number}", text=text) for number, text in enumerate(texts)]


def cases(*texts):
    return list(map(Cas, posts(texts)))


def pool(name, function, size=1, start=1):
    return Pool(lambda: Chain(name, [FunctionAnnotator(name, function)]), size, start)


def telling_pids():
    return Flow([pool("pid", lambda _: time.sleep(0.002) or os.getpid())])


def holding_the_lock():
    """Sleeps in C, for as many seconds as the post says, and lets no other thread run."""
    return Flow([pool("slow", lambda text: ctypes.PyDLL(None).sleep(int(text)))])


class Stuck:
    name, needs, gives, health = "stuck", (), (), Health()

    def process(self, batch):
        self.health = Health("Its service is away.")
        threading.Event().wait()

    def close(self):
        pass


class Translator:
    """Returns the post as it came, and then gives it another language."""

    name, needs, gives = "translator", (), ()

    def process(self, batch):
        for cas in batch:
            cas.results["saw"] = msgspec.to_builtins(cas.post)
            cas.post = msgspec.structs.replace(cas.post, language="si")

    def close(self):
        pass


def translating():
    return Flow([[Translator(), pool("size", len)]])


def check_a_whole_post_travels(flow):
    [cas] = flow.submit([Cas(WHOLE_POST)]).result().batch
    assert msgspec.convert(cas.results["saw"], Post) == WHOLE_POST
    assert cas.post == msgspec.structs.replace(WHOLE_POST, language="si")


def stuck():
    return Flow([Pool(lambda: Chain("stuck", [Stuck()]))])


def through(flow, batches, basket=None):
    basket = Basket() if basket is None else basket
    run(BatchReader(map(posts, batches)), flow, [basket], RunStats(), threading.Event())
    return basket


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")
