import json

import pytest
from click.testing import CliRunner

from roadpulse.cli.main import main

APP = """define stream Report (road string, speed double);
from Report#window.timeBatch(1 min) select road, avg(speed) as mean group by road insert into Speed;
"""
EVENTS = """{"stream": "Report", "time": 0, "event": {"road": "ගාලු පාර", "speed": 10}}

{"time": 1000, "event": ["ගාලු පාර", 20.0]}
"""
SPEED = {"stream": "Speed", "time": 1000, "event": {"road": "ගාලු පාර", "mean": 15.0}}


@pytest.fixture
def cep(tmp_path):
    def invoke(command, *options, app=APP, events=None, encoding="utf-8"):
        (path := tmp_path / "app.siddhi").write_text(app, encoding=encoding)
        return CliRunner().invoke(main, ["cep", command, str(path), *options], input=events)

    return invoke


def test_check_lists_the_streams(cep):
    assert cep("check").stdout == "in  Report (road string, speed double)\nout Speed (road string, mean double)\n"


def test_check_points_at_a_mistake(cep):
    result = cep("check", app=APP.replace("avg(speed)", "avg(sped)"))
    assert result.exit_code == 1
    assert "app.siddhi, line 2, column 54: there is no attribute 'sped' here. Did you mean 'speed'?" in result.stderr


def test_an_app_in_another_encoding_is_named_as_such(cep):
    assert "is not UTF-8" in cep("check", encoding="utf-16").stderr


def test_run_prints_what_the_app_makes_once_the_clock_gets_there(cep):
    assert cep("run", "-", events=EVENTS).stdout == ""
    assert json.loads(cep("run", "-", "--until", "60000", events=EVENTS).stdout) == SPEED


def test_files_saved_on_windows_read_the_same(cep):
    events = ("\ufeff" + EVENTS + '{"time": 60000}').replace("\n", "\r\n").encode()
    result = cep("run", "-", app=APP.replace("\n", "\r\n"), encoding="utf-8-sig", events=events)
    assert json.loads(result.stdout) == SPEED


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("road,speed", "A line is UTF-8 JSON"),
        ('{"event": ["a", 1]}', "missing required field `time`"),
        ('{"stream": "Reports", "time": 0, "event": {}}', "Did you mean 'Report'?"),
        ('{"time": 0, "event": {"sped": 1}}', "Did you mean 'speed'?"),
        ('{"time": 0, "event": ["a", "fast"]}', "Report.speed is of type double"),
        ('{"time": 0, "event": ' + "[" * 99_999, "A line is UTF-8 JSON"),
        (" " * 1_000_001, "at most 1,000,000 bytes"),
    ],
    ids=len,
)
def test_a_bad_line_stops_the_run_with_its_number_and_cause(cep, line, message):
    result = cep("run", "-", events=EVENTS + line)
    assert result.exit_code == 1
    assert "line 4" in result.stderr
    assert message in result.stderr


def test_query_prints_the_rows_of_each_query_in_turn(cep):
    app = APP + "define table Seen (road string, speed double); from Report insert into Seen;"
    queries = "from Seen select count() as n", "delete Seen on speed < 15.0", "from Seen"
    lines = cep("query", "-", *queries, app=app, events=EVENTS).stdout.splitlines()
    assert list(map(json.loads, lines)) == [{"n": 2}, {"road": "ගාලු පාර", "speed": 20.0}]
    wrong = cep("query", "-", "from Sen", app=app, events="not read")
    assert wrong.exit_code == 1
    assert "Did you mean 'Seen'?" in wrong.stderr


def test_log_writes_to_standard_error(cep):
    result = cep("run", "-", app=APP.replace("Report#", "Report[speed > 15]#log('fast')#"), events=EVENTS)
    assert (result.stdout, result.stderr) == ("", "fast (1000, 'ගාලු පාර', 20.0)\n")
