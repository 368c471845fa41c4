import pytest
from starlette.requests import HTTPConnection
from websockets.exceptions import ConnectionClosed, InvalidStatus

from roadpulse.app.settings import WebSettings
from roadpulse.cep.receivers import Refusals
from roadpulse.model.errors import RoadpulseError
from roadpulse.reader.replay import Replay
from roadpulse.transport.health import Health
from roadpulse.web.app import MAX_BODY
from roadpulse.web.guard import Access
from roadpulse.web.site import Site
from tests.web.sites import heard, jam, open_desk, served, tell

TOKEN = "a long sécret"
BEARER = {"Authorization": f"Bearer {TOKEN}".encode()}
PAUSE = {"paused": True}
PROXIED = {"allowed_hosts": ("traffic.example.org",)}


@pytest.fixture
def desk(tmp_path):
    with open_desk(tmp_path) as desk:
        yield desk


def access(desk, settings, token):
    return Access(Site(desk=desk, settings=WebSettings(**settings), token=token))


@pytest.fixture
def refusal(desk):
    """The guard's verdict on a request, for addresses that a test should not listen on."""

    def refusal(settings, token, **headers):
        raw = [(name.encode(), value.encode()) for name, value in headers.items()]
        scope = {"type": "http", "method": "GET", "path": "/metrics", "query_string": b"", "headers": raw}
        return (access(desk, settings, token).refusal(HTTPConnection(scope)) or (None,))[0]

    return refusal


@pytest.mark.parametrize("origin", ["https://elsewhere.example", "http://127.0.0.1:1", "null", ""])
def test_another_site_can_neither_read_the_websocket_nor_change_anything(desk, origin):
    replay = Replay()
    with served(desk, replay=replay) as site:
        with pytest.raises(InvalidStatus, match="403"), site.socket(additional_headers={"Origin": origin}):
            pass
        assert site.http.post("/api/replay", json=PAUSE, headers={"Origin": origin}).status_code == 403
    assert not replay.paused


def test_the_page_itself_and_programs_are_let_in(desk):
    with served(desk, replay=Replay()) as site:
        for headers in ({}, {"Origin": site.url}):
            with site.socket(additional_headers=headers) as socket:
                assert heard(socket)["type"] == "snapshot"
            assert site.http.post("/api/replay", json=PAUSE, headers=headers).status_code == 200


@pytest.mark.parametrize("host", ["rebound.example", "127.0.0.1.rebound.example", "192.0.2.1", "[::1"])
def test_a_name_that_another_site_points_at_this_machine_is_refused(desk, host):
    with served(desk) as site:
        for path in ("/", "/metrics", "/page/posts?id=1", "/healthz"):
            answer = site.http.get(path, headers={"Host": host, "Origin": f"http://{host}"})
            assert answer.status_code == 403
            assert "allowed_hosts" in answer.text


@pytest.mark.parametrize("settings", [{"host": "0.0.0.0"}, {"host": "::"}, {"host": ""}, PROXIED])
def test_it_will_not_start_within_reach_of_others_with_no_token(desk, settings):
    with pytest.raises(RoadpulseError, match="ROADPULSE_TOKEN"):
        access(desk, settings, None)


def test_off_loopback_it_answers_to_addresses_and_to_names_that_it_knows(refusal):
    public = {"host": "0.0.0.0", "public": True, **PROXIED}
    assert refusal(public, None, host="192.0.2.1:8080") is None
    assert refusal(public, None, host="traffic.example.org", origin="https://traffic.example.org") is None
    assert refusal(public, None, host="rebound.example:8080") == 403
    assert refusal(public, "t", host="container:8080", authorization="Bearer t") is None
    assert refusal({"host": "0.0.0.0"}, "t", host="192.0.2.1:8080") == 401


