import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
import requests
import zeep
from zeep.exceptions import Fault

from roadpulse.cep.receivers import http
from roadpulse.cep.receivers.http import http_receiver
from roadpulse.model.errors import RoadpulseError, UnavailableError
from roadpulse.transport import soap
from roadpulse.transport.events import MAX_BYTES
from tests.transport.samples import LOGIN, NOTE, Inbox, stream

JSON = b'{"event": {"payloadData": {"text": "hi"}}}'
XML = b"<events><event><payloadData><text>hi</text></payloadData></event></events>"
SOAP = soap.encode(NOTE, [(0, "hi")])
SPEED = {
    "metaData": {"sensor": 7},
    "correlationData": {},
    "payloadData": {"road": "<A1> & 🚗", "kmh": 12.5, "lanes": 2, "wet": True},
}


@pytest.fixture(scope="module")
def served():
    inbox = Inbox()
    with (
        http_receiver(inbox, port=0, login=LOGIN) as listener,
        httpx.Client(base_url=listener.url, auth=(LOGIN.user, LOGIN.password), trust_env=False, timeout=60) as client,
    ):
        yield inbox, client


@pytest.fixture
def inbox(served):
    served[0].__init__()
    return served[0]


@pytest.fixture
def client(served, inbox):
    return served[1]


@pytest.fixture(params=["soap11", "soap12"])
def service(request, client):
    with requests.Session() as session:
        session.trust_env, session.headers["Authorization"] = False, LOGIN.header
        made = zeep.Client(f"{client.base_url}/services/Speed?wsdl", transport=zeep.Transport(session=session))
        yield made.bind("Speed", request.param)


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("/endpoints/Note", JSON, 200),
        ("/endpoints/org.city.Note:1.0.0", XML, 200),
        ("/AnyApp/Note", b'{"text": "hi"}', 200),
        ("/services/Note", SOAP, 202),
        ("/services/Note/receive", SOAP, 202),
    ],
)
def test_each_path_takes_its_format(client, inbox, path, body, status):
    assert client.post(path, content=body).status_code == status
    assert [(name, event[1:]) for name, [event] in inbox.accepted] == [("Note", ("hi",))]


@pytest.mark.parametrize(
    ("path", "body", "status", "reason"),
    [
        ("/endpoints/Rain", JSON, 404, "The rules define: Report, Speed, Note"),
        ("/", JSON, 404, "/endpoints/<stream>"),
        ("/endpoints/Note", b"{", 400, "not JSON"),
        ("/endpoints/Note", b"<events>", 400, "not XML"),
        ("/endpoints/Note", b'[{"text": "fine"}, {"text": 5}]', 400, "Event 2: 5 is not a value for Note.text"),
        pytest.param("/endpoints/Note", b"[" * 10**6, 400, "too deeply", id="deep"),
        pytest.param("/endpoints/Note", b" " * (MAX_BYTES + 1), 413, "4 MiB", id="large"),
        pytest.param("/endpoints/Note", [b" " * 2**20] * 5, 413, "4 MiB", id="large in chunks"),
        ("/services/Rain", SOAP, 500, "soap:Client</faultcode><faultstring>There is no stream"),
        ("/services/Note", XML, 500, "soap:Client</faultcode><faultstring>The body is not a SOAP"),
        ("/services/Note", SOAP.replace(XML, XML * 2), 500, "one element"),
        pytest.param("/services/Note", b" " * (MAX_BYTES + 1), 413, "soap:Client", id="large soap"),
    ],
)
def test_a_bad_request_is_refused_whole_and_the_server_goes_on(client, inbox, path, body, status, reason):
    reply = client.post(path, content=body)
    assert reply.status_code == status
    assert reason in reply.text
    assert client.post("/endpoints/Note", content=JSON).is_success
    assert inbox.values == [("hi",)]


def test_a_request_at_the_limit_is_taken(client):
    assert client.post("/endpoints/Note", content=JSON.ljust(MAX_BYTES)).status_code == 200


