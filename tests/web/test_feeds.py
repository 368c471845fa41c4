"""The live feeds. Waze's needs surveyed roads, so they are tried on an invented town that has them."""

from functools import cache
from itertools import pairwise

import pytest
from lxml import etree

from roadpulse.model.annotated import Spot
from roadpulse.pipeline.annotations import Lanes, Place
from tests.annotators.region.towns import TOWN, region_of, road
from tests.events import said, silence
from tests.web.sites import colombo, jam, open_desk, served, tell

ODD_NAME = "</street><a>& ශ්\u200dරී Road"
BEND = (36.10, 0.02), (36.11, 0.03), (36.12, 0.02)

town = cache(lambda: region_of([*TOWN, road("Bend Road", *BEND), road(ODD_NAME, (36.2, 0), (36.21, 0))]))


@pytest.fixture
def desk(tmp_path):
    with open_desk(tmp_path) as desk:
        yield desk


@pytest.fixture
def http(desk):
    with served(desk, region=town()) as server:
        yield server.http


def corner(level=None, *, road="Coast Road", lat=0.0002, lon=36.02, precision_m=80):
    return Spot(f"{road} at Harriet Okoro Avenue", lat, lon, precision_m, level, road)


def stretch(level=None, *, shape=((36.00, 0), (36.02, 0)), road="Coast Road", name="Between A and B"):
    return Spot(name, 0, 36.01, 1100, level, road, shape)


def two(spot, *more, minute=0, **post):
    """Two people's word, which confirms an incident."""
    posts = [said(minute + number, author, spot.level, spot, **post) for number, author in enumerate(["amal", "binu"])]
    posts[0].annotations += more
    return posts


def waze(http, **query):
    return [each["incident"] for each in http.get("/api/cifs.json", params=query).json()["incidents"]]


def line_of(incident):
    numbers = list(map(float, incident["polyline"].split()))
    return list(zip(numbers[1::2], numbers[::2], strict=True))


def features(http, feed="conditions"):
    return http.get(f"/api/{feed}.geojson").json()["features"]


@pytest.mark.parametrize("feed", ["incidents", "conditions"])
def test_geojson_has_points_and_lines_until_they_expire(desk, http, feed):
    assert features(http, feed) == []
    tell(desk, *jam(0, "Borella", id="first"), said(2, "chamal", "heavy", stretch("heavy")))
    reply = http.get(f"/api/{feed}.geojson")
    spot, line = reply.json()["features"]
    assert reply.headers["content-type"] == "application/geo+json"
    assert spot["geometry"] == {"type": "Point", "coordinates": [79.8778, 6.9147]}
    assert line["geometry"] == {"type": "LineString", "coordinates": [[36.00, 0], [36.02, 0]]}
    stated = {"place": "Borella", "level": "heavy", "people": 2, "precision_m": 300, "invented": False}
    assert spot["properties"] | stated | {"expires": "2024-03-04T02:31:00Z"} == spot["properties"]
    assert spot["properties"]["posts"][0] == "first"
    tell(desk, silence(93))
    assert features(http, feed) == []


def test_the_incidents_feed_has_a_crash_apart_from_its_jam_and_nothing_planned(desk, http):
    tell(desk, *jam(0, "Borella", incident="accident"), said(2, "c", None, "Kandy", incident="event", status="planned"))
    assert sorted(each["properties"]["type"] for each in features(http, "incidents")) == ["accident", "jam"]


def test_waze_gets_a_jam_and_its_cause_on_the_road_itself_in_json_and_in_xml(desk, http):
    tell(desk, *two(corner("heavy"), incident="flood"))
    flood, heavy = sorted(waze(http), key=lambda each: each["type"])
    assert heavy == {
        "id": http.get("/api/incidents?type=jam").json()["incidents"][0]["id"],
        "type": "JAM",
        "subtype": "JAM_HEAVY_TRAFFIC",
        "description": "Heavy traffic, reported on social media",
        "street": "Coast Road",
        "polyline": heavy["polyline"],
        "direction": "BOTH_DIRECTIONS",
        "starttime": "2024-03-04T04:00:00+03:00",
        "updatetime": "2024-03-04T04:01:00+03:00",
        "endtime": "2024-03-04T05:31:00+03:00",
    }
    assert len(line_of(heavy)) > 2 and all(lat == 0 and abs(lon - 36.02) < 0.0005 for lon, lat in line_of(heavy))
    assert flood["subtype"] == "HAZARD_WEATHER_FLOOD"
    root = etree.fromstring(http.get("/api/cifs.xml").content)
    assert [{**each.attrib, **{part.tag: part.text for part in each}} for each in root] == waze(http)


