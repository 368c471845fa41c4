import logging
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roadpulse.model.errors import BrokerError, StoppedError
from roadpulse.transport.broker import connection as stomp_connection
from roadpulse.transport.broker import session as stomp_session
from roadpulse.transport.broker.connection import Connection, Subscription
from roadpulse.transport.broker.session import Outgoing
from roadpulse.transport.broker.settings import Broker
from tests.activemq import ActiveMQ, browse, receive, shared
from tests.programs import eventually, free_port


@pytest.fixture
def broker():
    return shared().broker()


@pytest.fixture
def silent_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]


def listen(broker, **options):
    return Connection(broker, [Subscription(broker.destination)], **options)


def bodies(deliveries):
    return [delivery.body for delivery in deliveries]


def test_any_body_and_header_come_back_as_they_went(broker):
    with listen(broker) as connection:

        @settings(max_examples=40)
        @given(st.binary(max_size=200), st.text(":\\\n\rcné🚗", max_size=20))
        def round_trip(body, words):
            connection.send([Outgoing(broker.destination, body, {"note": f"<{words}>"})])
            [delivery] = receive(connection, 1)
            assert (delivery.body, delivery.headers["note"]) == (body, f"<{words}>")
            assert connection.ack(delivery)

        round_trip()
    assert browse(broker) == []


def test_a_message_is_persistent_text_unless_it_holds_a_nul(broker):
    with Connection(broker) as connection:
        connection.send([Outgoing(broker.destination, b"text"), Outgoing(broker.destination, b"by\0tes")])
    kinds = [(found.headers["persistent"], found.headers.get("content-length")) for found in browse(broker)]
    assert kinds == [("true", None), ("true", "6")]


def test_a_group_stays_with_one_consumer(broker):
    with listen(broker) as one, listen(broker) as other:
        assert one.wait() and other.wait()
        one.send([Outgoing(broker.destination, b"x", {"JMSXGroupID": "Galle Road"})] * 20)
        eventually(lambda: one.backlog + other.backlog == 20)
        assert {one.backlog, other.backlog} == {0, 20}


def test_what_was_not_acknowledged_comes_again(broker):
    with listen(broker) as connection:
        connection.send([Outgoing(broker.destination, body) for body in (b"a", b"b", b"c")])
        connection.ack(receive(connection, 3)[1])
    with listen(broker) as connection:
        again = receive(connection, 2)
    assert [(found.body, found.headers["redelivered"]) for found in again] == [(b"a", "true"), (b"c", "true")]


def test_a_reply_to_a_temporary_queue_reaches_the_asker(broker):
    with Connection(broker, [Subscription("/temp-queue/replies")]) as asker, listen(broker) as server:
        asker.send([Outgoing(broker.destination, b"?", {"reply-to": "/temp-queue/replies"})])
        [question] = receive(server, 1)
        assert server.ack(question, sending=[Outgoing(question.headers["reply-to"], b"!")])
        assert bodies(receive(asker, 1)) == [b"!"]
    assert browse(broker) == []


def test_heart_beats_keep_the_session_of_a_slow_reader(broker, monkeypatch):
    monkeypatch.setattr(stomp_session, "HEARTBEAT", 0.1)
    monkeypatch.setattr(stomp_session, "SILENCE", 15)
    with listen(broker) as connection:
        connection.send([Outgoing(broker.destination, b"x")])
        [delivery] = receive(connection, 1)
        assert not delivery.session.ended.wait(3.5)


def test_closed_and_silent_hosts_are_passed_over(broker, silent_port, monkeypatch):
    monkeypatch.setattr(stomp_session, "CONNECT_TIMEOUT", 1)
    url = f"stomp://127.0.0.1:{free_port()},127.0.0.1:{silent_port},127.0.0.1:{shared().port}"
    with Connection(Broker(url)) as connection:
        connection.send([Outgoing(broker.destination, b"x")])
    assert bodies(browse(broker)) == [b"x"]


@pytest.mark.parametrize("cause", ["refused", "no answer came"])
def test_a_one_off_command_does_not_wait_for_a_broker_that_was_never_there(cause, silent_port, monkeypatch):
    monkeypatch.setattr(stomp_session, "CONNECT_TIMEOUT", 0.3)
    monkeypatch.setattr(stomp_connection, "FIRST_CONNECT_SECONDS", 0.2)
    broker = Broker(f"stomp://127.0.0.1:{free_port() if cause == 'refused' else silent_port}")
    with (
        Connection(broker, patient=False) as connection,
        pytest.raises(BrokerError, match=f"{cause}.*roadpulse broker"),
    ):
        connection.send([Outgoing("/queue/a", b"x")])


def test_stop_ends_the_wait_for_a_broker():
    stop = threading.Event()
    with Connection(Broker(f"stomp://127.0.0.1:{free_port()}"), stop=stop) as connection, ThreadPoolExecutor() as pool:
        sending = pool.submit(connection.send, [Outgoing("/queue/a", b"x")])
        eventually(lambda: "away" in str(connection.health))
        stop.set()
        assert isinstance(sending.exception(), StoppedError)


def test_a_frozen_broker_is_given_up_and_found_again(tmp_path, monkeypatch, caplog):
    caplog.set_level(logging.INFO, "roadpulse")
    monkeypatch.setattr(stomp_session, "HEARTBEAT", 0.3)
    stop = threading.Event()
    with ActiveMQ(tmp_path) as mq, ThreadPoolExecutor() as pool:
        broker = mq.broker()
        with listen(broker) as connection, Connection(broker, stop=stop, quiet=True) as stopped:
            connection.send([Outgoing(broker.destination, b"before")])
            [old] = receive(connection, 1)
            assert stopped.wait()
            mq.process.send_signal(signal.SIGSTOP)

            stop.set()
            with pytest.raises(StoppedError):
                stopped.send([Outgoing("/queue/more.than.a.socket.holds", b"x" * 20_000_000)])
            sending = pool.submit(connection.send, [Outgoing(broker.destination, b"during")])
            assert "silent" in eventually(lambda: str(connection.health))
            assert not connection.ack(old)

            mq.process.send_signal(signal.SIGCONT)
            sending.result()
            assert connection.health.ok
            seen = set()
            eventually(lambda: seen.update(bodies(connection.receive(10, 0.05))) or seen == {b"before", b"during"})
    assert [record.levelname for record in caplog.records][:2] == ["WARNING", "INFO"]