def test_with_a_token_every_route_that_holds_data_needs_it(desk):
    with served(desk, web=PROXIED, token=TOKEN) as site:
        documented = site.http.get("/openapi.json", headers=BEARER).json()["paths"]
        routes = [(method, path) for path, methods in documented.items() for method in methods if path != "/healthz"]
        routes += [("GET", path) for path in ("/", "/api/docs", "/openapi.json", "/api/openapi.json")]
        routes += [("GET", f"/page/{name}") for name in ("about", "basemap", "posts")]
        for method, path in routes:
            for headers in ({}, {"Authorization": "Bearer wrong"}, {"Cookie": "roadpulse-0=wrong"}):
                assert site.http.request(method, path, headers=headers).status_code == 401, (method, path)
        with pytest.raises(InvalidStatus), site.socket():
            pass
        assert site.http.get("/static/%2e%2e/guard.py").status_code == 404


def test_signing_in_gives_a_cookie_that_is_not_the_token(desk):
    with served(desk, token=TOKEN) as site:
        cookie = site.http.post("/page/session", headers=BEARER).headers["set-cookie"]
        assert "HttpOnly" in cookie and "SameSite=strict" in cookie and "long" not in cookie
        assert site.http.get("/metrics").status_code == 200
        with site.socket(additional_headers={"Cookie": cookie.partition(";")[0]}) as socket:
            assert heard(socket)["type"] == "snapshot"
        site.http.delete("/page/session")
        assert site.http.get("/metrics").status_code == 401


def sign_in(site):
    cookie = site.http.post("/page/session", headers=BEARER).headers["set-cookie"].partition(";")[0]
    site.http.cookies.clear()
    return {"Cookie": cookie}


def test_signing_out_ends_that_cookie_and_its_websockets_and_no_other_even_after_a_restart(desk):
    def statuses(site):
        return [site.http.get("/api/reports", headers=cookie).status_code for cookie in (leaver, stayer)]

    with served(desk, token=TOKEN) as site:
        leaver, stayer = sign_in(site), sign_in(site)
        assert site.http.post("/page/session", headers=leaver).status_code == 401  # It cannot get itself another.
        with site.socket(additional_headers=leaver) as ended, site.socket(additional_headers=stayer) as kept:
            assert heard(ended) and heard(kept)
            site.http.delete("/page/session", headers=leaver)
            tell(desk, *jam(0, "Borella"))
            with pytest.raises(ConnectionClosed, match="4401"):
                heard(ended)
            assert heard(kept)["posts"]
        assert statuses(site) == [401, 200]
        assert site.http.put("/api/rules", json={"text": ""}, headers=leaver).status_code == 401
    with served(desk, token=TOKEN) as site:
        assert statuses(site) == [401, 200]
    with served(desk, token="a new one") as site:
        assert statuses(site) == [401, 401]


def test_a_visitor_cannot_learn_who_is_muted(desk):
    tell(desk, *jam(0, "Borella", id="hers"))
    with served(desk, web={"public": True}, token=TOKEN) as site:
        site.http.post("/api/muted", json={"author": "amal"}, headers=BEARER)
        for path in ("/api/muted", "/api/reports?kind=report&kind=dismissed", "/api/reports/export?kind=dismissed"):
            assert site.http.get(path).status_code == 401
            assert "amal" in site.http.get(path, headers=BEARER).text
        for path in ("/page/posts?id=hers", "/api/moment", "/api/reports?facets=true", "/api/place?name=Borella"):
            assert "amal" not in site.http.get(path).raise_for_status().text, path
        with site.socket() as socket:
            assert "amal" not in socket.recv(60)


