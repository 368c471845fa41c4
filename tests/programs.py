"""The programs that tests run: roadpulse itself, and others that may be missing."""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time

import pytest

ROADPULSE = [sys.executable, "-m", "roadpulse.cli"]


def require(program, how):
    """The program's path. Without it the test is skipped or, with REQUIRE_PROGRAMS=1, fails."""
    if path := shutil.which(program):
        return path
    stop = pytest.fail if os.environ.get("REQUIRE_PROGRAMS") else pytest.skip
    return stop(f"{program} is missing. To get it: {how}")


def roadpulse(*args, **options):
    return subprocess.run([*ROADPULSE, *map(str, args)], capture_output=True, encoding="utf-8", **options)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(condition, seconds=60):
    """The condition's first true value. The time only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


class Running:
    """A roadpulse command in the background, with its messages in a file. It can be killed and started again."""

    def __init__(self, folder, *args, command=ROADPULSE):
        self._command, self._folder = [*command, *map(str, args)], folder
        self._log = folder / f"{args[0]}-{id(self)}.log"
        self.start()

    def start(self):
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(self._command, cwd=self._folder, stdout=subprocess.DEVNULL, stderr=log)

    @property
    def messages(self):
        return self._log.read_text(encoding="utf-8", errors="replace")

    def says(self, pattern):
        """Waits for a message, and returns its match."""
        eventually(lambda: self.process.poll() is not None or re.search(pattern, self.messages))
        found = re.search(pattern, self.messages)
        assert found, self.messages
        return found

    @property
    def url(self):
        return self.says(r"The map is at (\S+)")[1].rstrip("/")

    def interrupt(self):
        self.process.send_signal(signal.SIGINT)
        return self.process.wait(60)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
