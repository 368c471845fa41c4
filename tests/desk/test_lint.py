"""Warnings of rules that compile. In each case, § stands where a warning should point."""

from pathlib import Path

import pytest

from roadpulse.desk.rules import DEFAULT_RULES, lint
from roadpulse.desk.rules.expansion import Expansion
from tests.programs import roadpulse

ROOT = Path(__file__).parents[2]
SAY = "select str:concat('At ', §place) as message insert into MyAlert;"
SAFE = SAY.replace("§", "")
PASS_ON = "from Report select lat, incident as kind, str:concat('At ', §place) as words insert into S;"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("from Report[incident == §'flod'] insert into S;", "never 'flod'. Did you mean 'flood'?"),
        ("from Report[§'Flood' != incident] insert into S;", "Did you mean 'flood'?"),
        ("from Report[incident == §'jam'] insert into S;", "never 'jam'"),
        ("from ConfirmedJam[status == §'closed'] insert into S;", "never 'closed'"),
        ("from IncidentChange select type as kind having kind == §'crash' insert into S;", "There is: jam, accident"),
        ("from every a=Report -> b=Report[a.incident == §'fog'] select a.lat insert into S;", "never 'fog'"),
        (f"{PASS_ON.replace('§', '')} from S[kind == §'flod'] insert into T;", "kind is never"),
        ("from Report[level > §5] insert into S;", "from 0 to 5"),
        ("from Report[§0 > level] insert into S;", "from 0 to 5"),
        ("from Report[level >= 5 and level < 5.5 and place == 'flod'] insert into S;", None),
        ("from Report select 'flod' as incident insert into S; from S[incident == 'flod'] insert into T;", None),
        ("from Report select 'x' as message insert into §Floodalert;", "Did you mean 'FloodAlert'?"),
        ("from Report select 'x' as message insert into §FloodAlerts;", "Did you mean 'FloodAlert'?"),
        ("from Report select 'x' as message insert into §FloodAlret;", "Did you mean 'FloodAlert'?"),
        ("from Report select 'x' as message insert into §Warnings;", "never announced"),
        ("from Report insert into §AlertStream;", "never announced"),
        ("from Report insert into §Conditions;", "never drawn"),
        ("from Report insert into JamsLater;", None),
        ("from Report select 'x' as message insert into alerts; from alerts insert into MyAlert;", None),
        (f"from Report {SAY}", "no place"),
        (f"from Report[place != 'Borella'] {SAY}", "no place"),
        (f"from Report[level > 3 or not (place is null)] {SAY}", "no place"),
        ("from Report select §place as message insert into MyAlert;", "no place"),
        (f"from Report[not (place is null)] {SAY.replace('place', 'road')}", "no road"),
        (f"{PASS_ON} from S select words as message insert into MyAlert;", "no place"),
        (f"{PASS_ON.replace('§', '')} from S[lat > 0] select words as message insert into MyAlert;", None),
        (f"from Report[not (place is null)] {SAFE}", None),
        (f"from Report[not (road is null or level < 3)] {SAFE}", None),
        (f"from Report[place == 'Borella' or lat > 7.0] {SAFE}", None),
        (f"from Report[str:contains(place, 'Road')] {SAFE}", None),
        (f"from IncidentChange {SAFE}", None),
        (f"partition with (place of Report) begin from Report {SAFE} end;", None),
        ("from Report select place as p, place as message having not (p is null) insert into MyAlert;", None),
        ("from Report select coalesce(place, 'town') as message insert into MyAlert;", None),
        ("from Report select ifThenElse(place is null, 'town', place) as message insert into MyAlert;", None),
        ("from every a=Report -> b=Report[place == a.place] select a.place as message insert into MyAlert;", None),
        (
            "from Report#window.length(9) as a join Pace as b select §a.place as message insert into MyAlert;",
            "no place",
        ),
    ],
)
def test_a_likely_slip_is_pointed_out_and_sound_rules_are_not(text, words):
    rules = Expansion(f"@app:defaults\n{text.replace('§', '')}")
    rules.compile()
    found = lint.warnings(rules)
    assert [(each.line, each.column) for each in found] == ([(2, text.index("§") + 1)] if words else [])
    assert all(words in each.message for each in found)


def test_our_own_rules_have_no_warning():
    files = [*ROOT.glob("examples/*/*.siddhi"), ROOT / "tests/desk/rules-0.1.siddhi"]
    manual = (ROOT / "docs/rules.md").read_text().split("```sql")[1].split("```")[0]
    texts = [DEFAULT_RULES, manual, *(file.read_text() for file in files)]
    assert [str(warning) for text in texts for warning in lint.warnings(Expansion(text))] == []


def test_the_command_and_a_start_warn_and_go_on(tmp_path):
    slip = "from Report[incident == 'flod'] select 'x' as message insert into MyAlert;"
    (tmp_path / "mine.siddhi").write_text(f"@app:defaults(jam_people = 1)\n{slip}")
    (tmp_path / "posts.csv").write_text("text,created_at\nHeavy traffic at Borella,2024-03-04T08:00:00Z\n")
    checked = roadpulse("cep", "check", "mine.siddhi", cwd=tmp_path)
    played = roadpulse("replay", "posts.csv", "--no-serve", "--rules", "mine.siddhi", cwd=tmp_path)
    for done, printed in (checked, "out JamAlert"), (played, '"jam"'):
        assert (done.returncode, printed in done.stdout) == (0, True)
        assert "mine.siddhi, line 2, column 25: incident is never 'flod'" in done.stderr
