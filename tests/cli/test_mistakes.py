"""A user's mistake gets one message, with the cause and the mend."""

import re
import socket
import tomllib

import pytest
from click.testing import CliRunner

from roadpulse.app import settings
from roadpulse.cli.main import COMMANDS, main
from roadpulse.reader.live.settings import SOURCES
from tests.posts import recording


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("ROADPULSE_TOKEN", raising=False)
    recording(tmp_path / "posts.jsonl", 3)
    (tmp_path / "broken.siddhi").write_text("define stream Report (level int);\nfrom Report[levl > 3] insert into A;")
    return tmp_path


def invoke(line):
    return CliRunner().invoke(main, line.split(), catch_exceptions=False)


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(name):
    assert invoke(f"{name} --help").output.startswith("Usage:")


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("replay posts.jsonl --speed fast", 2, "above 0, or max"),
        ("replay posts.jsonl --speed nan", 2, "above 0, or max"),
        ("replay posts.jsonl --rules broken.siddhi", 1, "broken.siddhi: line 2.*Did you mean 'level'"),
        ("replay posts.jsonl --store posts.jsonl", 1, "cannot be opened as a store"),
        ("replay posts.jsonl --broker http://localhost", 1, "stomp://HOST:PORT"),
        ("replay posts.jsonl --region atlantis", 1, "region build"),
        ("replay posts.jsonl --host 0.0.0.0", 1, "ROADPULSE_TOKEN"),
        ("annotate", 2, "FILE"),
        ("run", 2, "--region"),
        ("publish", 1, "nothing to follow"),
    ],
)
def test_a_wrong_command_says_what_to_do(line, code, message):
    done = invoke(line)
    assert (done.exit_code, done.stdout) == (code, "")
    assert re.search(message, done.stderr)


def test_a_port_that_is_taken_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = invoke(f"replay posts.jsonl --port {port}")
    assert (done.exit_code, str(port) in done.stderr) == (1, True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('regoin = "colombo"', "no setting `regoin`"),
        ('[web]\nport = "80"', "web.port"),
        ("[desk\n", "line 1"),
        ('[telegram]\ndirect = "yes"', "telegram.direct"),
        ('[receivers]\nhost = "0.0.0.0"', "open to anyone"),
        ('[receivers]\nuser = "desk"\npassword_env = "NOT_SET"', "NOT_SET"),
    ],
)
def test_a_wrong_setting_is_named(folder, text, message):
    (folder / "roadpulse.toml").write_text(text)
    done = invoke("serve --port 0")
    assert (done.exit_code, message in done.stderr) == (1, True), done.stderr


def test_init_writes_a_file_whose_every_example_is_a_setting_and_overwrites_nothing(folder):
    assert invoke("init").exit_code == 0
    assert settings.load(None).region is None
    text = re.sub(r"(?m)^#(?=\S)", "", settings.FILE.read_text(encoding="utf-8"))
    settings.FILE.write_text(text, encoding="utf-8")
    assert settings.load(None).region == "colombo"
    assert set(tomllib.loads(text)) == {*settings.Settings.__struct_fields__, *SOURCES} - {"sources"}
    assert invoke("init").exit_code == 1
    assert settings.FILE.read_text(encoding="utf-8") == text


def test_paths_are_taken_from_the_files_own_folder(folder):
    (folder / "desk").mkdir()
    (folder / "desk/city.region").touch()
    (folder / "desk/a.toml").write_text('\ufeffregion = "city.region"\n[desk]\nrules = "mine.siddhi"', encoding="utf-8")
    found = settings.load(folder / "desk/a.toml")
    assert found.region == str(folder / "desk/city.region")
    assert (found.store, found.desk.rules) == (folder / "desk/roadpulse.db", folder / "desk/mine.siddhi")
