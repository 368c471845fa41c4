"""The programs that tests run: roadpulse itself, and others that may be missing."""

import os
import shutil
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
