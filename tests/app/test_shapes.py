import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roadpulse.app.shapes import MAX_BYTES, read_shapes
from roadpulse.app.watches import make_watch
from roadpulse.model.annotated import Spot
from roadpulse.model.errors import MalformedError
from roadpulse.model.watches import Shape
from roadpulse.store.scope import GeoScope

LINE = [(79.85, 6.9), (79.86, 6.91), (79.87, 6.9)]
POINTS = "".join(f'<trkpt lat="{lat}" lon="{lon}"><ele>4</ele></trkpt>' for lon, lat in LINE)
GPX = f"""<gpx xmlns="http://www.topografix.com/GPX/1/1"><wpt lat="7" lon="80"><name>Café</name></wpt>
    <trk><trkseg>{POINTS}</trkseg><trkseg/></trk></gpx>"""
FEATURE = {"type": "Feature", "properties": None, "geometry": {"type": "LineString", "coordinates": LINE}}


def geojson(type, coordinates):
    return json.dumps({"type": type, "coordinates": coordinates}).encode()


@pytest.mark.parametrize(
    "content",
    [
        GPX.encode(),
        GPX.encode("utf-8-sig"),
        GPX.encode("utf-16"),
        f'\n<?xml version="1.0" encoding="ISO-8859-1"?>{GPX}'.encode("latin-1"),
        f"<gpx><rte>{POINTS.replace('trkpt', 'rtept')}</rte></gpx>".encode(),
        json.dumps(FEATURE).encode("utf-8-sig"),
        json.dumps({"type": "FeatureCollection", "features": [FEATURE, {**FEATURE, "geometry": None}]}).encode(),
        geojson("MultiLineString", [[[*point, 12.5] for point in LINE], []]),
        geojson("LineString", [[*map(str, point)] for point in LINE]),
    ],
)
def test_a_route_reads_the_same_however_it_is_saved(content):
    assert read_shapes(content) == [Shape("LineString", LINE)]


def test_waypoints_count_when_there_is_no_track():
    assert read_shapes(b'<gpx><wpt lat="7" lon="80"/></gpx>') == [Shape("Point", [80, 7])]


def test_an_area_keeps_its_holes():
    rings = [[[-size, -size], [size, -size], [size, size], [-size, size]] for size in (0.2, 0.1)]
    scope = GeoScope(watch=make_watch("ring", None, shapes=read_shapes(geojson("Polygon", rings))))
    assert scope.covers([Spot("", 0.05, lon, 100, None) for lon in (0, 0.15, 0.3)]) == [False, True, False]


def test_a_long_track_keeps_only_its_bends():
    track = [[80 + step / 1e6, 7 + math.sin(step / 5000) / 100] for step in range(50_000)]
    (shape,) = read_shapes(geojson("LineString", track))
    assert 20 < len(shape.coordinates) < 200


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"lat,lon", "cannot be read as GPX or GeoJSON"),
        (b" " * (MAX_BYTES + 1), "10 MB at most"),
        (b"<kml/>", "not GPX"),
        (b"<gpx/>", "no point, line or area"),
        (b'<gpx><wpt lat="7,1" lon="80"/></gpx>', "needs lat and lon"),
        (b'<gpx><wpt lat="nan" lon="80"/></gpx>', "not longitude, then latitude"),
        (b'<!DOCTYPE gpx [<!ENTITY a "7">]><gpx><wpt lat="&a;" lon="80"/></gpx>', "DOCTYPE or entities"),
        (b"<gpx>" * 1000 + b"</gpx>" * 1000, "not XML that can be read"),
        (b'{"type":"Feature","geometry":' * 100_000, "nested too deeply"),
        (b'{"type":"Feature","geometry":' * 20 + b"null" + b"}" * 20, "nested too deeply"),
        (b'{"type":"Point","coordinates":' + b"[" * 100_000, "nested too deeply"),
        (geojson("Point", [80]), "length >= 2"),
        (geojson("Point", [8_889_000, 771_000]), "WGS 84"),
        (geojson("Circle", [80, 7]), "no type 'Circle'"),
        (geojson("MultiPoint", [[80, 7]] * 1001), "1,000 points, lines and areas"),
        (geojson("LineString", [[80 + step / 1e5, 7 + step % 2 / 10] for step in range(30_000)]), "10,000 bends"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_cause(content, cause):
    with pytest.raises(MalformedError, match=cause):
        read_shapes(content)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.sampled_from(["Point", "MultiPoint", "LineString", "Polygon", "MultiPolygon"]),
    st.recursive(
        st.lists(st.sampled_from([0, 1, 1e-7, 90, 180]), max_size=3), lambda inner: st.lists(inner, max_size=5)
    ),
)
def test_any_geometry_is_refused_or_can_be_watched(type, coordinates):
    try:
        shapes = read_shapes(geojson(type, coordinates))
    except MalformedError:
        return
    point = shapes[0].coordinates
    while not isinstance(point[0], float):
        point = point[0]
    assert GeoScope(watch=make_watch("any", None, shapes=shapes)).covers([Spot("", point[1], point[0], 10, None)]) == [
        True
    ]
