import logging
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from roadpulse.model.posts import Post
from roadpulse.model.times import from_ms
from roadpulse.pipeline.cas import Cas, Stamp
from roadpulse.reader.activemq.dead_letters import MARKER, SHOWN, letters, remove
from roadpulse.reader.activemq.producer import BrokerProducer
from roadpulse.reader.activemq.reader import FATAL, PAGE, BrokerReader
from roadpulse.reader.queue import BATCH
from roadpulse.transport.broker.connection import Connection
from roadpulse.transport.broker.session import Outgoing
from roadpulse.transport.broker.settings import Broker
from tests.activemq import ActiveMQ, browse, shared
from tests.programs import eventually, free_port


@pytest.fixture
def broker():
    return shared().broker()


@pytest.fixture(scope="module")
def stock(tmp_path_factory):
    with ActiveMQ(tmp_path_factory.mktemp("stock"), stock=True) as mq:
        yield mq


@pytest.fixture
def reading(tmp_path):
    return lambda broker, **options: closing(BrokerReader(broker, attempts=tmp_path / "attempts", **options))


def messages(numbers):
    return [Cas(Post(id=f"p{n}", created_at=from_ms(n), text=f"<&\0🚗 _null {n}"), Stamp("run", n)) for n in numbers]


def publish(broker, count):
    with closing(BrokerProducer(broker)) as producer:
        producer.send(messages(range(count)))


def send_raw(broker, *bodies):
    with Connection(broker) as connection:
        connection.send([Outgoing(broker.destination, body) for body in bodies])


def take(reader, count, *, acknowledge=True, annotate=lambda cas: None):
    """Batches that hold at least that many CASes."""
    found, batches = [], reader.batches()

    def enough():
        if batch := next(batches):
            found.append(batch)
            for cas in batch:
                annotate(cas)
            if acknowledge:
                reader.acknowledge(batch)
        return sum(map(len, found)) >= count

    eventually(enough)
    return found


def flat(batches):
    return [cas for batch in batches for cas in batch]


def test_a_burst_comes_whole_in_order_and_in_batches(broker, reading):
    publish(broker, 3000)
    with reading(broker) as reader:
        batches = take(reader, 3000)
    assert [Cas(cas.post, cas.stamp) for cas in flat(batches)] == messages(range(3000))
    assert 10 < max(map(len, batches)) <= BATCH
    assert browse(broker) == []


def test_a_lone_post_needs_no_company_and_has_its_receipt_only_once_it_is_queued(broker, reading):
    queued = []
    with closing(BrokerProducer(broker)) as producer:
        producer.send(messages([0]), lambda: queued.append(len(browse(broker))))
    assert queued == [1]
    with reading(broker) as reader:
        assert len(flat(take(reader, 1))) == 1
        assert next(reader.batches()) == []


def test_more_than_a_page_can_be_in_hand_and_only_what_is_acknowledged_is_gone(broker, reading):
    publish(broker, 1000)
    with reading(broker) as reader:
        first, *_ = take(reader, 5 * PAGE, acknowledge=False)
        reader.acknowledge(first)
    with reading(broker) as reader:
        assert [cas.stamp.seq for cas in flat(take(reader, 1000 - len(first)))] == list(range(len(first), 1000))


def test_bare_text_is_the_same_post_when_it_comes_again(broker, reading):
    send_raw(broker, b"Jam at the bridge")
    with reading(broker) as reader:
        [[first]] = take(reader, 1, acknowledge=False)
    with reading(broker) as reader:
        [[again]] = take(reader, 1)
    assert (again.post, again.stamp, again.text) == (first.post, None, "Jam at the bridge")


def test_a_topic_keeps_posts_from_before_its_first_worker_and_between_workers(reading):
    broker = shared().broker("topic")
    for _ in range(2):
        publish(broker, 300)
        with reading(broker) as reader:
            assert [cas.stamp.seq for cas in flat(take(reader, 300))] == list(range(300))


def test_a_second_worker_on_a_topic_stands_by(reading):
    broker = shared().broker("topic")
    with reading(broker) as first:
        eventually(lambda: first.health.ok)
        with reading(broker) as second:
            eventually(lambda: "already connected" in str(second.health))
            publish(broker, 1)
            take(first, 1, acknowledge=False)
            first.close()
            assert flat(take(second, 1))[0].post.id == "p0"


def fail(cas):
    cas.failure = cas.failure or "The parser\0 crashed:\n" + "x" * 20_000


