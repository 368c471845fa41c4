import csv
import io
import json
import re

import pytest
import shapely
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from msgspec import json as fast_json

from roadpulse.cli.main import main
from roadpulse.consumers import exports
from roadpulse.model.annotated import Spot
from roadpulse.pipeline.cas import to_annotated_post
from roadpulse.reader.recordings import Recordings
from tests.events import said
from tests.programs import roadpulse
from tests.web.sites import jam, open_desk, tell

FORMULA = '=HYPERLINK("https://a.example", "jam")'
formats = pytest.mark.parametrize("format", ["jsonl", "csv", "geojson"])


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """Its desk is still running."""
    with open_desk(tmp_path_factory.mktemp("export")) as desk:
        tell(
            desk,
            said(0, "amal", "heavy", ["Borella", "Maradana"], id="1", text=FORMULA),
            said(1, "binu", "heavy", "Borella", id="2", text='Jam, "again" 😩\r\nතදබදය &amp;'),
            said(2, "chamal", id="3", text="Lunch"),
            said(3, "@dilan", incident="flood", id="4", text="Water everywhere", original_id="0"),
            said(24 * 60, "amal", "clear", "Borella", id="5"),
        )
        yield desk.store.path


def export(store, *options):
    result = CliRunner().invoke(main, ["export", "--store", str(store), *options], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout_bytes


def lines(store, *options):
    return [json.loads(line) for line in export(store, *options).splitlines()]


def rows(written):
    return list(csv.DictReader(io.StringIO(written.decode("utf-8-sig"), newline="")))


def test_reports_come_as_lines_of_annotate_while_a_desk_has_the_store(store):
    printed = [json.loads(line) for line in roadpulse("export", "--store", store, check=True).stdout.splitlines()]
    first = said(0, "amal", "heavy", ["Borella", "Maradana"], id="1", text=FORMULA)
    assert [line["id"] for line in printed] == ["1", "2", "4", "5"]
    assert printed[0] == json.loads(fast_json.encode(to_annotated_post(first)))


def test_csv_has_the_main_location_and_no_formula(store):
    first, second, third, _ = rows(export(store, "--format", "csv"))
    assert (first["text"], third["author"]) == (f"'{FORMULA}", "'@dilan")
    assert second["text"] == 'Jam, "again" 😩\r\nතදබදය &amp;'
    assert [first[name] for name in ("place", "lat", "precision_m", "other_places", "report", "planned")] == [
        *("Borella", "6.9147", "300", "Maradana", "true", "false")
    ]
    assert (third["place"], third["lat"]) == ("", "")


def test_geojson_is_lon_lat_and_pins_no_report_that_has_no_place(store):
    first, _, third, _ = json.loads(export(store, "--format", "geojson"))["features"]
    assert (first["geometry"], third["geometry"]) == ({"type": "Point", "coordinates": [79.8778, 6.9147]}, None)
    assert first["properties"]["precision_m"] == 300
    assert json.loads(export(store, "--format", "geojson", "--place", "Nowhere"))["features"] == []


def test_alerts_come_in_each_format(store):
    (alert,) = lines(store, "--alerts")
    (row,) = rows(export(store, "--alerts", "--format", "csv"))
    (feature,) = json.loads(export(store, "--alerts", "--format", "geojson"))["features"]
    assert (alert["rule"], alert["posts"]) == ("jam", ["1", "2"])
    assert (row["id"], row["message"], json.loads(row["posts"])) == (alert["id"], alert["message"], ["1", "2"])
    assert feature["geometry"]["coordinates"] == [alert["lon"], alert["lat"]]
    assert lines(store, "--alerts", "--rule", "surge") == []


@pytest.mark.parametrize(
    ("options", "ids"),
    [
        ("--until 2024-03-04", "124"),
        ("--since 2024-03-05", "5"),
        ("--since 2024-03-04T06:31 --until 2024-03-04T06:33", "2"),
        ("--since 2024-03-04T01:01Z", "245"),
        ("--place Maradana", "1"),
        ("--level clear --level heavy", "125"),
        ("--incident flood", "4"),
        ("--search water", "4"),
    ],
)
def test_filters_choose_reports_with_times_in_the_regions_zone(store, options, ids):
    assert "".join(line["id"] for line in lines(store, *options.split())) == ids


@pytest.mark.parametrize(
    ("options", "code", "cause"),
    [("", 1, "There is no store"), ("--rule jam", 2, "goes with --alerts")],
)
def test_a_mistake_is_explained_and_makes_no_store(tmp_path, options, code, cause):
    result = CliRunner().invoke(main, ["export", "--store", str(tmp_path / "a.db"), *options.split()])
    assert (result.exit_code, cause in result.stderr, list(tmp_path.iterdir())) == (code, True, [])


def test_a_date_that_could_be_read_two_ways_is_refused(store):
    result = CliRunner().invoke(main, ["export", "--store", str(store), "--since", "04/03/2024"])
    assert (result.exit_code, "is not a time" in result.stderr) == (1, True)


words = st.text(st.sampled_from("'=+-@\t\r\n\",;& aප😩\0"), min_size=1, max_size=8).filter(str.strip)


@formats
@given(texts=st.lists(words, min_size=1, max_size=3))
def test_an_export_reads_back_as_the_same_posts(tmp_path_factory, format, texts):
    cases = [
        said(minute, "-amal", "heavy", "Borella" if minute else None, id=f"={minute}", text=text, original_id="+9")
        for minute, text in enumerate(texts)
    ]
    cases[0].results["mine"] = {"text": "Not the post's"}
    path = tmp_path_factory.getbasetemp() / f"export.{format}"
    with path.open("wb") as file:
        exports.write(
            file, [fast_json.encode(to_annotated_post(cas)).decode() for cas in cases], exports.REPORTS, format
        )
    assert [post for batch in Recordings([path]).in_file_order() for post in batch] == [cas.post for cas in cases]
    if format == "csv":
        assert not any(cell.startswith(tuple("=+-@\t\r")) for row in rows(path.read_bytes()) for cell in row.values())


def test_long_ids_outlive_a_spreadsheet(tmp_path):
    cas, output = said(0, "amal", "heavy", id="1764000000000000123", original_id="1764000000000000001"), io.BytesIO()
    exports.write(output, [fast_json.encode(to_annotated_post(cas)).decode()], exports.REPORTS, "csv")
    saved, rounded = re.subn(rb"(?<=[\n,])1764\d{15}(?=,)", b"1.764E+18", output.getvalue())
    (tmp_path / "saved.csv").write_bytes(saved)
    assert (rounded, list(Recordings([tmp_path / "saved.csv"]).in_file_order())) == (2, [[cas.post]])


@formats
def test_each_record_is_written_before_the_next_is_read(format):
    output, sizes = io.BytesIO(), []

    def source():
        for cas in jam(0, "Borella"):
            yield fast_json.encode(to_annotated_post(cas)).decode()
            sizes.append(output.tell())

    exports.write(output, source(), exports.REPORTS, format)
    assert 0 < sizes[0] < sizes[1]


def test_incidents_come_in_every_format_with_their_lines(tmp_path):
    line = [[79.85, 6.9], [79.855, 6.89], [79.86, 6.87]]
    stretch = Spot("=Galle Road", 6.89, 79.855, 900, "heavy", "Galle Road", tuple(map(tuple, line)))
    with open_desk(tmp_path) as desk:
        tell(desk, *(said(n, name, "heavy", stretch, id=name) for n, name in enumerate(["amal", "binu"])))
        tell(desk, said(2, "chamal", None, "Kandy", incident="accident", id="chamal"))
        store = desk.store.path
        jammed, crash = lines(store, "--incidents")
        assert [(each["type"], each["posts"], each["shape"]) for each in (jammed, crash)] == [
            ("jam", ["amal", "binu"], line),
            ("accident", ["chamal"], None),
        ]
        features = json.loads(export(store, "--incidents", "--format", "geojson"))["features"]
        assert [(each["geometry"], each["properties"]) for each in features] == [
            ({"type": "LineString", "coordinates": line}, jammed),
            ({"type": "Point", "coordinates": [80.6337, 7.2906]}, crash),
        ]
        table = rows(export(store, "--incidents", "--format", "csv"))
        assert [(row["id"], row["place"]) for row in table] == [(jammed["id"], "'=Galle Road"), (crash["id"], "Kandy")]
        drawn = [shapely.from_wkt(row["geometry"]) for row in table]
        assert drawn == [shapely.LineString(line), shapely.Point(80.6337, 7.2906)]
        for chosen in (["--incident", "jam"], ["--level", "heavy"], ["--status", "confirmed", "--incident", "jam"]):
            assert lines(store, "--incidents", *chosen) == [jammed]
        assert lines(store, "--incidents", "--place", "Kandy") == [crash]
        assert lines(store, "--incidents", "--status", "cleared") == []
        assert lines(store, "--incidents", "--since", "2024-03-06") == []


def test_a_day_is_that_of_the_stores_own_region(tmp_path):
    (tmp_path / "posts.csv").write_text("id,created_at,text\n1,2025-03-03T20:00:00Z,Heavy traffic at Borella\n")
    roadpulse("replay", "posts.csv", "--no-serve", "--store", "s.db", "--region", "none", cwd=tmp_path, check=True)
    day = "export", "--store", "s.db", "--since", "2025-03-04"
    assert [bool(roadpulse(*day, *more, cwd=tmp_path).stdout) for more in ([], ["--region", "colombo"])] == [
        False,
        True,
    ]
