import tomllib
from contextlib import closing, contextmanager
from importlib.resources import files

import pytest

from roadpulse.app.settings import load
from roadpulse.app.system import System
from roadpulse.desk.desk import Desk
from roadpulse.desk.language import CODES, built_in, load_language
from roadpulse.desk.rules import DEFAULT_RULES, Rules, backtest
from roadpulse.desk.trust import Trust
from roadpulse.model.annotated import Spot
from roadpulse.model.errors import RoadpulseError
from roadpulse.store import alerts, corrections
from roadpulse.store.database import Store
from tests.events import Heard, said

ENGLISH = [
    "A crash reported at Rajagiriya.",
    "Heavy traffic at Borella (both ways), reported by 2 people.",
    "The jam at Borella (both ways) is likely caused by a crash at Rajagiriya.",
    "The jam at Borella (both ways) is getting worse: a standstill now.",
    "The jam at Borella (both ways) has eased.",
    "The crash at Rajagiriya has cleared.",
    "Slow traffic on Galle Road at Wellawatte, reported by a trusted account.",
    "A surge of reports: at least 6 in the last 15 minutes.",
    "Galle Road is jammed in 3 places.",
]


@contextmanager
def speaking(folder, language, rules=DEFAULT_RULES):
    rules = Rules(rules, Trust.of(["police"]), language)
    with closing(Store(folder / "store.db")) as store, Desk(store, rules, live=False) as desk:
        yield Heard(desk)


def morning(heard):
    heard.play(
        said(0, "a", place="Rajagiriya", incident="accident"),
        said(1, "b", "heavy", "Borella", direction="both"),
        said(2, "c", "heavy", "Borella"),
        said(3, "d", "standstill", "Borella"),
        said(4, "d", "light", "Borella"),
        said(5, "a", place="Rajagiriya", incident="accident", status="over"),
        said(6, "police", "moderate", "Galle Road at Wellawatte"),
        said(7, "e", "heavy", "Kollupitiya"),
        said(8, "f", "heavy", "Dehiwala"),
    )
    return [alert.message for alert in heard.alerts]


def test_the_alerts_in_english(tmp_path):
    with speaking(tmp_path, built_in()) as heard:
        assert morning(heard) == ENGLISH
        assert not any(alert.fields for alert in heard.alerts)


@pytest.mark.parametrize("code", CODES[1:])
def test_each_language_is_whole_and_has_no_english_left(tmp_path, code):
    path = files("roadpulse.desk") / "languages" / f"{code}.toml"
    own, english = tomllib.loads(path.read_text(encoding="utf-8")), built_in().tables
    own["contractions"] = {}
    assert {table: texts.keys() for table, texts in own.items()} == {name: english[name].keys() for name in english}
    with speaking(tmp_path, load_language(str(path))) as heard:
        messages = morning(heard)
    for message, same in zip(messages, ENGLISH, strict=True):
        assert {"at", "the", "jam", "traffic", "both", "people"}.isdisjoint(message.lower().split())
        facts = "Rajagiriya", "Borella", "Galle Road", "Wellawatte", "2", "3", "6"
        assert [fact in message for fact in facts] == [fact in same for fact in facts]


@pytest.mark.parametrize(
    ("place", "road", "english", "spanish"),
    [
        ("Fort – Pettah", None, "between Fort and Pettah", "entre Fort y Pettah"),
        ("A1 between Ja and Ko", "A1", "on A1 between Ja and Ko", "en A1 entre Ja y Ko"),
        ("Calle 5 (Sur, near Bosa)", "Calle 5", "on Calle 5 (Sur, near Bosa)", "en Calle 5 (Sur, cerca de Bosa)"),
        ("{people} Lane", None, "at {people} Lane", "en {people} Lane"),
    ],
)
def test_the_words_inside_a_name_are_translated(place, road, english, spanish):
    assert [built_in(code).place_words(place, road) for code in ("en", "es")] == [english, spanish]


@pytest.mark.parametrize(
    ("place", "road", "words", "name"),
    [
        ("Rua A at Viaduto B", "Rua A", "na Rua A, na altura do Viaduto B", "Rua A, na altura do Viaduto B"),
        ("Ponte C (near Praça D)", None, "na Ponte C (perto da Praça D)", "Ponte C (perto de Praça D)"),
        ("Viana do Castelo", None, "em Viana do Castelo", "Viana do Castelo"),
    ],
)
def test_portuguese_gives_a_street_its_article(place, road, words, name):
    assert (built_in("pt").place_words(place, road), built_in("pt").place_name(place, road)) == (words, name)


def test_a_moved_alert_is_reworded_in_its_language(tmp_path):
    with speaking(tmp_path, built_in("de")) as heard:
        heard.play(said(0, "a", place="Galle Road at Wellawatte", incident="accident", id="1"))
        heard.desk.correct(corrections.move, "1", Spot("Borella", 6.9147, 79.8778, 300, None))
        with heard.desk.store.read() as db:
            assert [alert.message for alert in alerts.latest(db, 9)] == ["Ein Unfall bei Borella wurde gemeldet."]


def test_rules_keep_the_language_when_they_are_tried_and_applied(tmp_path):
    mine = f"{DEFAULT_RULES} from ConfirmedJam select str:concat('¡', type_words) as message insert into MyAlert;"
    with speaking(tmp_path, built_in("es")) as heard:
        heard.desk.apply_rules(mine)
        heard.play(said(0, "police", "heavy", "Borella"))
        assert backtest.run(heard.desk.store, mine, heard.desk.rules).alerts == heard.alerts
    said_so = {alert.message for alert in heard.alerts}
    assert said_so == {"Tráfico pesado en Borella, según una cuenta de confianza.", "¡Tráfico pesado"}


def test_a_file_of_ones_own_is_found_beside_the_settings(tmp_path):
    (tmp_path / "roadpulse.toml").write_text('region = "none"\n[desk]\nlanguage = "sw.toml"')
    (tmp_path / "sw.toml").write_text('[types]\naccident = "ajali"\n[alerts]\nincident = "{type_words}: {place}."')
    with System(load(tmp_path / "roadpulse.toml")) as system:
        assert morning(Heard(system.open_desk(live=False)))[:2] == ["Ajali: Rajagiriya.", ENGLISH[1]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[alerts]\njam = "{plaec}"', "cannot have {plaec}"),
        ('[alerts]\njam = "{place.__class__}"', "cannot have"),
        ('[alerts]\njam = "{place:>999999999}"', "cannot have"),
        ('[alerts]\njam = "{place"', "expected '}'"),
        ('[bulletin]\nqiuet = "x"', "no qiuet under"),
        ("[types]\nflood = 1", "Expected `str`"),
    ],
)
def test_a_mistake_in_a_file_is_named(tmp_path, text, cause):
    (path := tmp_path / "mine.toml").write_text(text)
    with pytest.raises(RoadpulseError, match=cause):
        load_language(str(path))
