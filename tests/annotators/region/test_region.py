import json
import os
import runpy
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roadpulse.annotators.region import aliases, append_alias, building, file, index, load_region, names
from roadpulse.annotators.region.index import StoredIndex, index_names
from roadpulse.annotators.region.region import BUILT_IN, Region
from roadpulse.model.errors import NotFoundError
from roadpulse.pipeline.errors import InputError, SetupError
from tests.annotators.region.locating import located, only
from tests.annotators.region.towns import TOWN, place, region_of, road

COLOMBO = BUILT_IN / "colombo.region"


def test_none_is_no_region_and_a_wrong_name_says_how_to_build_one():
    assert load_region("none") is None
    with pytest.raises(SetupError, match=r'region build nairobi\.region --place "Nairobi"'):
        load_region("nairobi")


def test_loading_imports_no_heavy_library():
    script = "import sys, roadpulse.annotators.region as r; r.load_region('colombo'); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"spacy", "shapely", "osmium", "tzfpy", "httpx"} & set(modules)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"name,lat,lon\n", "is not a region"),
        (b"roadpulse region 2\n", "format 2.*Upgrade"),
        (COLOMBO.read_bytes()[:5000], "damaged"),
        (b"roadpulse region 1\n" + zlib.compress(b"\x01"), "damaged"),
    ],
    ids=["other", "newer", "cut", "wrong"],
)
def test_a_file_that_cannot_be_loaded_is_refused_with_the_cause(tmp_path, content, message):
    (tmp_path / "x").write_bytes(content)
    with pytest.raises(SetupError, match=message):
        load_region(str(tmp_path / "x"))


def test_a_region_with_an_index_of_another_version_is_indexed_again():
    stored = msgspec.structs.replace(file.read(COLOMBO), index_version=0, index=msgspec.Raw(b"\x01"))
    assert Region(stored).search("colpetty")[0].name == "Kollupitiya"


def test_a_region_of_the_first_format_opens_whole():
    region = load_region(str(Path(__file__).with_name("format-1.region")))
    assert (region.timezone, len(region.atlas.names)) == ("Africa/Nairobi", 12)
    assert region.search("b7") == [("Coast Road", "road", 0, 36.05)]
    assert region.atlas.crossing(0, region.index.exact("harrietokoroavenue")[0]).radius == 60
    assert only("[Coast Rd] & [Okoro Av]", region).spot == "Coast Road at Harriet Okoro Avenue"


def test_a_large_region_of_another_release_is_indexed_only_once(tmp_path, monkeypatch):
    monkeypatch.setattr(index, "user_cache_path", lambda name: tmp_path)
    monkeypatch.setattr(index, "SMALLEST_CACHED", 0)
    path = str(Path(__file__).with_name("format-1.region"))
    load_region(path)
    monkeypatch.setattr(index, "index_names", None)
    assert load_region(path).search("b7")[0].name == "Coast Road"


def test_a_file_that_expands_past_the_limit_is_refused_before_its_end(tmp_path, monkeypatch):
    monkeypatch.setattr(file, "MAX_BYTES", 2**20)
    (tmp_path / "x").write_bytes(b"roadpulse region 1\n" + zlib.compress(bytes(2**25))[:-100])
    with pytest.raises(SetupError, match="more than a region may, 1 MiB"):
        load_region(str(tmp_path / "x"))


@pytest.mark.parametrize(
    ("typed", "name"),
    [("Nugeg", "Nugegoda"), ("baththaramulla", "Battaramulla"), ("Gall Rd", "Galle Road"), ("fort", "Fort")],
)
def test_search_forgives_what_the_locator_forgives(typed, name):
    assert load_region("colombo").search(typed)[0].name == name


def test_search_puts_names_that_start_with_the_letters_before_other_names_that_do():
    region = region_of([place("Upton", "town", 36, 0, "Marley Town"), place("Marlow", "landmark", 36.1, 0)])
    assert [each.name for each in region.search("Marl")] == ["Marlow", "Upton"]


