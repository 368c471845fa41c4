import csv
import re
from contextlib import contextmanager

import pytest
from msgspec import json

from roadpulse.annotators.region import load_region
from roadpulse.app.flows import OnDemand
from roadpulse.app.settings import Settings
from roadpulse.cep.receivers.http import http_receiver
from roadpulse.desk.rules import DEFAULT_RULES, backtest
from roadpulse.model.times import to_ms
from roadpulse.pipeline.annotations import UnknownPlace
from roadpulse.web.api import history, search
from roadpulse.web.api import rules as rules_api
from roadpulse.web.hub import Update
from tests.events import Heard, at, said, silence
from tests.programs import eventually
from tests.web.sites import colombo, heard, jam, open_desk, served, tell

DAY = 24 * 60


@contextmanager
def api(folder, *cases, **parts):
    with open_desk(folder) as desk, served(desk, **{"region": colombo(), **parts}) as site:
        tell(desk, *cases)
        site.desk = desk
        site.get = lambda path, **query: site.http.get(f"/api/{path}", params=query).raise_for_status().json()
        site.post = lambda path, **body: site.http.post(f"/api/{path}", json=body).raise_for_status()
        yield site


@pytest.fixture(scope="module")
def week(tmp_path_factory):
    """It starts on a Monday, at 06:30 in Colombo. Nothing changes it."""
    cases = [
        *jam(0, "Borella", id="first"),
        *jam(DAY, "Borella", "moderate"),
        *jam(DAY + 5, "Kandy", incident="flood"),
        said(2 * DAY - 60, "amal", "light", "Borella"),
        said(2 * DAY, "chatu", "standstill", "Borella", id="last"),
        said(2 * DAY + 1, "dilan", text="Good morning"),
    ]
    annotate = OnDemand(Settings(), colombo())
    with api(tmp_path_factory.mktemp("week"), *cases, annotate=annotate) as site:
        yield site
    annotate.close()


def test_reports_come_newest_first_in_pages_with_facets_in_the_regions_zone(week):
    first = week.get("reports", place="Borella", limit=4, facets=True)
    rest = week.get("reports", place="Borella", limit=4, cursor=first["next"])
    assert (first["total"], first["reports"][0]["id"], rest["reports"][-1]["id"]) == (6, "last", "first")
    assert (len(rest["reports"]), rest["next"], rest["facets"]) == (2, None, None)
    assert first["facets"]["place"] == [{"value": "Borella", "count": 6}, {"value": "Kandy", "count": 2}]
    assert first["facets"]["hour"] == [{"value": 5, "count": 1}, {"value": 6, "count": 5}]
    assert [day[6] for day in first["heat"]] == [2, 2, 1, 0, 0, 0, 0]
    json.decode(json.encode(first), type=search.ReportPage)


@pytest.mark.parametrize(
    ("query", "total"),
    [
        ("since=2024-03-05&until=2024-03-05", 4),
        ("until=2024-03-04T06:31", 1),
        ("until=2024-03-04T01:01Z", 1),
        ("until=2024-03-04T06:31+05:30", 1),
        (f"since={to_ms(at(2 * DAY))}", 1),
        ("since=0001-01-01&until=9999-12-30", 8),
        ("author=@Amal&author=chatu&weekday=2", 2),
        ("kind=other&q=morning", 1),
        ("id=first&id=last", 2),
        ("incident=flood", 1),
        ("q=%00%22&place=%00", 0),
    ],
)
def test_reports_can_be_filtered(week, query, total):
    assert week.http.get(f"/api/reports?{query}").json()["total"] == total


def test_alerts_have_filters_pages_and_facets(week):
    first = week.get("alerts", rule="jam", limit=2, facets=True)
    rest = week.get("alerts", rule="jam", limit=2, cursor=first["next"])
    assert [alert["place"] for alert in first["alerts"] + rest["alerts"]] == ["Kandy", "Borella", "Borella"]
    assert (first["total"], rest["next"]) == (3, None)
    assert {"value": "incident", "count": 1} in first["facets"]["rule"]
    assert first["facets"]["level"] == [{"value": "heavy", "count": 2}, {"value": "moderate", "count": 1}]
    assert week.get("alerts", place="Borella", since="2024-03-05")["total"] == 1


