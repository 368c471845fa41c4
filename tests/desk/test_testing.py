import re
from pathlib import Path

from roadpulse.testing import timeline


def test_the_manuals_example_runs():
    exec(re.search(r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/rules.md").read_text(), re.DOTALL)[1])


def test_a_timeline_takes_events_of_other_streams():
    rules = "define stream Speed (road string); from Speed select road as message insert into SlowAlert;"
    with timeline(rules) as morning:
        assert [(alert.rule, alert.message) for alert in morning.event(0, "Speed", "A1").alerts] == [("slow", "A1")]
