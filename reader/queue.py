"""How posts reach a collection reader when there is no broker: through a queue in memory, or as plain lists."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Protocol

from ..model.posts import Post
from ..pipeline.cas import Cas

BATCH = 500
"""The most posts that a source or a broker's reader hands on at once."""

_LOCAL_BATCH = 2 * BATCH  # Each becomes a transaction of the desk, and larger ones cost less for each post.

IDLE = 0.2
"""Seconds after which a collection reader with nothing to read yields an empty batch."""

Receipt = Callable[[], None]
"""Called once the messages that it was sent with would outlive a crash."""


class Producer(Protocol):
    """The publisher's end of a queue."""

    def send(self, messages: Sequence[Cas], receipt: Receipt | None = None) -> None:
        """Put messages on the queue, waiting while it is full or away."""
        ...


class LocalQueue:
    """Both ends of a bounded queue in memory. Its messages are safe only when the consumers have them."""

    name = "reader"

    def __init__(self, capacity: int = 4 * BATCH, stop: threading.Event | None = None) -> None:
        self._capacity = capacity
        self._changed = threading.Condition()
        self._waiting: deque[Cas] = deque()
        self._receipts: deque[tuple[int, Receipt]] = deque()
        self._sent = self._acknowledged = 0
        self._closed = stop or threading.Event()

    def send(self, messages: Sequence[Cas], receipt: Receipt | None = None) -> None:
        with self._changed:
            while len(self._waiting) >= self._capacity and not self._closed.is_set():
                self._changed.wait(IDLE)
            if self._closed.is_set():
                return
            self._waiting.extend(messages)
            self._sent += len(messages)
            if receipt:
                self._receipts.append((self._sent, receipt))
            self._give_receipts()
            self._changed.notify_all()

    def batches(self) -> Iterator[list[Cas]]:
        """Yield what is waiting, until the queue is closed and empty."""
        while self._waiting or not self._closed.is_set():
            with self._changed:
                self._changed.wait_for(lambda: self._closed.is_set() or self._waiting, IDLE)
                messages = [self._waiting.popleft() for _ in range(min(_LOCAL_BATCH, len(self._waiting)))]
                self._changed.notify_all()
            yield messages

    def acknowledge(self, batch: Sequence[Cas]) -> None:
        with self._changed:
            self._acknowledged += len(batch)
            self._give_receipts()

    def close(self) -> None:
        with self._changed:
            self._closed.set()
            self._changed.notify_all()

    def _give_receipts(self) -> None:
        while self._receipts and self._receipts[0][0] <= self._acknowledged:
            self._receipts.popleft()[1]()


class BatchReader:
    """A collection reader for posts that need no acknowledging, such as a file's."""

    name = "reader"

    def __init__(self, batches: Iterable[list[Post]]) -> None:
        self._batches = batches

    def batches(self) -> Iterator[list[Cas]]:
        return ([Cas(post) for post in posts] for posts in self._batches)

    def acknowledge(self, batch: Sequence[Cas]) -> None:
        pass

    def close(self) -> None:
        pass
