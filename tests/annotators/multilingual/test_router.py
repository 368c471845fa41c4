import json
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

import roadpulse
from roadpulse.annotators.multilingual.language import LanguageClassifier
from roadpulse.annotators.multilingual.router import Router
from roadpulse.model.posts import Post
from roadpulse.pipeline.annotations import Verdict
from roadpulse.pipeline.cas import Cas, to_annotated_post

ENGLISH, GERMAN, AMHARIC = "Huge jam at Borella", "Langer Stau auf der A8 bei Ulm", "ዛሬ ጠዋት ቡና ጠጥቻለሁ"
DUTCH = "File op de A2 richting Utrecht door een ongeval"


@cache
def reader(effort):
    return roadpulse.load(region="none", effort=effort)


@pytest.mark.parametrize(
    ("text", "code", "is_mixed"),
    [
        ("Borella", "en", False),
        ("jam", "en", False),
        ("Traffic at La Cienega and Santa Monica 😡", "en", False),
        ("MMDA ALERT: Stalled bus at EDSA Guadalupe SB as of 7:10 AM", "en", False),
        ("Stuck in traffic near the airport for an hour now, bahut bura haal hai", "en", True),
        ("Colisão na AV BRASIL com R GOIAS", "pt", False),
        ("macet", "id", False),
        ("mama gedara yanawa machan", "si", False),
        ("รถติดมาก", "th", False),
        (DUTCH, "nl", False),
        (AMHARIC, "am", False),
        ("😡 12", "und", False),
    ],
)
def test_the_language_of_a_post(text, code, is_mixed):
    assert LanguageClassifier().detect([ENGLISH, text, ""])[1][:2] == (code, is_mixed)


@pytest.mark.parametrize("effort", ["auto", "best"])
def test_english_and_other_languages_are_read_in_one_batch(effort):
    got = [(post.language, post.level, post.unread) for post in reader(effort).pipe([ENGLISH, GERMAN, AMHARIC])]
    assert got == [("en", "heavy", False), ("de", "heavy", False), ("am", None, True)]


def test_fast_reads_only_english_and_does_not_call_the_rest_chatter():
    english, german, dutch, wordless = reader("fast").pipe([ENGLISH, GERMAN, DUTCH, "😡"])
    assert [(post.language, post.unread) for post in (dutch, wordless)] == [("und", True), ("und", False)]
    assert (english.report, english.unread) == (True, False)
    assert (german.language, german.report, german.confidence, german.unread) == ("de", False, None, True)


def test_a_language_that_the_source_gave_is_kept_but_does_not_choose_the_model():
    got = reader("auto")(Post(id="1", text=GERMAN, language="en"))
    assert (got.language, got.level) == ("en", "heavy")


class Undecided:
    """Stands for linear models that lean, with some confidence, towards no report."""

    gives = ("Verdict",)

    def __init__(self, confidence):
        self.confidence = confidence

    def process(self, batch):
        for cas in batch:
            cas.add(Verdict(0, len(cas.text), False, self.confidence))


@pytest.mark.parametrize(
    ("effort", "confidence", "level"),
    [("auto", 0.55, "heavy"), ("auto", 0.9, None), ("best", 0.9, "heavy"), ("fast", 0.55, None)],
)
def test_effort_decides_which_english_posts_get_a_second_reading(effort, confidence, level):
    Router([Undecided(confidence)], effort).process([cas := Cas(Post(id="1", text=ENGLISH))])
    got = to_annotated_post(cas)
    assert (got.report, got.level) == (bool(level), level)


@pytest.mark.parametrize(("effort", "texts"), [("auto", [ENGLISH]), ("fast", [ENGLISH, DUTCH, GERMAN])])
def test_a_run_loads_no_library_that_it_can_do_without(effort, texts):
    loaded = "{'onnxruntime', 'py3langid', 'spacy', 'torch'} & {*sys.modules}"
    program = f"import sys, roadpulse; list(roadpulse.load(effort={effort!r}).pipe({texts!r})); print({loaded})"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"


def test_a_run_says_how_many_posts_it_could_not_read(tmp_path):
    posts = tmp_path / "posts.jsonl"
    posts.write_text("\n".join(json.dumps({"text": text}) for text in (ENGLISH, GERMAN, f"{GERMAN}!", AMHARIC)))
    command = [Path(sys.executable).with_name("roadpulse"), "annotate", posts, "--effort", "fast"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Could not read the language of 3 (most of them: de 2, am 1)" in done.stderr
    assert [json.loads(line)["unread"] for line in done.stdout.splitlines()] == [False, True, True, True]


def test_onnxruntime_keeps_no_telemetry(tmp_path):
    program = f"import roadpulse; assert roadpulse.load()({GERMAN!r}).report"
    subprocess.run([sys.executable, "-c", program], env={"HOME": str(tmp_path)}, check=True)
    assert list(tmp_path.rglob("*onnxruntime*")) == []
