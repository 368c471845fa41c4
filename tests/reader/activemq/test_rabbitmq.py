"""What differs on RabbitMQ, against a real one."""

import json
import socket
import subprocess
import sys
import threading
from contextlib import closing
from itertools import chain, islice

import pytest

from roadpulse.model.errors import BrokerRefusedError
from roadpulse.pipeline.flow import Flow
from roadpulse.pipeline.pool import in_thread
from roadpulse.pipeline.scaling.remote import AnnotatorService, RemoteAnnotator
from roadpulse.reader.activemq.dead_letters import letters, remove
from roadpulse.reader.activemq.producer import BrokerProducer
from roadpulse.reader.activemq.reader import BrokerReader
from roadpulse.transport.broker.connection import Connection
from roadpulse.transport.broker.session import Outgoing
from roadpulse.transport.broker.settings import PASSWORD, Broker
from tests.pipeline.samples import cases, pool
from tests.posts import recording
from tests.programs import roadpulse
from tests.rabbitmq import RabbitMQ
from tests.reader.activemq.test_queues import WORKER, flat, messages, publish, take


@pytest.fixture(scope="module")
def mq(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(PASSWORD, "guest")
        with RabbitMQ(tmp_path_factory.mktemp("rabbitmq")) as mq:
            yield mq


def reading(broker, folder):
    return closing(BrokerReader(broker, attempts=folder / "attempts"))


def configure(folder, broker):
    keys = "".join(f'{key} = "{getattr(broker, key)}"\n' for key in ("url", "destination", "vhost", "user"))
    (folder / "roadpulse.toml").write_text(f"[broker]\n{keys}")


def test_listing_dead_letters_keeps_them_and_one_can_be_retried(mq, tmp_path):
    publish(broker := mq.broker(), 450)
    with reading(broker, tmp_path) as reader:
        take(reader, 450, annotate=lambda cas: setattr(cas, "failure", "no"))
    configure(tmp_path, broker)
    listed = roadpulse("dead-letters", "list", cwd=tmp_path, check=True).stdout.splitlines()
    assert [(each["id"], each["reason"]) for each in map(json.loads, listed)] == [(f"p{n}", "no") for n in range(450)]
    before = list(letters(broker))
    assert remove(broker, ["p420"], retry=True) == ["p420"]
    assert list(letters(broker)) == before[:420] + before[421:]
    with reading(broker, tmp_path) as reader:
        assert [cas.post for cas in flat(take(reader, 1))] == [messages([420])[0].post]
    assert len(remove(broker, None, retry=False)) == 449
    assert list(letters(broker)) == []


def test_bare_text_keeps_its_id_and_leaves_one_dead_letter_however_often_it_comes(mq, tmp_path):
    bodies = [(b"Jam", {}), (b"Flood", {}), (b"Jam", {"timestamp": "1700000000"}), (b"Jam", {"amqp-message-id": "7"})]
    with Connection(broker := mq.broker()) as connection:
        connection.send([Outgoing(broker.destination, *each) for each in bodies])
        with reading(broker, tmp_path) as reader:  # It acknowledges nothing.
            ids = [cas.post.id for cas in islice(chain.from_iterable(reader.batches()), 4)]
        assert (len(set(ids)), ids[3]) == (4, "7")
        connection.send([Outgoing(broker.destination, b"Jam")])  # As after a crash between its letter and its ack.
    with reading(broker, tmp_path) as reader:
        again = flat(take(reader, 5, annotate=lambda cas: setattr(cas, "failure", "no")))
    assert [cas.post.id for cas in again] == [*ids, ids[0]]
    assert [letter.id for letter in letters(broker)] == ids == remove(broker, None, retry=True)


def test_a_topic_is_refused_by_name_and_gives_no_receipt(mq, tmp_path):
    broker, receipts = mq.broker("topic"), []
    with closing(BrokerProducer(broker)) as producer, pytest.raises(BrokerRefusedError, match=r"RabbitMQ.*/queue/NAME"):
        producer.send(messages([0]), lambda: receipts.append(1))
    assert receipts == []
    with reading(broker, tmp_path) as reader, pytest.raises(BrokerRefusedError, match="RabbitMQ"):
        take(reader, 1)


@pytest.mark.parametrize(("wrong", "advice"), [({"vhost": None}, "Set `vhost`"), ({"user": "ann"}, "Check `user`")])
def test_a_wrong_setting_is_named(mq, wrong, advice):
    with Connection(mq.broker(**wrong)) as connection, pytest.raises(BrokerRefusedError, match=advice):
        connection.wait(30)


def test_a_replay_gives_the_same_alerts_as_with_no_broker(mq, tmp_path):
    posts = recording(tmp_path / "posts.jsonl", 1200)
    plain = roadpulse("replay", posts, "--no-serve", cwd=tmp_path, check=True).stdout
    configure(tmp_path, mq.broker())
    assert plain
    assert roadpulse("replay", posts, "--no-serve", "--broker", mq.url, cwd=tmp_path, check=True).stdout == plain


def test_a_post_that_kills_its_worker_is_set_aside_alone(mq, tmp_path):
    publish(broker := mq.broker(), 10)
    arguments = [broker.url, broker.destination, tmp_path / "attempts"]
    worker = WORKER.replace("Broker(*sys.argv[1:3])", "Broker(*sys.argv[1:3], user='guest', vhost='/')")
    statuses = (subprocess.run([sys.executable, "-c", worker, *arguments], timeout=60).returncode for _ in range(9))
    assert 0 in statuses
    assert [letter.id for letter in letters(broker)] == ["p3"]


def test_two_callers_of_one_annotator_each_get_their_own_replies(mq):
    broker, stop = mq.broker(), threading.Event()
    with closing(AnnotatorService("echo", Flow([pool("echo", str.upper)]), broker, stop)) as service:
        in_thread(service.run)
        with closing(RemoteAnnotator("echo", broker)) as one, closing(RemoteAnnotator("echo", broker)) as other:
            batches = {one: cases(*["one"] * 30), other: cases(*["other"] * 30)}
            for call in [in_thread(remote.process, batch) for remote, batch in batches.items()]:
                call.result(60)
        stop.set()
    assert all(cas.results == {"echo": cas.text.upper()} for batch in batches.values() for cas in batch)


def test_what_it_has_confirmed_outlives_a_kill(mq, tmp_path):
    with closing(BrokerProducer(broker := mq.broker())) as producer:
        producer.send(messages(range(2000)), mq.kill)
    mq.start()
    with reading(broker, tmp_path) as reader:
        assert flat(take(reader, 2000)) == messages(range(2000))


def test_any_other_broker_is_refused_by_name_before_anything_is_sent():
    with socket.create_server(("127.0.0.1", 0)) as listening:
        with Connection(Broker(f"stomp://127.0.0.1:{listening.getsockname()[1]}")) as connection:
            client = listening.accept()[0]
            client.recv(1000)
            client.sendall(b"CONNECTED\nversion:1.2\nserver:ActiveMQ-Artemis/2.40.0\n\n\0")
            with pytest.raises(BrokerRefusedError, match="ActiveMQ-Artemis"):
                connection.wait(30)
        with client:
            assert client.recv(1000) == b""
