import json
from contextlib import closing

import pytest
from click.testing import CliRunner

from roadpulse.cli.main import main
from roadpulse.reader.activemq.reader import BrokerReader
from roadpulse.transport.broker import connection as stomp_connection
from roadpulse.transport.broker.connection import Connection
from roadpulse.transport.broker.session import Outgoing
from tests.activemq import browse, shared
from tests.programs import free_port


def run(*args):
    return CliRunner().invoke(main, ["dead-letters", *args])


@pytest.fixture
def broker(tmp_path, monkeypatch):
    """One with three dead letters, and a roadpulse.toml that names it."""
    broker = shared().broker()
    monkeypatch.chdir(tmp_path)
    (tmp_path / "roadpulse.toml").write_text(f'[broker]\nurl = "{broker.url}"\ndestination = "{broker.destination}"')
    with Connection(broker) as connection, closing(BrokerReader(broker)) as reader:
        connection.send([Outgoing(broker.destination, b'{"id": %d}' % number) for number in range(3)])
        batches, count = reader.batches(), 0
        while count < 3:
            reader.acknowledge(batch := next(batches))
            count += len(batch)
    return broker


def test_letters_are_listed_retried_and_dropped(broker):
    letters = [json.loads(line) for line in run("list").stdout.splitlines()]
    assert [letter["body"] for letter in letters] == ['{"id": 0}', '{"id": 1}', '{"id": 2}']
    assert all("$.id" in letter["reason"] and letter["failed_at"] for letter in letters)

    result = run("retry", letters[1]["id"], "nope")
    assert result.exit_code == 1
    assert "1 dead letter sent again" in result.stderr
    assert "No dead letter has the id nope" in result.stderr

    assert "2 dead letters deleted" in run("drop", "--all").stderr
    assert run("list").stdout == ""
    assert [delivery.body for delivery in browse(broker)] == [b'{"id": 1}']


@pytest.mark.parametrize("args", [["drop"], ["retry", "--all", "7"]])
def test_which_letters_must_be_clear(args):
    assert run(*args).exit_code == 2


def test_a_missing_broker_is_one_message(monkeypatch):
    monkeypatch.setattr(stomp_connection, "FIRST_CONNECT_SECONDS", 0)
    result = run("list", "--broker", f"stomp://127.0.0.1:{free_port()}")
    assert result.exit_code == 1
    [line] = result.stderr.splitlines()
    assert "roadpulse broker" in line
