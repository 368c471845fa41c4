"""Each command as a user runs it, start-up included, on small and large recordings: seconds, and peak memory.

    python benchmarks/commands.py [POSTS…]

The sizes are 10, 10,000 and 1,000,000 unless given. Memory is that of the largest process. The baseline is a Python
program that only reads each line of the recording as JSON and writes it again.
"""

import os
import subprocess
import sys
import time
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx

from tests.activemq import ActiveMQ
from tests.posts import recording
from tests.programs import ROADPULSE, Running

BASELINE = "import json, sys\nfor line in open(sys.argv[1], 'rb'): print(json.dumps(json.loads(line)))"


def timed(*command):
    started = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    assert status == 0, command
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def jobs(posts, store, broker):
    replay = "replay", posts, "--no-serve"
    yield "annotate", ("annotate", posts)
    yield "annotate --workers 1", ("annotate", posts, "--workers", 1)
    yield "replay --store", (*replay, "--store", store)
    for way in ("soap", "thrift"):
        yield f"replay --via {way}", (*replay, "--via", way)
    yield "replay --broker", (*replay, "--broker", broker)
    for form in ("jsonl", "csv", "geojson"):
        yield f"export --format {form}", ("export", "--store", store, "--format", form)


def restart(folder, store):
    """Seconds from a start after `kill -9` to an answer, and then for a first search and for the same again."""
    ports = "--port", 0, "--http-port", 0, "--thrift-port", 0
    with Running(folder, "serve", "--store", store, *ports) as serve:
        assert serve.url
        serve.kill()
        times = [time.perf_counter()]
        serve.start()
        for path in ("healthz", "api/reports?q=jam", "api/reports?q=jam"):
            httpx.get(f"{serve.url}/{path}", timeout=300).raise_for_status()
            times.append(time.perf_counter())
    return [later - earlier for earlier, later in pairwise(times)]


def main(sizes):
    print(f"--help: {min(timed(*ROADPULSE, '--help')[0] for _ in range(5)):.2f} s")
    with TemporaryDirectory() as name, ActiveMQ(folder := Path(name)) as broker:
        for size in sizes:
            posts, store = recording(folder / "posts.jsonl", size, seed=7, seconds_apart=5), folder / f"{size}.db"
            baseline, _ = timed(sys.executable, "-c", BASELINE, posts)
            print(f"\n{f'{size:,} posts':24}{'seconds':>9}{'posts/s':>10}{'MB':>6}{'× baseline':>12}")
            for job, arguments in jobs(posts, store, broker.url):
                seconds, memory = timed(*ROADPULSE, *arguments)
                print(
                    f"{job:24}{seconds:9.2f}{size / seconds:10,.0f}{memory:6.0f}{seconds / baseline:12.1f}", flush=True
                )
            print(
                "serve is back in {:.2f} s; a first search takes {:.2f} s, and a second {:.2f} s".format(
                    *restart(folder, store)
                )
            )


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [10, 10_000, 1_000_000])
