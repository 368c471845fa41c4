import re

import pytest

from tests.annotating import readings


@pytest.mark.parametrize(
    "marked",
    [
        "Huge jam at [Borela junction] towards [Fort:toward]",
        "no traffic on [Galle Road]",
        "Accident on [Mombasa Road] near [Cabanas]",
        "Heavy traffic from [Kottawa:from] to [Nugegoda:to]",
        "Slow between [Ikeja:from] and [Oshodi:to]",
        "RT @someone: jam at #[Dehiwala] #lka",
        "Crash on [I-10] WB at [Elm]",
        "Cleared: Stalled truck on [US-59] NB at [Kirby Dr]",
        "Traffic at [Ja-Ela]",
        "Bumper to bumper on [Waiyaki Way] heading to [Westlands:toward]",
        "Flooding on [Colombo-Kandy road] at [Kadawatha]",
        "Gridlock near [Charing Cross Hospital]",
        "Traffic in [Wattala], [Mabole] and [Kandana]",
        "Jam on [D.S. Senanayake Mawatha] right now",
        "Heavy traffic (@ [Liberty Plaza])",
        "[Thika Road] is jammed",
        "Protest outside [Parliament] is causing delays",
        "Accident at the [Koramangala signal] this morning",
        "Massive jam on [Third Mainland Bridge]",
        "Standstill on the [M25] near [Heathrow]",
        "Heavy traffic at [Silk Board] due to rain",
        "Breakdown on [Oxford Street] causing long queues",
        "Terrible traffic in [Makati] today",
        "Jam at [São Bento] towards [Luz:toward]",
        "Crash - [SR-87] NB @ [Shea Blvd] | Right Lane Blocked | Troopers On Scene",
        "Stalled van at [Osmena Ave] [Bataan] SB as of 9 AM",
        "Collision on the highway north at [Dunmore Rd]",
        "Heavy traffic at [Ragama] - Lakeside News",
        "Jam at [Kandana], says Nimal Perera",
        "Slow traffic near [Boossa army camp]",
        "Stuck in traffic for an hour with no water",
    ],
)
def test_places_and_their_roles_are_found_in_any_case_and_any_city(marked):
    place = r"\[(.*?)(?::(\w+))?\]"
    wanted = [(name.lower(), role or "at") for name, role in re.findall(place, marked)]
    for got in readings(re.sub(place, r"\1", marked)):
        assert [(found.text.lower(), found.role) for found in got.places] == wanted, got.text
