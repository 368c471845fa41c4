import pytest

from roadpulse.pipeline.annotations import Place
from tests.annotating import annotate, line, readings

LEVELS = {
    "clear": [
        "no traffic on Galle Road",
        "No jam at Borella today",
        "There isn't any traffic near Westlands",
        "Thika Road is clear",
        "Baseline Road not jammed for once",
        "the jam at Nugegoda has cleared",
        "Heavy traffic at Rajagiriya has now cleared up",
        "Kandy Road was packed earlier but it's clear now",
        "No more traffic at Kohuwala",
        "Cleared: Heavy traffic on I-10 WB at Elm",
        "Roads are empty in Pettah",
        "Traffic moving well on Marine Drive",
        "Smooth ride from Moratuwa to Fort",
        "Not a single jam on Ngong Road",
        "no accidents or delays on the M4",
        "Zero congestion along Waiyaki Way this morning",
        "Traffic is back to normal at Silk Board",
        "Galle Road is no longer blocked",
        "I-35 NB at Riverside: all lanes open",
        "The queue at Kasarani has vanished",
        "Traffic is now normal at Adyar",
        "Smooth flow of traffic at Nawala",
    ],
    "light": [
        "Not much traffic at Malabe",
        "a bit of traffic near Town Hall",
        "Traffic on Duplication Road is not too bad",
        "Below normal traffic in Kotte",
        "Slight delays on the A40",
        "No heavy traffic in Kiribathgoda",
        "Traffic is light on Uhuru Highway",
        "traffic isn't that heavy at Kottawa",
        "Light on Kiambu Road tonight",
    ],
    "moderate": [
        "Traffic at Borella",
        "Slow moving traffic on Jogoo Road",
        "traffic building up near Kelani bridge",
        "Usual traffic in Dehiwala",
        "I-10 WB at Elm: slow traffic",
        "Congestion on Ring Road near Ashram",
        "trafic in nugegoda",
        "Heavy rain and traffic at Wattala",
        "Traffic in Kotte at midnight?!",
    ],
    "heavy": [
        "Huge jam at Borela junction towards Fort",
        "RT @someone: heavy traffic near Maradana",
        "Bumper-to-bumper on High Level Road",
        "Traffic on Negombo Road is terrible",
        "hevy traffik at kaduwela",
        "Heavyyyy traaaffic at Pelawatte",
        "Stuck at Orugodawatta for 40 minutes",
        "Why is there such a massive jam at Kirulapone?",
        "Huge jam at Nawala, any idea why?",
        "No idea why but Lang'ata Road is jammed",
        "Don't take Galle Road, it's jammed",
        "Jam at Maharagama, worse than yesterday",
        "Horrible Monday traffic at Kaduwela",
        "Sick of this brutal Nugegoda traffic",
        "Heavy near Kottawa junction",
        "Haven't seen such a jam in Panadura before",
        "Miles of queues on the A64",
        "Insanely slow on Jogoo Road",
        "Massive traffic at Ja-Ela, should have taken the train",
        "Accident cleared on Mombasa Road but still heavy traffic",
        "The jam at Peliyagoda has not cleared yet",
        "Clear skies but terrible traffic in Kandy",
        "Good morning! Heavy traffic on Parliament Road",
        "No police and a huge jam at Thummulla",
        "#HeavyTraffic at #Battaramulla",
        "Traffic jam (@ Liberty Plaza in Colombo, Western Province)",
        "Jam at Maradana, so I took the train",
        "25 minutes to move 300 m on Ward Place",
        "Free advice: avoid Kadawatha, massive jam",
    ],
    "standstill": [
        "Traffic not moving at Dematagoda",
        "Gridlock in Times Square",
        "Outer Ring Road is completely jammed",
        "We haven't moved in 20 minutes on Kotte Road",
        "Traffic at a standstill on the M25 near Heathrow",
        "nothing is moving at lipton circus",
    ],
    None: ["Accident on Mombasa Road near Cabanas", "Crash on I-5 SB at Mercer St, left lane blocked"],
}


@pytest.mark.parametrize(("text", "level"), [(text, level) for level, texts in LEVELS.items() for text in texts])
def test_a_report_has_its_level_in_any_case_with_or_without_a_region(text, level):
    assert [(got.report, got.planned, got.level) for got in readings(text)] == [(True, False, level)] * 6


@pytest.mark.parametrize(
    ("text", "levels"),
    [
        ("Borella was a pain but Baseline Rd was good", ["heavy", "clear"]),
        ("No traffic at Nawala, heavy traffic at Rajagiriya", ["clear", "heavy"]),
        ("Heavy traffic at Kottawa and no traffic in Homagama", ["heavy", "clear"]),
        ("Galle Road clear. Marine Drive jammed. Slight traffic on Duplication Road", ["clear", "heavy", "light"]),
        ("Jam at Pettah and Maradana, but Fort is clear", ["heavy", "heavy", "clear"]),
        ("Thika Road is gridlocked while Kiambu Road is moving well", ["standstill", "clear"]),
        ("Wellawatte jammed Dehiwala clear", ["heavy", "clear"]),
        ("Heavy traffic at Malabe, Kaduwela is fine", ["heavy", "clear"]),
    ],
)
def test_each_place_has_its_own_level(text, levels):
    for cas in annotate([text, text.lower()], "colombo"):
        assert [place.level for place in cas.select(Place)] == levels


def test_the_level_of_a_post_is_the_worst_of_its_places():
    assert line("Borella was a pain but Baseline Rd was good").level == "heavy"


@pytest.mark.parametrize(
    ("text", "level"),
    [
        ("Traffic in Kottawa. Total gridlock", "standstill"),
        ("Slow at Nawala. We have been stuck for ages", "heavy"),
        ("Jams all over, but Galle Road is fine", "clear"),
    ],
)
def test_a_lone_location_has_the_worst_level_unless_it_is_set_against_it(text, level):
    assert [spot.level for spot in line(text, "colombo").locations] == [level]


@pytest.mark.parametrize("text", ["Marine Drive is empty, it is still closed", "So empty! Ward Place is closed"])
def test_a_closed_road_is_not_clear_for_being_empty(text):
    got = line(text)
    assert (got.level, got.incident) == (None, "closure")


@pytest.mark.parametrize(
    "text",
    [
        "Traffic accident at Nugegoda",
        "Traffic collision at Nugegoda",
        "Two vehicle incident on Kandy Road. Please go slow and watch for crews",
        "Nose to tail crash on Kandy Road",
        "Lotus Road closed from 0930 hrs",
    ],
)
def test_words_that_only_look_like_a_level_give_none(text):
    assert [(got.report, got.level) for got in readings(text)] == [(True, None)] * 6


def test_cues_cover_the_words_even_after_an_emoji():
    got = line("😡😡 Not much  traffic at Borella 🚗 after the accident")
    assert [got.text[cue.start : cue.end] for cue in got.cues] == ["Not much  traffic", "accident"]
    assert [got.text[place.start : place.end] for place in got.places] == ["Borella"]
