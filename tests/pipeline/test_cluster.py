import os
import secrets
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

from tests.programs import eventually, free_port

# With "no clusters", Ray takes loopback as its address, and does not look for its route to the internet.
LOOPBACK = os.environ | {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
LOOPBACK |= {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex()}


class Node:
    def __init__(self, name, folder, port):
        command = [sys.executable, Path(__file__).with_name("ray_node.py"), folder, str(port)]
        self.process = subprocess.Popen(
            command + ["head"] * (name == "head"),
            env=LOOPBACK | {"NODE": name},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )

    def kill(self):
        """As a power cut would."""
        if self.process.returncode is None:
            for pid in family(self.process.pid):
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            self.process.communicate()


def family(pid):
    table = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid="], text=True)
    pairs = [tuple(map(int, line.split())) for line in table.splitlines()]
    found = [pid]
    for parent in found:
        found += [child for child, its_parent in pairs if its_parent == parent]
    return found


@pytest.fixture
def cluster():
    port, nodes = free_port(), []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:  # Short, for the sockets in it.
        try:
            for name in "head", "second":
                nodes.append(Node(name, folder, port))
                assert nodes[-1].process.stdout.readline() == b"up\n"
            yield f"127.0.0.1:{port}", nodes[-1]
        finally:
            for node in nodes:
                node.kill()


def test_ray_gives_the_output_of_a_local_run_though_a_node_is_killed_midway(project, cluster):
    address, second = cluster
    project.write("mine.aliases.txt", "Zork Corner = 6.9, 79.87\n")
    project.write("roadpulse.toml", 'aliases = "mine.aliases.txt"\n[annotators.size]\npython = "own:size"')
    project.write(
        "own.py",
        """
        import os, pathlib, time

        def size(text):
            held = pathlib.Path(__file__).with_name("held")
            if os.environ.get("NODE") == "second":
                held.touch()
                time.sleep(300)
            elif os.environ.get("NODE") and not held.exists():
                time.sleep(0.2)
            print("a message")
            return len(text)
        """,
    )
    texts = [f"{('Huge jam', 'No traffic', 'Lunch')[n % 3]} at Zork Corner for {n} minutes" for n in range(600)]
    on_ray = project.start("annotate", project.posts(texts), "--ray", address, env=LOOPBACK)
    eventually(lambda: (project.folder / "held").exists() or on_ray.poll() is not None, 120)
    second.kill()
    lines = project.lines(on_ray)
    assert (project.folder / "held").exists()
    assert lines == project.annotate(texts)
    assert lines[0]["locations"][0]["lat"] == 6.9


def test_an_address_with_no_cluster_is_refused_at_once(project):
    project.write("roadpulse.toml", "")
    process = project.start("annotate", project.posts(["jam"]), "--ray", f"127.0.0.1:{free_port()}", env=LOOPBACK)
    assert "cannot be joined" in process.communicate()[1]
    assert process.returncode == 1
