"""The one idea behind all that annotates, here or elsewhere: hand it a batch, and get a future."""

import threading
from collections.abc import Callable, Collection, Generator
from concurrent.futures import Future
from typing import Any, NamedTuple, Protocol, TypeVar

from .cas import Cas
from .components import Component

T = TypeVar("T")


class Annotated(NamedTuple):
    batch: list[Cas]
    seconds: dict[str, float]  # By annotator, not counting the wait for its turn.


class Executor(Component, Protocol):
    @property
    def needs(self) -> Collection[str]: ...

    @property
    def gives(self) -> Collection[str]: ...

    @property
    def width(self) -> int:
        """How many batches it can work on at once."""
        ...

    def submit(self, batch: list[Cas]) -> Future[Annotated]:
        """Annotates these very CASes. Any thread may call it, and may be held while the executor is full."""
        ...


def settle(future: Future[T], job: Callable[..., T], *arguments: Any) -> Future[T]:
    """Does the job now, and puts its result or its error in the future."""
    try:
        result = job(*arguments)
    except BaseException as error:
        future.set_exception(error)
    else:
        future.set_result(result)
    return future


def in_thread(job: Callable[..., T], *arguments: Any) -> Future[T]:
    """The thread is a daemon, unlike a ThreadPoolExecutor's, so a job that hangs does not keep the program alive."""
    future = Future[T]()
    threading.Thread(target=settle, args=[future, job, *arguments], daemon=True).start()
    return future


def driven(steps: Generator[Future[Any], None, T]) -> Future[T]:
    """Runs a generator that yields the futures it waits for. It goes on in the thread that completes each."""
    _resume(steps, outcome := Future[T]())
    return outcome


def _resume(steps: Generator[Future[Any], None, T], outcome: Future[T]) -> None:
    # Not a closure, which would refer to itself, and so keep each batch until the cyclic collector came.
    try:
        while (awaited := next(steps)).done():
            pass
    except StopIteration as end:
        outcome.set_result(end.value)
    except BaseException as error:
        outcome.set_exception(error)
    else:
        awaited.add_done_callback(lambda _: _resume(steps, outcome))
