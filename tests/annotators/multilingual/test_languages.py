"""What the shipped model makes of posts in other languages. None of these posts is in its training data."""

import importlib.util
from collections import Counter
from pathlib import Path

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roadpulse.annotators.learning.examples import Example
from roadpulse.annotators.learning.scores import scores
from roadpulse.annotators.multilingual import model
from roadpulse.pipeline.annotations import Place
from roadpulse.pipeline.cas import to_annotated_post
from tests.annotating import annotate, line

WORLD = Path(__file__).parents[3] / "training/world"


@pytest.fixture(scope="module")
def held_out():
    """Each model-written post that is kept out of training, with what was found in it."""
    spec = importlib.util.spec_from_file_location("markup", WORLD / "markup.py")
    spec.loader.exec_module(markup := importlib.util.module_from_spec(spec))
    rows = list(markup.read_written(WORLD / "held-out"))
    assert {row["text"] for row in rows}.isdisjoint(row["text"] for row in markup.read_written(WORLD))
    return list(zip(rows, map(to_annotated_post, annotate([row["text"] for row in rows])), strict=True))


def figures(pairs):
    return scores([(msgspec.convert(row, Example), got) for row, got in pairs], located=False)


def test_accuracy_does_not_fall_below_its_floor(held_out):
    got = figures(held_out)
    floors = {"report_f1": 0.93, "level_band_accuracy": 0.85, "incident_f1": 0.85, "place_f1": 0.82}
    assert {name: got[name] for name, floor in floors.items() if got[name] < floor} == {}
    assert got["level_reversed"] <= 0.03

    reports = [(row, got) for row, got in held_out if row["report"] and got.report]
    assert sum(row["status"] == got.status for row, got in reports) >= 0.93 * len(reports)
    assert sum(row["language"] == got.language for row, got in held_out) >= 0.93 * len(held_out)


def test_no_language_is_left_behind(held_out):
    languages = Counter(row["language"] for row, _ in held_out)
    assert {*languages, "en"} == model.MultilingualModel().languages
    for language in languages:
        got = figures([pair for pair in held_out if pair[0]["language"] == language])
        assert (got["report_f1"] >= 0.82, got["place_f1"] >= 0.6) == (True, True), (language, got)


@pytest.mark.parametrize(
    ("text", "status", "level", "incident"),
    [
        ("Kein Stau mehr", "now", "clear", None),
        ("Ya no hay trancón en la avenida Santander", "now", "clear", None),
        ("Unfall auf der B9 ist geräumt, trotzdem noch stockender Verkehr", "over", "moderate", "accident"),
        ("Amanhã a Rua Halfeld será interditada para obras", "planned", None, "roadworks"),
        ("Jl. Ijen macet total, ada razia polisi", "now", "standstill", "other"),
        ("Kohuwala handiye traffic na", "now", "clear", None),
        ("Powai pe aaj traffic nahi hai bhai", "now", "clear", None),
        ("¿Alguien sabe si hay tráfico en la avenida Santander?", None, None, None),
    ],
)
def test_negation_questions_and_status_need_no_rules(text, status, level, incident):
    got = line(text)
    assert (got.status, got.level, got.incident) == (status, level, incident)


def test_a_report_gives_its_places_direction_and_the_words_behind_its_claims():
    text = "🚨 Tráfico pesado en Av. Santander de El Cable a Milán, sentido norte, por un choque"
    got = line(text)
    assert [(place.text, place.role) for place in got.places] == [
        ("Av. Santander", "at"),
        ("El Cable", "from"),
        ("Milán", "to"),
    ]
    assert (got.language, got.direction) == ("es", "northbound")
    assert [(text[cue.start : cue.end].removeprefix("un "), cue.value) for cue in got.cues] == [
        ("Tráfico pesado", "heavy"),
        ("choque", "accident"),
    ]


def test_a_place_ends_before_its_full_stop():
    got = line("Marginal Tietê com trânsito lento até a Pte Freguesia do Ó. Evite a região")
    assert [place.text for place in got.places] == ["Marginal Tietê", "Pte Freguesia do Ó"]


def test_an_abbreviation_keeps_its_full_stop():
    assert "Lale Cad." in [place.text for place in line("Lale Cad. yönünde kaza nedeniyle trafik yoğun").places]


def test_each_place_has_its_own_level():
    [cas] = annotate(["Jl. Ijen macet parah, Jl. Kawi lancar"])
    levels = {cas.covered_text(place): place.level for place in cas.select(Place)}
    assert (to_annotated_post(cas).level, levels) == ("heavy", {"Jl. Ijen": "heavy", "Jl. Kawi": "clear"})


def test_places_in_another_language_are_put_on_the_map():
    [spot] = line("Borella langa patta traffic ekak machan, enna epa", "colombo").locations
    assert ("Borella" in spot.name, spot.level) == (True, "heavy")


@settings(max_examples=10)
@given(data=st.data())
def test_a_result_does_not_depend_on_the_batch(held_out, data):
    some = data.draw(st.lists(st.sampled_from(range(len(held_out))), min_size=1, max_size=8))
    again = annotate([held_out[number][0]["text"] for number in some])
    assert [*map(to_annotated_post, again)] == [held_out[number][1] for number in some]


def test_all_the_shipped_models_are_under_60_mb():
    files = model.SHIPPED.parents[2].glob("*/data/*")
    assert 40e6 < sum(path.stat().st_size for path in files) < 60e6