def test_a_stretch_follows_the_roads_bends_in_short_steps(desk, http):
    tell(desk, *two(stretch("heavy", shape=BEND[::2], road="Bend Road")))
    (line,) = map(line_of, waze(http))
    assert BEND[1] in line and {line[0], line[-1]} == set(BEND[::2])
    assert max(abs(complex(*one) - complex(*other)) for one, other in pairwise(line)) < 0.001


@pytest.mark.parametrize(
    ("direction", "ends"),
    [("eastbound", [36.00, 36.02]), ("westbound", [36.02, 36.00]), ("northbound", None), ("inbound", None)],
)
def test_a_line_runs_the_way_of_the_traffic_or_is_left_out(desk, http, direction, ends):
    tell(desk, *two(stretch("heavy"), direction=direction))
    found = [(each["direction"], [line_of(each)[0][0], line_of(each)[-1][0]]) for each in waze(http)]
    assert found == ([("ONE_DIRECTION", ends)] if ends else [])


@pytest.mark.parametrize(
    "posts",
    [
        [said(0, "amal", "heavy", corner("heavy"))],
        two(corner("heavy", precision_m=600)),
        two(corner("heavy", lat=0.001)),
        two(corner("heavy", road="Mill Lane")),
        two(stretch("heavy", shape=((36.00, 0), (36.01, 0.001), (36.02, 0)))),
        two(stretch("heavy", name="Coast Road")),
        two(stretch(), incident="accident"),
        two(corner(), incident="roadworks", status="planned"),
    ],
    ids=["unconfirmed", "vague", "off the road", "another road", "strays", "whole road", "somewhere along", "planned"],
)
def test_waze_is_told_nothing_that_is_not_sure_and_exact(desk, http, posts):
    tell(desk, *posts)
    assert http.get("/api/incidents").json()["total"] == 1 and waze(http) == []


def test_a_region_that_was_not_surveyed_gives_waze_nothing(desk):
    atlas = colombo().atlas
    shape = atlas.plane.shape(atlas.spine(list(atlas.names).index("Ward Place")))
    tell(desk, *two(stretch(shape=shape, road="Ward Place"), incident="closure"))
    with served(desk, region=colombo()) as server:
        assert features(server.http, "incidents") and waze(server.http, precision_m=5000) == []


@pytest.mark.parametrize(
    ("more", "kind"), [([], "ROAD_CLOSED"), ([Lanes(0, 1, "1")], "HAZARD"), ([Place(0, 1, "toward")], "HAZARD")]
)
def test_a_road_is_closed_only_with_no_word_of_some_lanes_or_of_one_side(desk, http, more, kind):
    tell(desk, *two(stretch(), *more, incident="closure"))
    assert [each["type"] for each in waze(http)] == [kind]


def test_a_streets_name_stays_text_in_xml(desk, http):
    tell(desk, *two(corner("heavy", road=ODD_NAME, lon=36.205)))
    assert etree.fromstring(http.get("/api/cifs.xml").content).findtext("*/street") == ODD_NAME


def test_invented_posts_are_marked_in_geojson_and_withheld_from_waze(desk):
    tell(desk, *two(corner("heavy")))
    with served(desk, region=town(), invented=True) as server:
        assert [each["properties"]["invented"] for each in features(server.http, "incidents")] == [True]
        assert waze(server.http) == []
        assert len(etree.fromstring(server.http.get("/api/cifs.xml").content)) == 0