def test_a_region_knows_its_extent_and_has_a_title():
    region = region_of(TOWN)
    assert (region.contains(0.03, 36.07), region.contains(-0.5, 36)) == (True, False)
    region.name = "quezon-city"
    assert region.title == "Quezon City"


def test_an_alias_is_listed_and_removed_and_the_rest_of_its_file_stays(tmp_path):
    path = tmp_path / "aliases.txt"
    path.write_text("# Marsh = ours\nMarsh = Easterby\nmarsh = Saltmarsh\nBog = Marsh\nPump = 0.01, 36.01\n")
    region = region_of(TOWN, path)
    assert [(each.alias, each.name) for each in region.list_aliases()] == [
        ("marsh", "Saltmarsh"),
        ("Bog", "Marsh"),
        ("Pump", None),
    ]
    with pytest.raises(InputError, match='"Bog" stands for'):
        region.remove_alias("Marsh")
    region.remove_alias("bog")
    region.remove_alias("MARSH")
    assert path.read_text() == "# Marsh = ours\nPump = 0.01, 36.01\n"
    assert (region.has_alias("marsh"), region.has_alias("pump")) == (False, True)
    with pytest.raises(NotFoundError):
        region.remove_alias("Marsh")


@pytest.mark.parametrize("name", ["Hospital", "Saltmarsh"])
def test_an_ignored_name_is_neither_located_nor_unknown(tmp_path, name):
    append_alias(tmp_path / "aliases.txt", name, ignore=True)
    cas = located(f"jam at [the {name}]", region_of(TOWN, tmp_path / "aliases.txt"))
    assert [type(each).__name__ for each in cas.annotations] == ["Place"]


@pytest.mark.parametrize(("mapped", "written"), [("Fern Trail", "Fern Tl"), ("FERN TL NW", "Fern Trail")])
def test_an_alias_can_add_a_street_word_of_the_posts_or_of_the_map(tmp_path, mapped, written):
    (tmp_path / "aliases.txt").write_text("Tl = Trail\n")
    region = region_of([road(mapped, (36, 0), (36.02, 0), rank=5)], tmp_path / "aliases.txt")
    assert only(f"[{written}]", region).name == mapped


def test_colombo_is_up_to_date_with_its_source_and_the_word_lists():
    stored = file.read(COLOMBO)
    assert msgspec.msgpack.decode(stored.index, type=StoredIndex) == index_names(stored.features)
    source = runpy.run_path(str(Path(__file__).parents[3] / "regions/colombo/build.py"))
    region = Region(stored)
    for _, spellings, steps in [*source["entries"]("places.txt"), *source["entries"]("roads.txt")]:
        assert all(region.index.exact(names.key(name)) for name in spellings), spellings
        if len(steps) == 1 and steps != ["GeoNames"]:
            centres = [region.atlas.spot(at).centre for at in region.index.exact(names.key(spellings[0]))]
            assert source["lon_lat"](steps[0]) in map(region.atlas.plane.lon_lat, centres), spellings


def test_matches_gives_the_longest_known_names():
    tokens = [
        "jam",
        "on",
        "galle",
        "rd.",
        "near",
        "ja",
        "-",
        "ela",
        ",",
        "galle",
        ",",
        "road",
        "st",
        ".",
        "peter",
        "'s",
    ]
    assert load_region("colombo").matches(tokens) == [
        (2, 4, "road"),
        (5, 8, "suburb"),
        (9, 10, "town"),
        (12, 16, "landmark"),
    ]


@pytest.mark.parametrize("text", ["salt", "SALTMARSH", "Saltmarrsh"])
def test_search_finds_a_name_that_is_begun_or_misspelled(text):
    assert region_of(TOWN).search(text, 1) == [("Saltmarsh", "suburb", 0.002, 36.05)]