def test_a_place_has_its_history_its_trend_and_its_usual_day(week):
    place = week.get("place", name="Borella")
    assert [place[key] for key in ("lat", "total", "people", "people_total", "days")] == [6.9147, 6, 1, 3, 2]
    assert place["trend"] == "worsening"
    assert [(hour["count"], hour["level"]) for hour in place["history"][-3:]] == [
        (0, None),
        (1, "light"),
        (1, "standstill"),
    ]
    assert place["history"][-1]["time"] == to_ms(at(2 * DAY - 30))
    assert (place["usual"][6], place["usual"][5]) == ({"count": 2, "level": "heavy"}, {"count": 0, "level": None})
    assert [line["id"] for line in week.get("place", name="Borella", at=to_ms(at(0)))["reports"]] == ["first"]
    json.decode(json.encode(place), type=history.PlaceHistory)


def test_the_timeline_counts_reports(week):
    assert week.get("timeline", since="2024-03-04", until="2024-03-07", buckets=4)["counts"] == [2, 4, 2, 0]
    assert sum(week.get("timeline")["counts"]) == 8


def test_a_past_moment_is_what_the_desk_showed_then(tmp_path):
    cases = [*jam(0, "Borella"), said(30, "c", place="Kandy", incident="flood"), silence(100), *jam(400, "Kandy")]
    with api(tmp_path) as site:
        shown = []
        for cas in cases:
            tell(site.desk, cas)
            shown.append(site.desk.now())
        for then in shown[::-1]:
            moment = json.decode(site.http.get(f"/api/moment?at={then.clock}").content, type=Update)
            assert {condition.place: condition for condition in moment.conditions} == then.conditions
            assert (moment.alerts, len(moment.posts)) == (then.alerts, len(then.posts))


def test_unknown_places_come_commonest_first_until_they_have_an_alias(tmp_path):
    cases = [said(minute, f"d{minute}", "heavy", text=text) for minute, text in enumerate(["Qux", "zorb", "Zorb"])]
    for cas in cases:
        cas.add(UnknownPlace(0, len(cas.text)))
    aliases = tmp_path / "aliases.txt"
    with api(tmp_path, *cases, region=load_region("colombo", aliases)) as site:
        assert [(each["text"], each["count"]) for each in site.get("unknown-places")] == [("Zorb", 2), ("Qux", 1)]
        site.post("aliases", alias="Zorb", name=site.get("places", q="borella")[0]["name"])
        assert [each["example"]["text"] for each in site.get("unknown-places")] == ["Qux"]
    assert aliases.read_text() == "Zorb = Borella\n"


def test_corrections_reach_searches_and_open_pages(tmp_path):
    with api(tmp_path, *jam(0, "Borella", id="a/1")) as site, site.socket() as socket:
        moved = site.post("reports/move", id="a/1", name="galle road").json()
        assert (moved["moved"], moved["locations"][0]["name"], moved["locations"][0]["level"]) == (
            True,
            "Galle Road",
            "heavy",
        )
        assert moved["locations"][0]["precision_m"] > 2500
        eventually(lambda: "Galle Road" in [condition["place"] for condition in heard(socket)["conditions"]])
        assert site.post("reports/move", id="a/1", lat=7, lon=80).json()["locations"][0]["name"] == "Delgoda"

        site.post("reports/dismiss", id="a/1")
        assert [site.get("reports", kind=kind)["total"] for kind in ("report", "dismissed")] == [1, 1]
        assert site.post("muted", author="@Binu").json() == site.get("muted") == ["binu"]
        assert site.get("reports")["total"] == 0

        site.post("alerts/acknowledge", id=site.get("alerts", acknowledged=False)["alerts"][0]["id"])
        assert [site.get("alerts", acknowledged=flag)["total"] for flag in (False, True)] == [0, 1]
        eventually(lambda: [alert for alert in heard(socket)["alerts"] if alert["acknowledged"]])
        assert site.post("forget", id="a/1").json()["posts"] == 1
        assert site.get("reports", kind="dismissed")["total"] == 1


