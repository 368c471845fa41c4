import json
import subprocess

from tests.posts import generate, recording
from tests.programs import ROADPULSE, roadpulse


def test_each_post_gives_a_line_in_the_files_order_and_the_run_a_report(tmp_path):
    posts = list(generate(40))[::-1] * 2
    (tmp_path / "posts.jsonl").write_text("".join(json.dumps(post) + "\n" for post in posts))
    done = roadpulse("annotate", tmp_path / "posts.jsonl")
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(line["id"], line["text"]) for line in lines] == [(post["id"], post["text"]) for post in posts]
    assert f"Read 80, reports {sum(line['report'] for line in lines)}, located" in done.stderr


def test_a_typed_line_is_answered_before_the_next_is_typed():
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*ROADPULSE, "annotate", "-"], text=True, **pipes) as process:
        print("Huge jam at Borela junction towards Fort", file=process.stdin, flush=True)
        line = json.loads(process.stdout.readline())
        process.terminate()
        assert (process.wait(), "Traceback" in process.stderr.read()) == (130, False)
    assert (line["report"], line["level"], line["locations"][0]["name"]) == (True, "heavy", "Borella")
    assert [(place["text"], place["role"]) for place in line["places"]] == [
        ("Borela junction", "at"),
        ("Fort", "toward"),
    ]


def test_a_reader_that_has_had_enough_causes_no_traceback(tmp_path):
    command = [*ROADPULSE, "annotate", recording(tmp_path / "posts.jsonl", 3000)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""


def test_posts_from_another_city_get_advice_on_building_its_region():
    done = roadpulse("annotate", "-", input="Heavy traffic on Mombasa Road\nAccident at Westlands roundabout\n")
    assert "roadpulse region build" in done.stderr
