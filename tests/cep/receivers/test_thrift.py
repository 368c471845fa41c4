import math
import socket
import struct
import tracemalloc
from contextlib import ExitStack
from importlib.resources import files
from types import SimpleNamespace

import pytest
import thriftpy2
from thrift.Thrift import TApplicationException
from thriftpy2.rpc import client_context as thriftpy_client

from roadpulse.cep.receivers import Refusals
from roadpulse.cep.receivers.databridge import MAX_SESSIONS, SESSION_SECONDS, ThriftSessions
from roadpulse.cep.receivers.thrift import MAX_CONNECTIONS, thrift_receiver
from roadpulse.model.errors import RoadpulseError, UnavailableError
from roadpulse.transport.events import MAX_BYTES
from roadpulse.transport.tls import self_signed
from tests.transport.apache_client import Thrown, client
from tests.transport.samples import LOGIN, Inbox

SPEED = {
    "strings": ["org.city.Speed:1.0.0", "_null", "A1 🚗"],
    "longs": [1000, 7],
    "doubles": [12.5],
    "ints": [2],
    "bools": [True],
}
DEFINITION = """{'name': 'org.city.Speed', 'version': '1.0.0', 'description': 'it\\'s "fast"', 'nickName': "it's",
  'metaData': [{'name': 'sensor', 'type': 'LONG'}], 'correlationData': [{'name': 'trip', 'type': 'string'}],
  'payloadData': [{'name': 'road', 'type': 'STRING'}, {'name': 'kmh', 'type': 'FLOAT'},
                  {'name': 'lanes', 'type': 'INT'}, {'name': 'wet', 'type': 'BOOL'}]}"""
PUBLISH = b"\x80\x01\0\x01\0\0\0\x07publish\0\0\0\x01"


@pytest.fixture
def cep(tmp_path):
    inbox, certificate, refusals = Inbox(), self_signed(tmp_path), Refusals()
    with (
        thrift_receiver(inbox, port=0, login=LOGIN, certificate=certificate, refusals=refusals) as listener,
        client(listener.port, certificate.cert_file) as secure,
        client(listener.port) as data,
    ):
        session = secure.call("connect", LOGIN.user, LOGIN.password)
        yield SimpleNamespace(
            inbox=inbox, port=listener.port, secure=secure, data=data, session=session, refusals=refusals
        )


def thrown(call, *arguments, **lists):
    with pytest.raises(Thrown) as caught:
        call(*arguments, **lists)
    return caught.value.args


def test_apaches_client_defines_finds_and_publishes_on_both_ports(cep):
    for port in (cep.data, cep.secure):
        assert port.call("defineStream", cep.session, DEFINITION) == "org.city.Speed:1.0.0"
        assert port.call("findStreamId", cep.session, "Speed", "1.0.0") == "Speed:1.0.0"
        assert port.call("deleteStreamById", cep.session, "Speed:1.0.0") is False
        assert port.call("deleteStreamByNameVersion", cep.session, "Speed", "1.0.0") is False
        port.publish(cep.session, 1, **SPEED, arbitrary={0: {"passed": "over"}})
    assert cep.inbox.accepted == [("Speed", [(1000, "A1 🚗", 7, 12.5, None, 2, True)])] * 2


def test_a_client_made_from_the_idl_publishes(cep):
    idl = thriftpy2.load(str(files("roadpulse.transport") / "databridge.thrift"))
    with thriftpy_client(idl.Events, "127.0.0.1", cep.port, socket_timeout=60_000) as made:
        lists = {f"{name[:-1]}AttributeList": values for name, values in SPEED.items()}
        made.publish(idl.EventBundle(cep.session, 1, **lists))
        with pytest.raises(idl.SessionExpiredException):
            made.defineStream("none", DEFINITION)
        with pytest.raises(idl.NoStreamDefinitionExistException):
            made.findStreamId(cep.session, "Rain", "1.0.0")
    assert cep.inbox.values == [("A1 🚗", 7, 12.5, None, 2, True)]


