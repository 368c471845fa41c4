import csv
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from roadpulse.annotators.english.models import SHIPPED, VERSION, Models
from roadpulse.annotators.learning.examples import Example, LabelledPlace, TruePoint, read_examples
from roadpulse.annotators.learning.scores import scores
from roadpulse.annotators.learning.trainer import train
from roadpulse.annotators.traffic import english_steps, traffic
from roadpulse.model.annotated import AnnotatedPost, Mention, Spot
from roadpulse.model.posts import Post
from roadpulse.pipeline.cas import Cas, to_annotated_post
from roadpulse.pipeline.errors import InputError, SetupError
from roadpulse.pipeline.flow import Flow

ROOT = Path(__file__).parents[2]
TOWNS = ["Kibera", "Ruiru", "Githurai", "Kasarani", "Umoja", "Kilimani", "Pangani", "Kangemi", "Ruaka", "Donholm"]


def swahili():
    """Posts in words that the lexicon does not have."""
    for town in TOWNS * 6:
        yield Example(text=f"foleni kubwa pale {town} leo", report=True, level="heavy", places=[LabelledPlace(town)])
        yield Example(text=f"ajali pale {town} leo", report=True, incident="accident", places=[LabelledPlace(town)])
        yield Example(text=f"habari za asubuhi {town}", report=False)


def read(annotators, text):
    return to_annotated_post(Flow(annotators).process([Cas(Post(id="1", text=text))]).batch[0])


@pytest.mark.parametrize("start", [Models.blank, Models.load])
def test_training_teaches_words_that_the_lexicon_lacks(start, tmp_path):
    models = start()
    train(models, list(swahili()))
    models.save(tmp_path / "models.npz")
    annotators = traffic(None, tmp_path / "models.npz")

    jam, crash = read(annotators, "foleni kubwa pale Lavington leo"), read(annotators, "ajali pale Juja leo")
    assert (jam.report, jam.level, [place.text for place in jam.places]) == (True, "heavy", ["Lavington"])
    assert (crash.report, crash.incident, crash.text[crash.cues[0].start : crash.cues[0].end]) == (
        True,
        "accident",
        "ajali",
    )
    assert not read(annotators, "habari za asubuhi Juja").report


def test_training_on_keeps_what_the_shipped_models_know():
    models = Models.load()
    train(models, list(swahili()))
    got = read(english_steps(models, None), "no traffic on Galle Road")
    assert (got.report, got.level, got.places[0].text) == (True, "clear", "Galle Road")


def test_the_same_posts_give_the_same_weights():
    first, second = Models.blank(), Models.blank()
    for models in first, second:
        train(models, list(swahili())[:30])
    assert first.names.any()
    assert np.array_equal(first.names, second.names)
    assert np.array_equal(first.posts, second.posts)


def test_models_of_format_1_still_read_posts_as_they_did():
    got = read(traffic(None, Path(__file__).with_name("format-1.npz")), "foleni kubwa pale Lavington leo")
    assert (got.report, got.level, [place.text for place in got.places]) == (True, "heavy", ["Lavington"])


def test_models_of_format_1_get_a_status_from_the_rules_and_can_be_trained_on(tmp_path):
    models = Models.load(Path(__file__).with_name("format-1.npz"))
    train(models, [Example(text="barabara imefungwa", report=True, incident="other")] * 60)
    models.save(tmp_path / "models.npz")
    annotators = traffic(None, tmp_path / "models.npz", effort="fast")
    assert read(annotators, "barabara imefungwa").incident == "other"
    assert read(annotators, "foleni kubwa pale Lavington leo").level == "heavy"
    old = traffic(None, Path(__file__).with_name("format-1.npz"), effort="fast")
    assert read(old, "Cleared: ajali accident pale Juja leo").status == "over"


def test_the_shipped_models_are_small_and_hold_only_numbers():
    assert SHIPPED.stat().st_size < 15e6
    with np.load(SHIPPED) as stored:
        assert {stored[name].dtype.kind for name in stored} <= set("iuf")


def test_models_of_a_newer_format_are_refused(tmp_path):
    np.savez(tmp_path / "new.npz", version=VERSION + 1)
    with pytest.raises(SetupError, match="Upgrade"):
        Models.load(tmp_path / "new.npz")


