"""Small annotators, and a run of texts through a flow."""

import os
import subprocess
import threading
import time

from roadpulse.annotators.plugins.python import Function
from roadpulse.model.posts import Post
from roadpulse.pipeline.cas import Cas
from roadpulse.pipeline.chain import Chain
from roadpulse.pipeline.flow import Flow
from roadpulse.pipeline.pool import Pool
from roadpulse.pipeline.run import run
from roadpulse.pipeline.tally import Tally
from roadpulse.reader.queue import BatchReader
from roadpulse.transport.health import Health


class Basket(list):
    name, needs = "basket", ()

    def consume(self, batch):
        self.extend(batch)


def posts(texts):
    return [Post(id=f"p{number}", text=text) for number, text in enumerate(texts)]


def cases(*texts):
    return list(map(Cas, posts(texts)))


def pool(name, function, size=1, start=1):
    return Pool(lambda: Chain(name, [Function(name, function)]), size, start)


def telling_pids():
    return Flow([pool("pid", lambda _: time.sleep(0.002) or os.getpid())])


class Stuck:
    name, needs, gives, health = "stuck", (), (), Health()

    def process(self, batch):
        self.health = Health("Its service is away.")
        threading.Event().wait()

    def close(self):
        pass


def stuck():
    return Flow([Pool(lambda: Chain("stuck", [Stuck()]))])


def through(flow, batches, basket=None):
    basket = Basket() if basket is None else basket
    run(BatchReader(map(posts, batches)), flow, [basket], Tally(), threading.Event())
    return basket


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")
