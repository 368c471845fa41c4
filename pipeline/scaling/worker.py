"""A flow in a process of its own: the parent's end and, when this module is run, the child's."""

import os
import sys
import threading
import time
import traceback
from collections.abc import Callable, Generator
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from itertools import count
from multiprocessing.connection import Connection, Pipe
from subprocess import DEVNULL

from ...model.errors import RoadpulseError
from ...transport.health import Health, health_of
from ..cas import Cas
from ..chain import open_posts
from ..child import Child
from ..executor import Annotated, Executor, driven, in_thread
from . import wire

Recipe = Callable[[], Executor]
"""Makes the flow. It is pickled, and goes only to this process's own children, over a pipe."""

_NUMBER = 8  # Bytes before each request and its reply.
_HEALTH = b"\xff" * _NUMBER  # In place of a number, before news of the flow's health.
_GRACE = 5.0  # Seconds that an idle worker gets to close its annotators.
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}  # Or each worker would take every core.


class DiedError(Exception):
    """The worker ended before it answered."""


class Worker:
    def __init__(self, recipe: Recipe) -> None:
        self._pipe, theirs = Pipe()
        with theirs:
            self._child = Child(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                stdin=DEVNULL,
                stdout=2,  # What an annotator prints is a message, not data.
                env=_ONE_THREAD | dict(os.environ),
            )
        self._recipe = recipe
        self._numbers = count()
        self._awaited: dict[bytes, Future[bytes]] = {}
        self._writing = threading.Lock()
        self._ready = False
        self.death: str | None = None
        self.health = Health()

    def start(self) -> wire.Description:
        """Returns once the flow is set up."""
        try:
            self._pipe.send(sys.path)
            self._pipe.send(self._recipe)
            description = wire.description(self._pipe.recv_bytes())
        except (EOFError, OSError):
            raise DiedError(self._child.end(1)) from None
        self._ready = True
        return description

    def listen(self) -> None:
        """Takes replies until the worker ends."""
        with suppress(EOFError, OSError):
            while message := self._pipe.recv_bytes():
                number, reply = message[:_NUMBER], message[_NUMBER:]
                if number == _HEALTH:
                    self.health = Health(reply.decode())
                else:
                    self._awaited.pop(number).set_result(reply)
        death = self._child.end(_GRACE)
        with self._writing:
            self.death = death
            self._pipe.close()
        while self._awaited:
            self._awaited.popitem()[1].set_exception(DiedError(death))

    def submit(self, batch: list[Cas]) -> Future[Annotated]:
        return driven(self._annotate(batch))

    def dismiss(self) -> None:
        """An idle worker is told to close its annotators. One that is starting or at work is killed."""
        if self._ready and not self._awaited:
            with self._writing, suppress(OSError):
                self._pipe.send_bytes(b"")
        else:
            self._child.end()

    def close(self) -> None:
        self._child.end(_GRACE)

    def _annotate(self, batch: list[Cas]) -> Generator[Future[bytes], None, Annotated]:
        posts, reply = open_posts(batch), Future[bytes]()
        request = wire.request(posts)
        with self._writing, suppress(OSError):  # If it has just died, `listen` says so.
            if self.death:
                raise DiedError(self.death)
            number = next(self._numbers).to_bytes(_NUMBER)
            self._awaited[number] = reply
            self._pipe.send_bytes(number + request)
        yield reply
        return Annotated(batch, wire.merge(posts, reply.result()))


def _serve(pipe: Connection) -> None:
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
        """Apart from the replies, since a flow that is stuck may give none."""
        while True:
            write(_HEALTH + str(health_of(flow)).encode(errors="replace"))
            time.sleep(0.5)

    def send(number: bytes, reply: Future[bytes]) -> None:
        try:
            message = number + reply.result()
        except RoadpulseError as error:
            message = number + wire.refusal(error)
        except BaseException:
            traceback.print_exc()
            os._exit(1)  # The parent finds out which post it was.
        write(message)

    in_thread(report_health)
    while message := pipe.recv_bytes():
        wire.answer(flow, message[_NUMBER:]).add_done_callback(partial(send, message[:_NUMBER]))
    return flow.close()


if __name__ == "__main__":
    with suppress(EOFError, ConnectionError):
        _serve(Connection(int(sys.argv[1])))
