"""Persistent posts through a real ActiveMQ: roadpulse's producer and reader, against stomp.py used as it comes.

Memory is the client's, with the posts that it is given. commands.py times a whole replay through the broker.
"""

import json
import socket
import threading
import time
from contextlib import closing
from functools import partial

import stomp
from _matrix import SCRATCH, Peer, apart, finish, heading, row, spread, timed
from _posts import posts

from roadpulse.pipeline.cas import Cas, Stamp
from roadpulse.reader.activemq.producer import BrokerProducer
from roadpulse.reader.activemq.reader import BrokerReader
from roadpulse.reader.queue import BATCH
from roadpulse.transport.broker.settings import Broker
from tests.activemq import ActiveMQ

MOST = 100_000
PATIENCE = 120  # Seconds, after which a post that has not come is lost.


def generate(size):
    return [Cas(post, Stamp("run", number)) for number, post in enumerate(posts(size))]


def publish(broker, messages):
    with closing(BrokerProducer(broker)) as producer:
        for start in range(0, len(messages), BATCH):
            producer.send(messages[start : start + BATCH])


def read(broker, messages):
    with closing(BrokerReader(broker)) as reader:
        batches, left, deadline = reader.batches(), len(messages), time.monotonic() + PATIENCE
        while left > 0 and time.monotonic() < deadline:
            reader.acknowledge(batch := next(batches))
            left -= len(batch)
    assert left == 0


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
        assert plain.answered.acquire(timeout=PATIENCE)


def measure(step, url, queue, size):
    """Reading ends only once all have come, which checks the publishing too."""
    return timed(step, Broker(url, destination=f"/queue/{queue}.{size}"), generate(size))


def lone_delays(broker, messages):
    with closing(BrokerProducer(broker)) as producer, closing(BrokerReader(broker)) as reader:
        batches = filter(None, reader.batches())
        for message in messages:
            time.sleep(0.005)
            start = time.perf_counter()
            producer.send([message])
            batch = next(batches)
            yield time.perf_counter() - start
            reader.acknowledge(batch)


def main():
    with ActiveMQ(SCRATCH) as running:
        for step in publish, read:  # Java is slow until it has compiled its code.
            measure(step, running.url, "spare", 10_000)
        heading("ActiveMQ")
        for step, plain in (publish, plain_publish), (read, plain_read):
            peer = Peer("stomp.py", partial(apart, measure, plain, running.url, "theirs"))
            row(step.__name__, partial(apart, measure, step, running.url, "ours"), peer, most=MOST)
        print()
        spread("A lone post, from producer to reader", lone_delays(running.broker(), generate(10) * 50))
    finish()


if __name__ == "__main__":
    main()
