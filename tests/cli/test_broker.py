import os
import signal
import subprocess
from contextlib import contextmanager

from roadpulse.transport.broker.connection import Connection
from roadpulse.transport.broker.session import Outgoing
from roadpulse.transport.broker.settings import Broker
from tests.activemq import browse
from tests.programs import ROADPULSE, eventually, free_port, require, roadpulse


@contextmanager
def running(port, folder):
    require("activemq", "apt install activemq")
    command = [*ROADPULSE, "broker", "--port", str(port), "--data", folder]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert f"ready at stomp://127.0.0.1:{port}" in process.stderr.readline()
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

    with running(port, folder) as process, Connection(broker) as connection:
        assert [delivery.body for delivery in browse(broker)] == [b"kept"]
        require("setpriv", "apt install util-linux")
        assert connection.wait()
        process.kill()
        eventually(lambda: str(connection.health))


def test_with_no_activemq_it_says_how_to_get_one(tmp_path):
    result = roadpulse("broker", "--data", tmp_path, env=os.environ | {"ACTIVEMQ_HOME": str(tmp_path)})
    assert result.returncode == 1
    assert "apt install activemq" in result.stderr
