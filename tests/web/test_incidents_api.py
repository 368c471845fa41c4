"""Incidents through the API and the websocket."""

import csv

import pytest

from tests.events import said, silence
from tests.web.sites import colombo, heard, jam, open_desk, served, tell


@pytest.fixture
def site(tmp_path):
    """A cleared jam at Borella, and open ones at Wellawatte, with its crash, and at Kandy."""
    with open_desk(tmp_path) as desk, served(desk, region=colombo()) as site:
        tell(desk, *jam(0, "Borella"), said(30, "amal", "clear", "Borella"))
        tell(desk, said(40, "chamari", None, "Wellawatte", incident="accident", text="A lorry hit a bus"))
        tell(desk, *jam(45, "Wellawatte", "standstill"), said(50, "dilan", "heavy", "Kandy"))
        site.desk = desk
        site.find = lambda **query: site.http.get("/api/incidents", params=query).raise_for_status().json()
        site.id = lambda **query: site.find(**query)["incidents"][0]["id"]
        site.story = lambda name: site.http.get(f"/api/incidents/{name}").raise_for_status().json()
        site.post = lambda path, **body: site.http.post(f"/api/{path}", json=body or None).raise_for_status().json()
        yield site


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ({}, ["jam Kandy", "jam Wellawatte", "accident Wellawatte", "jam Borella"]),
        ({"status": ["cleared", "confirmed"]}, ["jam Wellawatte", "jam Borella"]),
        ({"type": "accident"}, ["accident Wellawatte"]),
        ({"road": "galle road", "type": "jam"}, ["jam Wellawatte"]),
        ({"level": "standstill"}, ["jam Wellawatte"]),
        ({"bbox": "80,7,81,8"}, ["jam Kandy"]),
        ({"since": "2024-03-04T06:40", "until": "2024-03-04T06:41"}, ["jam Borella"]),
        ({"since": "2024-03-05"}, []),
        ({"q": "LORRY"}, ["accident Wellawatte"]),
        ({"q": "zeppelin"}, []),
    ],
)
def test_incidents_are_found_by_time_status_type_road_area_and_words(site, query, found):
    page = site.find(**query)
    assert [f"{each['type']} {each['place']}" for each in page["incidents"]] == found
    assert page["total"] == len(found)


def test_they_come_in_pages_with_facets_or_as_a_file(site):
    first = site.find(limit=2, type="jam", facets=True)
    rest = site.find(limit=2, type="jam", cursor=first["next"])
    assert first["incidents"] + rest["incidents"] == site.find(type="jam")["incidents"] and rest["next"] is None
    assert first["facets"]["type"] == [{"value": "jam", "count": 3}, {"value": "accident", "count": 1}]
    assert first["facets"]["road"] == [{"value": "Galle Road", "count": 1}]
    table = site.http.get("/api/incidents/export?type=jam").text
    assert [row["place"] for row in csv.DictReader(table.splitlines())] == ["Borella", "Wellawatte", "Kandy"]


@pytest.mark.parametrize("box", ["1,2,3", "a,b,c,d", "81,7,80,8", "nan,0,1,1", "0,0,1,91"])
def test_a_box_that_is_none_is_refused(site, box):
    assert "west,south,east,north" in site.http.get("/api/incidents", params={"bbox": box}).json()["detail"]


def test_a_story_has_the_posts_and_the_alerts_from_first_to_last(site):
    story = site.story(site.id(place="Borella"))
    assert [post["level"] for post in story["reports"]] == ["heavy", "heavy", "clear"]
    assert [alert["rule"] for alert in story["alerts"]] == ["jam", "cleared"]
    assert site.http.get("/api/incidents/nothing").status_code == 404


@pytest.mark.parametrize(
    ("place", "action", "status"),
    [("Kandy", "confirm", "confirmed"), ("Kandy", "close", "cleared"), ("Borella", "reopen", "confirmed")],
)
def test_a_status_is_changed_and_changed_back(site, place, action, status):
    before = site.story(name := site.id(place=place))["status"]
    done = site.post(f"incidents/{name}/{action}")
    assert site.story(name)["status"] == status
    assert site.post(f"actions/{done['id']}/undo")["undone"]
    assert site.story(name)["status"] == before != status
    assert site.http.post(f"/api/actions/{done['id']}/undo").status_code == 400


def test_incidents_are_merged_split_and_entered(site):
    kandy, galle = site.id(place="Kandy"), site.id(place="Wellawatte", type="jam")
    stray = site.story(kandy)["posts"]
    site.post(f"incidents/{kandy}/merge", into=galle)
    assert (site.story(kandy)["merged_into"], site.story(galle)["people"]) == (galle, 3)
    assert [action["kind"] for action in site.story(galle)["actions"]] == ["merge"]
    assert site.story(site.post(f"incidents/{galle}/split", posts=stray)["other"])["place"] == "Kandy"

    entered = site.story(site.post("incidents", type="flood", name="Nugegoda", direction="both")["incident"])
    assert (entered["type"], entered["status"], entered["direction"]) == ("flood", "confirmed", "both")
    assert site.http.post("/api/incidents", json={"type": "flood"}).status_code == 400
    assert site.http.post(f"/api/actions/{2**70}/undo").status_code == 422


def test_a_visitor_reads_neither_notes_nor_hidden_posts(site):
    name = site.id(place="Wellawatte", type="jam")
    site.post(f"incidents/{name}/note", note="Ring the sergeant")
    site.post("muted", author="binu")
    assert "sergeant" in str(site.story(name)) and "binu" in str(site.story(name))
    with served(site.desk, web={"public": True}, token="secret") as public:
        story = public.http.get(f"/api/incidents/{name}").raise_for_status().text
        assert "sergeant" not in story and "binu" not in story
        assert public.http.post(f"/api/incidents/{name}/close").status_code == 401


def test_the_websocket_gives_the_open_incidents_and_then_each_change(site):
    with site.socket() as socket:
        assert {each["place"] for each in heard(socket)["incidents"]} == {"Wellawatte", "Kandy"}
        tell(site.desk, silence(600))
        assert [each["status"] for each in heard(socket)["incidents"]].count("expired") == 3
    with site.socket() as socket:
        assert heard(socket)["incidents"] == []
    then = site.http.get("/api/moment?at=2024-03-04T06:45").json()["incidents"]
    assert [(each["place"], each["status"]) for each in then] == [("Borella", "confirmed")]
