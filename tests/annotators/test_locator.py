import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roadpulse.annotators.locator import Locator
from roadpulse.annotators.region import load_region
from roadpulse.model.posts import Post
from roadpulse.pipeline.annotations import Location, Place, Verdict
from roadpulse.pipeline.cas import Cas
from tests.annotators.region.locating import LEVELS, ROLES, TOWN_REGION, located, metres, names, only, unknown
from tests.annotators.region.towns import TOWN, place, region_of, road

COLOMBO = load_region("colombo")


@pytest.mark.parametrize(
    "marked",
    [
        "[Coast Road] at [Harriet Okoro Avenue]",
        "[harriet okoro ave] at [COAST RD]",
        "[Coast Rd Okoro]",
        "[B7] [H. Okoro]",
        "[Coast Road] [Harriet] [Okoro]",
        "corner of [Coast Road] and [Okoro Ave]",
    ],
)
def test_two_roads_are_their_crossing_however_they_are_written(marked):
    location = only(marked)
    assert (location.name, location.road) == ("Coast Road at Harriet Okoro Avenue", "Coast Road")
    assert metres(location, 36.02, 0) < 2
    assert location.precision_m < 100


def test_a_crossing_with_a_name_goes_by_it():
    assert names("[Mill Lane] at [Harriet Okoro Avenue]") == names("[weavers cross]") == ["Weaver's Cross"]


@pytest.mark.parametrize(
    "marked",
    [
        "both [Coast Road] and [Harriet Okoro Avenue]",
        "[Coast Road] and [Harriet Okoro Avenue] are closed",
        "[Coast Road] or [Harriet Okoro Avenue]",
        "on [Coast Road] and on [Harriet Okoro Avenue]",
        "slow on [Coast Road:heavy] and [Harriet Okoro Avenue:heavy]",
        "[Nowhere Lane], [Coast Road] and [Harriet Okoro Avenue]",
        "na [Coast Road] e na [Harriet Okoro Avenue]",
    ],
)
def test_a_list_of_roads_is_no_crossing(marked):
    assert set(names(marked)) == {"Coast Road", "Harriet Okoro Avenue"}


def test_a_long_name_is_known_by_its_acronym():
    assert names("[EDLSCA Mill Lane]") == ["Eduardo de la Santa Cruz Avenue at Mill Lane"]


def test_a_road_near_a_landmark_is_that_part_of_the_road():
    location = only("[Coast Road] near [Quillfeather]")
    assert location.name == "Coast Road at Quillfeather Memorial College"
    assert metres(location, 36.07, 0) < 2


def test_part_of_a_name_counts_only_beside_the_road():
    assert names("[Quillfeather]") == []
    assert names("[Mill Lane] near [Quillfeather]") == ["Mill Lane"]
    assert unknown("[Mill Lane] near [Quillfeather]") == ["Quillfeather"]


def test_a_road_alone_is_as_vague_as_it_is_long():
    location = only("[Coast Road]")
    assert location.precision_m == pytest.approx(5560, abs=20)
    assert {location.shape[0], location.shape[-1]} == {(36.0, 0), (36.1, 0)}


@pytest.mark.parametrize(
    "marked",
    [
        "[Coast Road] from [Saltmarsh:from] to [Easterby:to]",
        "to [Saltmarsh:to] from [Easterby:from]",
        "[Coast Road] coming from [Easterby:toward] towards [Saltmarsh:toward]",
    ],
)
def test_two_ends_are_one_stretch_of_their_road(marked):
    location = only(marked)
    assert (location.name, location.road) == ("Coast Road between Easterby and Saltmarsh", "Coast Road")
    assert set(location.shape) == {(36.05, 0), (36.1, 0)}
    assert 2780 <= location.precision_m < 3500


def test_a_stretch_may_end_at_a_side_road():
    assert only("[Coast Road] from [Okoro Ave:from] to [Easterby:to]").shape[0] == (36.02, 0)


def test_ends_with_no_road_between_them_are_joined_straight():
    location = only("[Northgate:from] to [Easterby:to]")
    assert (location.name, location.road, len(location.shape)) == ("Easterby – Northgate", None, 2)


def test_a_road_may_be_called_by_its_ends():
    assert names("[Saltmarsh - Easterby road]") == ["Coast Road between Easterby and Saltmarsh"]


def test_where_traffic_is_heading_has_no_condition():
    assert names("[Saltmarsh] towards [Easterby:toward]") == ["Saltmarsh"]
    assert unknown("[Saltmarsh] towards [Easterby:toward]") == []


def test_each_spot_keeps_its_level_and_the_worst_is_first():
    locations = located("[Coast Road:clear] is fine, [Saltmarsh:heavy] is not").select(Location)
    assert [(each.name, each.level) for each in locations] == [("Saltmarsh", "heavy"), ("Coast Road", "clear")]


@pytest.mark.parametrize(
    "marked", ["[Coast Road] at [Saltmarsh] and [Easterby]", "[Saltmarsh] and [Easterby] on [Coast Road]"]
)
def test_several_places_share_one_road(marked):
    assert set(names(marked)) == {"Coast Road at Saltmarsh", "Coast Road at Easterby"}


def test_a_suburb_and_its_junction_are_one_key():
    suburb, junction = only("[Saltmarsh]"), only("[saltmarsh jn]")
    assert suburb.name == junction.name == "Saltmarsh"
    assert junction.precision_m < suburb.precision_m
    assert suburb.road == "Coast Road"


