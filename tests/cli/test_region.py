import json
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

import osmium
import pytest
from click.testing import CliRunner

from roadpulse.annotators.region import load_region
from roadpulse.cli.main import main

NODES = {1: (36.80, -1.30), 2: (36.82, -1.30), 3: (36.81, -1.29), 4: (36.81, -1.28), 5: (36.812, -1.28)}
NODE_TAGS = {3: {"place": "suburb", "name": "Kilima", "name:sw": "Mtaa wa Kilima"}}
WAYS = {
    10: ([1, 2], {"highway": "primary", "name": "Acacia Road", "ref": "C 9", "old_name": "Depot Road"}),
    11: ([1, 3], {"highway": "footway", "name": "Goat Path"}),
    12: ([4, 5, 4], {}),
}
MALL = {"type": "multipolygon", "shop": "mall", "name": "Baobab Mall"}
KNOWN = [
    ("Acacia Road", "road", -1.3, 36.81),
    ("Kilima", "suburb", -1.29, 36.81),
    ("Baobab Mall", "landmark", -1.28, 36.811),
]


def osm_xml():
    def tags(labels):
        return "".join(f'<tag k="{key}" v="{value}"/>' for key, value in labels.items())

    def refs(nodes):
        return "".join(f'<nd ref="{node}"/>' for node in nodes)

    # Overpass puts the nodes last.
    parts = [f'<way id="{way}">{refs(nodes)}{tags(labels)}</way>' for way, (nodes, labels) in WAYS.items()]
    parts += [f'<relation id="20"><member type="way" ref="12" role="outer"/>{tags(MALL)}</relation>']
    parts += [f'<node id="{n}" lat="{y}" lon="{x}">{tags(NODE_TAGS.get(n, {}))}</node>' for n, (x, y) in NODES.items()]
    return f'<osm version="0.6">{"".join(parts)}</osm>'


def overpass(*, inline):
    def course(nodes):
        return {"geometry": [{"lon": NODES[n][0], "lat": NODES[n][1]} for n in nodes]} if inline else {"nodes": nodes}

    mall = {"center": {"lat": -1.28, "lon": 36.811}} if inline else {"members": [{"type": "way", "ref": 12}]}
    elements = [{"type": "way", "id": way, "tags": labels, **course(nodes)} for way, (nodes, labels) in WAYS.items()]
    elements += [{"type": "relation", "id": 20, "tags": MALL, **mall}]
    elements += [
        {"type": "node", "id": n, "lon": x, "lat": y, "tags": NODE_TAGS.get(n, {})} for n, (x, y) in NODES.items()
    ]
    return json.dumps({"elements": elements})


def geojson(*extra):
    items = [(labels, "LineString", [NODES[n] for n in nodes]) for nodes, labels in WAYS.values()]
    items += [(NODE_TAGS[3], "Point", [*NODES[3], 1700]), (MALL, "MultiPolygon", [[[NODES[4], NODES[5], NODES[4]]]])]
    features = [
        {"type": "Feature", "properties": labels, "geometry": {"type": kind, "coordinates": coordinates}}
        for labels, kind, coordinates in [*items, ({"name": None}, "Point", [0, 0]), *extra]
    ]
    return json.dumps({"type": "FeatureCollection", "features": features})


CSV = """name,lat,lon,kind,other_names
Acacia Road,-1.3,36.81,road,C 9;Depot Road
Kilima,-1.29,36.81,suburb,Mtaa wa Kilima
Baobab Mall,-1.28,36.811,,
"""
SAVED_CSV = """\ufeffOur places;;;;\r
\r
Longitude;Latitude;Name;Kind;Aliases\r
36,81;1,3° S;Acacia Road;Road;"C 9; Depot Road"\r
;;;;\r
36,81;−1,29; Kilima ;suburb;Mtaa wa Kilima\r
36,811;-1,28;Baobab Mall\r
"""


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments):
    return CliRunner().invoke(main, ["region", *map(str, arguments)], catch_exceptions=False)


def build_from(tmp_path, name, content, *options):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return run("build", "town.region", "--from", name, *options)


def assert_is_the_town(result):
    assert result.exit_code == 0, result.output
    region = load_region("town.region")
    assert [region.search(name, 1)[0] for name in ("c9", "mtaa wa kilima", "baobab mall")] == KNOWN
    assert region.search("depot rd", 1) == KNOWN[:1]
    assert (region.name, region.timezone, len(region.atlas.names)) == ("town", "Africa/Nairobi", 3)
    return region


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("map.osm", osm_xml()),
        ("map.xml", osm_xml()),
        ("body.json", overpass(inline=False)),
        ("geom.json", overpass(inline=True)),
        ("map.geojson", geojson()),
        ("places.csv", CSV),
        ("saved.csv", SAVED_CSV),
    ],
    ids=lambda value: value[:12],
)
def test_every_format_gives_the_same_town(tmp_path, name, content):
    assert_is_the_town(build_from(tmp_path, name, content))


