"""A lock that threads take in turns."""

import threading


class Turn:
    """Re-entrant. With a plain lock, a thread that works in a loop takes it again before a waiting one has woken."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._next = threading.Lock()
        self._holder: int | None = None
        self._depth = 0

    def __enter__(self) -> None:
        if self._holder != threading.get_ident():
            with self._next:
                self._lock.acquire()
            self._holder = threading.get_ident()
        self._depth += 1

    def __exit__(self, *_: object) -> None:
        self._depth -= 1
        if not self._depth:
            self._holder = None
            self._lock.release()
