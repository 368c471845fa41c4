"""Events a second over each transport, from a sender in another process into the store and the default rules.

The baseline is the same events handed straight to the desk. "Wire alone" is the transport into an inlet that keeps
nothing. CPU is the receiving process's, which other work on the machine changes least.
A lone post's time runs from its CAS to the acknowledgement that it is on disk.
"""

import random
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

from roadpulse.cep.receivers.http import http_receiver
from roadpulse.cep.receivers.thrift import thrift_receiver
from roadpulse.consumers.cep import open_consumer
from roadpulse.consumers.reports import to_reports
from roadpulse.desk.desk import Desk
from roadpulse.desk.rules import Rules
from roadpulse.pipeline.annotations import LEVELS, Congestion, Location, Place, Verdict
from roadpulse.pipeline.cas import Cas
from roadpulse.pipeline.post import Post, Stamp
from roadpulse.store.database import Store
from roadpulse.transport.access import throwaway_login
from roadpulse.transport.report import REPORT
from roadpulse.transport.tls import throwaway_certificate

EVENTS, BATCH, LONE = 60_000, 500, 300
TARGETS = {"json": 20_000, "siddhi": 20_000, "thrift": 20_000, "xml": 10_000, "soap": 10_000}


@cache
def posts():
    """A post every two seconds. Two in three report on one of 400 junctions."""
    chance, start = random.Random(1), datetime(2024, 5, 6, tzinfo=UTC)
    made = []
    for number in range(EVENTS + LONE):
        spot, level = chance.randrange(400), chance.choice(LEVELS)
        place = f"Junction {spot}"
        text = f"{place}: {level} traffic towards town, {chance.randrange(60)} minutes to get through & still raining"
        when, author = start + timedelta(seconds=2 * number), f"driver{chance.randrange(5000)}"
        cas = Cas(Post(id=str(10**18 + number), created_at=when, author=author, text=text), Stamp("run", number))
        cas.add(Verdict(0, len(text), number % 3 > 0, 0.9))
        if number % 3:
            cas.add(Place(0, len(place)))
            cas.add(Congestion(len(place) + 2, len(place) + 2 + len(level), level))
            cas.add(Location(0, len(place), place, 6.8 + spot / 2000, 79.9, 100, level, f"Road {spot // 10}"))
        made.append(cas)
    return made


def batches():
    return [posts()[start : start + BATCH] for start in range(0, EVENTS, BATCH)]


def prepare():
    posts()


def send(url, options):
    with closing(open_consumer(url, **options)) as consumer:
        for batch in batches():
            consumer.consume(batch)


def send_lone(url, options):
    seconds = []
    with closing(open_consumer(url, **options)) as consumer:
        for cas in posts()[EVENTS:]:
            started = time.perf_counter()
            consumer.consume([cas])
            seconds.append(time.perf_counter() - started)
            time.sleep(0.003)
    return seconds


class Nowhere:
    def __init__(self):
        self.streams = {REPORT.name: REPORT}
        self.count = 0

    def accept(self, stream, events):
        self.count += len(events)


@contextmanager
def fresh_desk():
    with TemporaryDirectory() as folder, closing(Store(Path(folder, "store.db"))) as store:  # noqa: SIM117
        with Desk(store, Rules(), live=False) as desk:
            yield desk


def timed(*steps):
    """Events a second, and microseconds of this process's CPU for each."""
    started, cpu = time.perf_counter(), time.process_time()
    for step in steps:
        step()
    return EVENTS / (time.perf_counter() - started), 1e6 * (time.process_time() - cpu) / EVENTS


def direct():
    events = [[report for cas in batch for report in to_reports(cas)] for batch in batches()]
    posts.cache_clear()
    with fresh_desk() as desk:
        steps = [partial(desk.accept, REPORT.name, batch) for batch in events]
        return *timed(*steps, desk.settle), desk.progress.alerts


def measure(format, sender, certificate, alerts):
    login = throwaway_login()
    options = {"format": format, "login": login, "ca_file": certificate.cert_file}
    receiver = thrift_receiver if format == "thrift" else http_receiver
    with receiver(nowhere := Nowhere(), port=0, login=login, certificate=certificate) as listener:
        wire = timed(sender.submit(send, listener.url, options).result)
        assert nowhere.count == EVENTS
    with fresh_desk() as desk, receiver(desk, port=0, login=login, certificate=certificate) as listener:
        stored = timed(sender.submit(send, listener.url, options).result, desk.settle)
        assert desk.progress.alerts == alerts, "a transport changed the alerts"
        lone = statistics.quantiles(sender.submit(send_lone, listener.url, options).result(), n=100)
    return stored, wire, 1000 * lone[49], 1000 * lone[98]


def main():
    baseline, cpu, alerts = direct()
    print(f"{EVENTS:,} events, {BATCH} a request, {alerts:,} alerts")
    print("format    events/s  CPU µs  to target  to baseline  wire alone  CPU µs  lone post: p50, p99")
    print(f"{'(none)':8}{baseline:10,.0f}{cpu:8.1f}", flush=True)
    with ProcessPoolExecutor(1, get_context("spawn")) as sender, throwaway_certificate() as certificate:
        sender.submit(prepare).result()
        for format, target in TARGETS.items():
            (rate, cpu), (wire, wire_cpu), median, worst = measure(format, sender, certificate, alerts)
            rates = f"{rate:10,.0f}{cpu:8.1f}{rate / target:11.2f}{rate / baseline:13.2f}{wire:12,.0f}{wire_cpu:8.1f}"
            print(f"{format:8}{rates}  {median:.1f} ms, {worst:.1f} ms", flush=True)


if __name__ == "__main__":
    main()