def test_a_pbf_gives_it_too_with_its_credit(tmp_path):
    (tmp_path / "map.osm").write_text(osm_xml())
    with osmium.SimpleWriter("map.osm.pbf") as writer:
        for element in osmium.FileProcessor("map.osm"):
            writer.add(element)
    assert "OpenStreetMap" in assert_is_the_town(run("build", "town.region", "--from", "map.osm.pbf")).credit


def test_several_files_make_one_region_in_the_zone_that_is_given(tmp_path):
    (tmp_path / "more.csv").write_text("name,lat,lon\nOld Pump,-1.31,36.8\n")
    assert build_from(tmp_path, "map.osm", osm_xml(), "more.csv", "--timezone", "UTC").exit_code == 0
    assert load_region("town.region").timezone == "UTC"
    found = json.loads(run("search", "old p", "--region", "town.region").stdout)
    assert found == {"name": "Old Pump", "kind": "landmark", "lat": -1.31, "lon": 36.8}


def test_a_list_of_names_is_several_roads_and_an_address_is_a_street(tmp_path):
    both = {"highway": ["primary", "trunk"], "name": ["Fig Way", "Palm Way"]}, "LineString", [[36, 0], [36.1, 0]]
    shop = {"shop": "bakery", "name": "Crumbs", "addr:street": "Oven Lane"}, "Point", [36, 0.002]
    build_from(tmp_path, "map.geojson", geojson(both, shop))
    assert {"Fig Way", "Palm Way", "Oven Lane"} <= set(load_region("town.region").atlas.names)


def kinds_of(tmp_path, name, content):
    result = build_from(tmp_path, name, content)
    assert result.exit_code == 0, result.output
    atlas = load_region("town.region").atlas
    return {name: atlas.spot(at).kind for at, name in enumerate(atlas.names)}


def test_lists_written_as_strings_and_roads_drawn_as_areas_are_roads(tmp_path):
    def box(lat, width):
        return [[[36, lat], [36.01, lat], [36.01, lat + width], [36, lat + width], [36, lat]]]

    both = {"highway": "['primary', 'trunk']", "name": "['Fig Way', \"Jo's Way\"]"}, "LineString", [[36, 0], [36.1, 0]]
    tagged = {"highway": "residential", "name": "Elm Walk"}, "Polygon", box(0.1, 0.0002)
    thin, wide = (
        ({"name": "R DAS FLORES"}, "Polygon", box(0.2, 0.0002)),
        ({"name": "Oak Court"}, "Polygon", box(0.3, 0.01)),
    )
    kinds = kinds_of(tmp_path, "map.geojson", geojson(both, tagged, thin, wide))
    assert [kinds[name] for name in ("Fig Way", "Jo's Way", "Elm Walk", "R DAS FLORES")] == ["road"] * 4
    assert kinds["Oak Court"] == "landmark"
    assert load_region("town.region").search("elm walk")[0].lon == pytest.approx(36.005, abs=0.001)


def test_bridges_borders_and_distance_marks_are_read(tmp_path):
    more = """<way id="13"><nd ref="1"/><nd ref="4"/><tag k="highway" v="primary"/>
    <tag k="bridge:name" v="Iron Bridge"/></way>
    <node id="6" lat="-1.3" lon="36.81"><tag k="highway" v="milestone"/><tag k="distance" v="22"/></node>"""
    for number, name in (21, "Juu"), (22, "Kilima"):
        more += f"""<relation id="{number}"><member type="way" ref="10"/><member type="way" ref="12"/>
        <tag k="type" v="boundary"/><tag k="place" v="suburb"/><tag k="name" v="{name}"/></relation>"""
    kinds = kinds_of(tmp_path, "map.osm", osm_xml().replace("</osm>", f"{more}</osm>"))
    assert (kinds["Iron Bridge"], kinds["Juu"], kinds["km 22"]) == ("landmark", "suburb", "junction")
    assert load_region("town.region").search("kilima") == KNOWN[1:2]


