import os
import signal
import socket
import subprocess
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import pytest

from roadpulse.model.errors import BrokerRefusedError
from roadpulse.reader.activemq.reader import BrokerReader
from roadpulse.transport.broker.connection import Connection
from roadpulse.transport.broker.session import Outgoing
from roadpulse.transport.broker.settings import PASSWORD, Broker
from tests.activemq import browse
from tests.programs import ROADPULSE, eventually, free_port, require, roadpulse
from tests.reader.activemq.test_queues import take


@contextmanager
def running(port, folder, *options):
    require("activemq", "apt install activemq")
    command = [*ROADPULSE, "broker", "--port", str(port), "--data", folder, *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            process.said = ""
            while "ready at" not in process.said:
                process.said += process.stderr.readline() or pytest.fail(process.said)
            assert f"ready at stomp://127.0.0.1:{port}" in process.said
            yield process
        finally:
            process.terminate()


def test_it_keeps_its_messages_and_its_folder_to_itself_and_stops_cleanly(tmp_path):
    port, folder = free_port(), tmp_path / "a & b, 100%"
    broker = Broker(f"stomp://127.0.0.1:{port}")
    with running(port, folder) as process:
        with Connection(broker, patient=False) as connection:
            connection.send([Outgoing(broker.destination, b"kept")])
        assert "--port" in roadpulse("broker", "--port", port, "--data", tmp_path / "other", timeout=60).stderr
        assert "--data" in roadpulse("broker", "--port", free_port(), "--data", folder, timeout=60).stderr
        process.send_signal(signal.SIGTERM)
        assert process.wait() == 0
    assert folder.stat().st_mode & 0o077 == 0

    with socket.socket() as taken:
        with suppress(OSError):  # If this fails, something else has taken it.
            taken.bind(("127.0.0.1", port + 3))
        taken.listen()
        assert (
            "--openwire-port" in roadpulse("broker", "--openwire-port", port + 3, "--data", folder, timeout=60).stderr
        )
        restarted = ExitStack()
        process = restarted.enter_context(running(port, folder))
    with restarted, Connection(broker) as connection:
        assert "without OpenWire" in process.said
        assert [delivery.body for delivery in browse(broker)] == [b"kept"]
        require("setpriv", "apt install util-linux")
        assert connection.wait()
        process.kill()
        eventually(lambda: str(connection.health))


def test_a_jms_producer_reaches_it_and_its_journal_soon_lets_go_of_what_was_read(tmp_path):
    port, openwire = free_port(), free_port()
    broker = Broker(f"stomp://127.0.0.1:{port}")

    def on_disk():
        with suppress(FileNotFoundError):  # The broker deletes files meanwhile.
            return sum(b"Jam at the bridge" in file.read_bytes() for file in (tmp_path / "data/kahadb").iterdir())

    with running(port, tmp_path, "--openwire-port", str(openwire)), closing(BrokerReader(broker)) as reader:
        source, url = Path(__file__).with_name("SendText.java"), f"tcp://127.0.0.1:{openwire}"
        java = require("java", "apt install default-jdk-headless")
        subprocess.run([java, "-cp", "/usr/share/activemq/lib/*", source, url, "roadpulse.posts"], check=True)
        assert on_disk() == 1
        [[cas]] = take(reader, 1)
        assert (cas.text, cas.failure) == ("Jam at the bridge 🚗", None)

        with Connection(broker) as connection:
            connection.send([Outgoing(broker.destination, b"later " * 4000)] * 100)
        take(reader, 100)
        eventually(lambda: on_disk() == 0)


def test_with_a_user_in_the_settings_it_takes_only_that_login(tmp_path, monkeypatch):
    url = f"stomp://127.0.0.1:{(port := free_port())}"
    (tmp_path / "roadpulse.toml").write_text('broker.user = "desk"')
    monkeypatch.setenv(PASSWORD, "<a \"long\" & 'odd' #{one} ${two}>")
    with running(port, tmp_path / "data", "--config", tmp_path / "roadpulse.toml"):
        with Connection(Broker(url, user="desk")) as connection:
            assert connection.wait(30)
        with Connection(Broker(url)) as connection, pytest.raises(BrokerRefusedError):
            connection.wait(30)


def test_with_no_activemq_it_says_how_to_get_one(tmp_path):
    result = roadpulse("broker", "--data", tmp_path, env=os.environ | {"ACTIVEMQ_HOME": str(tmp_path)})
    assert result.returncode == 1
    assert "apt install activemq" in result.stderr