def test_rules_are_checked_and_tried(week):
    error = week.post("rules/check", text="define stream Report (level int);\nfrom Reprot insert into Alert;").json()[
        "error"
    ]
    assert (error["line"], error["column"]) == (2, 6)
    assert week.post("rules/check", text=DEFAULT_RULES).json() == {"error": None, "warnings": [], "extension": None}
    tried = week.post("rules/trial", text=DEFAULT_RULES.replace("people >= 2", "people >= 1")).json()
    assert (tried["by_rule"]["jam"], tried["stored_by_rule"]["jam"], tried["complete"]) == (4, 3, True)
    assert [tried["changes"]["jam"][kind] for kind in ("gained", "lost", "changed")] == [1, 0, 3]
    assert week.get("rules").items() >= {"text": DEFAULT_RULES, "default": DEFAULT_RULES, "source": "default"}.items()


def test_a_misnamed_alert_is_pointed_out_even_when_it_leaves_the_desk_nothing_to_show(week):
    text = "define stream Report (post_id string);\nfrom Report select post_id as message insert into Floodalert;"
    check = week.post("rules/check", text=text).json()
    assert "would show nothing" in check["error"]["message"]
    assert [(each["line"], each["column"]) for each in check["warnings"]] == [(2, 51)]


def test_rules_have_versions_and_a_change_to_an_old_one_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(rules_api, "_PAGE", 2)
    three, four = "@app:defaults(jam_people = 3)", "@app:defaults(jam_people = 4)"
    with api(tmp_path) as site:
        start = site.get("rules")["version"]
        assert site.http.put("/api/rules", json={"text": three, "version": start}).json()["version"] == 2
        refused = site.http.put("/api/rules", json={"text": four, "version": start})
        assert (refused.status_code, site.get("rules")["text"]) == (409, three)
        assert "version 2 is running" in refused.json()["detail"]
        assert site.http.put("/api/rules", json={"text": four}).json()["version"] == 3

        first = site.get("rules/history")
        listed = first["versions"] + site.get("rules/history", before=first["next"])["versions"]
        assert [(each["version"], each["origin"]) for each in listed] == [
            (3, "applied"),
            (2, "applied"),
            (1, "default"),
        ]
        assert [site.get(f"rules/history/{n}")["text"] for n in (1, 2, 3)] == [DEFAULT_RULES, three, four]
        last = site.get("rules/history/3")
        assert [re.findall(r"people >= \d", "".join(last[key])) for key in ("removed", "added")] == [
            ["people >= 3"],
            ["people >= 4"],
        ]
        assert [site.http.get(f"/api/rules/history/{n}").status_code for n in (4, 2**64)] == [404, 422]


def test_the_running_rules_can_be_queried_but_not_changed(tmp_path, monkeypatch):
    rules = """define stream Loop (cars int); define table Seen (cars int); from Loop insert into Seen;
        from Loop[cars < 0] select 'x' as message insert into Alert;"""
    with api(tmp_path) as site:
        site.desk.apply_rules(rules)
        site.desk.accept("Loop", [(1_700_000_000_000, cars) for cars in range(10_001)])
        site.desk.settle()

        def ask(query):
            return site.http.post("/api/rules/query", json={"query": query})

        assert ask("from Seen on cars < 3 select sum(cars) as total").json() == {"rows": [{"total": 3}]}
        assert "only a query that reads" in ask("delete Seen on true").json()["detail"]
        assert "Over 10,000 rows" in ask("from Seen").json()["detail"]
        monkeypatch.setattr(backtest, "SECONDS", 2)
        assert ask(f"from Seen on str:regexp('{'a' * 60}', '(a+)+b')").status_code == 400


def test_a_receiver_takes_the_streams_of_rules_that_are_applied(tmp_path):
    rules = "define stream Loop (cars int); from Loop select convert(cars, 'string') as message insert into Alert;"
    with api(tmp_path) as site, http_receiver(site.desk, port=0) as receiver:
        url, event, watcher = (
            f"http://127.0.0.1:{receiver.port}/endpoints/Loop",
            {"event": {"cars": 7}},
            Heard(site.desk),
        )
        assert site.http.post(url, json=event).is_client_error
        assert site.http.put("/api/rules", json={"text": rules}).json()["source"] == "applied"
        site.http.post(url, json=event).raise_for_status()
        assert eventually(lambda: watcher.alerts)[0].message == "7"


