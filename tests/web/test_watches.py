"""Watches, roads and boxes as filters, through the API and the commands, on a store that a desk is using."""

import json
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from roadpulse.app.watches import make_watch
from roadpulse.cli.main import main
from roadpulse.model.annotated import Spot
from roadpulse.model.times import to_ms
from roadpulse.model.watches import DAYS, Shape, WeeklyHours
from roadpulse.store import corrections
from roadpulse.store.scope import GeoScope
from tests.events import said
from tests.web.sites import colombo, jam, open_desk, served, tell

SOUTH = {"type": "LineString", "coordinates": [[79.8560, 6.8890], [79.8610, 6.8740]]}  # Bambalapitiya to Wellawatte.
AROUND_BORELLA = [[79.875, 6.912], [79.88, 6.912], [79.88, 6.917], [79.875, 6.917], [79.875, 6.912]]


@pytest.fixture
def desk(tmp_path):
    with open_desk(tmp_path) as desk:
        yield desk


@pytest.fixture
def http(desk):
    with served(desk, region=colombo()) as site:
        yield site.http


@pytest.fixture(scope="module")
def day(tmp_path_factory):
    """A Monday. Minute 0 is 06:30 in Colombo."""
    with open_desk(tmp_path_factory.mktemp("day")) as desk, served(desk, region=colombo()) as site:
        tell(desk, *jam(0, "Wellawatte"), *jam(10, "Borella"), *jam(20, "Kollupitiya"), *jam(30, "Dehiwala"))
        tell(desk, said(600, "chamal", place="Galle Road at Wellawatte", incident="accident"), *jam(601, "Borella"))
        for watch in (
            {"name": "South", "shapes": [SOUTH]},
            {"name": "Late south", "shapes": [SOUTH], "hours": ["16:00-18:00"], "days": ["mon"]},
            {"name": "Sundays", "shapes": [SOUTH], "days": ["sun"]},
            {"name": "Home", "places": ["Borella"]},
            {"name": "Block", "shapes": [{"type": "Polygon", "coordinates": [AROUND_BORELLA]}]},
            {"name": "Galle", "roads": ["galle rd"]},
        ):
            site.http.post("/api/watches", json=watch).raise_for_status()
        yield site.http, desk.store.path


def run(*arguments):
    return CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False)


def places(http, path, **query):
    found = http.get(f"/api/{path}", params=query).raise_for_status().json()[path]
    return [each["locations"][0]["name"] if path == "reports" else each["place"] for each in reversed(found)]


CRASH = "Galle Road at Wellawatte"
GALLE = ["Wellawatte", "Kollupitiya", "Dehiwala", CRASH]


@pytest.mark.parametrize(
    ("query", "incidents", "alerts"),
    [
        ({"road": "galle road"}, GALLE, [*GALLE[:3], "Galle Road", CRASH]),
        ({"road": "Galle Rd."}, GALLE, [*GALLE[:3], "Galle Road", CRASH]),
        ({"place": "colpetty"}, ["Kollupitiya"], ["Kollupitiya"]),
        ({"watch": "galle"}, GALLE, [*GALLE[:3], "Galle Road", CRASH]),
        ({"bbox": "79.84,6.90,79.86,6.92"}, ["Kollupitiya"], ["Kollupitiya", "Galle Road"]),
        ({"watch": "South"}, ["Wellawatte", CRASH], ["Wellawatte", "Galle Road", CRASH]),
        ({"watch": "late-south"}, [CRASH], [CRASH]),
        ({"watch": "sundays"}, [], []),
        ({"watch": "home"}, ["Borella"] * 2, ["Borella"] * 2),
        ({"watch": "block"}, ["Borella"] * 2, ["Borella"] * 2),
        ({"watch": "home", "road": "Galle Road"}, [], []),
    ],
)
def test_the_api_and_export_choose_the_same_part_of_the_city(day, query, incidents, alerts):
    http, store = day
    assert places(http, "incidents", **query) == incidents
    assert sorted(places(http, "alerts", **query)) == sorted(alerts)
    reports = [place for place in incidents for _ in range(1 if place == CRASH else 2)]
    assert places(http, "reports", **query) == reports
    options = [f"--{name}={value}" for name, value in query.items()] + ["--store", store, "--region", "colombo"]
    exported = [run("export", *kind, *options).stdout.count("\n") for kind in ([], ["--incidents"], ["--alerts"])]
    assert exported == [len(reports), len(incidents), len(alerts)]


@pytest.mark.parametrize("feed", ["incidents.geojson", "conditions.geojson"])
def test_a_watch_filters_the_feeds_and_empties_them_outside_its_hours(day, feed):
    def listed(**query):
        return [each["properties"]["place"] for each in day[0].get(f"/api/{feed}", params=query).json()["features"]]

    assert sorted(listed()) == ["Borella", CRASH]
    assert [listed(watch=name) for name in ("late-south", "home", "sundays")] == [[CRASH], ["Borella"], []]
    assert listed(road="Galle Road") == [CRASH]


