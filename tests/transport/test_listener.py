import signal
import socket
import ssl
import stat
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

import httpx
import pytest
from starlette.applications import Starlette
from starlette.responses import PlainTextResponse
from starlette.routing import Route, WebSocketRoute
from websockets.sync.client import connect

from roadpulse.model.errors import RoadpulseError
from roadpulse.transport.listener import Listener, bind, listen
from roadpulse.transport.tls import Certificate, client_context, self_signed, throwaway_certificate


async def greet(websocket):
    await websocket.accept()
    await websocket.send_text("hello")
    await websocket.receive()


APP = Starlette(routes=[Route("/", lambda _: PlainTextResponse("hello")), WebSocketRoute("/ws", greet)])


def test_it_serves_http_and_websockets_then_frees_its_port():
    handler = signal.getsignal(signal.SIGINT)
    with listen(APP, headers=[("x-option", "passed")]) as listener:
        reply = httpx.get(listener.url, trust_env=False)
        assert (reply.text, reply.headers["x-option"]) == ("hello", "passed")
        with connect(f"ws://127.0.0.1:{listener.port}/ws", proxy=None) as websocket:
            assert websocket.recv() == "hello"
        assert signal.getsignal(signal.SIGINT) is handler
    with listen(APP, port=listener.port) as again:
        assert again == listener


def test_it_stops_quietly_with_an_idle_tls_client(caplog):
    with throwaway_certificate() as certificate:
        with httpx.Client(verify=client_context(certificate.cert_file), trust_env=False) as client:
            with listen(APP, certificate=certificate) as listener:
                assert client.get(listener.url).text == "hello"
            assert [record.message for record in caplog.records if record.levelname == "ERROR"] == []
        assert listener.url.startswith("https://")
    assert not certificate.key_file.exists()


def test_a_taken_port_says_what_to_do():
    with listen(APP) as first, pytest.raises(RoadpulseError, match=f"{first.port}: the port is in use. Stop"):  # noqa: SIM117
        with listen(APP, port=first.port):
            pass


def test_an_app_that_cannot_start_is_an_error():
    @asynccontextmanager
    async def broken(_):
        raise ValueError
        yield

    with pytest.raises(RoadpulseError, match="did not start"), listen(Starlette(lifespan=broken)):
        pass


def test_connections_do_not_wait_on_nagle():
    with bind("127.0.0.1", 0) as listening, socket.create_connection(listening.getsockname()):  # noqa: SIM117
        with listening.accept()[0] as accepted:
            assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


@pytest.mark.parametrize(("host", "url"), [("0.0.0.0", "http://127.0.0.1:80"), ("::1", "http://[::1]:80")])
def test_the_url_is_one_that_this_machine_can_open(host, url):
    assert Listener("http", host, 80).url == url


def test_a_self_signed_certificate_is_kept_and_its_key_is_private(tmp_path):
    certificate = self_signed(tmp_path / "tls")
    made = certificate.cert_file.read_bytes()
    assert self_signed(tmp_path / "tls").cert_file.read_bytes() == made
    assert stat.S_IMODE(certificate.key_file.stat().st_mode) == 0o600
    assert isinstance(certificate.context(), ssl.SSLContext)


def test_parts_that_start_together_get_one_certificate(tmp_path):
    together = threading.Barrier(8)

    def start(_):
        together.wait()
        certificate = self_signed(tmp_path / "tls")
        certificate.context()
        return certificate.cert_file.read_bytes()

    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(start, range(8)))) == 1
    assert sorted(path.name for path in (tmp_path / "tls").iterdir()) == ["cert.pem", "key.pem"]


def test_wrong_certificate_files_are_named(tmp_path):
    one, other = self_signed(tmp_path / "one"), self_signed(tmp_path / "other")
    with pytest.raises(RoadpulseError, match="belong together"):
        Certificate(one.cert_file, other.key_file).context()
    with pytest.raises(RoadpulseError, match=r"missing\.pem"):
        client_context(tmp_path / "missing.pem")