def test_a_body_that_stalls_gives_up_its_turn(client, monkeypatch):
    monkeypatch.setattr(http, "STALL_SECONDS", 0.05)
    with socket.create_connection(("127.0.0.1", client.base_url.port)) as slow:
        head = f"POST /endpoints/Note HTTP/1.1\r\nHost: localhost\r\nAuthorization: {LOGIN.header}\r\n"
        slow.sendall(f"{head}Content-Length: 9\r\n\r\n[".encode())
        assert slow.recv(100).startswith(b"HTTP/1.1 408")


@pytest.mark.parametrize("auth", [None, (LOGIN.user, "guess")])
def test_a_wrong_password_learns_nothing(client, inbox, auth):
    replies = [
        client.post("/endpoints/Note", content=JSON, auth=auth),
        client.post("/endpoints/Rain", content=JSON, auth=auth),
        client.post("/services/Note", content=SOAP, auth=auth),
        client.get("/services/Note?wsdl", auth=auth),
    ]
    assert {(reply.status_code, reply.headers["www-authenticate"][:5]) for reply in replies} == {(401, "Basic")}
    assert inbox.accepted == []


def test_neither_another_sites_page_nor_a_proxys_visitor_can_post():
    inbox = Inbox()
    with http_receiver(inbox, port=0) as listener, httpx.Client(base_url=listener.url, trust_env=False) as client:
        for headers in (
            {"Origin": "https://site.example"},
            {"Origin": "null"},
            {"Host": "site.example"},
            {"Via": "1.1 a"},
        ):
            assert client.post("/endpoints/Note", content=JSON, headers=headers).status_code == 403
        assert client.get("/endpoints/Note").status_code == 405
        assert inbox.accepted == []
        assert client.post("/endpoints/Note", content=JSON).status_code == 200


def test_it_does_not_start_off_loopback_without_a_login():
    with pytest.raises(RoadpulseError, match="user name and a password"), http_receiver(Inbox(), "0.0.0.0", 0):
        pass


def test_a_store_that_is_away_asks_for_a_retry(client, inbox):
    inbox.error = UnavailableError("The disk is full.")
    reply = client.post("/endpoints/Note", content=JSON)
    assert (reply.status_code, reply.text, reply.headers["retry-after"]) == (503, "The disk is full.\n", "1")


def test_replaced_rules_bring_their_streams(client, inbox):
    inbox.streams = {"Rain": stream("Rain", mm="double")}
    assert client.post("/endpoints/Rain", json={"mm": 3}).status_code == 200
    assert client.post("/endpoints/Note", content=JSON).status_code == 404
    assert inbox.values == [(3.0,)]


def test_a_slow_disk_holds_up_no_other_request(client, inbox, monkeypatch):
    both = threading.Barrier(2, timeout=50)
    monkeypatch.setattr(inbox, "accept", lambda *_, key: both.wait())
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(lambda body: client.post("/a/Note", content=body).status_code, [JSON, XML])) == [200, 200]


def test_zeep_sends_events_by_the_wsdl(service, inbox):
    assert service.receive(event=[SPEED, SPEED]) is None
    assert inbox.values == [("<A1> & 🚗", 7, 12.5, None, 2, True)] * 2


def test_zeep_reads_whose_fault_it_was(service, inbox):
    with pytest.raises(Fault, match=r"Speed\.meta_sensor") as wrong:
        service.receive(event=[SPEED | {"metaData": {"sensor": "seven"}}])
    inbox.error = UnavailableError("The disk is full.")
    with pytest.raises(Fault, match="disk is full") as away:
        service.receive(event=[SPEED])
    assert (wrong.value.code, away.value.code) in [("soap:Client", "soap:Server"), ("soap:Sender", "soap:Receiver")]


def test_the_cep_as_a_library_loads_no_server():
    code = "import sys, roadpulse.cep; print({'roadpulse.cep.receivers', 'uvicorn'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