def test_the_way_is_answered_outside_its_hours_too(day):
    way = day[0].get("/api/watches/sundays/now").json()
    assert ([each["place"] for each in way["current"]], way["in_hours"], way["behind"]) == ([CRASH], False, False)


@pytest.mark.parametrize("path", ["reports", "alerts", "incidents", "incidents.geojson", "cifs.xml", "bulletin"])
def test_a_watch_that_does_not_exist_is_refused_and_not_ignored(day, path):
    answer = day[0].get(f"/api/{path}", params={"watch": "suoth"})
    assert (answer.status_code, "There are: block, galle, home" in answer.text) == (404, True)


def test_a_jam_that_grows_onto_the_way_is_on_it_until_that_report_is_dismissed(desk, http):
    http.post("/api/watches", json={"name": "end", "shapes": [{"type": "Point", "coordinates": [79.8585, 6.883]}]})
    tell(desk, *jam(0, "Galle Road at Wellawatte"))
    assert places(http, "incidents", watch="end") == []
    tell(
        desk,
        said(5, "chamal", "heavy", Spot("Galle Road at Savoy", 6.883, 79.8585, 300, "heavy", "Galle Road"), id="9"),
    )
    assert places(http, "incidents", watch="end") == [CRASH]
    desk.correct(corrections.dismiss, "9")
    assert places(http, "incidents", watch="end") == []


@pytest.mark.parametrize(
    ("spot", "covered"),
    [
        (Spot("Savoy", 6.8815, 79.8595, 100, None), True),  # 110 m from the line.
        (Spot("Havelock Town", 6.8815, 79.8640, 700, None, "Havelock Road"), True),  # The line passes through it.
        (Spot("Havelock Road at Lumbini", 6.8815, 79.8640, 700, None, "Havelock Road"), False),
        (Spot("A Street", 6.88, 79.9, 5000, None, "A Street", ((79.95, 6.88), (79.85, 6.88))), True),  # It crosses.
        (Spot("B Street", 6.88, 79.87, 5000, None, "B Street", ((79.87, 6.8), (79.87, 6.95))), False),
        (Spot("Western Province", 6.9, 80.0, 50_000, None), False),
    ],
)
def test_what_is_on_a_drawn_route(spot, covered):
    assert GeoScope(watch=make_watch("w", None, shapes=[Shape(**SOUTH)])).covers([spot]) == [covered]


def test_two_names_of_one_spot_are_each_tested_for_themselves(desk, http):
    http.post("/api/watches", json={"name": "w", "shapes": [SOUTH]})
    town = Spot("Havelock Town", 6.8815, 79.8640, 700, "heavy", "Havelock Road", id="Havelock Road at Havelock Town")
    tell(desk, said(0, "amal", "heavy", replace(town, name=town.id)), said(200, "binu", "heavy", town))
    for query in {}, {"since": "2000-01-01"}:
        assert (
            places(http, "reports", watch="w", **query) == places(http, "incidents", watch="w", **query) == [town.name]
        )


def test_a_watch_keeps_its_id_and_its_key_when_it_is_changed(http):
    made = http.post("/api/watches", json={"name": " ทาง  กลับบ้าน ", "places": ["Borella", "Galle Road"]}).json()
    assert (made["id"], made["roads"], made["places"]) == ("ทาง-กลับบ้าน", ["Galle Road"], ["Borella"])
    path = f"/api/watches/{made['id']}"
    changed = http.put(path, json={"name": "Home", "places": ["Fort"], "hours": ["22:00–6:00"]}).json()
    assert (changed["id"], changed["key"], changed["hours"]) == (made["id"], made["key"], ["22:00-06:00"])
    assert "has that key" in http.post("/api/watches", json={"name": "B", "roads": ["A2"], "key": made["key"]}).text
    assert http.get("/api/watches/home").json() == changed
    assert "already goes by" in http.post("/api/watches", json={"name": "HOME", "places": ["Fort"]}).text
    assert http.delete(path).is_success
    assert http.get("/api/watches").json() == {"watches": []}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"name": "!!"}, "needs a name"),
        ({"name": "a\x1b[2J"}, "needs a name"),
        ({"places": []}, "needs a road, a place"),
        ({"places": ["Xyzzy"]}, "no place called 'Xyzzy'"),
        ({"roads": ["Borella"]}, "no road called"),
        ({"roads": ["Galle\ud800"]}, "is plain text"),
        ({"shapes": [{"type": "Point\ud800"}]}, "cannot be read"),
        ({"hours": ["7am-9am"]}, "not a time of day"),
        ({"hours": ["07:00-07:00"]}, "start and end at once"),
        ({"distance_m": 0}, "distance must be"),
        ({"shapes": [{"type": "Point", "coordinates": [6.9, 79.8]}]}, "swapped"),
    ],
)
def test_a_mistake_in_a_watch_is_named(day, change, cause):
    body = json.dumps({"name": "New", "places": ["Borella"]} | change)
    answer = day[0].post("/api/watches", content=body, headers={"Content-Type": "application/json"})
    assert (answer.status_code, cause in answer.json()["detail"]) == (400, True)


