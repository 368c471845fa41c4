import pytest
from lxml import etree

from roadpulse.pipeline.annotations import Direction, Lanes, Location, Place
from tests.events import said, silence
from tests.web.sites import colombo, jam, open_desk, served, tell

STRETCH = ((79.849, 6.911), (79.856, 6.889))


@pytest.fixture
def desk(tmp_path):
    with open_desk(tmp_path) as desk:
        yield desk


@pytest.fixture
def http(desk):
    with served(desk, region=colombo()) as server:
        yield server.http


def along(cas, name="Galle Road between A and B", road="Galle Road", *more):
    cas.annotations += [Location(0, 1, name, 6.9, 79.852, 1500, "heavy", road, STRETCH), *more]
    return cas


def waze(http, **query):
    return [each["incident"] for each in http.get("/api/cifs.json", params=query).json()["incidents"]]


def features(http):
    return http.get("/api/conditions.geojson").json()["features"]


def test_geojson_has_each_condition_until_it_fades(desk, http):
    assert features(http) == []
    tell(desk, *jam(0, "Borella", id="first"), along(said(2, "chamal", "heavy")))
    reply = http.get("/api/conditions.geojson")
    spot, stretch = reply.json()["features"]
    assert reply.headers["content-type"] == "application/geo+json"
    assert spot["geometry"] == {"type": "Point", "coordinates": [79.8778, 6.9147]}
    assert stretch["geometry"] == {"type": "LineString", "coordinates": [[79.849, 6.911], [79.856, 6.889]]}
    stated = {"place": "Borella", "level": "heavy", "people": 2, "precision_m": 300, "invented": False}
    assert spot["properties"] | stated | {"expires": "2024-03-04T02:31:00Z"} == spot["properties"]
    assert spot["properties"]["posts"][0] == "first"
    tell(desk, silence(93))
    assert features(http) == []


def test_waze_gets_a_jam_and_its_cause_in_json_and_in_xml(desk, http):
    tell(desk, *jam(0, "Wellawatte", incident="flood"))
    heavy, flood = waze(http)
    assert heavy == {
        "id": heavy["id"],
        "type": "JAM",
        "subtype": "JAM_HEAVY_TRAFFIC",
        "description": "Heavy traffic, reported on social media",
        "street": "Galle Road",
        "polyline": "6.874000 79.861000",
        "direction": "BOTH_DIRECTIONS",
        "starttime": "2024-03-04T06:30:00+05:30",
        "updatetime": "2024-03-04T06:31:00+05:30",
        "endtime": "2024-03-04T08:01:00+05:30",
    }
    assert (flood["subtype"], flood["endtime"]) == ("HAZARD_WEATHER_FLOOD", "2024-03-04T12:30:00+05:30")
    assert flood["id"] != heavy["id"]
    root = etree.fromstring(http.get("/api/cifs.xml").content)
    assert [{**each.attrib, **{part.tag: part.text for part in each}} for each in root] == [heavy, flood]


def test_a_jam_keeps_its_id_and_its_start_for_as_long_as_it_lasts(desk, http):
    seen = []
    for minute, level in [(0, "moderate"), (50, "heavy"), (100, "standstill"), (400, "heavy")]:
        tell(desk, said(minute, f"driver{minute}", level, "Dehiwala"))
        seen += [(each["id"], each["starttime"][11:16]) for each in waze(http)]
    assert [start for _, start in seen] == ["06:30", "06:30", "06:30", "13:10"]
    assert [key == seen[0][0] for key, _ in seen] == [True, True, True, False]


def test_waze_is_not_told_of_what_is_vague_or_free_or_on_no_known_road(desk, http):
    tell(
        desk,
        said(0, "amal", "heavy", "Dehiwala", precision_m=1200),
        along(said(1, "binu", "heavy"), "Galle Road"),
        said(2, "chamal", "light", "Wellawatte"),
        said(3, "dilan", "heavy", "Borella"),
    )
    assert (len(features(http)), waze(http)) == (4, [])
    assert [each["polyline"] for each in waze(http, precision_m=1200)] == ["6.851000 79.866000"]


def test_a_jam_fills_its_stretch_but_a_crash_somewhere_along_it_is_vague(desk, http):
    tell(desk, along(said(0, "amal", "heavy", incident="accident")))
    assert [(each["type"], each["polyline"]) for each in waze(http)] == [
        ("JAM", "6.911000 79.849000 6.889000 79.856000")
    ]


@pytest.mark.parametrize(
    ("authors", "more", "closed"),
    [
        ("ab", [], True),
        ("a", [], False),
        ("ab", [Lanes(0, 1, "1")], False),
        ("ab", [Direction(0, 1, "north")], False),
        ("ab", [Place(0, 1, "toward")], False),
    ],
)
def test_a_road_is_closed_only_where_two_people_say_so_of_both_ways(desk, http, authors, more, closed):
    name = "Galle Road between A and B"
    tell(desk, *(along(said(0, author, incident="closure"), name, "Galle Road", *more) for author in authors))
    assert ("ROAD_CLOSED" in [each["type"] for each in waze(http)]) is closed


def test_a_streets_name_stays_text_in_xml(desk, http):
    tell(desk, along(said(0, "amal", "heavy"), "Somewhere", "</street><a>& ශ්\u200dරී"))
    assert etree.fromstring(http.get("/api/cifs.xml").content).findtext("*/street") == "</street><a>& ශ්\u200dරී"


def test_invented_posts_are_marked_in_geojson_and_withheld_from_waze(desk):
    tell(desk, *jam(0, "Wellawatte"))
    with served(desk, invented=True) as server:
        assert [each["properties"]["invented"] for each in features(server.http)] == [True]
        assert waze(server.http) == []
        assert len(etree.fromstring(server.http.get("/api/cifs.xml").content)) == 0


def test_the_feeds_are_described(http):
    paths = http.get("/api/openapi.json").json()["paths"]
    assert all(paths[f"/api/{name}"]["get"]["description"] for name in ("conditions.geojson", "cifs.json", "cifs.xml"))
