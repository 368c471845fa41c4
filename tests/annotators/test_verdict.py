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


def test_a_report_needs_no_place():
    got = line("stuck in traffic")
    assert (got.report, got.level, got.places) == (True, "heavy", [])


def test_a_plain_report_is_surer_than_a_vague_one():
    assert 0.5 <= line("Borella is something else today").confidence < line("Heavy traffic at Borella").confidence <= 1
