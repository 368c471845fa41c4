"""A flow in a process of its own: the parent's end and, when this module is run, the child's."""

import os
import sys
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress
from itertools import count
from multiprocessing.connection import Connection, Pipe
from subprocess import DEVNULL

from ...model.errors import RoadpulseError
from ...transport.health import Health, health_of
from ..cas import Cas, annotatable
from ..child import Child
from ..components import AnnotatedBatch, Executor
from ..pool import in_thread
from . import wire

Recipe = Callable[[], Executor]
"""Makes the flow. It is pickled, and goes only to this process's own children, over a pipe."""

_BEAT_SECONDS = 0.5  # Between a worker's reports of its health.
_NUMBER = 8  # Bytes before each request and its reply.
_HEALTH = b"\xff" * _NUMBER  # In place of a number, before news of the flow's health.
_CLOSE_SECONDS = 5.0  # How long an idle worker gets to close its annotators.
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}  # Or each worker would take every core.


class Worker:
    """Starts a worker process, and calls it. A call raises `BrokenExecutor` if it dies or freezes before it answers."""

    def __init__(self, recipe: Recipe, patience: float, shares_cores: bool) -> None:
        self._pipe, theirs = Pipe()
        with theirs:
            self._child = Child(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                stdin=DEVNULL,
                stdout=2,  # What an annotator prints is a message, not data.
                env=_ONE_THREAD | dict(os.environ) if shares_cores else None,
            )
        self._recipe = recipe
        self._numbers = count()
        self._awaited: dict[bytes, Future[bytes]] = {}
        self._writing = threading.Lock()
        self._ready = False
        self.death: str | None = None
        self._reported = Health()
        self._silence = self._granted = 0.0
        self._patience = self._usual_patience = patience
        self._frozen = False

    @property
    def health(self) -> Health:
        silent = f"A worker has not answered for {self._silence:.0f} seconds."
        return Health(silent) if self._silence > self._usual_patience else self._reported

    def start(self) -> wire.Description:
        """Have the worker set its flow up, and return what that is."""
        try:
            self._pipe.send(sys.path)
            self._pipe.send(self._recipe)
            description = wire.description(self._pipe.recv_bytes())
        except (EOFError, OSError):
            raise BrokenExecutor(self._child.end(1)) from None
        self._ready = True
        return description

    def listen(self) -> None:
        """Take replies until the worker ends."""
        in_thread(self._watch)
        with suppress(EOFError, OSError):
            while message := self._pipe.recv_bytes():
                # An annotator that holds Python's lock is silent too, and what it did once it may do again.
                self._patience, self._silence = max(self._patience, 2 * self._silence), 0
                number, reply = message[:_NUMBER], message[_NUMBER:]
                if number == _HEALTH:
                    self._reported = Health(reply.decode())
                else:
                    self._awaited.pop(number).set_result(reply)
        death = self._child.end(_CLOSE_SECONDS)
        with self._writing:
            self.death = "no sign of life" if self._frozen else death
            self._pipe.close()
        while self._awaited:
            self._awaited.popitem()[1].set_exception(BrokenExecutor(self.death))

    def process(self, batch: list[Cas], patience: float = 0) -> AnnotatedBatch:
        """Annotate a batch, and bear with at least `patience` seconds of silence until the next."""
        self._granted = patience
        posts, reply = annotatable(batch), Future[bytes]()
        request = wire.request(posts)
        with self._writing, suppress(OSError):  # If it has just died, `listen` says so.
            if self.death:
                raise BrokenExecutor(self.death)
            number = next(self._numbers).to_bytes(_NUMBER)
            self._awaited[number] = reply
            self._pipe.send_bytes(number + request)
        return AnnotatedBatch(batch, wire.merge(posts, reply.result()))

    def dismiss(self) -> None:
        """Tell an idle worker to close its annotators, and kill one that is starting or at work."""
        if self._ready and not self._awaited:
            with self._writing, suppress(OSError):
                self._pipe.send_bytes(b"")
        else:
            self._child.end()

    def close(self) -> None:
        self._child.end(_CLOSE_SECONDS)

    def _watch(self) -> None:
        """Kill a worker that has work and is silent. It counts beats, since this process may be suspended too."""
        while not self.death:
            time.sleep(_BEAT_SECONDS)
            self._silence += _BEAT_SECONDS
            if self._awaited and self._silence > max(self._patience, self._granted):
                self._frozen = True
                self._child.end()


def _serve(pipe: Connection) -> None:
    """Run in the child: set the flow up, and answer requests until an empty one comes."""
    os.set_inheritable(pipe.fileno(), False)
    sys.path[:] = pipe.recv()
    recipe: Recipe = pipe.recv()
    try:
        flow = recipe()
    except RoadpulseError as error:
        return pipe.send_bytes(wire.refusal(error))
    pipe.send_bytes(wire.describe(flow))
    writing = threading.Lock()

    def write(message: bytes) -> None:
        with writing, suppress(OSError):
            pipe.send_bytes(message)

    def report_health() -> None:
        """Send the flow's health apart from the replies, since a flow that is stuck may give none."""
        while True:
            write(_HEALTH + str(health_of(flow)).encode(errors="replace"))
            time.sleep(_BEAT_SECONDS)

    def answer(number: bytes, request: bytes) -> None:
        try:
            write(number + wire.answer(flow, request))
        except RoadpulseError as error:
            write(number + wire.refusal(error))
        except BaseException:
            traceback.print_exc()
            os._exit(1)  # The parent finds out which post it was.

    in_thread(report_health)
    while message := pipe.recv_bytes():
        in_thread(answer, message[:_NUMBER], message[_NUMBER:])
    return flow.close()


if __name__ == "__main__":
    with suppress(EOFError, ConnectionError):
        _serve(Connection(int(sys.argv[1])))
