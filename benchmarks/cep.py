"""The CEP's speed, in millions of events a second of processor time.

    python benchmarks/cep.py [--siddhi COMMAND] [--bytewax PYTHON] [--events N]

Both engines are fed alike: one event a send, and then 1,000. The first table is that of docs/figures.md. The time
window is also written by hand, with no check for nulls, for the clock or for drift. The last table changes one thing at
a time: the size of windows, the keys that hold state, and how events meet them.

COMMAND runs Siddhi. It is given a CSV file of events (time, road, speed, level) and the number of events to a send,
reads an app on standard input, and feeds its stream Report in playback mode. It prints its warm time in seconds, taken
as `fastest` takes ours, and the number of rows that came out of the stream Out. It must run until Java has finished
compiling, which on a busy machine may be never. PYTHON is an interpreter that has Bytewax.
"""

import argparse
import csv
import gc
import random
import shlex
import subprocess
import tempfile
import time
from collections import deque
from itertools import chain, pairwise
from math import nan
from operator import itemgetter
from pathlib import Path
from statistics import geometric_mean

from roadpulse.cep import App

START = 1_700_000_000_000
SIZES = 1, 1000
REPORT = "define stream Report (road string, speed double, level int);"
BY_ROAD = "select road, avg(speed) as mean, count() as n group by road insert into Out;"
PAIR = "select a.road as road, a.speed as slow, b.speed as fast insert into Out;"

MAIN = {
    "filter": "from Report[speed < 10.0] select * insert into Out;",
    "time window": f"from Report#window.time(1 sec) {BY_ROAD}",
    "time batch": f"from Report#window.timeBatch(1 sec) {BY_ROAD}",
    "pattern": f"""partition with (road of Report) begin
        from every a=Report[speed < 10.0] -> b=Report[speed > 90.0] within 1 sec {PAIR} end;""",
    "join": f"""from Report[speed < 10.0]#window.time(100 millisec) as a
        join Report[speed > 90.0]#window.time(100 millisec) as b on a.road == b.road {PAIR}""",
    "three steps": f"""partition with (road of Report) begin from every a=Report[speed > 80.0] -> b=Report[speed < 50.0]
        -> c=Report[speed < b.speed - 20.0] within 1 sec {PAIR} end;""",
}
FEATURES = {
    "aggregation": """define aggregation Speeds from Report select road, avg(speed) as mean group by road
        aggregate every sec ... year; from Report[speed < 0.01] insert into Out;""",
    "expression": f"from Report#window.expression('sum(level) <= 2000') {BY_ROAD}",
    "expressionBatch": f"from Report#window.expressionBatch('count() <= 10000') {BY_ROAD}",
    "frequent": "from Report#window.frequent(100, road) select * insert into Out;",
}
LABELS = {
    "time window": "time window, average and count by road",
    "time batch": "time batch, the same",
    "pattern": "pattern of two steps, partitioned by road",
    "join": "join by road",
    "three steps": "pattern of three steps",
    "aggregation": "aggregation by road, every second to year",
} | {name: f"`{name}` window" for name in ("expression", "expressionBatch", "frequent")}
OTHERS = {
    "filter": MAIN["filter"],
    "min and max": "from Report#window.time({span}) select min(speed) as low, max(speed) as high insert into Out;",
    "distinctCount": """from Report#window.time({span})
        select level, distinctCount(road) as roads group by level insert into Out;""",
    "keyed join": f"""from Report[speed < 1.0]#window.time({{span}}) as a
        join Report[speed > 99.0]#window.time({{span}}) as b on a.road == b.road {PAIR}""",
    "keyed pattern": f"""from every a=Report[speed < 10.0] -> b=Report[speed > 90.0 and road == a.road]
        within {{span}} {PAIR}""",
    "absence": """from every a=Report[speed < 10.0] -> not Report[speed > 90.0 and road == a.road] for {span}
        select a.road as road insert into Out;""",
    "group by": f"from Report#window.time({{span}}) {BY_ROAD}",
    "partition": """partition with (road of Report) begin
        from Report#window.time({span}) select road, count() as n insert into Out; end;""",
}

