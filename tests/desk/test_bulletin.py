from zoneinfo import ZoneInfo

import pytest
from click.testing import CliRunner

from roadpulse.app.watches import make_watch
from roadpulse.cli.main import main
from roadpulse.desk.bulletin import Newsreader
from roadpulse.desk.language import CODES, built_in
from roadpulse.model.annotated import Spot
from roadpulse.model.times import to_ms
from roadpulse.store import corrections
from tests.events import at, said, silence
from tests.web.sites import colombo, jam, open_desk, served, tell

MORNING = [
    "Traffic in Colombo at 07:30.",
    "New: a standstill at Borella (inbound), likely caused by a crash at Rajagiriya.",
    "New: flooding at Kandy, not yet confirmed.",
    "Heavy traffic on Galle Road at Wellawatte since 06:30.",
    "The jam at Kollupitiya has cleared.",
    "Planned: roadworks at Dehiwala.",
]


@pytest.fixture
def desk(tmp_path):
    with open_desk(tmp_path) as desk:
        yield desk


def morning(desk):
    tell(desk, *jam(0, "Galle Road at Wellawatte"), *jam(5, "Kollupitiya"))
    tell(desk, said(10, "police", place="Dehiwala", incident="roadworks", status="planned"))
    tell(desk, said(40, "chamal", place="Rajagiriya", incident="accident"), said(45, "amal", "clear", "Kollupitiya"))
    tell(desk, *jam(50, "Borella", "standstill", direction="inbound"))
    tell(desk, said(60, "dilan", place="Kandy", incident="flood", id="flood"))


def sentences(desk, code="en", **options):
    with desk.store.read() as db:
        return Newsreader(built_in(code), ZoneInfo("Asia/Colombo"), "Colombo").bulletin(db, **options).sentences


def test_the_worst_comes_first_and_then_what_has_cleared_and_is_planned(desk):
    morning(desk)
    assert sentences(desk) == MORNING
    desk.correct(corrections.dismiss, "flood")
    tell(desk, silence(85))
    assert sentences(desk)[1:] == [
        "A standstill at Borella (inbound) since 07:20, likely caused by a crash at Rajagiriya.",
        MORNING[3],
        MORNING[5],
    ]


def test_a_watch_has_its_own_and_a_quiet_morning_has_a_sentence(desk):
    morning(desk)
    home, fort = (make_watch(name, colombo(), places=[name]) for name in ("Borella", "Moratuwa"))
    assert sentences(desk, watch=home) == ["Borella: traffic at 07:30.", MORNING[1]]
    assert sentences(desk, watch=fort) == ["Moratuwa: traffic at 07:30.", "No jams or incidents are reported."]


def test_it_stays_short_and_one_account_cannot_fill_it(desk):
    spots = [Spot(f"Town {number}", 7 + number / 10, 80, 300, "heavy") for number in range(20)]
    tell(desk, *(said(0, "spammer" if number < 8 else f"user{number}", "heavy", spots[number]) for number in range(20)))
    assert sentences(desk)[11:] == ["And 5 more.", "Other reports, still to be checked: 5."]


def test_it_is_not_quiet_while_there_are_reports_that_could_not_be_placed(tmp_path):
    posts = (
        "06:00,Crash at Xanthipur",
        "08:00,Huge jam at Zorbagama",
        "08:05,Crash at Quixtown",
        "08:10,Yolbury is clear now",
    )
    (tmp_path / "posts.csv").write_text("time,text\n" + "".join(f"2025-03-04 {post}\n" for post in posts))
    store = "--store", str(tmp_path / "store.db")
    replayed = CliRunner().invoke(
        main, ["replay", str(tmp_path / "posts.csv"), "--no-serve", "--region", "none", "--timezone", "UTC", *store]
    )
    assert "make no incidents" in replayed.stderr
    said_so = CliRunner().invoke(main, ["bulletin", *store]).stdout.splitlines()
    assert said_so == ["Traffic at 08:10.", "Reports that could not be placed: 2."]


def test_a_desk_that_is_behind_says_so(desk):
    tell(desk, silence(0))
    assert sentences(desk, time=to_ms(at(60)))[:2] == [MORNING[0], "The latest news is from 06:30."]


@pytest.mark.parametrize("code", CODES[1:])
def test_each_language_tells_the_same_facts(desk, code):
    morning(desk)
    facts = "Colombo", "Borella", "Rajagiriya", "Kandy", "Galle Road", "Wellawatte", "Kollupitiya", "Dehiwala", "06"
    for sentence, english in zip(sentences(desk, code), MORNING, strict=True):
        assert [fact in sentence for fact in facts] == [fact in english for fact in facts]
        assert {"at", "traffic", "new:", "since"}.isdisjoint(sentence.lower().split())


def test_the_command_and_the_api_give_it_while_the_desk_runs(desk):
    morning(desk)
    command = ["bulletin", "--store", str(desk.store.path), "--region", "colombo"]
    assert CliRunner().invoke(main, command).stdout.splitlines() == MORNING
    spanish = CliRunner().invoke(main, [*command, "--language", "es", "--minutes", "5"]).stdout
    assert "Tráfico detenido en Borella (hacia el centro) desde las 07:20" in spanish
    with served(desk, region=colombo()) as site:
        assert site.http.get("/api/bulletin").json()["sentences"] == MORNING
        assert site.http.get("/api/bulletin?language=es&minutes=5&format=text").text == spanish
        assert site.http.get("/api/bulletin?language=/etc/a.toml").status_code == 400
