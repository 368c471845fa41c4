"""Each consumer, against its receiver, over real connections."""

import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from importlib.resources import files
from types import SimpleNamespace

import pytest
import thriftpy2
from hypothesis import example, given, settings
from hypothesis import strategies as st
from starlette.responses import Response
from thriftpy2.protocol.binary import TBinaryProtocol
from thriftpy2.thrift import TProcessor

from roadpulse.app.consumers import connect_via
from roadpulse.cep.receivers.http import http_receiver
from roadpulse.cep.receivers.thrift import thrift_receiver
from roadpulse.consumers import cep
from roadpulse.consumers.cep import open_consumer
from roadpulse.desk.desk import Desk
from roadpulse.desk.rules import Rules
from roadpulse.model.envelopes import ReportEvent
from roadpulse.model.errors import RoadpulseError, StoppedError, UnavailableError
from roadpulse.pipeline.errors import SetupError
from roadpulse.pipeline.report_stream import MAX_RESULT, to_reports
from roadpulse.store.database import Store
from roadpulse.transport.access import Login
from roadpulse.transport.listener import bind, listen
from roadpulse.transport.tls import throwaway_certificate
from tests.programs import eventually
from tests.stand_ins.webhook import Webhook
from tests.transport.samples import LOGIN, NOON_MS, NOTE, Inbox, jam, seeded

every_format = pytest.mark.parametrize("format", ["json", "xml", "siddhi", "soap", "thrift"])
every_transport = pytest.mark.parametrize("format", ["json", "soap", "thrift"])


@pytest.fixture(scope="module")
def certificate():
    with throwaway_certificate() as made:
        yield made


@pytest.fixture
def receiver(format, certificate):
    start = thrift_receiver if format == "thrift" else http_receiver
    return lambda inbox, port=0: start(inbox, port=port, login=LOGIN, certificate=certificate)


@pytest.fixture
def sender(format, certificate):
    right = {"format": format, "login": LOGIN, "ca_file": certificate.cert_file}
    return lambda url, **options: closing(open_consumer(url, **right | options))


@contextmanager
def in_background(consumer, stop):
    with ThreadPoolExecutor() as pool:
        try:
            yield pool.submit(consumer.consume, [jam(1)])
        finally:
            stop.set()


def expected(*batch):
    return [report[1:] for cas in batch for report in to_reports(cas)]


@every_format
def test_any_text_arrives_the_same_over_every_transport(receiver, sender):
    inbox = Inbox()
    odd = st.text(st.characters(codec="utf-8") | st.sampled_from("\0\x1b\r\n\t <&>\"'\\\x85\u2028\ufffe\uffff🚗"))
    with receiver(inbox) as listener, sender(listener.url) as consumer:

        @settings(seeded, max_examples=60)
        @given(odd, odd | st.none())
        @example("_null", "_null")
        @example("  ]]> &amp; \r\n", "")
        @example("", "\ud800")
        def check(text, name):
            inbox.accepted.clear()
            cas = jam(text=text, places=[name or "", text], author=name, original_id=name)
            consumer.consume([cas])
            assert inbox.values == expected(cas)
            first = ReportEvent(0, *inbox.values[0])
            assert json.loads(first.details)["text"] == text
            assert (first.original_id is None) == (name is None)

        check()


@every_format
def test_a_large_batch_is_split_between_posts(receiver, sender):
    inbox, batch = Inbox(), [jam(number, places="ABC") for number in range(9)]
    for cas in batch:
        cas.results["mine"] = "&" * (MAX_RESULT - 2000)
    with receiver(inbox) as listener, sender(listener.url) as consumer:
        consumer.consume(batch)
    assert inbox.values == expected(*batch)
    assert len(inbox.values) == 27
    assert len(inbox.accepted) > 1
    assert all(len(events) % 3 == 0 for _, events in inbox.accepted)


@every_transport
def test_a_batch_is_one_request_on_a_kept_connection(receiver, sender, monkeypatch):
    inbox = Inbox()
    with receiver(inbox) as listener, sender(listener.url) as consumer:
        consumer.consume([jam(0), jam(1)])
        monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("it connected again"))
        consumer.consume([])
        consumer.consume([jam(2)])
    assert [len(events) for _, events in inbox.accepted] == [2, 1]


