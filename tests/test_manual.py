"""The manual's links lead somewhere, and its examples run. Those that need another machine or program only parse."""

import ast
import gzip
import json
import re
import shlex
import shutil
import sqlite3
import subprocess
import tomllib
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import click
import pytest

from roadpulse.app import settings
from roadpulse.cep import App
from roadpulse.cep.language.parser import parse
from roadpulse.cep.language.queries import parse_on_demand
from roadpulse.cli.main import main
from tests.programs import ROADPULSE, Running, free_port, require, roadpulse

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)

RUN_ELSEWHERE = {"python.md", "rules.md"}  # By app/test_library.py and desk/test_testing.py.
NEEDS_A_SERVER = ("zeep.Client(", "Live(")

# Only these command lines are run, so that a new example cannot reach the network by accident.
LOCAL_COMMAND = re.compile(
    r"(echo .*\| )?roadpulse (annotate|replay|export|bulletin|report|watch|forget|cep|init|train|evaluate)"
    r"|roadpulse region search|echo .* > |sqlite3 "
)
NEEDS_MORE = re.compile(r"--(to|broker|ray) |build/|\.xlsx")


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


def shell_lines(page):
    script = "".join(blocks(page, "sh", "console")).replace("\\\n", "")
    return [re.sub(r"^\$ | +# .*", "", line) for line in script.splitlines()]


@each_page
def test_command_lines_parse(page):
    for line in re.findall(r"(?:^|[|&] )roadpulse (.*)", "\n".join(shell_lines(page)), re.MULTILINE):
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
    """The files that the examples read."""
    folder = tmp_path_factory.mktemp("reader")
    first_hour, siddhiql = ROOT / "docs/first-hour.md", ROOT / "docs/siddhiql.md"
    post = {"id": "1764458201947", "created_at": "2025-03-04T02:00:00Z", "author": "driver1", "text": "Jam at Borella"}
    route = '<trkpt lat="6.91" lon="79.85"/><trkpt lat="6.91" lon="79.88"/>'
    files = {
        "posts.csv": blocks(first_hour, "csv")[0],
        "places.csv": "name,lat,lon\nPangani,-1.269,36.837\nWestlands,-1.268,36.811\nNgong Road,-1.3,36.78\n",
        "posts.jsonl": json.dumps(post),
        "archive.jsonl": json.dumps(post),
        "last-week.jsonl": json.dumps(post | {"id": "1", "created_at": "2025-02-26T02:00:00Z"}),
        "march/posts.csv": "time,Body\n2025-03-04 07:30,Huge jam at Borella\n",
        "labelled.jsonl": blocks(ROOT / "docs/annotators.md", "json")[0],
        "test.jsonl": blocks(ROOT / "docs/annotators.md", "json")[0],
        "jams.siddhi": blocks(siddhiql, "sql")[0] + "define table Latest (road string, level int);",
        "events.jsonl": blocks(siddhiql, "json")[0],
        "commute.gpx": f"<gpx><trk><trkseg>{route}</trkseg></trk></gpx>",
    }
    (folder / "march").mkdir()
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    (folder / "april.jsonl.gz").write_bytes(gzip.compress(json.dumps(post).encode()))
    with zipfile.ZipFile(folder / "archive.zip", "w") as archive:
        archive.writestr("posts.jsonl", json.dumps(post))
    with closing(sqlite3.connect(folder / "posts.db")) as db:
        db.execute("CREATE TABLE posts AS SELECT :created_at AS created_at, :text AS text", post)

    for line in [
        "region build nairobi.region --from places.csv",
        "replay last-week.jsonl posts.jsonl --no-serve --store roadpulse.db",
        "watch add school-run --place Borella",
        "annotate posts.jsonl --format xmi --output cases",
    ]:
        roadpulse(*line.split(), cwd=folder, check=True)
    shutil.copy(folder / "roadpulse.db", folder / "desk.db")
    return folder


def shell(line, folder):
    """Runs a line as a reader would type it, with this checkout's roadpulse."""
    script = f'roadpulse() {{ {shlex.join(ROADPULSE)} "$@"; }}\n{line}'
    return subprocess.run(["bash", "-o", "pipefail", "-c", script], cwd=folder, capture_output=True, encoding="utf-8")


def for_a_test(line):
    """A replay must end by itself, and CI does not train the large model."""
    return line.replace("roadpulse replay", "roadpulse replay --no-serve").replace(" --multilingual", "")


def test_command_lines_run(readers_folder, tmp_path):
    require("sqlite3", "apt install sqlite3")

    def failures(page):
        lines = [line for line in shell_lines(page) if LOCAL_COMMAND.match(line) and not NEEDS_MORE.search(line)]
        made_here = shutil.ignore_patterns("cases")  # An example makes this folder, which must be new.
        folder = shutil.copytree(readers_folder, tmp_path / page.parent.name / page.stem, ignore=made_here)
        if any("watch add" in line for line in lines):
            roadpulse("watch", "remove", "school-run", cwd=folder, check=True)
        done = {line: shell(for_a_test(line), folder) for line in lines}
        return [(page.name, line, result.stderr) for line, result in done.items() if result.returncode]

    with ThreadPoolExecutor(2) as pool:
        assert [failure for found in pool.map(failures, PAGES) for failure in found] == []


def test_requests_succeed(tmp_path):
    require("curl", "apt install curl")
    transports, port = ROOT / "docs/transports.md", free_port()
    (tmp_path / "mine.siddhi").write_text("@app:defaults\n" + blocks(transports, "sql")[0])
    options = ["--region", "colombo", "--rules", "mine.siddhi", "--http-port", port, "--thrift-port", 0, "--port", 0]

    with Running(tmp_path, "serve", *options) as server:
        ours = {"localhost:8080": server.url, "http://127.0.0.1:9763": f"http://127.0.0.1:{port}"}
        address = re.compile("|".join(map(re.escape, ours)))
        lines = [
            line for page in PAGES for line in shell_lines(page) if line.startswith("curl") and address.search(line)
        ]
        assert lines
        for line in lines:
            done = shell(address.sub(lambda found: ours[found[0]], line) + " -sS --fail-with-body", tmp_path)
            assert done.returncode == 0, (line, done.stdout, done.stderr)
        exec(address.sub(lambda found: ours[found[0]], blocks(transports, "python")[0]), {})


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


def test_the_first_hours_posts_raise_the_alerts_that_it_shows(readers_folder):
    page = ROOT / "docs/first-hour.md"

    done = roadpulse("replay", "posts.csv", "--region", "nairobi.region", "--no-serve", cwd=readers_folder, check=True)

    assert [json.loads(line)["message"] for line in done.stdout.splitlines()] == blocks(page, "text")[0].splitlines()
