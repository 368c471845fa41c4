"""Keeps standard output for data, whatever an annotator prints."""

import io
import os
import sys
from collections.abc import Generator
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from typing import BinaryIO


@contextmanager
def data_output() -> Generator[BinaryIO]:
    """Meanwhile, whatever else is written to standard output goes to standard error, a C library's or a child's too.

    The caller flushes what it writes. The file is not closed, as that would wait for a thread that is stuck in a write.
    """
    output = sys.stdout.buffer
    with ExitStack() as stack:
        with suppress(io.UnsupportedOperation):  # A program that calls us may have put a buffer in its place.
            data, messages = sys.stdout.fileno(), sys.stderr.fileno()
            output = os.fdopen(os.dup(data), "wb", closefd=False)
            os.dup2(messages, data)
            stack.callback(os.dup2, output.fileno(), data)
        with redirect_stdout(sys.stderr):
            yield output
