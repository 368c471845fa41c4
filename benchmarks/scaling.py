"""What workers, a pool and a parallel flow each gain, and how much one CEP process can take.

python benchmarks/scaling.py [--posts 200000]
"""

import argparse
import io
import json
import resource
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

from annotate import invented

from roadpulse.cli.flow_settings import AnnotatorSettings, PipelineSettings
from roadpulse.cli.flows import open_flow, open_region
from roadpulse.cli.settings import Settings
from roadpulse.cli.via import connect_via
from roadpulse.consumers.lines import LineWriter
from roadpulse.desk.desk import Desk
from roadpulse.desk.rules import Rules
from roadpulse.pipeline.cas import Cas
from roadpulse.pipeline.post import Post, Stamp
from roadpulse.pipeline.run import run
from roadpulse.pipeline.tally import Tally
from roadpulse.reader.batches import BatchReader
from roadpulse.store.database import Store

WAITER = "import sys, time\nfor _ in sys.stdin: time.sleep(float(sys.argv[1])); print(1)"


def command(folder, posts, workers):
    """Seconds of the whole command, its bytes a second over the last 60% of its output, and its CPU seconds."""
    output, sizes = folder / "output", []
    arguments = [sys.executable, "-m", "roadpulse.cli", "annotate", posts, "--workers", workers]
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    with output.open("wb") as file, subprocess.Popen(arguments, stdout=file, stderr=subprocess.PIPE, cwd=folder) as it:
        while it.poll() is None:
            time.sleep(0.01)
            sizes.append((time.perf_counter(), output.stat().st_size))
        assert it.returncode == 0, it.stderr.read()
    after, (ended, total) = resource.getrusage(resource.RUSAGE_CHILDREN), sizes[-1]
    (since, size), (until, _) = (next(pair for pair in sizes if pair[1] >= share * total) for share in (0.4, 1))
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return ended - started, (total - size) / total / max(until - since, 1e-9), cpu


def workers(folder, count):
    texts = list(invented(count, seed=1))
    for size, kinds in (10, ["1", "auto"]), (count, ["1", "2", "auto"]):
        posts = folder / "posts.jsonl"
        posts.write_text("".join(json.dumps({"id": str(n), "text": texts[n]}) + "\n" for n in range(size)))
        found = {kind: min(command(folder, posts, kind) for _ in range(3 if size == 10 else 1)) for kind in kinds}
        for kind, (seconds, share, cpu) in found.items():
            row = f"{size:>9,} posts, --workers {kind:<4} {seconds:6.2f} s {found['1'][0] / seconds:5.2f}x"
            steady = f", once started {share * size:7,.0f}/s {share / found['1'][1]:5.2f}x" if size > 10 else ""
            print(f"{row}, CPU {cpu:5.1f} s{steady}")


def waiting(flow, count, wait, pool=1):
    """Seconds for `count` posts through programs that each wait, once those have started."""
    table = AnnotatorSettings(command=(sys.executable, "-c", WAITER, str(wait)), pool=pool, start=pool)
    settings = Settings(pipeline=PipelineSettings(flow=(flow,)), annotators=dict.fromkeys(flow, table))
    reader, tally = BatchReader([[Post(id=str(n), text="jam") for n in range(count)]]), Tally()
    with closing(open_flow(settings, None)) as opened:
        time.sleep(1)
        started = time.perf_counter()
        run(reader, opened, [LineWriter(io.BytesIO())], tally, threading.Event())
        assert (tally.read, tally.failed) == (count, 0)
        return time.perf_counter() - started


def one_cep(folder, count):
    """Posts for each CPU second of the HTTP receiver, the store and the default rules. The sender's are left out."""
    morning = datetime(2024, 3, 4, tzinfo=UTC)
    batch = [
        Cas(Post(id=str(n), created_at=morning + timedelta(seconds=n), author=f"u{n}", text=text), Stamp("run", n))
        for n, text in enumerate(invented(count, seed=2))
    ]
    batches, tally = [batch[start : start + 500] for start in range(0, count, 500)], Tally()
    with closing(open_flow(Settings(), open_region(Settings()))) as flow:
        for each in batches:
            tally.count(flow.process(each))
    with (
        closing(Store(folder / "store.db")) as store,
        Desk(store, Rules(), live=False) as desk,
        connect_via("http", desk) as consumer,
    ):
        started = time.process_time() - time.thread_time()
        for each in batches:
            consumer.consume(each)
        desk.settle()
        return count / (time.process_time() - time.thread_time() - started), tally.located / count


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--posts", type=int, default=200_000)
    count = parser.parse_args().posts
    with tempfile.TemporaryDirectory() as folder:
        workers(Path(folder), count)
        one, eight = 40 / waiting(("a",), 40, 0.05), 640 / waiting(("a",), 640, 0.05, pool=8)
        print(f"Programs that wait 50 ms: one {one:.1f}/s, a pool of 8 {eight:.1f}/s, {eight / one:.2f}x (RaSC 5.2x)")
        print(f"Five programs of 6 s side by side: {waiting(tuple('abcde'), 1, 6):.3f} s (UIMA-AS 6.117 s)")
        rate, located = one_cep(Path(folder), 20_000)
        print(f"One CEP process: {rate:,.0f} posts a CPU second, {located:.0%} of them reports on the map")


if __name__ == "__main__":
    main()
