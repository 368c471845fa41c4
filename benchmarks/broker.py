"""Persistent posts through a real ActiveMQ: roadpulse's outlet and reader, against stomp.py used as it comes.

python benchmarks/broker.py
"""

import json
import random
import socket
import statistics
import tempfile
import threading
import time
from contextlib import closing
from pathlib import Path

import stomp

from roadpulse.pipeline.post import Message, Post, Stamp
from roadpulse.reader.activemq.outlet import BrokerOutlet
from roadpulse.reader.activemq.reader import BrokerReader
from roadpulse.reader.queue import BATCH
from roadpulse.transport.broker.local import LocalBroker
from roadpulse.transport.broker.settings import Broker
from roadpulse.transport.times import from_ms

POSTS = 30_000
LONE_POSTS = 500
WORDS = ["heavy", "traffic", "near", "the", "bridge", "towards", "junction", "crash", "slow", "clear", "lane", "🚗"]


def generate(count):
    draw = random.Random(1)
    texts = (" ".join(draw.choices(WORDS, k=draw.randint(8, 35))) for _ in range(count))
    return [
        Message(Post(id=str(10**17 + n), created_at=from_ms(n * 1000), author="driver", text=text), Stamp("run", n))
        for n, text in enumerate(texts)
    ]


def publish(broker, messages):
    with closing(BrokerOutlet(broker)) as outlet:
        for start in range(0, len(messages), BATCH):
            outlet.send(messages[start : start + BATCH])


def read(broker, messages):
    with closing(BrokerReader(broker)) as reader:
        batches, left = reader.batches(), len(messages)
        while left:
            reader.acknowledge(batch := next(batches))
            left -= len(batch)


def both(broker, messages):
    publisher = threading.Thread(target=publish, args=(broker, messages))
    publisher.start()
    read(broker, messages)
    publisher.join()


class Plain(stomp.ConnectionListener):
    """The peer, at its best without a change to stomp.py: transactions, TCP_NODELAY and one ack for many."""

    def __init__(self, broker):
        self.answered = threading.Semaphore(0)
        self.left = 0
        self.connection = stomp.Connection12(broker.hosts, auto_content_length=False)
        self.connection.set_listener("plain", self)
        self.connection.connect(wait=True)
        self.connection.transport.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def on_receipt(self, frame):
        self.answered.release()

    def on_message(self, frame):
        json.loads(frame.body)
        self.left -= 1
        if self.left % 100 == 0:
            self.connection.ack(frame.headers["ack"])
        if not self.left:
            self.answered.release()

    def close(self):
        self.connection.disconnect()
        self.answered.acquire()


def plain_publish(broker, messages):
    with closing(Plain(broker)) as plain:
        for start in range(0, len(messages), BATCH):
            transaction = plain.connection.begin()
            for message in messages[start : start + BATCH]:
                post = message.post
                fields = {"id": post.id, "created_at": str(post.created_at), "author": post.author, "text": post.text}
                headers = {"persistent": "true", "transaction": transaction, "seq": message.stamp.seq}
                plain.connection.send(broker.destination, json.dumps(fields), headers=headers)
            plain.connection.commit(transaction, receipt=transaction)
            plain.answered.acquire()


def plain_read(broker, messages):
    with closing(Plain(broker)) as plain:
        plain.left = len(messages)
        plain.connection.subscribe(broker.destination, "1", "client")
        plain.answered.acquire()


def measure(step, broker, messages):
    """Posts a second, and this process's microseconds of CPU a post."""
    wall, cpu = time.perf_counter(), time.process_time()
    step(broker, messages)
    return len(messages) / (time.perf_counter() - wall), (time.process_time() - cpu) * 1e6 / len(messages)


def lone_delays(broker, messages):
    with closing(BrokerOutlet(broker)) as outlet, closing(BrokerReader(broker)) as reader:
        batches = filter(None, reader.batches())
        for message in messages:
            time.sleep(0.005)
            start = time.perf_counter()
            outlet.send([message])
            batch = next(batches)
            yield (time.perf_counter() - start) * 1000
            reader.acknowledge(batch)


def main():
    messages = generate(POSTS)
    steps = [publish, read, plain_publish, plain_read, both]
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        local = LocalBroker(Path(folder), port)
        try:
            local.start()
            broker = Broker(local.url)
            rounds = [{step: measure(step, broker, messages) for step in steps} for _ in range(3)]
            delays = statistics.quantiles(lone_delays(broker, messages[:LONE_POSTS]), n=100)
        finally:
            local.stop()

    def median(step):
        return [statistics.median(figures) for figures in zip(*(each[step] for each in rounds), strict=True)]

    print(f"{POSTS:,} posts, median of 3\n{'':14}{'posts/s':>9}{'CPU µs':>8}{'stomp.py':>10}{'CPU µs':>8}  ratios")
    for name, ours, theirs in ("publish", publish, plain_publish), ("read", read, plain_read):
        (rate, cpu), (peer_rate, peer_cpu) = median(ours), median(theirs)
        ratios = f"{rate / peer_rate:.1f}x the rate, {peer_cpu / cpu:.1f}x less CPU"
        print(f"{name:14}{rate:9,.0f}{cpu:8.1f}{peer_rate:10,.0f}{peer_cpu:8.1f}  {ratios}")
    print("{:14}{:9,.0f}{:8.1f}".format("both at once", *median(both)))
    print(f"A lone post, outlet to reader: median {delays[49]:.1f} ms, 99th percentile {delays[98]:.1f} ms")


if __name__ == "__main__":
    main()