def test_a_gtfs_feed_gives_its_stops_without_their_doors(tmp_path):
    stops = (
        "stop_id,stop_name,stop_lat,stop_lon,location_type\n1,Total,-1.3,36.8,0\n2,Depot,-1.2,36.8,1\n3,Stairs,,,3\n"
    )
    with zipfile.ZipFile("feed.zip", "w") as feed:
        feed.writestr("stops.txt", stops)
    assert kinds_of(tmp_path, "gtfs.zip", (tmp_path / "feed.zip").read_bytes()) == {
        "Total": "landmark",
        "Depot": "landmark",
    }


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "a,b\n1,2\n", "columns name, lat and lon"),
        ("a.csv", "name,lat,lon\nA,121.0,14.6\n", 'line 2: "121.0" is no latitude'),
        ("a.csv", "name,lat,lon\nA,1,5,36,8\n", "line 2: it has more cells"),
        ("a.csv", 'name,lat,lon\nA,1,36\n"B,1,36\nC,1,36\n', "quote"),
        ("a.csv", "name,lat,lon,kind\nA,1,36,shed\n", '"shed" is no kind'),
        ("a.csv", "name,lat,lon\n", "holds no road or place"),
        ("a.csv", "name,lat,lon\nCafé,1,36".encode("cp1252"), "Save it as UTF-8"),
        ("a.geojson", geojson(({"name": "A"}, "Point", [257000, 9856000])), "EPSG:4326"),
        ("a.geojson", geojson(({"name": "A"}, "LineString", [36, 1])), "feature 7"),
        ("a.json", geojson()[:200], "neither GeoJSON nor Overpass"),
        ("a.json", '{"elements": [], "remark": "runtime error: timed out"}', "incomplete"),
        ("a.json", '{"elements": [{"type": "node", "lat": 91, "lon": 0}]}', "lat"),
        ("a.osm", osm_xml()[:200], "cannot be read as OpenStreetMap"),
        ("a.osm.pbf", b"\0\0\0\x09nonsense", "cannot be read as OpenStreetMap"),
        ("a.csv", "name,lat,lon\nA,1,36\nB,0,0\nC,0,0\n", 'line 3 ("B"); a.csv, line 4 ("C"): at 0,0'),
        ("a.csv", "name,lat,lon\nA,1,36\nB,1.1,36\nC,36.1,1\n", 'line 4 ("C"): far from the rest'),
        ("a.csv", "name,lat,lon\nA,79.86,6.91\nB,79.87,6.92\n", "swapped"),
        ("a.csv", "name,lat,lon\nA,-46.63,-23.55\n", "swapped"),
        ("a.csv", "name,lat,lon\nA,1,36\nB,1.1,36.2\nTotal,2.1,72.2\n", 'line 4: "Total" sums up'),
        ("a.csv", "name,lat,lon\nA,1,36\nTotal,,\n", "sums up"),
        ("a.geojson", geojson(({"name": "A"}, "Point", [0, 0])), 'feature 7 ("A"): at 0,0'),
        ("a.zip", "nonsense", "zip file"),
        ("a.shp", "", "is built from"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_a_bad_file_gets_its_cause_and_writes_nothing(tmp_path, name, content, message):
    result = build_from(tmp_path, name, content)
    assert result.exit_code == 1
    assert message in result.stderr
    assert not (tmp_path / "town.region").exists()


def test_a_source_that_is_given_as_out_is_not_overwritten(tmp_path):
    (tmp_path / "a.csv").write_text(CSV)
    assert run("build", "a.csv", "--from", "a.csv").exit_code == 2
    assert (tmp_path / "a.csv").read_text() == CSV


class Services(BaseHTTPRequestHandler):
    """A stand-in for Nominatim and Overpass."""

    def do_GET(self):
        boxes = {"Kilima": ["-1.4", "-1.2", "36.7", "36.9"], "Kenya": ["-4.9", "4.6", "33.9", "41.9"]}
        name = parse_qs(urlsplit(self.path).query)["q"][0]
        self.reply(200, json.dumps([{"display_name": name, "boundingbox": boxes[name]}] if name in boxes else []), name)

    def do_POST(self):
        query = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())["data"][0]
        self.reply(429 if self.path == "/busy" else 200, overpass(inline=True), query)

    def reply(self, status, body, asked):
        self.server.requests.append((self.headers["User-Agent"], asked))
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def services():
    with HTTPServer(("127.0.0.1", 0), Services) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def fetch(services, place, path="/interpreter"):
    url = f"http://127.0.0.1:{services.server_port}"
    return run("build", "town.region", "--place", place, "--nominatim-url", url, "--overpass-url", url + path)


def test_a_place_is_fetched_in_two_requests_that_say_who_asks(services):
    assert "OpenStreetMap" in assert_is_the_town(fetch(services, "Kilima")).credit
    (first, _), (second, query) = services.requests
    assert first == second and first.startswith("roadpulse/")
    assert "[bbox:-1.4,36.7,-1.2,36.9]" in query


@pytest.mark.parametrize(
    ("place", "path", "message", "requests"),
    [("Atlantis", "/", "knows no town", 1), ("Kenya", "/", "too much to ask", 1), ("Kilima", "/busy", "is busy", 2)],
)
def test_the_services_are_not_asked_twice_or_for_too_much(services, place, path, message, requests):
    result = fetch(services, place, path)
    assert (result.exit_code, len(services.requests)) == (1, requests)
    assert message in result.stderr