def test_a_failure_goes_to_the_dead_letters_when_it_is_acknowledged(broker, reading):
    send_raw(broker, b"fine", b'{"id": ', b"\xff\0", b"fine too")
    with reading(broker) as reader:
        batches = take(reader, 4, acknowledge=False)
        assert list(letters(broker)) == []
        for batch in batches:
            reader.acknowledge(batch)
    found = [(letter.body, letter.reason.rpartition(": ")[2]) for letter in letters(broker)]
    assert found == [('{"id": ', "Input data was truncated"), ("\\xff\0", "it is not UTF-8")]
    assert browse(broker, "/queue/ActiveMQ.DLQ") == []  # Where a NACK would have sent them, with no reason.
    assert browse(broker) == []


def test_a_retried_letter_is_the_same_post_with_no_stamp(broker, reading):
    publish(broker, 1)
    send_raw(broker, b"Jam at the bridge")
    with reading(broker) as reader:
        failed = flat(take(reader, 2, annotate=fail))
        assert all(letter.reason.startswith("The parser  crashed: x") for letter in letters(broker))
        assert remove(broker, None, retry=True) == [cas.post.id for cas in failed]
        again = flat(take(reader, 2))
    assert [(cas.post, cas.stamp, cas.failure) for cas in again] == [(cas.post, None, None) for cas in failed]
    assert list(letters(broker)) == []


def test_one_letter_is_picked_from_deep_in_a_long_queue(broker, reading):
    publish(broker, 1100)
    with reading(broker) as reader:
        take(reader, 1100, annotate=lambda cas: setattr(cas, "failure", "no"))
    before = list(letters(broker))
    assert len(before) == 1100
    assert remove(broker, ["p1050", "unknown"], retry=True) == ["p1050"]
    assert list(letters(broker)) == [letter for letter in before if letter.id != "p1050"]
    assert len(browse(broker)) == 1


def test_the_marker_of_a_command_that_was_killed_is_no_letter(broker):
    with Connection(broker) as connection:
        marker = Outgoing(broker.dead_letters, b"end", {MARKER: "of another"})
        connection.send([marker, Outgoing(broker.dead_letters, b"jam", {"roadpulse-id": "7"})])
    assert [letter.id for letter in letters(broker)] == remove(broker, None, retry=False) == ["7"]
    assert browse(broker, broker.dead_letters) == []


def test_a_stock_broker_s_pages_stop_neither_the_reader_nor_a_retry(stock, reading):
    broker = stock.broker()
    publish(broker, 1100)
    with reading(broker) as reader:
        take(reader, 1100, annotate=lambda cas: setattr(cas, "failure", "no"))
    assert len(list(letters(broker))) == SHOWN
    assert remove(broker, ["p1050"], retry=False) == ["p1050"]
    assert sorted(remove(broker, None, retry=True)) == sorted(f"p{n}" for n in range(1100) if n != 1050)
    assert list(letters(broker)) == []


WORKER = """
import os, pathlib, sys
from roadpulse.reader.activemq.reader import BrokerReader
from roadpulse.transport.broker.settings import Broker

reader = BrokerReader(Broker(*sys.argv[1:3]), attempts=pathlib.Path(sys.argv[3]))
for batch in reader.batches():
    if any(cas.post.id == "p3" and not cas.failure for cas in batch):
        os._exit(9)
    reader.acknowledge(batch)
    print(*(cas.post.id for cas in batch if not cas.failure), flush=True)
    if batch and batch[-1].post.id == "p9":
        reader.close()
"""


def test_a_post_that_kills_its_worker_is_set_aside_alone(broker, tmp_path):
    publish(broker, 10)
    done, deaths = set(), 0
    command = [sys.executable, "-c", WORKER, broker.url, broker.destination, tmp_path / "attempts"]
    while (worker := subprocess.run(command, capture_output=True, text=True, timeout=60)).returncode == 9:
        done.update(worker.stdout.split())
        deaths += 1
        assert deaths <= FATAL + 2
    assert done.union(worker.stdout.split()) == {f"p{n}" for n in range(10)} - {"p3"}
    assert [(letter.id, "died" in letter.reason) for letter in letters(broker)] == [("p3", True)]


