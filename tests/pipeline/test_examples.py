import json
from pathlib import Path

from tests.programs import roadpulse

EXAMPLES = Path(__file__).parents[2] / "examples"


def only_line(example, *args, **options):
    done = roadpulse(*args, cwd=EXAMPLES / example, **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_what_a_custom_annotator_finds_reaches_a_rule():
    alert = only_line("custom_annotator", "replay", "posts.csv", "--no-serve")
    assert alert["message"].startswith("A wait of 45 minutes at Borella")


def test_a_wrapped_program_answers_in_several_lines():
    line = only_line("wrapped_program", "annotate", "-", input="Huge jam at Borella #traffic #lka\n")
    assert (line["level"], line["annotations"]) == ("heavy", {"hashtags": "#traffic\n#lka"})


def test_a_parallel_flow_merges_its_results_in_the_order_written():
    line = only_line("parallel_flow", "annotate", "-", input="Huge jam at Borella towards Fort this morning\n")
    assert list(line["annotations"].items()) == [("language", "en"), ("shouting", False), ("destinations", ["Fort"])]
