"""Keeps a process that runs for months at the size that it needs."""

import ctypes
import sys
import time

_EVERY = 20.0  # Seconds.


class Trimmer:
    """Has glibc hand freed pages back. Between many threads' heaps it would keep more of them every minute."""

    def __init__(self) -> None:
        self._trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None
        self._last = time.monotonic()

    def now_and_then(self) -> None:
        if self._trim and time.monotonic() - self._last > _EVERY:
            self._trim(0)
            self._last = time.monotonic()
