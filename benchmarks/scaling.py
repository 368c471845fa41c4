"""What workers, a pool and a parallel flow each gain. transports.py has how much one CEP process can take."""

import io
import sys
import threading
import time
from contextlib import closing
from functools import cache, partial

from _matrix import Peer, finish, heading, printing, row
from _posts import ROADPULSE, recording

from roadpulse.app.flows import open_flow
from roadpulse.app.settings import AnnotatorSettings, PipelineSettings, Settings
from roadpulse.consumers.files import LineWriter
from roadpulse.model.posts import Post
from roadpulse.pipeline.run import RunStats, run
from roadpulse.reader.queue import BatchReader

WORKERS = 1, 2, "auto"
WAITER = "import sys, time\nfor _ in sys.stdin: time.sleep(float(sys.argv[1])); print(1)"


@cache
def runs(size):
    """By number of workers. One short run is mostly noise, so those take turns, and each gives its best."""
    words = *ROADPULSE, "annotate", recording(size), "--workers"
    rounds = [{each: printing(size, *words, each) for each in WORKERS} for _ in range(7 if size <= 10_000 else 1)]
    return {each: min(timings[each] for timings in rounds) for each in WORKERS}


def annotate(workers, size):
    return runs(size)[workers]


def waiting(flow, count, wait, pool=1):
    """Seconds for `count` posts through programs that each wait, once those have started."""
    table = AnnotatorSettings(command=(sys.executable, "-c", WAITER, str(wait)), pool=pool, start=pool)
    settings = Settings(pipeline=PipelineSettings(flow=(flow,)), annotators=dict.fromkeys(flow, table))
    reader, stats = BatchReader([[Post(id=str(n), text="jam") for n in range(count)]]), RunStats()
    with closing(open_flow(settings, None)) as opened:
        time.sleep(1)
        started = time.perf_counter()
        run(reader, opened, [LineWriter(io.BytesIO())], stats, threading.Event())
        assert (stats.read, stats.failed) == (count, 0)
        return time.perf_counter() - started


def main():
    heading("Workers")
    alone = Peer("--workers 1", partial(annotate, 1))
    for workers in WORKERS[1:]:
        row(f"annotate --workers {workers}", partial(annotate, workers), alone)
    one, eight = 40 / waiting(("a",), 40, 0.05), 640 / waiting(("a",), 640, 0.05, pool=8)
    print(f"\nPrograms that wait 50 ms: one {one:.1f}/s, a pool of 8 {eight:.1f}/s, {eight / one:.2f}x (RaSC 5.2x)")
    print(f"Five programs of 6 s side by side: {waiting(tuple('abcde'), 1, 6):.3f} s (UIMA-AS 6.117 s)")
    finish()


if __name__ == "__main__":
    main()
