"""Rules beside the default ones, thresholds, and rules that are pasted together."""

import random
import re
from pathlib import Path

import pytest

from roadpulse.cep import AppError
from roadpulse.desk.rules import DEFAULT_RULES, Rules
from roadpulse.desk.rules.expansion import THRESHOLDS, Expansion, as_extension
from roadpulse.testing import Spot, said, timeline
from tests.events import rules

MANUAL = (Path(__file__).parents[2] / "docs/rules.md").read_text()
FLOOD_RULE = re.search(r"```sql\n(.*?)```", MANUAL, re.DOTALL)[1]
FLOOD = [said(n, f"u{n}", None, "Borella", incident="flood") for n in range(3)]


def raised(text, posts):
    with timeline(text) as morning:
        return rules(morning.play(*posts).alerts)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (FLOOD_RULE, ["flood"]),
        (DEFAULT_RULES + FLOOD_RULE, ["incident", "flood"]),
        (FLOOD_RULE + DEFAULT_RULES, ["incident", "flood"]),
        (f"@app:defaults\n{FLOOD_RULE}", ["incident", "flood"]),
        (f"-- Ours\r\n@App:Defaults(incident_people = '4');\r\n{FLOOD_RULE}", ["flood"]),
        (f"-- @app:defaults\n{FLOOD_RULE}", ["flood"]),
    ],
    ids=["alone", "under", "above", "beside", "threshold", "comment"],
)
def test_the_manuals_rule_runs_wherever_it_is_put(text, expected):
    assert raised(text, FLOOD) == expected


def test_an_added_rule_may_ask_for_attributes_that_the_defaults_do_not():
    text = """@app:defaults define stream Report (level long, level_words string);
        from Report[level == 4] select level_words as message insert into WordsAlert;"""
    with timeline(text) as morning:
        assert [alert.message for alert in morning.play(said(0, "a", "heavy", "Borella")).alerts] == ["Heavy traffic"]


def test_an_added_alert_that_states_no_level_does_not_make_a_jam_worse():
    text = "@app:defaults from IncidentChange select incident_id, 'Seen' as message insert into SeenAlert;"
    assert raised(text, [said(n, f"u{n}", "heavy", "Borella") for n in range(2)]) == ["seen", "jam"]


def spots(road):
    return [Spot(f"Km {n}", 7 + n / 20, 80, 100, "heavy", road=road) for n in range(6)]


ALONG_A_ROAD = [said(10 * n, f"u{n}", "heavy", spot) for n, spot in enumerate(spots("Long Road")[:3])]
TIMELINES = {
    "jam_people": ("jam", 3, [said(n, f"u{n}", "heavy", "Borella") for n in range(2)]),
    "incident_people": ("incident", 2, FLOOD[:1]),
    "road_places": ("road", 4, ALONG_A_ROAD),
    "road_minutes": ("road", 15, ALONG_A_ROAD),
    "surge_people": ("surge", 7, [said(n, f"u{n}", "heavy", spot) for n, spot in enumerate(spots(None))]),
}


@pytest.mark.parametrize("name", THRESHOLDS)
def test_each_threshold_decides_its_rule_and_is_in_the_manual(name):
    rule, stricter, posts = TIMELINES[name]
    assert raised("@app:defaults", posts) == [rule]
    assert raised(f"@app:defaults({name} = {stricter})", posts) == []
    assert f"| `{name}` | {THRESHOLDS[name].default} | {THRESHOLDS[name].most:,} |" in MANUAL


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("@app:defaults(§jam_poeple = 3)", "Did you mean 'jam_people'"),
        ("@app:defaults(jam_people = §0)", "from 1 to 1,000"),
        ("@app:defaults(road_places = §2.5)", "from 1 to 20"),
        ("@app:defaults(jam_people = 3,\n §jam_people = 4)", "set twice"),
        pytest.param("@app:defaults\n" + DEFAULT_RULES.replace("into Confirmed", "into §Confirmed"), "copy", id="copy"),
        ("@app:defaults\n§@app:defaults", "only once"),
        ("@app:defaults(jam_people = 3) from Report select §plaice insert into X;", "plaice"),
        ("@app:defaults\ndefine stream §Report (level string);", "already defined as int"),
        ("\n§@app:defaults\ndefine stream Trouble (x int);", "clash with the default ones: Trouble has"),
        ("define stream Report (a int); define stream Report (\nb int); from Report[§c > a + b] insert into X;", "'c'"),
    ],
)
def test_a_mistake_is_shown_where_it_was_written(text, cause):
    before = text.partition("§")[0].split("\n")
    with pytest.raises(AppError, match=cause) as caught:
        Rules(text.replace("§", ""))
    assert (caught.value.line, caught.value.column) == (len(before), len(before[-1]) + 1)


@pytest.mark.parametrize("seed", range(10))
def test_a_copy_with_other_thresholds_and_more_rules_has_an_extension_that_means_the_same(seed):
    dice = random.Random(seed)
    values = ", ".join(f"{name} = {dice.randint(1, 20)}" for name in dice.sample([*THRESHOLDS], dice.randint(0, 5)))
    own = dice.choice(["", FLOOD_RULE, "from Pace[people > 9 /* jam_people */] insert into Many;"])
    copy = Expansion(f"@app:defaults({values})").text + own
    short = as_extension(copy)
    assert len(short) < len(own) + 150
    assert Expansion(short).text.split() == Expansion(copy).text.split()
    assert as_extension(copy.replace("or trusted", "")) is None


@pytest.mark.parametrize(
    ("text", "keeps"),
    [
        (DEFAULT_RULES.replace("people >= 2", "people >= 3"), False),
        ("@app:defaults from Report#window.time(1 min) select count() as n insert into N;", False),
        ("@app:defaults from Report select count() as n insert into N;", True),
        ("@app:defaults define table T (place string); from Report select place insert into T;", True),
    ],
)
def test_totals_and_tables_are_told_from_windows(text, keeps):
    assert Expansion(text).keeps_totals == keeps