@pytest.mark.parametrize("kept", [0, 10, 5000, -30])
def test_a_cut_file_of_models_is_refused(kept, tmp_path):
    (tmp_path / "cut.npz").write_bytes(SHIPPED.read_bytes()[:kept])
    with pytest.raises(SetupError, match="damaged"):
        Models.load(tmp_path / "cut.npz")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"text": "jam"}', "line 1: The post has no label"),
        ('\n{"text": "jam", "report": true, "level": "bad"}', "line 2: Invalid enum value 'bad'"),
        ('{"text": "jam", "report": true, "places": [{"text": "Fort"}]}', '"Fort" is not in the text'),
        ("text,report", "a JSON object a line"),
        ("", "no labelled posts"),
        pytest.param('{"text": "' + "]" * 200 + '", "a":' + "[" * 100_000, "line 1.*more than 100 deep", id="deep"),
    ],
)
def test_bad_labels_are_refused_with_the_line_and_the_cause(content, message, tmp_path):
    (tmp_path / "labels.jsonl").write_text(content)
    with pytest.raises(InputError, match=message):
        read_examples(tmp_path / "labels.jsonl")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_labels_read_as_windows_saves_them(encoding, tmp_path):
    (tmp_path / "labels.jsonl").write_text('{"text": "café", "report": false}\r\n\r\n', encoding, newline="")
    assert read_examples(tmp_path / "labels.jsonl") == [Example(text="café", report=False)]


@pytest.mark.parametrize(("delimiter", "encoding"), [(",", "utf-8-sig"), (";", "utf-8"), ("\t", "utf-16")])
def test_a_csv_reads_as_spreadsheets_save_it(delimiter, encoding, tmp_path):
    rows = [
        ["id", "Text", "report", "level", "incident", "status", "place", "places"],
        ["1", "'@a Jam, at Fort;\nto Kandy", "TRUE", "Heavy ", "", "now", "Colombo Fort", "Fort; toward: Kandy"],
        [""] * 7 + [" "],
        ["2", "café", "no"],
    ]
    with (tmp_path / "labels.csv").open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows(rows)
    places = [LabelledPlace("Fort"), LabelledPlace("Kandy", "toward")]
    assert read_examples(tmp_path / "labels.csv") == [
        Example("@a Jam, at Fort;\nto Kandy", "1", report=True, level="heavy", status="now", places=places),
        Example("café", "2", report=False),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"text,level\njam,heavy", 'with "text" and "report"'),
        (b"text,report,level\njam,true,bad", "line 2: Invalid enum value 'bad'"),
        (b"text,report\njam,maybe", "line 2: .*report"),
        (b"text,report\njam,", "line 2: The post has no label"),
        (b"report,text\ntrue,jam, at Fort", "line 2: There are more cells"),
        (b'text,report\n"jam,true\n', "line 2: unexpected end"),
        (b"text,report\ncaf\xe9,false", "Save it as UTF-8"),
    ],
)
def test_a_bad_csv_is_refused_with_the_line_and_the_cause(content, message, tmp_path):
    (tmp_path / "labels.csv").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_examples(tmp_path / "labels.csv")


def test_scores_are_as_worked_out_on_paper():
    def found(text, role="at"):
        return Mention(text, 0, 1, role)

    def near(lat, precision_m=100):
        return [Spot("x", lat, 0, precision_m, None)]

    point, places = TruePoint(0, 0, 500), [LabelledPlace("A"), LabelledPlace("B", "toward")]
    pairs = [
        (
            Example(text="a b", report=True, level="heavy", incident="flood", places=places, point=point),
            AnnotatedPost(
                id="1",
                text="",
                report=True,
                level="standstill",
                incident="flood",
                places=[found("a"), found("b")],
                locations=near(0.004),
            ),
        ),
        (
            Example(text="a", report=True, level="clear", places=places[:1], point=point),
            AnnotatedPost(
                id="2",
                text="",
                report=True,
                level="heavy",
                incident="event",
                places=[found("c")],
                locations=near(0.005),
            ),
        ),
        (
            Example(text="", report=True, places=[], point=point),
            AnnotatedPost(id="3", text="", locations=near(0, 5000)),
        ),
        (Example(text="", report=False), AnnotatedPost(id="4", text="")),
    ]
    assert scores(pairs, located=True) == pytest.approx(
        {"report_f1": 4 / 5, "level_band_accuracy": 1 / 2, "level_exact_accuracy": 0, "level_reversed": 1 / 2}
        | {"incident_f1": 2 / 3, "place_f1": 4 / 6, "role_accuracy": 1 / 2, "on_the_map": 1}
        | {"point_recall": 1 / 3, "point_precision": 1 / 2}
    )


def test_the_invented_posts_are_valid_labelled_posts_with_every_slot_filled(tmp_path):
    written = subprocess.run([sys.executable, ROOT / "training/generate.py"], capture_output=True, check=True).stdout
    (tmp_path / "invented.jsonl").write_bytes(written)
    assert len({example.incident for example in read_examples(tmp_path / "invented.jsonl")}) == 10
    assert not [row for row in map(json.loads, written.splitlines()) if {"{", "}", "¦"} & set(row["text"])]