def test_a_visitor_cannot_read_a_dismissed_report(desk):
    hers, his = jam(0, "Borella", id="hers")
    tell(desk, hers, his)
    with served(desk, web={"public": True}, token=TOKEN) as site:
        operator = {
            "additional_headers": {"Cookie": site.http.post("/page/session", headers=BEARER).headers["set-cookie"]}
        }
        site.http.cookies.clear()
        with site.socket() as visitors, site.socket(**operator) as operators:
            assert "amal" in visitors.recv(60) and "amal" in operators.recv(60)
            site.http.post("/api/reports/dismiss", json={"id": "hers"}, headers=BEARER).raise_for_status()
            assert "amal" not in visitors.recv(60) and "amal" in operators.recv(60)
        with site.socket(**operator) as operators, site.socket() as visitors:
            assert "amal" in operators.recv(60) and "amal" not in visitors.recv(60)
        assert "amal" in site.http.get("/page/posts?id=hers", headers=BEARER).text
        found = [site.http.get("/api/incidents", params={"q": cas.text}).json()["total"] for cas in (hers, his)]
        assert found == [0, 1]
        for path in ("/api/moment", "/api/reports?id=hers", "/api/place?name=Borella", "/page/posts?id=hers"):
            assert "amal" not in site.http.get(path).raise_for_status().text, path


def test_a_visitor_is_told_that_something_is_wrong_but_not_what(desk):
    refusals, health = Refusals(), Health("Slack follows the watch 'amal-home', but there is none.")
    refusals.note("HTTP", "amal is no number")
    with served(desk, web={"public": True}, token=TOKEN, health=lambda: health, refusals=refusals) as site:
        for path in ("/healthz", "/api/status"):
            assert "amal" in site.http.get(path, headers=BEARER).text
            answer = site.http.get(path)
            assert answer.json()["troubles"] and "amal" not in answer.text


@pytest.mark.parametrize("feed", ["/api/cifs.xml", "/api/cifs.json", "/api/conditions.geojson"])
def test_basic_authentication_opens_the_feeds_and_nothing_else(desk, feed):
    with served(desk, token=TOKEN, feed_password="for: waze") as site:
        assert site.http.get(feed).headers["www-authenticate"].startswith("Basic ")
        for password in (TOKEN, "for: waze"):
            assert site.http.get(feed, auth=("waze", password)).status_code == 200
            assert site.http.get("/api/reports", auth=("waze", password)).status_code == 401
        for wrong in (b"Basic d2F6ZTo=", b"Basic \xff", b"Basic a", b"Basic", b"Bearer for: waze"):
            assert site.http.get(feed, headers={"Authorization": wrong}).status_code == 401


@pytest.mark.parametrize(("token", "status"), [(TOKEN, 401), (None, 403)])
def test_a_public_dashboard_can_be_viewed_but_not_changed(desk, token, status):
    with served(desk, web={"public": True, **PROXIED}, token=token, replay=Replay()) as site:
        assert site.http.get("/").status_code == site.http.get("/api/status").status_code == 200
        assert site.http.post("/api/replay", json=PAUSE).status_code == status
        assert site.http.post("/api/replay", json=PAUSE, headers=BEARER).status_code == (200 if token else 403)


def test_the_policy_allows_only_our_own_files_and_the_tiles(desk):
    with served(desk, web={"tiles": "https://{s}.tiles.example.org/{z}/{x}/{y}.png?key=1"}) as site:
        for path in ("/", "/static/js/main.js", "/api/status", "/nothing"):
            policy = site.http.get(path).headers["content-security-policy"]
            assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
            assert "img-src 'self' data: https://*.tiles.example.org;" in policy


def test_a_body_past_the_limit_is_refused_whether_or_not_it_states_its_length(desk):
    body, headers = b" " * MAX_BODY + b"{}", {"Content-Type": "application/json"}
    with served(desk, replay=Replay()) as site:
        for content in (body, iter([body[:1000], body[1000:]])):
            assert site.http.post("/api/replay", content=content, headers=headers).status_code == 413
        assert site.http.post("/api/replay", content=body[2:], headers=headers).status_code == 200


@pytest.mark.parametrize("wrong", [{"tiles": "tiles.example.org"}, {"allowed_hosts": ("https://example.org",)}])
def test_a_wrong_setting_is_told_with_an_example(wrong):
    with pytest.raises(ValueError, match=r"example\.org"):
        WebSettings(**wrong)