def test_a_mixed_bundle_is_one_accept_for_each_run(cep):
    strings = ["Note:1.0.0", "a", "Note:1.0.0", "Note:1.0.0", *SPEED["strings"], "Note:1.0.0", ""]
    cep.data.publish(cep.session, 4, **SPEED | {"strings": strings, "longs": [1, 2, 3, 7, 4]})
    assert cep.inbox.accepted == [
        ("Note", [(1, "a"), (2, "Note:1.0.0")]),
        ("Speed", [(3, "A1 🚗", 7, 12.5, None, 2, True)]),
        ("Note", [(4, "")]),
    ]


def test_a_mixed_bundle_that_was_stored_in_part_goes_on_from_there(cep):
    bundle = SPEED | {"strings": ["Note:1.0.0", "a", *SPEED["strings"]], "longs": [1, 3, 7]}
    accept, failures = cep.inbox.accept, [UnavailableError("The disk is full.")]

    def flaky(stream, events, key):
        if stream == "Speed" and failures:
            raise failures.pop()
        accept(stream, events, key)

    cep.inbox.accept = flaky
    with pytest.raises(TApplicationException, match="disk is full"):
        cep.data.publish(cep.session, 2, **bundle)
    for _ in range(2):
        cep.data.publish(cep.session, 2, **bundle)
    assert [stream for stream, _ in cep.inbox.accepted] == ["Note", "Speed"] * 2


def test_apaches_client_can_mark_a_bundle_with_a_key(cep):
    cep.data.publish(cep.session, 1, **SPEED, arbitrary={0: {"other": "x", "Idempotency-Key": "7-1"}})
    cep.data.publish(cep.session, 1, **SPEED)
    assert cep.inbox.keys == ["7-1", None]


def test_refused_bundles_and_logins_are_counted_but_an_ended_session_is_not(cep):
    thrown(cep.data.publish, "ended", 1, **SPEED)
    thrown(cep.secure.call, "connect", LOGIN.user, "guess")
    thrown(cep.data.publish, cep.session, 1, strings=["Rain:1.0.0"], longs=[1])
    assert cep.refusals.count == 2
    assert cep.refusals.reason.startswith("Thrift: There is no stream 'Rain:1.0.0'")


def test_logging_in_takes_the_right_password_and_tls(cep):
    assert thrown(cep.secure.call, "connect", LOGIN.user, "guess") == (1, "Wrong user name or password.")
    with pytest.raises(TApplicationException, match="over TLS"):
        cep.data.call("connect", LOGIN.user, LOGIN.password)


def test_every_call_needs_a_session(cep):
    cep.secure.call("disconnect", cep.session)
    fields = {"defineStream": 4, "findStreamId": 2, "deleteStreamById": 1, "deleteStreamByNameVersion": 1}
    assert {name: thrown(cep.data.call, name, cep.session, "Speed")[0] for name in fields} == fields
    assert [thrown(cep.data.publish, session, 1, **SPEED)[0] for session in (cep.session, None, "")] == [2, 2, 2]
    assert cep.inbox.accepted == []


def test_a_session_ends_when_idle_or_crowded_out():
    now = [0]
    sessions = ThriftSessions(lambda: now[0])
    busy, idle = sessions.open(), sessions.open()
    for now[0] in (SESSION_SECONDS - 1, SESSION_SECONDS + 1):
        assert sessions.use(busy)
    assert not sessions.use(idle)
    newer = [sessions.open() for _ in range(MAX_SESSIONS)]
    assert (sessions.use(busy), sessions.use(newer[0])) == (False, True)


@pytest.mark.parametrize(
    ("old", "new", "field"),
    [("'INT'", "'LONG'", 1), ("'lanes'", "'lane'", 1), ("'INT'", "'DATE'", 2), ("]}", "]", 2), ("Speed", "Rain", 3)],
)
def test_a_wrong_definition_gets_its_own_exception(cep, old, new, field):
    assert thrown(cep.data.call, "defineStream", cep.session, DEFINITION.replace(old, new))[0] == field


