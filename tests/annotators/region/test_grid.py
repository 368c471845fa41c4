"""Numbered streets that the map lacks, and the way that traffic is heading. Every map here is invented."""

import cmath

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roadpulse.pipeline.annotations import Direction, Location
from tests.annotators.region.locating import located, metres, only, precise, unknown
from tests.annotators.region.towns import region_of, road

BLOCK = 0.001  # 111 m.


def avenues(numbers, quadrant="NE", sign=1):
    return [road(f"{n} AV {quadrant}", (36, sign * n * BLOCK), (36.01, sign * n * BLOCK)) for n in numbers]


TRAIL = road("FERNHILL TR", (36.02, -0.1), (36.02, 0.1))
GRID = region_of([TRAIL, *avenues([8, 16, 32, 64]), *avenues([10, 20, 50], "SE", -1)])


@pytest.mark.parametrize(
    ("marked", "name", "blocks"),
    [
        ("[Fernhill Trail] at [24 Avenue NE]", "24 AV NE", 24),
        ("[24th Ave] and [Fernhill Trail NE]", "24 AV NE", 24),
        ("[Fernhill Trail] at 24 Avenue SE", "24 AV SE", -24),
        ("[Fernhill Trail] at [24A Avenue NE]", "24A AV NE", 24.5),
        ("[Fernhill Trail] at [32 Avenue NE]", "32 AV NE", 32),
        ("[Fernhill Trail] at [24 Avenue NW]", "24 AV NW", 24),
    ],
)
def test_a_numbered_street_that_is_not_mapped_there_lies_between_its_neighbours(marked, name, blocks):
    location = only(marked, GRID)
    assert (location.name, unknown(marked, GRID)) == (f"FERNHILL TR at {name}", [])
    assert metres(location, 36.02, blocks * BLOCK) < 10
    assert 200 <= location.precision_m < 300


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 359), st.integers(3, 39))
def test_a_grid_may_lie_at_any_angle(degrees, number):
    def point(east, north):
        turned = complex(east, north) * cmath.rect(BLOCK, degrees / 57.3)
        return 36 + turned.real, turned.imag

    calles = [road(f"Calle {n}", point(0, n), point(9, n)) for n in (2, 11, 27, 40)]
    region = region_of([*calles, road("Avenida Teles", point(15, 0), point(15, 45))])
    assert metres(only(f"[Av. Teles] con [calle {number}]", region), *point(15, number)) < 10


@pytest.mark.parametrize(
    ("roads", "side"),
    [
        ([TRAIL, *avenues([8, 32])], "24 Avenue NE"),
        ([TRAIL, *avenues([8, 16, 32])], "24 Avenue"),
        ([TRAIL, *avenues([8, 16, 32])], "24 Street NE"),
        ([TRAIL, *avenues([8, 16, 32])], "90 Avenue NE"),
        ([TRAIL, *avenues([8, 32]), *avenues([16, 40], sign=-1)], "24 Avenue NE"),
        ([road("FERNHILL TR", (36, 0.025), (36.1, 0.025)), *avenues([8, 16, 32])], "24 Avenue NE"),
    ],
    ids=["too few", "no quadrant", "another type", "far outside", "out of order", "side by side"],
)
def test_with_no_regular_grid_the_street_stays_unknown(roads, side):
    assert precise(f"[Fernhill Trail] at [{side}]", region_of(roads)) == []


def crossed(rank):
    return region_of([road("Ring Road", (36, -0.1), (36, 0.1), rank=rank), road("Oak Road", (35.9, 0), (36.1, 0))])


MOTORWAY, STREET = crossed(0), crossed(2)


@pytest.mark.parametrize(
    ("region", "marked", "direction", "east", "north"),
    [
        (MOTORWAY, "[Ring Road] approaching [Oak Road]", "northbound", 0, -750),
        (MOTORWAY, "[Ring Road] past the [Oak Road]", "northbound", 0, 750),
        (MOTORWAY, "[Ring Road] south of [Oak Road]", "northbound", 0, -750),
        (MOTORWAY, "[Oak Road] before [Ring Road]", "westbound", 150, 0),
        (STREET, "[Ring Road] depois da [Oak Road]", "southbound", 0, -150),
        (MOTORWAY, "[Ring Road] approaching [Oak Road]", None, 0, 0),
        (MOTORWAY, "[Ring Road] approaching [Oak Road]", "eastbound", 0, 0),
    ],
)
def test_short_of_a_crossing_or_past_it_is_that_way_along_the_road(region, marked, direction, east, north):
    (location,) = located(marked, region, direction=direction).select(Location)
    plain = only("[Ring Road] at [Oak Road]", region)
    assert metres(location, 36 + east / 111_195, north / 111_195) < 5
    assert (location.spot, location.precision_m >= 300) == (plain.spot, True)
    assert east or north or location.precision_m > 750


@pytest.mark.parametrize(
    "marked", ["ramp from [Ring Road:from] to eastbound [Oak Road:to]", "[Ring Road] onto [Oak Road:toward]"]
)
def test_a_turn_from_one_road_into_another_is_their_crossing(marked):
    assert metres(only(marked, STREET), 36, 0) < 2


def test_a_road_that_is_named_twice_does_not_cross_itself():
    halves = [road("Elm Street North", (36, 0), (36, 0.02)), road("Elm Street South", (36, 0), (36.001, -0.02))]
    assert precise("crash on [Elm St]: [Elm Street]", region_of(halves)) == []


@pytest.mark.parametrize(
    ("marked", "directions"),
    [
        ("[Saltmarsh] towards [Easterby:toward]", ["eastbound"]),
        ("[Coast Road] at [Saltmarsh], [Northgate:toward] bound", ["westbound"]),
        ("[Coast Road] di [Saltmarsh] arah [Easterby:toward]", ["eastbound"]),
        ("[Saltmarsh], coming from [Easterby:toward]", []),
        ("[Saltmarsh] dari arah [Easterby:toward]", []),
        ("[Saltmarsh] towards [Easterby:toward] and towards [Northgate:toward]", []),
        ("[Saltmarsh] towards [Nowhere:toward]", []),
        ("[Coast Road] towards [Easterby:toward]", []),
        ("[Coast Road] at [Harriet Okoro Avenue] towards [Weaver's Cross:toward]", []),
    ],
)
def test_a_place_that_traffic_plainly_heads_for_gives_its_direction(marked, directions):
    assert [each.heading for each in located(marked).select(Direction)] == directions


def test_a_stated_direction_stands():
    cas = located("[Saltmarsh] towards [Easterby:toward]", direction="outbound")
    assert [each.heading for each in cas.select(Direction)] == ["outbound"]
