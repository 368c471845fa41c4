"""Each folder imports only those that docs/architecture.md allows it."""

import ast
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]

ALLOWED = {
    "model": set(),
    "transport": set(),
    "pipeline": {"transport"},
    "reader": {"pipeline", "transport"},
    "annotators": {"pipeline", "transport"},
    "consumers": {"pipeline", "transport"},
    "cep": {"transport"},
    "store": {"transport"},
    "desk": {"cep", "pipeline", "store", "transport"},
}
ALLOWED["app"] = set(ALLOWED)
ALLOWED["web"] = set(ALLOWED)
ALLOWED["cli"] = set(ALLOWED)


def folders_imported(path):
    depth = len(path.relative_to(ROOT).parts)
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level == depth:
            yield from [node.module.partition(".")[0]] if node.module else (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom | ast.Import):
            names = [node.module or ""] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]
            yield from (name for name in names if name.startswith("roadpulse"))


@pytest.mark.parametrize("folder", ALLOWED)
def test_a_folder_imports_only_what_it_may(folder):
    paths = list((ROOT / folder).rglob("*.py"))
    found = {(str(path.relative_to(ROOT)), name) for path in paths for name in folders_imported(path)}
    assert paths
    assert {(path, name) for path, name in found if name not in ALLOWED[folder] | {folder, "model"}} == set()


@pytest.mark.parametrize(
    ("module", "spared"),
    [
        ("cli.main", "msgspec"),
        ("cep", "uvicorn"),
        ("cep", "roadpulse.app"),
        ("app.library", "click"),
        ("app.library", "fastapi"),
        ("app.spacy_component", "roadpulse.app.library"),
        ("cli.commands.serve", "spacy"),
        ("cli.commands.annotate", "fastapi"),
    ],
)
def test_nothing_imports_a_slow_library_that_it_does_not_need(module, spared):
    script = f"import sys, roadpulse.{module}; print({spared!r} in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "False\n"


def test_every_package_is_listed_for_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = {path.parent.relative_to(ROOT) for folder in ALLOWED for path in (ROOT / folder).rglob("*.py")}
    assert set(listed) == {"roadpulse"} | {".".join(["roadpulse", *folder.parts]) for folder in folders}
