"""The manual's links lead somewhere, and its examples are ones that roadpulse accepts."""

import ast
import json
import re
import shlex
import tomllib
from pathlib import Path
from urllib.parse import urlsplit

import click
import pytest

from roadpulse.app import settings
from roadpulse.cep import App
from roadpulse.cep.language.parser import parse
from roadpulse.cep.language.queries import parse_on_demand
from roadpulse.cli.main import main
from tests.programs import roadpulse

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)

RUN_ELSEWHERE = {"python.md", "rules.md"}  # By app/test_library.py and desk/test_testing.py.
NEEDS_A_SERVER = ("zeep.Client(", "Live(")


def text_of(page):
    return page.read_text(encoding="utf-8")


def prose(page):
    return FENCED.sub("", text_of(page))


def blocks(page, *languages):
    return [code for language, code in FENCED.findall(text_of(page)) if language in languages]


def each_block(language):
    cases = [pytest.param(code, id=page.name) for page in PAGES for code in blocks(page, language)]
    return pytest.mark.parametrize("code", cases)


each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def anchors(page):
    """The names that GitHub gives to a page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Each relative link, as a path and an anchor."""
    targets = map(urlsplit, re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(page))))
    return [((page.parent / to.path).resolve() if to.path else page, to.fragment) for to in targets if not to.scheme]


@each_page
def test_links_lead_somewhere(page):
    broken = [(to, anchor) for to, anchor in links(page) if not to.exists() or (anchor and anchor not in anchors(to))]
    assert broken == []


def test_the_index_has_every_page():
    index = ROOT / "docs/README.md"
    assert set((ROOT / "docs").glob("*.md")) - {index, *(to for to, _ in links(index))} == set()


@each_page
def test_the_source_files_that_it_names_exist(page):
    named = re.findall(r"`((\w+)/[\w/-]*(?:\.(?:py|sql|siddhi|toml))?)`", prose(page))
    assert [path for path, folder in named if (ROOT / folder).is_dir() and not (ROOT / path).exists()] == []


def check_command(words, whole):
    """Parses the words after `roadpulse`, and runs nothing. In a sentence, an option may stand without its value."""
    command, context = main, click.Context(main)
    while isinstance(command, click.Group) and words and not words[0].startswith("-"):
        name, *words = words
        command = command.get_command(context, name)
        assert command, f"There is no command {name}"
    try:
        values, _, given = command.make_parser(click.Context(command)).parse_args(words)
    except click.BadOptionUsage:
        if whole:
            raise
        return
    for option in given:
        if isinstance(option.type, click.Choice) and isinstance(value := values[option.name], str):
            assert set(value.split("|")) <= set(option.type.choices)


@each_page
def test_command_lines_parse(page):
    scripts = "".join(blocks(page, "sh", "console")).replace("\\\n", "")
    for line in re.findall(r"(?:^|[|$&] )roadpulse (.*)", scripts, re.MULTILINE):
        check_command(shlex.split(re.split(r" [|>&]+ ", line)[0], comments=True), whole=True)
    for line in re.findall(r"`roadpulse (?!region 1`)([^`]*)`", prose(page)):  # That one starts a region's file.
        check_command(shlex.split(line), whole=False)


@each_block("toml")
def test_settings_load(code, tmp_path):
    if "project" not in tomllib.loads(code):  # Or else it is part of a pyproject.toml.
        (tmp_path / "roadpulse.toml").write_text(code, encoding="utf-8")
        settings.load(tmp_path / "roadpulse.toml")


@each_block("sql")
def test_siddhiql_compiles_or_if_it_is_a_fragment_parses(code):
    if "define stream" in code:
        App(code)
    elif ";" not in code:
        for query in re.findall(r"^\w.*", code, re.MULTILINE):
            parse_on_demand(query)
    elif "(…)" not in code:  # Or else it is the outline of a query.
        parse(code)


@pytest.fixture(scope="module")
def readers_folder(tmp_path_factory):
    """The files that the Python examples read."""
    folder = tmp_path_factory.mktemp("reader")
    (folder / "march").mkdir()
    (folder / "march/posts.csv").write_text("time,Body\n2025-03-04 07:30,Huge jam at Borella\n")
    (folder / "jams.siddhi").write_text(blocks(ROOT / "docs/siddhiql.md", "sql")[0])
    done = roadpulse("annotate", "-", "--format", "xmi", "--output", "cases", input="Jam at Borella", cwd=folder)
    assert done.returncode == 0, done.stderr
    return folder


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python") and page.name not in RUN_ELSEWHERE], ids=lambda p: p.name
)
def test_python_runs(page, readers_folder, monkeypatch):
    monkeypatch.chdir(readers_folder)
    for code in blocks(page, "python"):
        module = ast.parse(code)
        if any(call in code for call in NEEDS_A_SERVER):
            module.body = [line for line in module.body if isinstance(line, ast.Import | ast.ImportFrom)]
        exec(compile(module, page.name, "exec"), {"__name__": "example"})


def test_the_first_hours_posts_raise_the_alerts_that_it_shows(tmp_path):
    page = ROOT / "docs/first-hour.md"
    (tmp_path / "posts.csv").write_text(blocks(page, "csv")[0])
    (tmp_path / "places.csv").write_text("name,lat,lon\nPangani,-1.269,36.837\nWestlands,-1.268,36.811\n")

    roadpulse("region", "build", "nairobi.region", "--from", "places.csv", cwd=tmp_path, check=True)
    done = roadpulse("replay", "posts.csv", "--region", "nairobi.region", "--no-serve", cwd=tmp_path, check=True)

    assert [json.loads(line)["message"] for line in done.stdout.splitlines()] == blocks(page, "text")[0].splitlines()