@every_transport
def test_a_receiver_that_is_away_holds_the_batch_back_and_it_is_said_once(receiver, sender, caplog):
    inbox, stop = Inbox(), threading.Event()
    with receiver(inbox) as listener:
        inbox.error = UnavailableError("The disk is full.")
    with sender(listener.url, stop=stop) as consumer, in_background(consumer, stop) as sending:
        assert "refused" in eventually(lambda: str(consumer.health))
        with receiver(inbox, listener.port):
            eventually(lambda: "disk is full" in str(consumer.health))
            assert not sending.done()
            inbox.error = None
            sending.result(60)
            assert consumer.health.ok
    assert inbox.values == expected(jam(1))
    assert caplog.text.count("is not taking events") == 1


@every_transport
def test_an_event_whose_reply_is_lost_is_sent_again_and_counts_once(receiver, sender, tmp_path):
    rules = "define stream Note (text string); from Note select text as message, count() as key insert into NoteAlert;"
    with closing(Store(tmp_path / "store.db")) as store, Desk(store, Rules(rules), live=False) as desk:
        lost = [UnavailableError("The reply was lost.")] * 2

        def accept(*request, key):
            desk.accept(*request, key=key)
            if lost:
                raise lost.pop()

        sink = SimpleNamespace(streams=desk.streams, accept=accept)
        with receiver(sink) as listener, sender(listener.url, stream=NOTE) as consumer:
            for _ in range(2):  # The same words in a new request are a new event.
                consumer.publish([[(NOON_MS, "Flood")]])
        desk.settle()
        with store.read() as db:
            assert (lost, db.execute("SELECT count(*) FROM events").fetchone()) == ([], (2,))


@every_transport
def test_a_restart_between_batches_is_no_news(receiver, sender, caplog):
    inbox = Inbox()
    first = receiver(inbox)
    listener = first.__enter__()
    with sender(listener.url) as consumer:
        consumer.consume([jam(0)])
        first.__exit__(None, None, None)
        with receiver(inbox, listener.port):
            consumer.consume([jam(1)])
    assert inbox.values == expected(jam(0), jam(1))
    assert "not taking events" not in caplog.text


@every_transport
def test_after_a_stop_it_sends_what_it_can_and_waits_for_nothing(receiver, sender, monkeypatch):
    inbox, stop, release = Inbox(), threading.Event(), threading.Event()
    monkeypatch.setattr(cep, "_GRACE_SECONDS", 60)
    stop.set()
    with receiver(inbox) as listener, sender(listener.url, stop=stop) as consumer:
        consumer.consume([jam(0)])
        inbox.error = UnavailableError("The disk is full.")
        with pytest.raises(StoppedError, match="disk is full"):
            consumer.consume([jam(1)])
        inbox.accept = lambda *_, key: release.wait(30)
        monkeypatch.setattr(cep, "_GRACE_SECONDS", 0)
        with pytest.raises(StoppedError, match="not acknowledged"):
            consumer.consume([jam(2)])
        release.set()
    assert inbox.values == expected(jam(0))


@every_transport
def test_a_mistake_says_what_to_do(receiver, sender):
    inbox = Inbox(NOTE)
    mistakes = [
        ({"login": Login(LOGIN.user, "guess")}, "user name and password"),
        ({"login": None}, "user name and password"),
        ({"ca_file": None}, "not trusted: self.signed certificate. Give the certificate"),
        ({}, "no stream 'Report'.* defines Report"),
    ]
    with receiver(inbox) as listener:
        for options, advice in mistakes:
            with sender(listener.url, **options) as consumer, pytest.raises(RoadpulseError, match=advice):
                consumer.consume([jam()])


def test_a_key_in_the_url_reaches_the_receiver_and_no_log(caplog):
    caplog.set_level("DEBUG")
    with (
        Webhook(replies=[(503, b"")] * 2) as hook,
        closing(open_consumer(f"http://127.0.0.1:{hook.port}/in?key=s3cret", login=LOGIN)) as consumer,
    ):
        consumer.consume([jam()])
    assert [request.path for request in hook.requests] == ["/in?key=s3cret"] * 3
    assert "is not taking events" in caplog.text
    assert "s3cret" not in caplog.text and LOGIN.header not in caplog.text


