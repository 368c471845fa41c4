"""examples/service works as docs/service.md says: the unit is valid, and the dashboard can be used through nginx."""

import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from roadpulse.transport.tls import self_signed
from tests.browser import new_page
from tests.programs import eventually, free_port, require
from tests.web.sites import button, jam, open_desk, served, tell

EXAMPLE = Path(__file__).parents[2] / "examples/service"


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def nginx(folder, upstream, without=()):
    """Runs the example's server block on a free port of loopback, and gives its URL. It drops the lines `without`."""
    program, port, certificate = require("nginx", "apt install nginx"), free_port(), self_signed(folder / "tls")
    server = (EXAMPLE / "nginx.conf").read_text()
    for theirs, ours in {
        "listen 443": f"listen 127.0.0.1:{port}",
        "http://127.0.0.1:8080": upstream,
        "/etc/roadpulse/cert.pem": certificate.cert_file,
        "/etc/roadpulse/key.pem": certificate.key_file,
    }.items():
        assert theirs in server
        server = server.replace(theirs, str(ours))
    server = "\n".join(line for line in server.splitlines() if not line.strip().startswith(without))
    temporary = "".join(f"{use}_temp_path {folder};" for use in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    settings = folder / "nginx.conf"
    settings.write_text(
        f"daemon off; master_process off; pid {folder}/pid; events {{}} http {{ {temporary}\n{server} }}"
    )
    with subprocess.Popen([program, "-e", "stderr", "-c", settings]) as process:
        try:
            eventually(lambda: process.poll() is not None or listens(port))
            yield f"https://127.0.0.1:{port}"
        finally:
            process.terminate()


def test_the_unit_is_valid():
    command = [require("systemd-analyze", "apt install systemd"), "verify", EXAMPLE / "roadpulse.service"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "roadpulse.service" in done.stderr) == (0, False), done.stderr


def test_the_dashboard_works_behind_nginx(browser, tmp_path):
    with (
        open_desk(tmp_path) as desk,
        served(desk, web={"allowed_hosts": ("traffic.example.org",)}, token="sesame") as site,
        nginx(tmp_path, site.url) as url,
        httpx.Client(base_url=url, verify=False, trust_env=False, timeout=60) as http,
        new_page(browser, ignore_https_errors=True) as page,
    ):
        page.goto(url)
        page.locator("input[name=token]").fill("sesame")
        button(page.locator("#sign-in"), "Sign in").click()
        expect(page.locator("#sign-in")).to_be_hidden()
        tell(desk, *jam(0, "Borella"))
        expect(page.locator("#feed .post")).to_have_count(2)  # They came by the websocket.
        [cookie] = page.context.cookies()
        assert cookie["secure"]

        def mute(host, origin, **headers):
            headers |= {"Host": host, "Origin": f"https://{origin}"}
            return http.post("/api/muted", json={"author": "amal", "muted": True}, headers=headers).status_code

        ours, signed_in = "traffic.example.org", f"{cookie['name']}={cookie['value']}"
        assert mute(ours, ours, Cookie=signed_in) == 200
        assert mute(ours, ours) == 401
        assert mute(ours, "elsewhere.example", Cookie=signed_in) == 403
        assert mute("elsewhere.example", "elsewhere.example") == 403


@pytest.mark.parametrize("without", [("proxy_set_header", "proxy_http_version"), ("proxy_set_header Host",)])
def test_behind_a_proxy_that_hides_the_host_nobody_passes_for_this_machine(tmp_path, without):
    with (
        open_desk(tmp_path) as desk,
        served(desk) as site,
        nginx(tmp_path, site.url, without) as url,
        httpx.Client(base_url=url, verify=False, trust_env=False, timeout=60) as http,
    ):
        for reply in (http.get("/api/reports"), http.post("/api/muted", json={"author": "amal"})):
            assert (reply.status_code, "ROADPULSE_TOKEN" in reply.text) == (403, True)
        assert http.get("/healthz").status_code == 200
        assert site.http.get("/api/muted").json() == []