def test_the_commands_change_a_running_desks_watches(desk, http, tmp_path):
    (file := tmp_path / "way.geojson").write_text(json.dumps(SOUTH))
    store = "--store", desk.store.path
    assert run("watch", "add", "To work", "--file", file, "--days", "sat-mon", *store).exit_code == 0
    assert http.get("/api/watches/to-work").json()["days"] == ["mon", "sat", "sun"]
    assert "already goes by" in run("watch", "add", "to work", "--road", "Galle Road", *store).stderr
    run("watch", "add", "to work", "--road", "Galle Road", "--replace", *store)
    assert json.loads(run("watch", "list", *store).stdout)["roads"] == ["Galle Road"]
    run("watch", "remove", "to-work", *store)
    assert http.get("/api/watches/to-work").status_code == 404


@pytest.mark.parametrize(("public", "viewing"), [(False, 401), (True, 200)])
def test_watches_obey_the_dashboards_access_rules(desk, public, viewing):
    watch = {"name": "Home", "places": ["Borella"]}
    with served(desk, region=colombo(), token="secret", web={"public": public}) as site:
        http = site.http
        key = http.post("/api/watches", json=watch, headers={"Authorization": "Bearer secret"}).json()["key"]
        reads = [http.get(path) for path in (f"/way?watch={key}", "/api/watches", f"/api/watches/{key}/now")]
        reads.append(http.post("/page/covered", json={"watch": key, "incidents": [], "spots": []}))
        assert {answer.status_code for answer in reads} == {viewing}
        writes = [http.post(path, json=watch) for path in ("/api/watches", "/page/outline", "/page/shapes")]
        writes += [http.put(f"/api/watches/{key}", json=watch), http.delete(f"/api/watches/{key}")]
        assert {answer.status_code for answer in writes} == {401}


def test_a_visitor_to_a_public_dashboard_learns_nothing_of_a_watch_without_its_key(desk):
    tell(desk, *jam(0, "Borella"))
    with served(desk, region=colombo(), token="secret", web={"public": True}) as site:
        http, operator = site.http, {"Authorization": "Bearer secret"}
        key = http.post("/api/watches", json={"name": "Home", "places": ["Borella"]}, headers=operator).json()["key"]
        assert http.get("/api/watches").json() == {"watches": []}
        reads = {path: each["get"] for path, each in http.get("/openapi.json").json()["paths"].items() if "get" in each}
        urls = [
            f"{path}?watch={{id}}"
            for path, read in reads.items()
            if any(parameter["name"] == "watch" for parameter in read.get("parameters", ()))
        ]
        assert len(urls) >= 11
        for url in *urls, "/api/watches/{id}", "/api/watches/{id}/now", f"/api/reports?watch={key}&watch={{id}}":
            known, unknown = (http.get(url.format(id=name)) for name in ("home", "work"))
            assert (known.status_code, known.text) == (404, unknown.text), url
            assert "home" not in known.text
            assert http.get(url.format(id=key)).is_success
            assert http.get(url.format(id="home"), headers=operator).is_success
        for name in "home", "":
            asked = http.post("/page/covered", json={"watch": name, "incidents": [], "spots": []})
            assert asked.is_client_error and "home" not in asked.text


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.integers(0, 23),
    st.integers(1, 23),
    st.sets(st.sampled_from(DAYS), min_size=1),
    st.integers(0, 400),  # Hours from a time that is a week before the clocks go forward.
    st.integers(0, 200),
)
def test_a_schedule_holds_when_the_local_clock_is_in_its_hours(start, length, days, hour, hours):
    zone, first = ZoneInfo("Europe/Berlin"), datetime(2024, 3, 24, 0, 30, tzinfo=UTC) + timedelta(hours=hour)
    schedule = WeeklyHours([f"{start}:00-{(start + length) % 24}:00"], [*days], zone)

    def is_in_hours(clock):
        since_start = clock - timedelta(hours=start)
        return since_start.hour < length and DAYS[since_start.weekday()] in days

    last = first + timedelta(hours=hours)
    begin, end = (each.astimezone(zone).replace(tzinfo=None) for each in (first, last))
    clocks = [begin + timedelta(hours=step) for step in range((end - begin) // timedelta(hours=1) + 1)]
    assert schedule.holds(to_ms(first)) == is_in_hours(begin)
    assert schedule.holds(to_ms(first), to_ms(last)) == any(map(is_in_hours, clocks))
