"""`annotate` and `replay` as a user runs them, from start to exit. Memory is that of all their processes together.

The baseline is a Python program that only reads each line as JSON and writes it again. Every way must give the same
numbers of reports and alerts. Set RELEASE to the `roadpulse` command of 0.1.0, installed elsewhere, to compare with it.
"""

import os
import sys
from functools import cache, partial

from _matrix import SCRATCH, Peer, command, finish, heading, printing, row, spread
from _posts import ROADPULSE, recording, replay, store_path, stored

from tests.activemq import ActiveMQ

COPY = "import json, sys\nfor line in open(sys.argv[1], 'rb'): print(json.dumps(json.loads(line)))"
BASELINE = Peer("copying the JSON", cache(lambda size: printing(size, sys.executable, "-c", COPY, recording(size))))


def annotate(size):
    return printing(size, *ROADPULSE, "annotate", recording(size))


def into_a_store(size):
    store_path(size).unlink(missing_ok=True)
    return replay(size, "--store", store_path(size)).giving(stored(size))


def another_way(options, size):
    return replay(size, *options).giving(stored(size))


def release_store(size):
    return SCRATCH / f"release-{size}.db"


def by_the_release(size):
    release_store(size).unlink(missing_ok=True)
    run = command(os.environ["RELEASE"], "replay", recording(size), "--no-serve", "--store", release_store(size))
    assert f"Read {size:,}," in run.result, run.result
    return run


def fast(size):
    (path := SCRATCH / "fast.db").unlink(missing_ok=True)
    return replay(size, "--store", path, "--effort", "fast")


def convert(size):
    """A replay of one post opens the store, and so converts it."""
    run = command(*ROADPULSE, "replay", recording(1), "--no-serve", "--store", release_store(size))
    assert "Converting" in run.result, run.result
    return run


def main():
    spread("--help", [command(*ROADPULSE, "--help").seconds for _ in range(9)], "target 200 ms")
    heading("Commands")
    row("annotate", annotate, BASELINE)
    row("replay --store", into_a_store, BASELINE)
    if os.environ.get("RELEASE"):
        row("replay --store --effort fast", fast, Peer("0.1.0", by_the_release))
        row("converting a store of 0.1.0", convert, BASELINE)
    for transport in ("http", "soap", "thrift"):
        row(f"replay --via {transport}", partial(another_way, ["--via", transport]), BASELINE, most=100_000)
    with ActiveMQ(SCRATCH) as broker:
        row("replay --broker", partial(another_way, ["--broker", broker.url]), BASELINE, most=100_000)
    finish()


if __name__ == "__main__":
    main()
