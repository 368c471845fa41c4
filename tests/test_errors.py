"""Every error of the project is in the one tree that model/errors.py draws."""

import ast
import re
from pathlib import Path

from roadpulse.model import errors
from tests.test_layout import ALLOWED

ROOT = Path(__file__).parents[1]


def defined():
    """Each class of errors in the source, with its first base."""
    for path in (path for folder in ALLOWED for path in (ROOT / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            bases = [ast.unparse(base) for base in node.bases] if isinstance(node, ast.ClassDef) else []
            if any(base.endswith(("Error", "Exception")) for base in bases):
                yield node.name, bases[0]


def drawn():
    """Each name in the docstring's tree, with the one that it is indented under."""
    parents = {-4: "Exception"}
    for line in errors.__doc__.splitlines()[2:]:
        indent = len(line) - len(line.lstrip())
        for name in re.findall(r"\b[A-Z]\w*Error\b", line):
            parents[indent] = name
            yield name, parents[indent - 4]


def test_the_tree_of_errors_is_whole():
    assert sorted(defined()) == sorted(drawn())
