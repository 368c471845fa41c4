"""A child process that cannot outlive this one, and that the terminal's Ctrl-C does not reach."""

import os
import signal
import subprocess
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from .errors import SetupError

# It leads the child's process group, and waits on a pipe that only this process holds. However this process ends,
# the pipe closes, and the guard kills the group: a child that hangs too, and all that the child has started.
_GUARD = ["/bin/sh", "-c", "read _; kill -s KILL 0"]


class Child:
    """Starts `command` as a child process. `options` are those of `subprocess.Popen`."""

    def __init__(self, command: Sequence[str], **options: Any) -> None:
        if os.name != "posix":
            raise SetupError("Worker processes and wrapped programs need Linux or macOS. On Windows, use WSL.")
        self._lock = threading.Lock()
        self._guard = subprocess.Popen(
            _GUARD, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, process_group=0
        )
        try:
            self.process: subprocess.Popen[Any] = subprocess.Popen(command, process_group=self._guard.pid, **options)
        except BaseException:
            self._guard.communicate()
            raise

    def end(self, grace: float = 0) -> str:
        """Kill it, if it has not ended by itself within `grace` seconds. Return how it ended, as "status 3"."""
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(grace)
        with self._lock:
            if self._guard.returncode is None:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(self._guard.pid, signal.SIGKILL)
                self._guard.communicate()
        self.process.kill()  # It may have left the group.
        status = self.process.wait()
        return f"signal {-status}" if status < 0 else f"status {status}"
