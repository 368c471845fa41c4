import json
import socket
from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st
from starlette.applications import Starlette
from starlette.routing import WebSocketRoute
from websockets.sync.client import connect

from roadpulse.desk.processor import RECENT, Changes
from roadpulse.model.alerts import Alert
from roadpulse.transport.listener import listen
from roadpulse.web import hub
from roadpulse.web.hub import Digest
from tests.events import at, said, silence
from tests.web.sites import heard, jam, open_desk, served, tell


def test_a_client_gets_a_snapshot_and_then_changes_unasked(tmp_path):
    with open_desk(tmp_path) as desk:
        tell(desk, *jam(0, "Borella"))
        with served(desk) as site, site.socket() as client:
            snapshot = heard(client)
            tell(desk, *jam(5, "Maradana", text="Crawling at Maradana"))
            news = heard(client)
            tell(desk, silence(93))
            faded = heard(client)
    assert (snapshot["type"], news["type"]) == ("snapshot", "changes")
    assert [each["place"] for each in snapshot["conditions"] + snapshot["alerts"]] == ["Borella"] * 2
    assert [each["place"] for each in news["conditions"] + news["alerts"]] == ["Maradana"] * 2
    assert news["posts"][0]["text"] == "Crawling at Maradana"
    assert faded["faded"] == ["Borella"]
    assert [news["number"], faded["number"]] == [snapshot["number"] + 1, snapshot["number"] + 2]


def test_a_client_that_comes_back_has_missed_nothing(tmp_path):
    with open_desk(tmp_path) as desk, served(desk) as site, site.socket() as stayed:
        heard(stayed)
        tell(desk, *jam(0, "Borella"), said(2, "chamari", "clear", "Kandy"))
        news = heard(stayed)
        with site.socket() as returned:
            assert heard(returned) == {**news, "type": "snapshot"}


def alert(number):
    return Alert(id=str(number), time=at(0), rule="jam", key="", message="")


def test_a_flood_is_cut_to_its_last_posts_but_keeps_every_alert():
    news = Digest()
    for number in range(500):
        news.add(Changes(number, [str(number)], {}, [alert(number)]))
    assert list(news.changes().posts) == [str(number) for number in range(500 - RECENT, 500)]
    assert len(news.changes().alerts) == 500


conditions = st.dictionaries(st.sampled_from("abc"), st.sampled_from([None, "slow", "jam"]))
incidents = st.lists(
    st.builds(SimpleNamespace, id=st.sampled_from("abc"), ended=st.booleans()), unique_by=lambda each: each.id
)
changes = st.builds(
    Changes,
    st.integers(),
    st.lists(st.text(max_size=1)),
    conditions,
    st.lists(st.integers().map(alert)),
    incidents,
    st.booleans(),
)


@given(st.lists(st.lists(changes, min_size=1, max_size=4), max_size=4))
def test_merging_changes_on_the_way_does_not_alter_the_outcome(groups):
    direct, merged = Digest(whole=True), Digest(whole=True)
    for group in groups:
        news = Digest()
        for each in group:
            direct.add(each)
            news.add(each)
        merged.add(news.changes())
    assert merged.incidents == direct.incidents
    assert merged.changes()._replace(incidents=()) == direct.changes()._replace(incidents=())


def test_a_client_that_stops_reading_is_dropped_and_the_others_get_everything(monkeypatch):
    monkeypatch.setattr(hub, "BACKLOG", 5)
    source = hub.Hub()
    app = Starlette(routes=[WebSocketRoute("/ws", source.serve)], lifespan=source.running)
    with (
        listen(app, ws=hub.AbortingProtocol, ws_per_message_deflate=False) as listener,
        socket.create_connection(("127.0.0.1", listener.port), timeout=60) as stuck,
        connect(f"ws://127.0.0.1:{listener.port}/ws", proxy=None) as reading,
    ):
        stuck.sendall(
            b"GET /ws HTTP/1.1\r\nHost: localhost\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
            b"Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\n\r\n"
        )
        assert b"101" in stuck.recv(20)
        heard(reading)
        for number in range(1000):
            source.on_changes(Changes(number, [json.dumps("x" * 200_000)], {}, []))
            assert heard(reading)["clock"] == number
            if source.dropped:
                break
        assert (source.dropped, source.clients) == (1, 1)
        while stuck.recv(1 << 20):  # It ends, since the server has closed its side.
            pass
