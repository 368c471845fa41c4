import csv
import json
from contextlib import closing

import pytest
from click.testing import CliRunner

import roadpulse
from roadpulse.cli.main import main
from roadpulse.store import corrections
from roadpulse.store.database import Store

TOWNS = ["Kibera", "Ruiru", "Githurai", "Kasarani", "Umoja", "Kilimani", "Pangani", "Kangemi", "Ruaka", "Donholm"]


def run(*args):
    return CliRunner().invoke(main, [*map(str, args), "--region", "none"])


def write(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def labelled(towns):
    for town in towns:
        yield {"text": f"foleni kubwa pale {town}", "report": True, "level": "heavy", "places": [{"text": town}]}
        yield {"text": f"habari za asubuhi {town}", "report": False}


def figures(result):
    assert result.exit_code == 0, result.output
    return {name: float(value) for name, value in map(str.split, result.stdout.splitlines())}


def test_trained_models_score_better_on_posts_that_they_have_not_seen(tmp_path):
    seen, unseen = write(tmp_path / "a", labelled(TOWNS[:7] * 10)), write(tmp_path / "b", labelled(TOWNS[7:]))
    assert run("train", seen, "--out", tmp_path / "m", "--background", seen).exit_code == 0
    assert figures(run("evaluate", unseen, "--effort", "fast"))["level_exact_accuracy"] == 0
    after = figures(run("evaluate", unseen, "--models", tmp_path / "m", "--effort", "fast"))
    assert (after["posts"], after["report_f1"], after["level_exact_accuracy"], after["place_f1"]) == (6, 1, 1, 1)


def test_evaluate_joins_a_folder_by_id_and_lists_what_is_wrong(tmp_path):
    write(tmp_path / "posts.jsonl", [{"id": 1, "text": "Huge jam"}, {"id": 2, "text": "Thanks all"}])
    write(tmp_path / "labels.jsonl", [{"id": "2", "report": False}, {"id": "1", "report": True, "level": "light"}])
    wrong = json.loads(run("evaluate", tmp_path, "--errors").stdout)
    assert wrong == {"id": "1", "text": "Huge jam", "level": {"labelled": "light", "found": "heavy"}}


def test_a_label_for_no_post_is_an_error(tmp_path):
    write(tmp_path / "posts.jsonl", [{"id": 1, "text": "Huge jam"}])
    write(tmp_path / "labels.jsonl", [{"id": 7, "report": False}])
    result = run("evaluate", tmp_path)
    assert (result.exit_code, "id 7: posts.jsonl has no post" in result.stderr) == (1, True)


def test_train_writes_over_nothing_but_models(tmp_path):
    posts = write(tmp_path / "posts.jsonl", labelled(TOWNS))
    before = posts.read_bytes()
    result = run("train", posts, "--out", posts)
    assert (result.exit_code, posts.read_bytes()) == (2, before)


def test_posts_with_no_places_can_be_trained_on(tmp_path):
    posts = write(tmp_path / "a", [{"text": "", "report": False}, {"text": "jam", "report": True}])
    assert run("train", posts, "--out", tmp_path / "m", "--from-scratch").exit_code == 0
    assert figures(run("evaluate", posts, "--models", tmp_path / "m"))["report_f1"] == 1


@pytest.fixture
def store(tmp_path):
    """Thirty drills that were taken for accidents, and then ten real accidents."""
    texts = [f"Accident at {town} (drill {number})" for number in range(3) for town in TOWNS]
    texts += [f"Accident at {town}" for town in TOWNS]
    time = "2025-03-04T02:00:00Z"
    posts = [{"id": str(n), "author": f"a{n}", "created_at": time, "text": text} for n, text in enumerate(texts)]
    list(roadpulse.replay([write(tmp_path / "posts.jsonl", posts)], region="none", store=tmp_path / "store.db"))
    return tmp_path / "store.db"


def reports(models=None):
    with roadpulse.load(region="none", models=models) as read:
        return read("Accident at Juja (drill 7)").report, read("Accident at Juja").report


def test_a_corrected_export_is_trained_on(store, tmp_path):
    header, *rows = csv.reader(run("export", "--store", store, "--format", "csv").stdout.splitlines())
    for row in rows:
        row[header.index("report")] = "FALSE" if "drill" in row[header.index("text")] else "TRUE"
    with (tmp_path / "corrected.csv").open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
    assert run("train", tmp_path / "corrected.csv", "--out", tmp_path / "m").exit_code == 0
    assert (reports(), reports(tmp_path / "m")) == ((True, True), (False, True))


def test_reports_that_were_dismissed_in_a_store_are_learnt_as_no_reports(store, tmp_path):
    assert "no corrections" in run("train", store, "--out", tmp_path / "m").stderr
    with closing(Store(store, "write")) as opened, opened.write() as db:
        for number in range(30):
            corrections.dismiss(db, str(number))
    assert run("train", store, "--out", tmp_path / "m").exit_code == 0
    assert reports(tmp_path / "m") == (False, True)
