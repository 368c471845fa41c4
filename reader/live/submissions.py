"""The source of the posts that are sent to roadpulse itself: by the report form, or by `POST /api/posts`."""

import os
import secrets
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from time import time_ns
from typing import ClassVar

import msgspec

from ...model.errors import UnavailableError
from ...model.posts import Post
from .source import SourceContext

_POSTS = msgspec.json.Decoder(Post)


class Submissions:
    """Keeps each request's posts in a file of its own, from before it is answered until they are safe further on."""

    name: ClassVar[str] = "form"
    title: ClassVar[str] = "The report form"
    silence_minutes = None

    def __init__(self, state: Path) -> None:
        self._folder = state / "submitted"
        self._arrived = threading.Event()
        for unanswered in self._folder.glob("*.new"):
            unanswered.unlink()

    def submit(self, posts: Sequence[Post]) -> None:
        """Put posts on disk, or raise UnavailableError. It may be called from any thread."""
        path = self._folder / f"{time_ns():020}-{secrets.token_hex(4)}.new"
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with path.open("wb") as file:
                file.write(msgspec.json.Encoder().encode_lines(posts))
                file.flush()
                os.fsync(file.fileno())
            path.replace(path.with_suffix(".jsonl"))
            _sync(self._folder)
        except OSError as error:
            with suppress(OSError):
                path.unlink()
            raise UnavailableError(f"The post cannot be kept ({error.strerror}). Send it again later.") from error
        self._arrived.set()

    def waiting(self, seconds: float) -> list[Path]:
        """Return the files of posts that are not yet safe further on. If there are none, wait so long for one."""
        self._arrived.clear()
        if not (files := sorted(self._folder.glob("*.jsonl"))) and self._arrived.wait(seconds):
            files = sorted(self._folder.glob("*.jsonl"))
        return files

    def follows_something(self) -> bool:
        return True

    def open(self, context: SourceContext) -> Callable[[], None]:
        context.connected = True
        context.on_stop.callback(self._arrived.set)
        return partial(self._forward, context)

    def _forward(self, context: SourceContext) -> None:
        context.deliver(watermark=context.clock.now())
        if files := self.waiting(0.5):
            for path in files:
                try:
                    context.deliver(_POSTS.decode_lines(path.read_bytes()))
                except ValueError as error:
                    context.skip(f"{path.name} is damaged ({error})")
            context.wait_until_safe()
            for path in files:
                path.unlink()
        context.mark_connected()


def _sync(folder: Path) -> None:
    """Make a file's new name outlive a power cut. Windows needs no such step, and has none."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