def test_a_text_is_annotated_as_json_or_as_html_that_stays_text(week):
    text = "Heavy traffic at Borella <script>alert(1)</script>"
    assert week.post("annotate", text=text).json()["locations"][0]["name"] == "Borella"
    assert week.post("annotate", text=text, annotators=["traffic"], fields=["level"]).json() == {"level": "heavy"}
    page = week.post("annotate", text=text, format="html", fields=["places"])
    assert page.headers["content-type"].startswith("text/html")
    assert page.text == (
        '<p dir="auto">Heavy traffic at <mark class="place" title="at">Borella</mark> '
        "&lt;script&gt;alert(1)&lt;/script&gt;</p>"
    )


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("reports?since=yesterday", None, 400, "not a time"),
        ("reports?until=9999-12-31", None, 400, "not a time"),
        ("reports?level=bad", None, 422, "standstill"),
        ("reports?hour=24", None, 422, "23"),
        ("reports?cursor=1", None, 422, "cursor"),
        ("alerts?limit=100000", None, 422, "1000"),
        ("place?name=Atlantis", None, 404, "No stored post"),
        ("reports/dismiss", '{"id": "none"}', 404, "no post"),
        ("reports/dismiss", r'{"id": "\ud800"}', 422, "id"),
        ("reports/move", '{"id": "first", "name": "Borela"}', 400, "Did you mean"),
        ("reports/move", '{"id": "first", "lat": 7}', 400, "lon"),
        ("reports/move", '{"id": "first", "lat": NaN, "lon": 80}', 422, "finite"),
        ("alerts/acknowledge", '{"id": "none"}', 404, "no alert"),
        ("muted", '{"author": "@"}', 400, "Name the author"),
        ("forget", "{}", 400, "Give a post"),
        ("aliases", '{"alias": "x", "name": "Atlantis"}', 400, "no place called"),
        ("rules/trial", '{"text": "from"}', 400, "line 1"),
        ("annotate", '{"text": "Jam", "fields": ["colour"]}', 400, "Choose from"),
        ("annotate", '{"text": "Jam", "annotators": ["colour"]}', 400, "Choose from"),
    ],
)
def test_a_bad_request_is_told_its_cause(week, path, body, status, cause):
    headers = {"content-type": "application/json"}
    answer = week.http.request("POST" if body else "GET", f"/api/{path}", content=body, headers=headers)
    assert answer.status_code == status
    assert cause in answer.text


def test_the_docs_describe_every_answer(week):
    document = week.http.get("/openapi.json")
    schemas = document.json()["components"]["schemas"]
    assert set(re.findall(r'#/components/schemas/([^"]+)', document.text)) <= set(schemas)
    assert set(schemas["ReportPage"]["properties"]) == set(week.get("reports"))


def test_a_parameter_that_is_not_known_is_refused_by_every_route(week):
    for path, methods in week.http.get("/openapi.json").json()["paths"].items():
        for method in methods if path.startswith("/api/") and path != "/api/status" else ():
            answer = week.http.request(method, f"{path}?bbx=1,2,3,4")
            assert (answer.status_code, answer.json()["detail"][:28]) == (400, "There is no parameter 'bbx'."), path


def test_a_search_can_be_downloaded_whole(week):
    table = week.http.get("/api/reports/export?place=Borella")
    assert table.headers["content-disposition"] == 'attachment; filename="reports.csv"'
    assert [row["place"] for row in csv.DictReader(table.text.splitlines())] == ["Borella"] * 6
    features = week.http.get("/api/reports/export?place=Borella&format=geojson").json()["features"]
    assert [feature["geometry"]["coordinates"] for feature in features] == [[79.8778, 6.9147]] * 6
    assert week.http.get("/api/reports/export", params={"q": " ".join(map(str, range(40)))}).status_code == 400
