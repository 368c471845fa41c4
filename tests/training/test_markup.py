"""The markup of the model-written posts in other languages, and the labels of the real ones."""

import importlib.util
import json
from pathlib import Path

import pytest

WORLD = Path(__file__).parents[2] / "training" / "world"
spec = importlib.util.spec_from_file_location("markup", WORLD / "markup.py")
spec.loader.exec_module(markup := importlib.util.module_from_spec(spec))


def spans(row):
    return [*row["places"], *row["level_words"], *row["incident_words"], *filter(None, [row["direction"]])]


def read(folder, text):
    (folder / "es.txt").write_text(text, encoding="utf-8")
    return list(markup.read_written(folder))


def test_a_post_gives_its_labels_and_offsets(tmp_path):
    [row] = read(tmp_path, "[over heavy accident]\n🚨 ~Choque~\\n*cola* {<Sol} a {^Ávila} {al sur=south}, {A-1|clear}")
    assert row["text"] == "🚨 Choque\ncola Sol a Ávila al sur, A-1"
    assert (row["language"], row["status"], row["level"], row["incident"]) == ("es", "over", "heavy", "accident")
    assert [(place["text"], place["role"], place["level"]) for place in row["places"]] == [
        ("Sol", "from", "heavy"),
        ("Ávila", "toward", None),
        ("A-1", "at", "clear"),
    ]
    assert row["incident_words"] == [{"text": "Choque", "start": 2, "end": 8}]
    assert row["level_words"] == [{"text": "cola", "start": 9, "end": 13, "level": "heavy"}]
    assert row["direction"] == {"text": "al sur", "start": 26, "end": 32, "value": "southbound"}


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("# Spanish\ncola", "needs a heading"),
        ("\n[heavy light]", "is not a status, a level and an incident"),
        ("[heavy]\ncola en {Sol", "not part of a mark"),
        ("[not]\nvivo en {Sol}", "only a report has marks"),
        ("[heavy]\n~choque~", "no label for"),
        ("[light]\n{Sol|heavy}", "no worse than"),
        ("[heavy]\n{arriba=up}", "unknown direction"),
        ("[heavy]\n{Sol }", "ends with a space"),
    ],
)
def test_a_faulty_line_is_named(tmp_path, lines, message):
    with pytest.raises(ValueError, match=f"es.txt:2: .*{message}"):
        read(tmp_path, lines)


@pytest.mark.parametrize("folder", [WORLD, WORLD / "held-out"])
def test_every_written_post_has_true_offsets(folder):
    rows = list(markup.read_written(folder))
    assert len({row["language"] for row in rows}) == 14
    assert all(row["text"][span["start"] : span["end"]] == span["text"] for row in rows for span in spans(row))


def test_no_blind_post_is_trained_on():
    blind, trained = (
        {json.loads(line)["id"] for path in (WORLD / name).glob("*.jsonl") for line in path.read_text().splitlines()}
        for name in ("blind", "labels")
    )
    assert blind
    assert blind.isdisjoint(trained)


@pytest.mark.parametrize("folder", [WORLD / "labels", WORLD / "blind"])
def test_labels_of_real_posts_hold_no_text_until_they_are_joined(tmp_path, folder):
    for path in folder.glob("*.jsonl"):
        labels = path.read_text(encoding="utf-8")
        assert '"text"' not in labels
        posts = [json.dumps({"id": json.loads(line)["id"], "text": "x" * 999}) for line in labels.splitlines()]
        (tmp_path / path.name).write_text("\n".join(posts), encoding="utf-8")
    found = [span for row in markup.read_real(tmp_path, folder) for span in spans(row)]
    assert found
    assert all(span["text"] == "x" * (span["end"] - span["start"]) for span in found)
