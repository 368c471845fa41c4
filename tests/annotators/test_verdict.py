import pytest

from tests.annotating import line, readings


@pytest.mark.parametrize(
    "text",
    [
        "is there traffic at Borella?",
        "is there traffic at Borella",
        "Any jam on Thika Road?",
        "How's the traffic in Nugegoda",
        "Is Galle Road closed today?",
        "Anyone know if Kandy Road is flooded?",
        "Heavy traffic at Maradana?",
        "RT @someone: Was there an accident near Kottawa?",
        "Can anyone confirm the protest at Fort?",
        "Yesterday the traffic at Borella was terrible",
        "There was a huge accident on Baseline Road last week",
        "Got stuck on Mombasa Road for two hours last night",
        "Train to Galle is delayed by an hour",
        "Trains are not moving at Ragama",
        "Severe delays on the Central line",
        "Hope there's no traffic on Galle Road",
        "Colombo needs a metro to end its traffic jams",
        "Thanks for the traffic updates!",
        "Good morning Colombo",
        "Lunch at Dutch Hospital with the team",
        "This song is my jam",
        "Our website had heavy traffic after the launch",
        "My phone crashed again",
        "I'm stuck on chapter three",
        "What a game last night",
        "The stock market crash wiped out billions",
        "Flooded with emails today",
        "Traffic police fined me at Kohuwala",
        "Four people stuck in a flooded house at Kaduwela, please help",
        "Evening at Galle Face #traffic #photography #sunset",
        "The Kandy train is 20 minutes late",
        "",
        " \n ",
        "🚗🚗🚗",
    ],
)
def test_what_is_no_report_claims_nothing(text):
    for got in readings(text):
        assert (got.report, got.level, got.incident, got.places, got.locations) == (False, None, None, [], []), got.text


@pytest.mark.parametrize(
    "text",
    [
        "Galle Road will be closed tomorrow from 6am",
        "Protest at Lipton Circus tomorrow, expect heavy traffic",
        "Roadworks on Ngong Road next week",
        "Heavy traffic expected in Kandy on Saturday",
        "Marine Drive closed on Sunday for the marathon",
        "Rally at Hyde Park today at 3pm",
        "Expect Ward Place to be closed between 4 and 5",
        "Flower Road is clear now, it will be closed at 10",
        "Marine Drive closing in 10 minutes",
        "Lane closures scheduled on I-90 EB at Harlem Ave",
        "Expect heavy traffic at Town Hall this evening due to a rally",
    ],
)
def test_an_announcement_is_planned(text):
    assert [(got.report, got.planned) for got in readings(text)] == [(True, True)] * 6


@pytest.mark.parametrize(
    "text",
    [
        "Huge jam at Borella, I will be late",
        "heavy traffic at nawala i will be late",
        "Galle Road closed until tomorrow",
        "Kandy Road will remain closed after the landslide",
        "Heavy traffic at Fort due to preparations for tomorrow's parade",
        "Accident at Kottawa, expect delays",
        "Protest at Town Hall since 9am today",
        "Crash on I-5 at Mercer St. Road will be closed for hours",
        "Terrible jam on Baseline Road today at 8am",
        "Roadworks on Ngong Road, delays expected",
        "Baseline Road closed today",
        "Accident at Kottawa this evening, expect delays",
        "Baseline Road seems to be closed",
        "Jam at Borella. Will take an hour to pass",
    ],
)
def test_a_present_condition_is_not_planned_whatever_else_the_post_looks_ahead_to(text):
    assert [(got.report, got.planned) for got in readings(text)] == [(True, False)] * 6


@pytest.mark.parametrize(
    "text",
    [
        "Flower Road isn't closed so far. No traffic either",
        "Police deny that Marine Drive is closed",
        "Heavy traffic at Borella, and Ward Place is to be closed at 5",
    ],
)
def test_a_denied_or_later_closure_is_no_closure_now(text):
    assert not any(got.report and got.incident for got in readings(text))


@pytest.mark.parametrize(
    ("text", "incident"),
    [
        ("CLEARED: Accident at Maradana. All lanes are open", "accident"),
        ("The crash on Kandy Road has been cleared", "accident"),
        ("Road works at Maharagama completed", "roadworks"),
        ("Accident at Nawala cleared, but traffic is still slow", "accident"),
        ("Flower Road has reopened after the flooding", "flood"),
        ("The broken down lorry at Kottawa has been removed", "breakdown"),
        ("Cleared: Incident on I-90 EB at Harlem Ave", "other"),
        ("Nawala is clear now, the accident has been removed", "accident"),
        ("Ward Place is open again", None),
    ],
)
def test_an_ended_incident_is_over_and_keeps_its_kind(text, incident):
    assert [(got.status, got.incident) for got in readings(text)] == [("over", incident)] * 6


@pytest.mark.parametrize(
    "text",
    [
        "Accident at Maradana has not been cleared",
        "Crash on Kandy Road is being cleared",
        "Accident at Nawala, expected to clear by 6pm",
        "Flower Road closed until the flood water has receded",
        "Accident on Galle Road, only one lane open",
        "The jam at Borella has cleared",
    ],
)
def test_what_has_not_ended_or_was_no_incident_is_not_over(text):
    assert [got.status for got in readings(text)] == ["now"] * 6


@pytest.mark.parametrize(
    ("text", "level", "incident"),
    [
        ("Traffic incident on Union Place", None, "other"),
        ("ALERT: Traffic incident on Galle Road at Wellawatte.", None, "other"),
        ("Police activity on Elm Street, road closed", None, "other"),
        ("Incident on Kandy Road: two buses collided", None, "accident"),
        ("Emergency services are helping a pedestrian involved in an incident on Oak Avenue", None, "accident"),
        ("Cyclist struck in Pettah", None, "accident"),
        ("Light traffic at Kotte, easy drive", "light", None),
    ],
)
def test_wordings_that_look_like_another_level_or_kind(text, level, incident):
    assert [(got.status, got.level, got.incident) for got in readings(text)] == [("now", level, incident)] * 6


def test_a_fire_off_the_road_is_no_report():
    assert not any(got.report for got in readings("A building is on fire in Kotahena"))


def test_a_quick_trip_is_not_a_jam():
    assert {got.level for got in readings("Parel to Kurla in 15 mins, better route")} <= {None, "clear", "light"}


GRUMBLING = [
    "I was up before dawn and it made no odds.",
    "My daughter will miss her school assembly for the second time this term.",
    "The president and his ministers should sit in on this some day.",
    "We pay and pay, and every single morning this is our reward.",
    "I have a meeting with a client, too.",
    "Thanks to the man in the red van who waved us in.",
]


@pytest.mark.parametrize("sentences", range(1, 7))
@pytest.mark.parametrize(
    "report", ["Huge jam at Borella junction.", "Crash at Rajagiriya, heavy traffic.", "No traffic on Kandy Road."]
)
def test_grumbling_after_a_report_changes_nothing(report, sentences):
    short, long = line(report), line(" ".join([report, *GRUMBLING[:sentences]]))
    assert (long.status, long.level, long.incident, long.places) == ("now", short.level, short.incident, short.places)


def test_a_report_needs_no_place():
    got = line("stuck in traffic")
    assert (got.report, got.level, got.places) == (True, "heavy", [])


def test_a_plain_report_is_surer_than_a_vague_one():
    assert 0.5 <= line("Borella is something else today").confidence < line("Heavy traffic at Borella").confidence <= 1