@pytest.mark.parametrize(
    ("count", "wrong", "reason"),
    [
        (1, {"strings": ["Rain:1.0.0", "", ""]}, "no stream 'Rain:1.0.0'"),
        (1, {"ints": None, "longs": [1000, 7, 2]}, "not of the types"),
        (1, {"bools": [True, True]}, "not of the types"),
        (1, {"doubles": [math.nan]}, "Speed.kmh"),
        (2**31 - 1, {}, "eventNum"),
    ],
)
def test_events_that_do_not_fit_are_refused_whole(cep, count, wrong, reason):
    field, message = thrown(cep.data.publish, cep.session, count, **SPEED | wrong)
    assert field == 1
    assert reason in message
    cep.data.publish(cep.session, 1, **SPEED)
    assert len(cep.inbox.values) == 1


@pytest.mark.parametrize(("error", "reason"), [(UnavailableError("Disk full."), "Disk full"), (KeyError(), "its log")])
def test_a_store_that_fails_is_an_exception_that_clients_retry(cep, error, reason):
    cep.inbox.error = error
    with pytest.raises(TApplicationException, match=f"(?i){reason}") as caught:
        cep.data.publish(cep.session, 1, **SPEED)
    assert caught.value.type == TApplicationException.INTERNAL_ERROR


BAD = {
    "http": (b"POST / HTTP/1.1\r\n\r\n", "binary protocol"),
    "framed": (b"\0\0\0\x14" + PUBLISH + b"\0", "no framing"),
    "long name": (PUBLISH[:4] + b"\x7f\xff\xff\xff", "4 MiB"),
    "negative length": (PUBLISH + b"\x0b\0\x01\xff\xff\xff\xff", "4 MiB"),
    "long list": (PUBLISH + b"\x0f\0\x01\x0a" + struct.pack(">i", MAX_BYTES // 2), "4 MiB"),
    "long map": (PUBLISH + b"\x0d\0\x01\x0b\x0b\x7f\xff\xff\xff", "4 MiB"),
    "sent in full": (PUBLISH + b"\x0b\0\x01" + struct.pack(">i", MAX_BYTES) + bytes(MAX_BYTES + 1), "4 MiB"),
    "many structs": (PUBLISH + b"\x0f\0\x01\x0c" + struct.pack(">i", 10**6) + bytes(10**6), "200,000"),
    "deep": (PUBLISH + b"\x0c\0\x01" * 10_000, "nested"),
    "no such type": (PUBLISH + b"\x63\0\x01", "no type 99"),
    "not utf-8": (PUBLISH + b"\x0b\0\x01\0\0\0\x01\xff\0", "UTF-8"),
    "wrong argument": (PUBLISH + b"\x08\0\x01\0\0\0\x01\0", "wrong type"),
}


@pytest.mark.parametrize("name", BAD)
def test_a_bad_message_is_refused_in_bounded_memory_and_the_server_goes_on(cep, name):
    message, reason = BAD[name]
    tracemalloc.start()
    try:
        with client(cep.port) as stranger, pytest.raises(TApplicationException, match=reason):
            stranger.transport.write(message)
            stranger.transport.flush()
            stranger.reply()
        assert tracemalloc.get_traced_memory()[1] < 6 * MAX_BYTES
    finally:
        tracemalloc.stop()
    cep.data.publish(cep.session, 1, **SPEED)
    assert len(cep.inbox.values) == 1


def test_silent_connections_do_not_crowd_out_a_sender(cep):
    cep.data.publish(cep.session, 1, **SPEED)
    with ExitStack() as stack:
        silent = [
            stack.enter_context(socket.create_connection(("127.0.0.1", cep.port))) for _ in range(MAX_CONNECTIONS)
        ]
        assert silent[0].recv(1) == b""
        with client(cep.port) as newcomer:
            newcomer.publish(cep.session, 1, **SPEED)
        cep.data.publish(cep.session, 1, **SPEED)
    assert len(cep.inbox.values) == 3


def test_it_does_not_start_off_loopback_without_a_login_or_on_a_taken_port(cep, tmp_path):
    for where, reason in [({"host": "0.0.0.0"}, "user name and a password"), ({"port": cep.port}, "in use")]:
        with pytest.raises(RoadpulseError, match=reason):
            thrift_receiver(Inbox(), certificate=self_signed(tmp_path), **where).__enter__()