BYTEWAX = """
import csv, sys, time
from datetime import UTC, datetime, timedelta
import bytewax.operators as op
from bytewax.dataflow import Dataflow
from bytewax.operators.windowing import EventClock, TumblingWindower, fold_window
from bytewax.testing import TestingSink, TestingSource, run_main

rows = list(csv.reader(open(sys.argv[1])))[:200_000]
events = [(road, (datetime.fromtimestamp(int(t) / 1000, UTC), float(speed))) for t, road, speed, _ in rows]
flow, out, start = Dataflow("batch"), [], events[0][1][0]
clock = EventClock(lambda event: event[0], timedelta(0), now_getter=lambda: start)
sums = fold_window(
    "fold", op.input("in", flow, TestingSource(events, 1000)), clock, TumblingWindower(timedelta(seconds=1), start),
    lambda: (0.0, 0), lambda s, event: (s[0] + event[1], s[1] + 1), lambda a, b: (a[0] + b[0], a[1] + b[1]),
)
op.output("out", sums.down, TestingSink(out))
began = time.process_time()
run_main(flow)
print(len(events) / (time.process_time() - began) / 1e6)
"""


def generate(count, roads):
    """Ten events to a millisecond."""
    names, x, events = [f"road{n}" for n in range(roads)], 1, []
    for n in range(count):
        road = (x := x * 48271 % 2147483647) % roads
        x = x * 48271 % 2147483647
        events.append((START + n // 10, names[road], x % 10000 / 100, x % 5))
    return events


def window_by_hand(sends):
    window, groups = deque(), {}
    for events in sends:
        out = []
        for now, road, speed, _ in events:
            while window and window[0][0] <= now:
                _, group, old = window.popleft()
                group[0] -= old
                group[1] -= 1
            group = groups.get(road) or groups.setdefault(road, [0.0, 0])
            group[0] += speed
            group[1] += 1
            window.append((now + 1000, group, speed))
            out.append((now, road, group[0] / group[1], group[1]))
        yield out


def split(events, size):
    return [events[start : start + size] for start in range(0, len(events), size)]


def fastest(prepare, events, size, runs):
    """Return millions of events a second, and the rows that came out.

    Each stretch of 1,000 events counts with its best time over the runs, which lessens the noise of other work.
    """
    stretches = [split(stretch, size) for stretch in split(events, 1000)]
    gc.freeze()  # The input is not the engine's to look after.

    def timed(marks):
        for sends in stretches:
            marks.append(time.process_time())
            yield sends
        marks.append(time.process_time())

    times = []
    for _ in range(runs):
        rows = prepare()(chain.from_iterable(timed(marks := [])))
        times.append([end - start for start, end in pairwise(marks)])
    return len(events) / sum(map(min, zip(*times, strict=True))) / 1e6, rows


def ours(text, events, size, runs=5, warm_up=()):
    def prepare():
        app, counts = App(text), []
        app.subscribe("Out", lambda rows: counts.append(len(rows)))

        def run(sends):
            for batch in sends:
                app.send("Report", batch)
            return sum(counts)

        run(split(warm_up, 1000))
        return run

    return fastest(prepare, events, size, runs)


def siddhi(command, query, file, count, size):
    arguments = [*shlex.split(command), file, str(size)]
    printed = subprocess.run(arguments, input=REPORT + query, stdout=subprocess.PIPE, text=True, check=True).stdout
    seconds, rows = printed.split()[-2:]
    return count / float(seconds) / 1e6, int(rows)


def show(label, *cells):
    print(f"{label:16}" + "".join(f"{cell:>14.2f}" if isinstance(cell, float) else f"{cell:>14}" for cell in cells))


def compare(queries, events, file, command):
    """Print a row of Markdown for each query, and return its ratio at each size."""
    ratios = []
    for name, query in queries.items():
        speeds, counts = [], set()
        for size in SIZES:
            speed, rows = ours(REPORT + query, events, size)
            theirs, their_rows = siddhi(command, query, file, len(events), size) if command else (nan, rows)
            counts |= {rows, their_rows if size == 1 else rows}  # In batches, Siddhi gives fewer for some queries.
            speeds.append((speed, theirs, speed / theirs))
        assert len(counts) == 1, f"{name} gave different numbers of rows: {counts}"
        ratios.append([ratio for *_, ratio in speeds])
        print(f"| {LABELS.get(name, name)} |", *(f"{figure(one)} |" for one in chain(*speeds)), flush=True)
    return ratios


def figure(number):
    return f"{number:.{2 if number < 1 else 1 if number < 10 else 0}f}"


def by_hand(events):
    speed, rows = fastest(lambda: lambda sends: sum(map(len, window_by_hand(sends))), events, 1000, 5)
    assert rows == len(events)
    print(f"\nThe time window by hand, 1,000 a send: {figure(speed)}")


def on_demand(events):
    app = App(REPORT + FEATURES["aggregation"])
    app.send("Report", events)
    for label, condition in (("one road", "on road == 'road7'"), ("all roads", "")):
        began = time.process_time()
        rows = app.query(f"from Speeds {condition} within '2023-**-** **:**:**' per 'seconds'")
        print(f"On demand, {label} by the second: {len(rows):,} rows in {(time.process_time() - began) * 1000:.1f} ms")


def scale():
    """Each run is timed for 19 s of event time, after 20 s in which its windows fill."""

    def on_roads(names):
        return [(time, name, speed, level) for (time, _, speed, level), name in zip(usual, names, strict=False)]

    usual, full = generate(390_000, 1000), 200_000
    many = [f"street{n}" for n in range(100_000)]
    idle = [(usual[full - 1000][0], name, 0.5, 0) for name in many]
    turns = on_roads(random.Random(1).sample(many, len(many)) * 4)  # Each comes back before its window is empty.
    new = on_roads(f"lane{n}" for n in range(len(usual)))
    cases = {
        ("1,000 keys", "1 sec"): (usual, []),
        ("all new keys", "1 sec"): (new, []),
        ("1,000 keys", "20 sec"): (usual, []),
        ("+100,000 idle", "20 sec"): (usual, idle),
        ("100,000 busy", "20 sec"): (turns, []),
    }
    print()
    for label, cells in zip(("keys", "span"), zip(*cases, strict=True), strict=True):
        show(label, *cells)
    for name, query in OTHERS.items():
        speeds = (
            ours(
                REPORT + query.format(span=span),
                events[full:],
                1000,
                runs=2,
                warm_up=sorted(events[:full] + extra, key=itemgetter(0)),
            )[0]
            for (_, span), (events, extra) in cases.items()
        )
        show(name, *speeds)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--siddhi", metavar="COMMAND")
    parser.add_argument("--bytewax", metavar="PYTHON")
    parser.add_argument("--events", type=int, default=100_000)
    options = parser.parse_args()
    events = generate(options.events, 1000)
    with tempfile.TemporaryDirectory() as folder:
        with (file := Path(folder, "events.csv")).open("w", newline="") as opened:
            csv.writer(opened).writerows(events)
        print("| query | ours, 1 a send | Siddhi | ratio | ours, 1,000 a send | Siddhi | ratio |\n" + "|---" * 7 + "|")
        ratios = compare(MAIN, events, file, options.siddhi)
        print("| **geometric mean** |", *(f"| | {geometric_mean(one):.2f} |" for one in zip(*ratios, strict=True)))
        compare(FEATURES, events, file, options.siddhi)
        by_hand(events)
        if options.bytewax:
            printed = subprocess.check_output([options.bytewax, "-c", BYTEWAX, file], text=True)
            print(f"Bytewax, time batch, 1,000/send: {float(printed):.2f}")
    on_demand(events)
    scale()


if __name__ == "__main__":
    main()