WAITING_WORKER = """
import os, pathlib, sys, threading, types
from roadpulse.pipeline.flow import Flow
from roadpulse.pipeline.run import RunStats, run
from roadpulse.reader.activemq.reader import BrokerReader
from roadpulse.transport.broker.settings import Broker

reader = BrokerReader(Broker(*sys.argv[1:3]), attempts=pathlib.Path(sys.argv[3]))
killed_as_it_waits = types.SimpleNamespace(name="sending", needs=(), consume=lambda _: os._exit(9))
run(reader, Flow([]), [killed_as_it_waits], RunStats(), threading.Event())
"""


def test_workers_that_are_killed_while_the_receiver_is_away_never_count_against_a_post(broker, reading, tmp_path):
    publish(broker, 3)
    command = [sys.executable, "-c", WAITING_WORKER, broker.url, broker.destination, tmp_path / "attempts"]
    for _ in range(FATAL + 2):
        assert subprocess.run(command, timeout=60).returncode == 9
    with reading(broker) as reader:
        assert [cas.failure for cas in flat(take(reader, 3))] == [None] * 3


FROZEN_WORKER = """
import os, signal, sys
from roadpulse.reader.activemq.reader import BrokerReader
from roadpulse.transport.broker.settings import Broker

next(filter(None, BrokerReader(Broker(*sys.argv[1:3])).batches()))
print("holding", flush=True)
os.kill(os.getpid(), signal.SIGSTOP)
"""


def test_a_frozen_worker_s_posts_go_to_another_before_the_desk_would_give_them_up(broker, reading):
    publish(broker, 5)
    with subprocess.Popen([sys.executable, "-c", FROZEN_WORKER, broker.url, broker.destination], stdout=-1) as frozen:
        try:
            frozen.stdout.readline()
            with reading(broker) as reader:
                batches, seen = reader.batches(), []
                eventually(lambda: seen.extend(next(batches)) or len(seen) == 5, 29)  # A publisher gets 30 s or more.
        finally:
            frozen.kill()
    assert seen == messages(range(5))


def test_workers_that_stop_cleanly_never_count_against_a_post(broker, reading):
    publish(broker, 1)
    for _ in range(FATAL + 3):
        with reading(broker) as reader:
            assert flat(take(reader, 1, acknowledge=False))[0].failure is None


def test_a_replay_that_is_cut_short_leaves_nothing(broker, reading):
    replay, stop = broker.for_replay(), threading.Event()
    publish(replay, 3000)
    assert browse(replay)[0].headers["expires"] != "0"
    with reading(replay, stop=stop) as reader:
        take(reader, 1, annotate=fail)
        take(reader, 1, acknowledge=False)
        stop.set()
    assert browse(replay) == browse(replay, replay.dead_letters) == []


def test_with_no_broker_stop_ends_both_ends_and_there_is_no_receipt(reading):
    broker, stop, receipts = Broker(f"stomp://127.0.0.1:{free_port()}"), threading.Event(), []
    with reading(broker, stop=stop) as reader, closing(BrokerProducer(broker, stop=stop)) as producer:
        batches = reader.batches()
        assert next(batches) == []
        assert not reader.health.ok and not producer.health.ok
        stop.set()
        producer.send(messages([0]), lambda: receipts.append(1))
        assert list(batches) == receipts == []


def test_killing_the_broker_loses_nothing(stock, reading, caplog):
    caplog.set_level(logging.INFO, "roadpulse")
    total, kills, seen, stop = 6000, [1000, 3500], set(), threading.Event()

    def publish_all(producer):
        for start in range(0, total, 50):
            eventually(lambda start=start: stop.is_set() or start < len(seen) + 1000)
            producer.send(messages(range(start, start + 50)))

    with ThreadPoolExecutor() as pool:
        broker = stock.broker()
        with reading(broker) as reader, closing(BrokerProducer(broker, stop=stop)) as producer:
            publishing = pool.submit(publish_all, producer)
            try:
                while len(seen) < total:
                    [batch] = take(reader, 1, acknowledge=False)
                    if kills and len(seen) > kills[0]:
                        del kills[0]
                        stock.kill()
                        eventually(lambda: not reader.health.ok and not producer.health.ok)
                        stock.start()
                        eventually(lambda: reader.health.ok and producer.health.ok)
                    else:
                        seen.update(cas.stamp.seq for cas in batch)
                    reader.acknowledge(batch)  # After a kill it must not count, or these posts would never be seen.
            finally:
                stop.set()
            publishing.result()
    assert seen == set(range(total))
    assert sorted(record.levelname for record in caplog.records) == ["INFO"] * 4 + ["WARNING"] * 4
