"""Each wire format alone: annotated posts from a sender in another process, 500 a request, logged in and with TLS.

Each goes into an sink that keeps nothing, and then into a durable store and the default rules. Memory is the
receiver's. The baseline is the same events handed straight to the desk. commands.py times whole replays on each.
A lone post's time runs from its CAS to the acknowledgement that it is on disk.
"""

import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, contextmanager
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

from _matrix import Peer, Run, apart, finish, heading, peak, row, spread, timed
from _posts import APART, START

from roadpulse.cep.receivers.http import http_receiver
from roadpulse.cep.receivers.thrift import thrift_receiver
from roadpulse.consumers.cep import open_consumer
from roadpulse.desk.desk import Desk
from roadpulse.desk.rules import Rules
from roadpulse.model.annotated import LEVELS
from roadpulse.model.posts import Post
from roadpulse.pipeline.annotations import Congestion, Location, Place, Verdict
from roadpulse.pipeline.cas import Cas, Stamp
from roadpulse.pipeline.report_stream import REPORT, to_reports
from roadpulse.store.database import Store
from roadpulse.transport.access import throwaway_login
from roadpulse.transport.tls import throwaway_certificate

FORMATS = {"json": "WSO2's JSON", "siddhi": "Siddhi's JSON", "thrift": "Thrift", "xml": "XML", "soap": "SOAP"}
BATCH, STORED, LONE = 500, 100_000, 200


def annotated(number):
    """Two in three report on one of 400 junctions, with one event each."""
    spot, level = number**2 % 7919 % 400, LEVELS[number**2 % 1009 % len(LEVELS)]
    place, when, author = f"Junction {spot}", START + number * APART / 7, f"driver{number**2 % 9973}"
    text = f"{place}: {level} traffic towards town, {number % 60} minutes to get through & still raining"
    cas = Cas(Post(id=str(10**18 + number), created_at=when, author=author, text=text), Stamp("run", number))
    cas.add(Verdict(0, len(text), number % 3 > 0, 0.9))
    if number % 3:
        cas.add(Place(0, len(place)))
        cas.add(Congestion(len(place) + 2, len(place) + 2 + len(level), level))
        cas.add(Location(0, len(place), place, 6.8 + spot / 2000, 79.9, 100, level, f"Road {spot // 10}"))
    return cas


@cache
def batches(size):
    """Made before the clock starts. Past 100,000 the same go again, which only the sink that keeps nothing gets."""
    cases = [annotated(number) for number in range(min(size, STORED))]
    return [cases[at % STORED : at % STORED + min(BATCH, size - at)] for at in range(0, size, BATCH)]


def prepare(size):
    batches(size)


def send(url, options, size):
    with closing(open_consumer(url, **options)) as consumer:
        for batch in batches(size):
            consumer.consume(batch)


def send_lone(url, options):
    with closing(open_consumer(url, **options)) as consumer:
        return [time.sleep(0.003) or timed(consumer.consume, [annotated(number)]).seconds for number in range(LONE)]


class Nowhere:
    def __init__(self):
        self.streams = {REPORT.name: REPORT}
        self.count = 0

    def accept(self, stream, events, key=None):
        self.count += len(events)


@contextmanager
def fresh_desk():
    with TemporaryDirectory() as folder, closing(Store(Path(folder, "store.db"))) as store:  # noqa: SIM117
        with Desk(store, Rules(), live=False) as desk:
            yield desk


@contextmanager
def joined(format, sink, size=0):
    """Gives a function that runs another in the sender's process."""
    login, receiver = throwaway_login(), thrift_receiver if format == "thrift" else http_receiver
    with (
        ProcessPoolExecutor(1, get_context("spawn")) as sender,
        throwaway_certificate() as certificate,
        receiver(sink, port=0, login=login, certificate=certificate) as listener,
    ):
        options = {"format": format, "login": login, "ca_file": certificate.cert_file}
        sender.submit(prepare, size).result()
        yield lambda work, *arguments: sender.submit(work, listener.url, options, *arguments).result()


def wire(format, size):
    with joined(format, nowhere := Nowhere(), size) as sender:
        run = timed(sender, send, size)
    return Run(run.seconds, peak("self"), nowhere.count).giving(size)


def into_a_desk(format, size):
    with fresh_desk() as desk, joined(format, desk, size) as sender:
        run = timed(lambda: [sender(send, size), desk.settle()])
    return Run(run.seconds, peak("self"), desk.progress)


def direct(size):
    events = [[report for cas in batch for report in to_reports(cas)] for batch in batches(size)]
    batches.cache_clear()
    with fresh_desk() as desk:
        run = timed(lambda: [*(desk.accept(REPORT.name, each) for each in events), desk.settle()])
    assert desk.progress.posts + desk.progress.repeats == size
    return Run(run.seconds, 0, desk.progress)


def main():
    def stored(format, size):
        return apart(into_a_desk, format, size).giving(baseline.run(size).result)

    baseline = Peer("no transport", cache(partial(apart, direct)))
    heading("Into the store and the rules")
    for format, name in FORMATS.items():
        row(name, partial(stored, format), baseline, most=STORED)
    heading("The wire alone")
    default = cache(partial(apart, wire, "json"))
    for format, name in FORMATS.items():
        case = default if format == "json" else partial(apart, wire, format)
        row(name, case, Peer(FORMATS["json"], default))
    print()
    for format, name in FORMATS.items():
        with fresh_desk() as desk, joined(format, desk) as sender:
            spread(f"A lone post, over {name}", sender(send_lone))
    finish()


if __name__ == "__main__":
    main()
