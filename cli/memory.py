"""Keeps a process that runs for months at the size that it needs."""

import ctypes
import sys

_M_ARENA_MAX = -8


def use_one_heap() -> None:
    """glibc would give each thread its own, and each would stay as large as the largest arrays that it ever held.

    Threads take turns at the GIL, so they seldom wait for the heap. Call this before any starts.
    """
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_ARENA_MAX, 1)
