from contextlib import closing

import pytest

from roadpulse.app import settings
from roadpulse.app.flows import open_flow

MINE = """
def function(text): ...

class Called:
    def __call__(self, text): ...

class Processing:
    def process(self, batch): ...
"""


@pytest.mark.parametrize(("name", "has_doc"), [("function", False), ("Called", False), ("Processing", True)])
def test_spacys_doc_is_made_only_for_an_annotator_that_can_see_it(tmp_path, name, has_doc):
    (tmp_path / "three_kinds.py").write_text(MINE)
    (tmp_path / "roadpulse.toml").write_text(f'[annotators.mine]\npython = "three_kinds:{name}"')
    with closing(open_flow(settings.load(tmp_path / "roadpulse.toml"), None)) as flow:
        assert ("doc" in flow.gives) == has_doc