def test_a_place_and_the_road_through_it_share_an_id_and_another_road_there_has_its_own():
    posts = "[Wellawatte]", "[Galle Rd] at [Wellawatte]", "[Marine Drive] at [Wellawatte]"
    ids = [only(marked, COLOMBO).spot for marked in posts]
    assert ids == ["Galle Road at Wellawatte", "Galle Road at Wellawatte", "Marine Drive at Wellawatte"]


def test_equal_names_are_told_apart_by_the_rest_of_the_post():
    assert names("[Station Road] towards [Easterby:toward]") == ["Station Road (Easterby)"]
    assert names("[Station Road], [Northgate]") == ["Station Road (Northgate)"]
    assert (names("[Station Road]"), unknown("[Station Road]")) == ([], ["Station Road"])


def test_namesakes_in_one_suburb_go_by_their_neighbours():
    shops = [place("Bread Box", "landmark", lon, 0.001) for lon in (36.045, 36.069)]
    region = region_of([*TOWN, *shops, place("Old Mint", "landmark", 36.044, 0.001)])
    assert {name for name in region.atlas.names if "Bread" in name} == {
        "Bread Box (Saltmarsh, near Old Mint)",
        "Bread Box (Saltmarsh, near Quillfeather Memorial College)",
    }
    assert names("[Bread Box] towards [Old Mint:toward]", region) == ["Bread Box (Saltmarsh, near Old Mint)"]


def test_the_right_one_is_found_among_hundreds_of_a_name():
    lanes = [road("Church Lane", (36 + at / 50, 1), (36 + at / 50, 1.002), rank=5) for at in range(200)]
    region = region_of([*lanes, place("Farleigh", "suburb", 38.5, 1)])
    assert metres(only("[Church Lane] in [Farleigh]", region), 38.5, 1.001) < 2


def test_a_crossing_needs_nothing_more_to_tell_its_street_from_a_namesake():
    lanes = [road("Church Lane", (lon, lat), (lon, lat + 0.002), rank=5) for lon, lat in [(36, 0), (36.05, 0.05)]]
    roads = [road("Coast Road", (35.99, 0), (36.01, 0)), road("Hill Road", (36.04, 0.05), (36.06, 0.05))]
    region = region_of([*lanes, *roads, place("Old Mint", "landmark", 36.001, 0.001)])
    for name in ("Coast Road", "Hill Road"):
        assert names(f"[{name}] at [Church Lane]", region) == [f"{name} at Church Lane"]


@pytest.mark.parametrize("marked", ["[the big roundabout]", "the [big roundabout]"])
def test_an_alias_holds_with_or_without_its_article(marked):
    region = region_of(TOWN)
    assert names(marked, region) == []
    region.add_alias("The big roundabout", name="Weaver's Cross")
    assert names(marked, region) == ["Weaver's Cross"]


def test_a_post_that_is_no_report_is_not_located():
    cas = Cas(Post(id="1", text="Saltmarsh?"), annotations=[Verdict(0, 10, False, 0.7), Place(0, 9)])
    Locator(TOWN_REGION).process([cas])
    assert not cas.select(Location)


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ("Peliyagoada", "Peliyagoda"),
        ("Colpetty", "Kollupitiya"),
        ("bamba", "Bambalapitiya"),
        ("Borela junction", "Borella"),
        ("Borella handiye", "Borella"),
        ("Talavatugoda", "Thalawathugoda"),
        ("Nugegdoa", "Nugegoda"),
        ("#GalleRd", "Galle Road"),
        ("galle main road", "Galle Road"),
        ("Baudhaloka Mw.", "Bauddhaloka Mawatha"),
        ("Baseline", "Baseline Road"),
        ("Kandy", "Kandy"),
        ("Kiribathgoda bus stand", "Kiribathgoda"),
        ("බොරැල්ල හන්දිය", "Borella"),
        ("வெள்ளவத்தை", "Wellawatte"),
    ],
)
def test_colombo_knows_what_people_write(written, name):
    assert names(f"[{written}]", COLOMBO) == [name]


@pytest.mark.parametrize(
    "written",
    [
        "Mahagama",
        "Welipara",
        "Madara",
        "Mathura",
        "Rayagiri",
        "Kadawala",
        "Manila",
        "Malabe Gardens Estate",
        "Ekala Road",
        "7th Lane",
    ],
)
def test_an_unknown_place_is_not_pinned_on_one_that_is_like_it(written):
    assert (names(f"[{written}]", COLOMBO), unknown(f"[{written}]", COLOMBO)) == ([], [written])


WORDS = st.sampled_from([*COLOMBO.atlas.names, "road", "main", "the", "-", "junction", "5", "\ud83d", "Colombo"])
MENTIONS = st.tuples(st.lists(WORDS | st.text(max_size=5), max_size=3), st.sampled_from(ROLES + LEVELS))


@given(st.lists(MENTIONS, max_size=6), st.sampled_from([" ", " at ", ", ", " and "]))
def test_any_places_give_sound_and_distinct_locations(mentions, between):
    texts = [(re.sub(r"[\[\]:]", "", " ".join(words)), note) for words, note in mentions]
    locations = located(between.join(f"[{text}:{note}]" for text, note in texts), COLOMBO).select(Location)
    assert len({(location.name, location.spot) for location in locations}) == len(locations)
    for location in locations:
        assert 5.8 < location.lat < 9.9 and 79.6 < location.lon < 82
        assert location.precision_m >= 300
        assert len(location.shape) <= 24
        assert all(metres(location, *point) <= location.precision_m * 1.02 for point in location.shape)
