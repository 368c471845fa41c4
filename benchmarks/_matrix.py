"""What the benchmarks share: the sizes, running a case for its time and peak memory, and the table. It needs Linux.

LARGEST in the environment lowers the largest size. SCRATCH names a folder in which inputs are kept for the next script.
"""

import os
import select
import statistics
import subprocess
import sys
import time
import traceback
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from importlib.util import find_spec
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import NamedTuple

LARGEST = int(os.environ.get("LARGEST") or 1_000_000)
SIZES = [*(size for size in (10, 10_000) if size < LARGEST), LARGEST]

if not os.environ.get("SCRATCH"):
    _temporary = TemporaryDirectory(prefix="roadpulse-")
    os.environ["SCRATCH"] = _temporary.name
SCRATCH = Path(os.environ["SCRATCH"])
OUTPUT = SCRATCH / "output"
"""What the last command printed."""

_failed = []


class Run(NamedTuple):
    seconds: float
    megabytes: float
    result: object = None

    def giving(self, expected):
        """So that a broken run cannot look fast."""
        assert self.result == expected, f"expected {expected}, but got {self.result}"
        return self


def peak(pid):
    """Megabytes at the peak of a process, added to those of its children. `ru_maxrss` would start from its parent's."""
    with suppress(OSError, IndexError):  # It has just ended.
        own = int(Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024
        children = (
            child for each in Path(f"/proc/{pid}/task").glob("*/children") for child in each.read_text().split()
        )
        return own + sum(map(peak, children))
    return 0


def timed(work, *arguments, pid="self"):
    """`pid` is the process whose memory counts."""
    started = time.perf_counter()
    result = work(*arguments)
    return Run(time.perf_counter() - started, peak(pid), result)


def apart(work, *arguments):
    """Calls a function in a new process, so that the peak is its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(work, *arguments).result()


def command(*words):
    """From start to exit. The result is its messages."""
    with OUTPUT.open("wb") as output, TemporaryFile("w+") as messages:
        started, most = time.perf_counter(), 0
        with subprocess.Popen(list(map(str, words)), cwd=SCRATCH, stdout=output, stderr=messages) as process:
            ended = os.pidfd_open(process.pid)
            while not select.select([ended], [], [], min(0.005 + (time.perf_counter() - started) / 50, 0.2))[0]:
                most = max(most, peak(process.pid))
            os.close(ended)
        seconds = time.perf_counter() - started
        messages.seek(0)
        assert process.returncode == 0, messages.read()
        return Run(seconds, most, messages.read())


def printing(lines, *words):
    """A command that must print so many lines."""
    run = command(*words)
    with OUTPUT.open("rb") as output:
        return run._replace(result=sum(1 for _ in output)).giving(lines)


class Peer(NamedTuple):
    """`run` takes a size and gives a Run. `needs` is a module that may be missing."""

    name: str
    run: object
    needs: str = "sys"
    most: int = LARGEST


def heading(title):
    sizes = "".join(f"{size:>12,}{'MB':>6}{'ratio':>8}" for size in SIZES)
    print(f"\n{f'{title}, by posts':38}{sizes}{'posts/s':>11}  peer, whose time over ours is the ratio", flush=True)


def row(name, ours, peer, *, most=LARGEST, rate=True):
    """`ours` takes a size and gives a Run. Where the largest size would take too long, `most` stands in for it."""
    cells, notes = "", [peer.name]
    if not (present := find_spec(peer.needs)):
        notes.append(f"skipped, as {peer.needs} is not installed")
    try:
        for size in dict.fromkeys(min(size, most) for size in SIZES):
            run = ours(size)
            theirs = peer.run(size) if present and size <= peer.most else None
            ratio = _ratio(theirs.seconds / run.seconds) if theirs else "-"
            mark = "" if size in SIZES else "*"
            cells += f"{mark + _duration(run.seconds):>12}{run.megabytes:6,.0f}{ratio:>8}"
    except Exception:
        _failed.append(name)
        print(f"{name:38}{cells}  FAILED on {size:,} posts\n{traceback.format_exc()}", flush=True)
        return
    if theirs and theirs.megabytes:
        notes.append(f"{theirs.megabytes:,.0f} MB")
    if present and not theirs:
        notes.append(f"not run past {peer.most:,}")
    if size < LARGEST:
        notes.append(f"{mark}stops at {size:,} posts")
    speed = f"{size / run.seconds:,.0f}" if rate else ""
    print(f"{name:38}{cells:{26 * len(SIZES)}}{speed:>11}  {'; '.join(notes)}", flush=True)


def spread(name, seconds, remark=""):
    """A line for something that was done many times."""
    ranked = sorted(seconds)
    median, most, worst = map(_duration, (statistics.median(ranked), ranked[int(0.99 * len(ranked))], ranked[-1]))
    print(f"{name:50}median {median:>9}   99% {most:>9}   worst {worst:>9}   {remark}".rstrip(), flush=True)


def finish():
    """A failed row lets the others run, and then fails the script."""
    sys.exit(f"Failed: {', '.join(_failed)}" if _failed else 0)


def _ratio(ratio):
    return f"{ratio:.2f}" if ratio >= 0.1 else f"1/{1 / ratio:,.0f}"


def _duration(seconds):
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.{0 if seconds >= 0.1 else 2}f} ms"
