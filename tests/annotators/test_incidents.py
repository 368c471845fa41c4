import pytest

from tests.annotating import line, readings

INCIDENTS = {
    "accident": [
        "Accident on Mombasa Road near Cabanas",
        "Two buses collided at Kadawatha",
        "Lorry overturned on Kandy Road, road closed",
        "acident near kottawa junction",
        "Cleared: Crash on I-10 WB at Elm",
        "Bike hit by a van at Nugegoda",
    ],
    "breakdown": [
        "Bus broken down on Kelani bridge",
        "Stalled truck on EDSA at Ortigas",
        "Car with a flat tyre blocking Flower Road",
    ],
    "roadworks": [
        "Slow traffic at Malabe due to road works",
        "They are resurfacing Park Street",
        "Hill Street dug up for pipe laying",
    ],
    "flood": [
        "Armour Street is under water",
        "Knee-deep water at Thummulla",
        "Waterlogging near Minto Bridge, road shut",
    ],
    "hazard": [
        "Tree fallen across Ward Place",
        "Landslide blocks Ella road",
        "Car on fire on the M1 near Luton",
        "Oil spill at Orugodawatta junction",
    ],
    "event": [
        "Students protesting on Ward Place",
        "VIP movement at Kollupitiya",
        "Jam near the Oval because of the cricket match",
    ],
    "signal": [
        "Traffic lights not working at Borella",
        "Signals are out at Main St and 5th Ave",
        "Colour lights off at Kohuwala junction, huge jam",
    ],
    "closure": ["Lotus Road closed", "Police have cordoned off Union Place"],
    None: [
        "Heavy rain and traffic at Wattala",
        "No accident, just heavy traffic at Borella",
        "Heavy traffic near Fire Station Road",
        "Long queue at the Nawala traffic lights",
        "Jam on Temple Road",
    ],
}


@pytest.mark.parametrize(("text", "kind"), [(text, kind) for kind, texts in INCIDENTS.items() for text in texts])
def test_a_report_names_its_main_cause(text, kind):
    assert [(got.report, got.incident) for got in readings(text)] == [(True, kind)] * 6


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("Rider injured on Park Road, ambulance is here", "accident"),
        ("Mechanic under a lorry on Kandy Road, its axle is off, long queue", "breakdown"),
        ("Excavator and crew working on Hill Street, slow traffic", "roadworks"),
        ("Cars floating in the water on Ward Place", "flood"),
        ("Mud and rocks all over Ella Road", "hazard"),
        ("Farmers with banners shouting slogans on Lotus Road, huge jam", "event"),
    ],
)
def test_a_cause_that_is_only_described_is_found(text, kind):
    got = line(text)
    assert (got.report, got.incident) == (True, kind)


@pytest.mark.parametrize(
    ("text", "direction", "lanes"),
    [
        ("Crash on I-10 WB at Elm, left lane blocked", "westbound", "left"),
        ("Accident on I-95 north at Exit 12, two right lanes closed", "northbound", "2 right"),
        ("Crash on Route 9 north of Salem, all lanes blocked", None, "all"),
        ("Stalled bus at EDSA Ortigas NB. 1 lane occupied", "northbound", "1"),
        ("Roadworks on US-1 NB and SB at Oak St, right shoulder closed", "both", "right shoulder"),
        ("Crash on the A2 south-bound, left and center lanes blocked", "southbound", "left and centre"),
        ("Heavy traffic both ways on Galle Road", "both", None),
        ("Inbound jam on Thika Road, 2 of 3 lanes closed", "inbound", "2 of 3"),
        ("Jam on Pepper Lane", None, None),
    ],
)
def test_direction_and_lanes_are_read_where_stated(text, direction, lanes):
    got = line(text)
    assert (got.direction, got.lanes) == (direction, lanes)