def test_a_road_in_two_carriageways_and_with_a_gap_has_one_spine():
    pieces = [((36, 0), (36.01, 0)), ((36.01, 0.0002), (36, 0.0002)), ((36.03, 0.01), (36.02, 0), (36.012, 0))]
    atlas = region_of([road("Ring Road", *piece) for piece in pieces]).atlas
    spine = sorted(map(atlas.plane.lon_lat, atlas.spine(0)))
    assert atlas.names == ["Ring Road"]
    assert (spine[0][0], spine[-1]) == (36, (36.03, 0.01))
    assert (36.02, 0) in spine


def test_colombos_basemap_has_land_water_roads_and_labels():
    features = load_region("colombo").basemap()["features"]
    assert {"land", "water", "river", "road", "town", "suburb"} <= {each["properties"]["kind"] for each in features}
    assert len(json.dumps(features)) < 300_000


def test_a_large_basemap_keeps_the_best_known(monkeypatch):
    monkeypatch.setattr(building, "MOST_LABELS", 1)
    monkeypatch.setattr(building, "MOST_ROAD_POINTS", 2)
    features = region_of([*TOWN, place("Capital", "town", 36, 0)]).basemap()["features"]
    assert [each["properties"]["name"] for each in features] == ["Coast Road", "Capital"]


def test_an_alias_takes_effect_at_once():
    region = region_of(TOWN)
    region.add_alias("The Marsh", name="saltmarsh")
    region.add_alias("Old Pump", lat=0.01, lon=36.01)
    assert region.matches(["the", "marsh", "old", "pump", "old"]) == [(0, 2, "suburb"), (2, 4, "landmark")]
    assert region.search("old pump") == [("Old Pump", "landmark", 0.01, 36.01)]


def test_aliases_from_many_threads_are_all_kept():
    region = region_of(TOWN)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: region.add_alias(f"gate {number}", lat=0, lon=36), range(300)))
    assert all(region.matches(["gate", str(number)]) for number in range(300))


def test_a_changed_alias_file_is_read_again(tmp_path, caplog):
    path = tmp_path / "aliases.txt"
    region = region_of(TOWN, path)
    path.write_bytes("\ufeff# Ours\r\nMarsh = Saltmarsh  # the usual".encode())
    append_alias(path, "Pump", lat=0.01, lon=36.01)
    region.refresh()
    assert [region.search(text)[0].name for text in ("marsh", "pump")] == ["Saltmarsh", "Pump"]
    path.write_text("Marsh = Nowhere\nPump = Easterby\n")
    os.utime(path, (1, 1))
    region.refresh()
    assert (region.search("marsh"), region.search("pump")[0].name) == ([], "Easterby")
    assert "line 1" in caplog.text


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("Marsh Saltmarsh", "alias = known name"),
        ("Marsh = Saltmars", 'Did you mean "Saltmarsh"'),
        ("Marsh = 136.0, 0.5", "latitude first"),
        ("Marsh = 36.0, 0.5", "far from the region"),
        ("Marsh =", "needs either"),
        ("= Saltmarsh", "needs a letter"),
    ],
)
def test_a_bad_alias_is_refused_at_the_start_with_its_line(tmp_path, line, message):
    (tmp_path / "aliases.txt").write_text(f"\n{line}\n")
    with pytest.raises(SetupError, match=f"line 2: .*{message}"):
        region_of(TOWN, tmp_path / "aliases.txt")


@given(st.text(max_size=30))
def test_any_alias_is_one_line_that_reads_back_or_is_refused(tmp_path_factory, text):
    path = tmp_path_factory.mktemp("aliases") / "aliases.txt"
    try:
        append_alias(path, text, name="Saltmarsh")
    except InputError:
        assert not names.key(text)
        return
    (line,) = path.read_text(encoding="utf-8").splitlines()
    taught = aliases.parse(line)
    assert (names.key(taught.alias), taught.name) == (names.key(text), "Saltmarsh")
