"""`roadpulse.load` and `roadpulse.replay` give what the commands give, and leave the process as they found it."""

import gc
import itertools
import json
import re
import signal
import threading
from importlib import import_module
from pathlib import Path

import msgspec
import pytest

import roadpulse
from tests import programs
from tests.posts import recording


class Table(list):
    """As a DataFrame does, it gives its columns' names when it is looped over."""

    columns = ("text",)


TABLE = Table(Table.columns)


@pytest.fixture(scope="module")
def read():
    with roadpulse.load(region="colombo") as read:
        yield read


@pytest.fixture
def posts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return recording(tmp_path / "posts.jsonl", 200)


def plain(values):
    return [json.loads(msgspec.json.encode(value)) for value in values]


def printed(*arguments):
    return [json.loads(line) for line in programs.roadpulse(*arguments).stdout.splitlines()]


def test_a_text_becomes_an_annotated_post(read):
    post = read("Huge jam at Borella")
    assert isinstance(post, roadpulse.AnnotatedPost)
    assert (post.report, post.level, post.locations[0].name) == (True, "heavy", "Borella")
    assert not read("").report


def test_posts_are_read_as_the_command_reads_them(read, posts):
    lines = printed("annotate", posts)
    given = (msgspec.convert(line, roadpulse.Post) for line in lines)
    assert len(lines) == 200 and plain(read.pipe(given, batch_size=7)) == lines


def test_pipe_is_lazy_and_numbers_texts(read):
    endless = read.pipe(itertools.repeat("Crash at Nugegoda"), batch_size=2)
    assert [post.id for post in itertools.islice(endless, 3)] == ["1", "2", "3"]


def test_a_text_past_the_limit_is_set_aside_and_the_next_is_read(read):
    long, short = read.pipe(["jam " * 10_000, "Jam at Borella"])
    assert "30,000" in long.error and short.report


@pytest.mark.parametrize("wrong", ["one text", [None], [b"Jam"], [{"text": "Jam"}], {"text": ["Jam"]}, TABLE])
def test_what_is_not_texts_or_posts_is_refused(read, wrong):
    with pytest.raises(TypeError, match="text"):
        list(read.pipe(wrong))


@pytest.mark.parametrize(
    ("options", "error", "said"),
    [
        ({"region": "atlantis"}, roadpulse.RoadpulseError, "no region"),
        ({"workers": 0}, roadpulse.RoadpulseError, "workers cannot be 0"),
        ({"config": "missing.toml"}, FileNotFoundError, "missing.toml"),
        ({"regoin": "colombo"}, TypeError, "no option 'regoin'"),
    ],
)
def test_a_wrong_option_is_named(options, error, said):
    with pytest.raises(error, match=said):
        roadpulse.load(**options)


@pytest.mark.parametrize("wrong", [TABLE, [roadpulse.Post(id="1", text="Jam")]])
def test_a_replay_of_what_is_no_file_is_refused(wrong):
    with pytest.raises(TypeError, match="paths of files"):
        next(roadpulse.replay(wrong))


def test_rows_are_flat_and_have_their_own_types(read, tmp_path):
    jam, chatter = roadpulse.rows(read.pipe(["=Huge jam at Borella", "Lovely tea"]))
    assert (jam["text"], jam["place"], round(jam["lat"], 1), jam["report"]) == (
        "=Huge jam at Borella",
        "Borella",
        6.9,
        True,
    )
    assert (chatter.keys(), chatter["place"]) == (jam.keys(), None)
    (tmp_path / "posts.csv").write_text("time,author,text\n2025-03-04 07:30,radio,RT @ann: Crash at Borella")
    (alert,) = roadpulse.rows(roadpulse.replay(tmp_path / "posts.csv", relay="radio"))
    assert (alert["rule"], alert["place"]) == ("incident", "Borella")
    assert "rows" in dir(roadpulse)


def test_a_settings_file_counts_only_when_it_is_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("roadpulse.toml").write_text('region = "none"')
    with roadpulse.load() as unnamed, roadpulse.load(config="roadpulse.toml") as named:
        assert unnamed("Jam at Borella").locations and not named("Jam at Borella").locations


def test_a_replay_gives_the_commands_alerts_and_changes_nothing_in_the_process(posts, capfd):
    def state():
        return gc.get_threshold(), gc.get_freeze_count(), signal.getsignal(signal.SIGINT), sorted(Path().iterdir())

    before = state()
    alerts = plain(roadpulse.replay([posts], workers=1))
    assert state() == before and capfd.readouterr() == ("", "")
    assert alerts and alerts == printed("replay", posts, "--no-serve")


def test_a_replay_that_is_left_early_frees_its_store_and_the_next_completes_it(posts):
    threads = set(threading.enumerate())
    alerts = roadpulse.replay(posts, store="kept.db", workers=1)
    assert isinstance(next(alerts), roadpulse.Alert)
    alerts.close()
    programs.eventually(lambda: set(threading.enumerate()) <= threads)
    list(roadpulse.replay(posts, store="kept.db", workers=1))
    assert printed("export", "--alerts", "--store", "kept.db") == plain(roadpulse.replay(posts, workers=1))


def test_the_manuals_examples_run(posts, capsys):
    Path("posts.csv").write_bytes((Path(roadpulse.__file__).parent / "cli/invented-morning.csv").read_bytes())
    page = (Path(__file__).parents[2] / "docs/python.md").read_text(encoding="utf-8")
    import_module("roadpulse.app.spacy_component")  # In an installation, spaCy does so by entry point.

    exec("\n".join(re.findall(r"(?s)```python\n(.*?)```", page)), {})
    assert capsys.readouterr().out.startswith("heavy Borella\n")
