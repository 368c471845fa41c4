"""Streets as cities write them. Every map here is invented."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roadpulse.annotators.locator import spot_at
from roadpulse.annotators.region import names as naming
from roadpulse.annotators.region import streets
from roadpulse.annotators.region.atlas import readable
from roadpulse.model.posts import Point
from roadpulse.pipeline.annotations import Location
from tests.annotators.region.locating import TOWN_REGION, located, metres, names, only, precise, unknown
from tests.annotators.region.towns import TOWN, place, region_of, road


def cross(one, other, lon=36.0, lat=0.0, rank=5):
    """Two roads that cross at a point."""
    across, up = ((lon - 0.02, lat), (lon + 0.02, lat)), ((lon, lat - 0.02), (lon, lat + 0.02))
    return [road(one, *across, rank=rank), road(other, *up, rank=rank)]


@pytest.mark.parametrize(
    ("mapped", "written"),
    [
        ("FERNHILL TR NE", "Fernhill Trail"),
        ("Fernhill Trail", "Fernhill Tr"),
        ("FERNHILL BV", "Fernhill Blvd"),
        ("Fernhill Turnpike", "Fernhill Tpke"),
        ("North Fernhill Street", "N Fernhill St"),
        ("Fernhill Street Northwest", "Fernhill St N.W."),
        ("Twenty-Sixth Street", "26 St"),
        ("2nd Avenue", "Second Ave"),
        ("Saint Brannock Road", "St Brannock Rd"),
        ("Doctor Ada Quill Marsh Junior Boulevard", "AQM Blvd"),
        ("Ada Q. Marsh Drive", "Ada Marsh Dr"),
        ("Rua Doutor Teles da Mata", "R TELES MATA"),
        ("AV CEL TELES", "Avenida Coronel Teles"),
        ("Travessa Vinte e Três de Maio", "Trav. 23 de Maio"),
        ("Avenida Teles", "Teles Avenue"),
        ("Carrera 7", "Cra 7ª"),
        ("Calle 64F Sur", "Cll 64 F sur"),
        ("Jalan Jenderal Wirawan", "Jl. Wirawan"),
        ("Mühlenstraße", "Muehlenstr."),
        ("Muehlenstrasse", "Mühlenstraße"),
        ("Işık Caddesi", "Isik Cd."),
        ("ถนนดอกบัว", "ถ.ดอกบัว"),
        ("Rue du Moulin Bleu", "r. Moulin Bleu"),
        ("Viale Ferri", "Vle Ferri"),
        ("Barabara ya Mwembe", "Mwembe Road"),
        ("Kamal Marg", "Kamal Rd"),
        ("شارع النخيل", "ش النخيل"),
        ("I 95", "Interstate 95"),
        ("I 95", "I-95N"),
        ("US 101", "Hwy 101"),
        ("Highway 7", "State Route 7"),
        ("Løkkeveien", "Lokkeveien"),
        ("Wałowa", "Walowa"),
    ],
)
def test_a_street_is_found_however_the_post_and_the_map_write_it(mapped, written):
    assert names(f"[{written}]", region_of(cross(mapped, "Other Lane"))) == [mapped]


@pytest.mark.parametrize(
    ("mapped", "written"),
    [
        ("52 Avenue", "52 Street"),
        ("52 Street", "53 Street"),
        ("Calle 7", "Carrera 7"),
        ("North Fernhill Street", "S Fernhill St"),
        ("Fernhill Boulevard", "Fernhill Crescent"),
        ("I 95", "US 95"),
        ("Daisy Villa Road", "Wella"),
    ],
)
def test_another_street_is_not_taken_for_it_even_at_a_crossing(mapped, written):
    assert precise(f"[{written}] at [Other Lane]", region_of(cross(mapped, "Other Lane"))) == []


BRAZIL = region_of([*cross("Avenida Teles da Mata", "Rua Doutor Quirino Bastos"), place("Quirino", "suburb", 36.3, 0)])


@pytest.mark.parametrize(
    "marked",
    [
        "[Av. Teles da Mata] com [R. Quirino Bastos]",
        "[R DR QUIRINO BASTOS] x [AV TELES MATA]",
        "[Rua Teles da Mata] esquina com [Rua Q. Bastoz]",
        "[Av Teles] e [Rua Quirino]",
        "[AV TELES DA MATA COM R QUIRINO BASTOS]",
        "Av. [Teles] da Mata, junto à Rua [Quirino] Bastos",
        "Batida na Av Teles da Mata x R Quirino Bastos.",
        "Teles da Mata / Quirino Bastos",
        "[Teles] da [Mata:from] x Quirino [Bastos]",
    ],
)
def test_a_crossing_has_one_id_whatever_the_order_spelling_or_spans(marked):
    location = only(marked, BRAZIL)
    assert location.spot == "Avenida Teles da Mata at Rua Doutor Quirino Bastos"
    assert metres(location, 36, 0) < 2


GRID = region_of(
    [*cross("42 AV SE", "9 ST SE"), *cross("42 AV NE", "9 ST NE", lat=0.1), *cross("7 AV NW", "3 ST NW", 35.8)]
)


@pytest.mark.parametrize("marked", ["[42 Ave] and [9 St SE]", "[9th Street] & [42nd Avenue] SE", "42 Ave and 9 St SE"])
def test_a_quadrant_is_written_once_for_both_roads(marked):
    assert metres(only(marked, GRID), 36, 0) < 2


@pytest.mark.parametrize("marked", ["[42 Ave] and [9 St]", "[7 Ave] and [3 St SE]", "[3 St] and [50 Ave NW]"])
def test_a_crossing_that_is_ambiguous_or_not_on_the_map_is_not_precise(marked):
    assert precise(marked, GRID) == []


def test_numbers_in_a_sentence_are_no_streets():
    assert names("3 and 7 hurt, 1 lane open", GRID) == []


def test_the_parts_of_a_road_share_their_crossings_id():
    halves = [road("North Elm Street", (36, 0), (36, 0.02)), road("South Elm Street", (36, 0), (36, -0.01))]
    region = region_of([*halves, road("Oak Avenue", (35.9, 0), (36.1, 0))])
    assert len({only(f"[{elm}] at [Oak Ave]", region).spot for elm in ("N Elm St", "S Elm St", "Elm St")}) == 1


def test_roads_that_end_at_a_roundabout_cross_there_and_parallel_roads_do_not():
    arms = [road("Elm Road", (35.99, 0), (35.9996, 0), rank=5), road("Oak Road", (36, 0.0004), (36, 0.01), rank=5)]
    region = region_of([*arms, road("Ash Road", (35.99, -0.001), (35.9996, -0.001), rank=5)])
    assert metres(only("[Elm Road] at [Oak Road]", region), 36, 0) < 40
    assert precise("[Elm Road] at [Ash Road]", region) == []


def test_of_two_crossings_of_one_pair_the_post_picks_one_or_gets_both():
    loop = road("Loop Road", (36.01, -0.01), (36.01, 0.01), (36.09, 0.01), (36.09, -0.01), rank=4)
    region = region_of([*TOWN, loop])
    wide, east = only("[Coast Road] at [Loop Road]", region), only("[Coast Road] at [Loop Road], [Easterby]", region)
    assert wide.precision_m >= max(metres(wide, lon, 0) for lon in (36.01, 36.09))
    assert (east.spot, east.precision_m < 200, metres(east, 36.09, 0) < 40) == (f"{wide.spot} (east)", True, True)


def test_an_interchange_reaches_as_far_as_its_ramps():
    region = region_of([*cross("Ring Freeway", "Oak Road", rank=0), road("Oak Road Ramp", (36, 0.001), (36.005, 0))])
    location = only("[Ring Fwy] at [Oak Rd]", region)
    assert (location.name, 550 < location.precision_m < 700) == ("Oak Road at Ring Freeway", True)


def mark(name, lon, lat, *others):
    return place(name, "junction", lon, lat, *others, rank=4, radius_m=400)


# Fifty motorways, each with the same numbers. The first has a part with a name of its own.
MOTORWAYS = region_of(
    [
        road("M1", (36, 0), (36.5, 0), rank=0),
        road("Long Viaduct", (36.5, 0), (37, 0), rank=0, others=["M1"]),
        *(road(f"M{n}", (36, (n - 1) / 100), (37, (n - 1) / 100), rank=0) for n in range(2, 51)),
        *(mark(f"Exit {j}", 36 + j / 10, n / 100) for n in range(50) for j in (3, 4, 6)),
        mark("Marsh Interchange", 36.9, 0, "Exit 9A"),
        mark("Exit 8", 36.795, 0),
        mark("Exit 8", 36.805, 0.0003),
        mark("km 22", 36.22, 0),
    ]
)


@pytest.mark.parametrize(
    ("marked", "name", "lon", "lat"),
    [
        ("[M42] at [J4]", "M42 at Exit 4", 36.4, 0.41),
        ("M7 southbound, junction 3 exit slip", "M7 at Exit 3", 36.3, 0.06),
        ("[M1 Jct 6]", "M1 at Exit 6", 36.6, 0),
        ("[M1] at [J8]", "M1 at Exit 8", 36.8, 0),
        ("[M30] from [J4:from] ([Ely:from]) to [J6:to] ([Diss:to])", "M30 between Exit 4 and Exit 6", 36.5, 0.29),
        ("[M1] within J9", "Marsh Interchange", 36.9, 0),
        ("[M1] at KM 22+500", "M1 at km 22", 36.22, 0),
        ("[M30] between [J4] and [J6]", "M30 between Exit 4 and Exit 6", 36.5, 0.29),
        ("M30 northbound between junctions 6 and 4", "M30 between Exit 4 and Exit 6", 36.5, 0.29),
        ("[M30] [J4-J6]", "M30 between Exit 4 and Exit 6", 36.5, 0.29),
        ("[M1] between junctions J4 and J6", "M1 between Exit 4 and Exit 6", 36.5, 0),
    ],
)
def test_a_number_is_that_of_the_named_road(marked, name, lon, lat):
    location = only(marked, MOTORWAYS)
    assert location.name.replace("Long Viaduct", "M1") == name
    assert metres(location, lon, lat) < 50


@pytest.mark.parametrize("marked", ["[J4]", "[M7] at [J9]", "[M99] at [km 22]", "[M7] between [J4] and [J5]"])
def test_a_number_that_its_road_lacks_is_not_precise(marked):
    assert precise(marked, MOTORWAYS) == []


def test_a_namesake_far_from_the_named_road_is_unknown():
    region = region_of([road("Outer Ring Road", (36, 0), (36.1, 0), rank=1), place("Agala", "landmark", 36, 0.2)])
    marked = "[ORR] slow from [Agala:from] towards [Ibbur:toward]"
    assert (names(marked, region), "Agala" in unknown(marked, region)) == (["Outer Ring Road"], True)
    assert "Agala" in names("[ORR] and also [Agala]", region)


def test_a_short_road_is_vague_when_its_crossing_is_unknown():
    region = region_of([road("Elm Road", (36, 0), (36.002, 0), rank=5)])
    assert (precise("[Elm Road]", region), precise("[Elm Road] at [Oak Road]", region)) == (["Elm Road"], [])


def test_a_main_road_with_a_gap_in_the_map_is_one_vague_road():
    region = region_of([road("Elm Road", (36, 0), (36.01, 0)), road("Elm Road", (36.03, 0), (36.04, 0))])
    location = only("[Elm Road]", region)
    assert location.precision_m >= max(metres(location, lon, 0) for lon in (36, 36.04))


def at(marked, lat, lon, precision_m=0):
    return located(marked, point=Point(lat, lon, precision_m)).select(Location)


def test_a_posts_own_point_settles_namesakes():
    assert [each.name for each in at("[Station Road]", 0.01, 36.09, 1000)] == ["Station Road (Easterby)"]
    assert at("[Station Road]", 0.01, 36.09, 20_000) == []


@pytest.mark.parametrize("marked", ["stuck here", "stuck on [Coast Road]", "stuck towards [Easterby:toward]"])
def test_an_exact_point_places_a_report_under_the_nearest_roads_name(marked):
    (location,) = at(marked, 0.0003, 36.035)
    assert (location.name, location.road, location.lon, location.precision_m) == (
        "Coast Road",
        "Coast Road",
        36.035,
        150,
    )
    assert location.spot != at(marked, 0, 36.08)[0].spot


def test_a_point_places_nothing_if_it_is_wide_or_far_or_the_post_names_another_place():
    assert at("stuck", 0, 36.035, 5000) == at("stuck", 5, 40) == at("stuck at [Nowhere]", 0, 36.035) == []
    assert [each.name for each in at("[Northgate]", 0, 36.035)] == ["Northgate"]


def test_a_point_off_the_roads_goes_by_the_nearest_place():
    assert (spot_at(TOWN_REGION, 0.01, 36.05).name, spot_at(TOWN_REGION, 5, 40)) == ("Saltmarsh", None)


@pytest.mark.parametrize(
    ("stored", "shown"),
    [
        ("Elm Circle (Upton, near Elm Circle/ Upton Post Office) (2)", "Elm Circle (Upton)"),
        ("Oak Road at Elm Circle (near Elm Circle Stop)", "Oak Road at Elm Circle"),
        ("Bread Box (Upton, near Old Mint)", "Bread Box (Upton, near Old Mint)"),
        ("A1(M) at Exit 3 (12)", "A1(M) at Exit 3"),
    ],
)
def test_a_name_is_fit_to_read_out(stored, shown):
    assert readable(stored) == shown


WORDS = [
    "Av",
    "Teles",
    "da",
    "Mata",
    "R.",
    "St",
    "N",
    "SE",
    "42",
    "9",
    "J4",
    "M1",
    "km",
    "&",
    "x",
    "and",
    "/",
    "-",
    "ramp",
]


@given(st.lists(st.tuples(st.sampled_from(WORDS) | st.text(max_size=3), st.booleans()), max_size=12))
def test_any_words_give_locations_within_the_text(words):
    words = [(word.translate({91: None, 93: None, 58: None}), is_place) for word, is_place in words]
    marked = " ".join(f"[{word}]" if is_place else word for word, is_place in words)
    if spelled := naming.words(marked):
        assert streets.parse(spelled).core
    for region in BRAZIL, GRID, MOTORWAYS:
        cas = located(marked, region)
        assert all(0 <= each.start <= each.end <= len(cas.text) for each in cas.annotations)
