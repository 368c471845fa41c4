import json

import click
import pytest
from click.testing import CliRunner

from roadpulse.cli.options import input_options
from tests.programs import roadpulse
from tests.recorded import everything, write


@click.command()
@input_options
@click.option("--zone")
def show(inputs, zone):
    for post in everything(inputs.open(zone).in_file_order()):
        click.echo(f"{post.created_at:%F %R} {post.text}")


def run(*args):
    return CliRunner().invoke(show, list(map(str, args)))


def test_every_option_reaches_the_reader(tmp_path):
    path = write(tmp_path / "a.csv", "Zeit;Was\n03/04/2021 08:00;Stau am Café\n".encode("cp1252"))
    options = path, "--column", "Text=Was", "--column", "created_at=Zeit", "--encoding", "cp1252", "--zone", "+01:00"
    assert run(*options, "--day-first").stdout == "2021-04-03 07:00 Stau am Café\n"
    assert run(*options, "--month-first", "--timezone", "UTC").stdout == "2021-03-04 08:00 Stau am Café\n"
    assert "--day-first or --month-first" in str(run(*options).exception)


def test_a_query_needs_no_file():
    result = run("--sql", "sqlite://", "--query", "SELECT 1614844800 AS time, 'jam' AS text")
    assert result.stdout == "2021-03-04 08:00 jam\n"


@pytest.mark.parametrize("args", [[], ["-", "--column", "Body"], ["-", "--column", "words=Body"]])
def test_no_input_or_a_malformed_column_is_wrong_usage(args):
    assert run(*args).exit_code == 2


def test_annotate_reads_a_pipe_and_reports_what_it_skipped():
    result = roadpulse("annotate", "-", input='{"text": "Jam at Kelaniya"}\n{"limit": {}}\n{"text": "Cle')
    assert [json.loads(line)["text"] for line in result.stdout.splitlines()] == ["Jam at Kelaniya"]
    assert "standard input, line 3: skipped (cut off)" in result.stderr
    assert "not a post" in result.stderr
    assert result.returncode == 0
