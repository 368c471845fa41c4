import json

import pytest
from click.testing import CliRunner

import roadpulse
from roadpulse.annotators.english.models import Models
from roadpulse.cli.main import main

TOWNS = ["Bole", "Piassa", "Megenagna", "Kazanchis", "Sarbet", "Gerji", "Lebu", "Kaliti", "Ayat", "Merkato"]
KNOWN = {"Huge jam at Borella": "heavy", "Kein Stau mehr": "clear", "Jl. Ijen macet total": "standstill"}


def amharic(towns):
    for town in towns:
        yield {"text": f"{town} አካባቢ መንገዱ በጣም ተዘጋግቷል", "report": True, "level": "heavy", "places": [{"text": town}]}
        yield {"text": f"{town} አካባቢ መንገዱ ክፍት ነው", "report": True, "level": "clear", "places": [{"text": town}]}
        yield {"text": f"{town} ቡና ጠጥቻለሁ ዛሬ ጠዋት", "report": False}


@pytest.fixture
def train(tmp_path):
    (posts := tmp_path / "posts.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in amharic(TOWNS[:7])))
    return lambda *more: CliRunner().invoke(main, ["train", str(posts), "-o", str(tmp_path / "mine.npz"), *more])


def test_tuning_teaches_a_new_language_and_forgets_no_old_one(train, tmp_path):
    pytest.importorskip("torch", reason="pip install '.[train]'")
    unseen = list(amharic(TOWNS[7:]))
    assert all(post.unread for post in roadpulse.load().pipe(row["text"] for row in unseen[2::3]))

    assert train("--multilingual").exit_code == 0
    assert Models.load(tmp_path / "mine.npz").network
    read = roadpulse.load(models=tmp_path / "mine.npz")
    for row in unseen:
        got = read(row["text"])
        assert (got.unread, got.report) == (False, row["report"])
        if got.report:
            assert (got.level, [{"text": place.text} for place in got.places]) == (row["level"], row["places"])
    assert {text: read(text).level for text in KNOWN} == KNOWN


def test_without_the_extra_it_says_what_to_install_before_any_work(train, tmp_path, monkeypatch):
    monkeypatch.setattr("roadpulse.cli.commands.train.find_spec", lambda _: None)
    result = train("--multilingual")
    assert (result.exit_code != 0, "pip install '.[train]'" in result.output) == (True, True)
    assert not (tmp_path / "mine.npz").exists()


def test_linear_models_that_were_taught_a_language_read_it(train, tmp_path):
    assert "21 of the posts are not in English" in train().output
    got = roadpulse.load(models=tmp_path / "mine.npz")("Ayat አካባቢ መንገዱ በጣም ተዘጋግቷል")
    assert (got.language, got.report, got.unread) == ("am", True, False)