def test_a_certificate_for_another_host_is_refused(certificate):
    with (
        http_receiver(Inbox(), "127.0.0.3", 0, certificate=certificate) as listener,
        closing(open_consumer(listener.url, ca_file=certificate.cert_file)) as consumer,
        pytest.raises(RoadpulseError, match="mismatch"),
    ):
        consumer.consume([jam()])


def test_tls_to_a_plain_port_is_a_mistake():
    with (
        http_receiver(Inbox(), port=0) as listener,
        closing(open_consumer(listener.url.replace("http", "soaps"))) as consumer,
        pytest.raises(RoadpulseError, match="does not speak TLS"),
    ):
        consumer.consume([jam()])


def test_a_server_that_finds_even_one_post_too_large_is_an_error():
    with (
        listen(Response(status_code=413), lifespan="off") as listener,
        closing(open_consumer(listener.url)) as consumer,
        pytest.raises(RoadpulseError, match="one post too large"),
    ):
        consumer.consume([jam(0), jam(1)])


def test_another_thrift_server_reads_the_bundles_and_may_end_a_session(certificate):
    idl = thriftpy2.load(str(files("roadpulse.transport") / "databridge.thrift"))
    logins, bundles = [], []

    class Server:
        def connect(self, *login):
            logins.append(login)
            return f"session {len(logins)}"

        def defineStream(self, session, definition):
            assert json.loads(definition)["metaData"][0] == {"name": "run", "type": "STRING"}
            return "Report:1.0.0"

        def publish(self, bundle):
            if bundle.sessionId == "session 1":
                raise idl.SessionExpiredException("Too old.")
            bundles.append(bundle)

    def serve(listening):
        for _ in range(2):
            with certificate.context().wrap_socket(listening.accept()[0], server_side=True) as connection:  # noqa: SIM117
                with connection.makefile("rwb") as file:
                    wire = TBinaryProtocol(file)
                    for _ in range(3):
                        TProcessor(idl.SecureEvents, Server()).process(wire, wire)

    with bind("127.0.0.1", 0) as listening:
        threading.Thread(target=serve, args=(listening,), daemon=True).start()
        url = f"thrifts://127.0.0.1:{listening.getsockname()[1]}"
        with closing(open_consumer(url, login=LOGIN, ca_file=certificate.cert_file)) as consumer:
            consumer.consume([jam(7)])
    [bundle] = bundles
    assert logins == [(LOGIN.user, LOGIN.password)] * 2
    assert bundle.stringAttributeList[:-1] == [
        *("Report:1.0.0", "r", "report", "p7", "_null", "ann", "Borella", "_null", "_null")
    ]
    assert (bundle.eventNum, bundle.longAttributeList, bundle.intAttributeList) == (1, [NOON_MS, 7, 0, NOON_MS], [4])
    assert bundle.doubleAttributeList == [6.9, 79.8, 100]


@pytest.mark.parametrize("transport", ["http", "soap", "thrift"])
def test_via_joins_a_consumer_to_a_sink(transport):
    inbox = Inbox()
    with connect_via(transport, inbox) as consumer:
        consumer.consume([jam()])
    assert (consumer.name, inbox.values) == ("sending", expected(jam()))


@pytest.mark.parametrize(
    ("url", "format", "reason"),
    [
        ("localhost:9763", None, "not a receiver's URL"),
        ("http://localhost:port", None, "not a receiver's URL"),
        ("http://local host", None, "not a receiver's URL"),
        ("htp://localhost?key=secret", None, "not a receiver's URL"),
        ("http://desk:secret@localhost", None, "holds a login"),
        ("http://desk:secret/x@localhost", None, "holds a login"),
        ("http://localhost", "yaml", "json, siddhi, xml, soap"),
        ("thrift://localhost", "json", "no format 'json'"),
        ("thrift://localhost:65500", None, "100 higher"),
    ],
)
def test_a_wrong_setting_is_refused_at_the_start(url, format, reason):
    with pytest.raises(SetupError, match=reason) as caught:
        open_consumer(url, format=format)
    assert "secret" not in str(caught.value)
