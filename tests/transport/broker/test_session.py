"""Logins, TLS and a full store, on a broker that is set up for them."""

import logging
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.serialization import pkcs12

from roadpulse.model.errors import BrokerError, BrokerRefusedError, StoppedError
from roadpulse.transport.broker import connection as stomp_connection
from roadpulse.transport.broker.connection import Connection, Subscription
from roadpulse.transport.broker.session import Outgoing
from roadpulse.transport.broker.settings import PASSWORD
from roadpulse.transport.tls import self_signed
from tests.activemq import ActiveMQ, browse, receive
from tests.programs import eventually, free_port

SECRET = "open:sésame"
FULL = '<systemUsage><systemUsage><storeUsage><storeUsage limit="1 kb"/></storeUsage></systemUsage></systemUsage>'
GUARDS = f"""
<sslContext><sslContext keyStore="file:keys.p12" keyStoreType="PKCS12" keyStorePassword="keys"/></sslContext>
<plugins>
  <simpleAuthenticationPlugin><users>
    <authenticationUser username="desk" password="{SECRET}" groups="desks"/>
  </users></simpleAuthenticationPlugin>
  <authorizationPlugin><map><authorizationMap><authorizationEntries>
    <authorizationEntry queue="test.&gt;" read="desks" write="desks" admin="desks"/>
  </authorizationEntries></authorizationMap></map></authorizationPlugin>
</plugins>
"""


@pytest.fixture(scope="module")
def mq(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guarded")
    certificate = self_signed(folder)
    key = serialization.load_pem_private_key(certificate.key_file.read_bytes(), None)
    cert = x509.load_pem_x509_certificate(certificate.cert_file.read_bytes())
    listed, unlisted = (f"stomp+ssl://{host}:{free_port()}" for host in ("127.0.0.1", "127.0.0.3"))
    mq = ActiveMQ(folder, more=GUARDS, uris=[listed, unlisted])
    mq.folder.mkdir()
    locked = serialization.BestAvailableEncryption(b"keys")
    (mq.folder / "keys.p12").write_bytes(pkcs12.serialize_key_and_certificates(b"broker", key, cert, None, locked))
    mq.tls = {"url": listed, "ca_file": str(certificate.cert_file), "user": "desk"}
    mq.unlisted = unlisted
    with mq:
        yield mq


@pytest.fixture(autouse=True)
def password(monkeypatch):
    monkeypatch.setenv(PASSWORD, SECRET)


def send_one(broker, **options):
    with Connection(broker, **options) as connection:
        connection.send([Outgoing(broker.destination, b"x")])


def test_tls_carries_much_both_ways_at_once_and_the_password_is_in_no_log(mq, caplog):
    caplog.set_level(logging.DEBUG)
    broker = mq.broker(**mq.tls, vhost="/")
    sent = [b"%d" % number * 100 for number in range(2000)]
    with Connection(broker, [Subscription(broker.destination, ack="auto")]) as connection:
        for start in range(0, len(sent), 200):
            connection.send([Outgoing(broker.destination, body) for body in sent[start : start + 200]])
        assert [delivery.body for delivery in receive(connection, len(sent))] == sent
    assert caplog.records
    assert "open:s" not in caplog.text


@pytest.mark.parametrize("user", ["desk", "nobody", None])
def test_a_wrong_login_says_what_to_check(mq, monkeypatch, user):
    monkeypatch.setenv(PASSWORD, "nobody")
    with pytest.raises(BrokerRefusedError, match=PASSWORD) as caught:
        send_one(mq.broker(user=user))
    assert "nobody" not in str(caught.value)


def test_a_forbidden_queue_is_refused_both_ways(mq):
    broker = mq.broker(user="desk", destination="/queue/private")
    with pytest.raises(BrokerRefusedError, match="not authorized"):
        send_one(broker)
    with Connection(broker, [Subscription(broker.destination)]) as connection, pytest.raises(BrokerRefusedError):
        receive(connection, 1)


def test_an_ack_is_undone_when_what_goes_with_it_is_refused(mq):
    broker = mq.broker(user="desk")
    send_one(broker)
    subscription = Subscription(broker.destination, ack="client")
    with Connection(broker, [subscription]) as connection, pytest.raises(BrokerRefusedError):
        for _ in range(20):  # The broker may say that the commit failed before it says why. Then it comes again.
            assert not connection.ack(receive(connection, 1)[-1], sending=[Outgoing("/queue/private", b"x")])
    assert len(browse(broker)) == 1


def test_an_unknown_authority_is_refused(mq):
    with pytest.raises(BrokerRefusedError, match=r"self.signed.*ca_file"):
        send_one(mq.broker(**mq.tls | {"ca_file": None}))


def test_a_certificate_for_another_host_is_refused(mq):
    with pytest.raises(BrokerRefusedError, match="mismatch"):
        send_one(mq.broker(**mq.tls | {"url": mq.unlisted}))


def test_tls_to_a_plain_port_is_an_error_and_so_is_the_reverse(mq, monkeypatch):
    monkeypatch.setattr(stomp_connection, "FIRST_CONNECT_SECONDS", 0)
    monkeypatch.setattr("roadpulse.transport.broker.session.CONNECT_TIMEOUT", 1)
    with pytest.raises(BrokerError, match="TLS port"):
        send_one(mq.broker(url=mq.url.replace("stomp", "stomp+ssl")), patient=False)
    with pytest.raises(BrokerError, match="No broker answers"):
        send_one(mq.broker(url=mq.tls["url"].replace("+ssl", "")), patient=False)


def test_a_killed_broker_is_noticed_through_tls(mq):
    broker = mq.broker(**mq.tls)
    with Connection(broker) as connection:
        assert connection.wait()
        mq.kill()
        try:
            assert "away" in eventually(lambda: str(connection.health), 20)  # Before heart-beats would tell.
        finally:
            mq.start()
        connection.send([Outgoing(broker.destination, b"x")])
    assert len(browse(broker)) == 1


def test_a_full_broker_confirms_nothing_and_that_is_a_problem(tmp_path, monkeypatch):
    monkeypatch.setattr(stomp_connection, "STALL_SECONDS", 0.5)
    stop = threading.Event()
    with (
        ActiveMQ(tmp_path, more=FULL) as full,
        ThreadPoolExecutor() as pool,
        Connection(full.broker(), stop=stop) as connection,
    ):
        sending = pool.submit(connection.send, [Outgoing("/queue/a", b"x")])
        eventually(lambda: "full" in str(connection.health))
        stop.set()
        assert isinstance(sending.exception(), StoppedError)
