"""The publisher numbers posts, so that the rules can take them in one order however they travel."""

import secrets
import threading
from collections.abc import Sequence

from ..model.posts import Post
from ..pipeline.cas import Message, Stamp
from .queue import Outlet, Receipt


class Publisher:
    """One run of numbered messages. Several sources may share it, each from its own thread."""

    def __init__(self, outlet: Outlet) -> None:
        self.run = secrets.token_hex(6)
        self.count = 0
        self._outlet = outlet
        self._turn = threading.Lock()

    def publish(self, posts: Sequence[Post], *, sent: int = 0, receipt: Receipt | None = None) -> None:
        """`sent` is the wall clock in milliseconds. A replay leaves it out."""
        with self._turn:
            messages = [Message(post, Stamp(self.run, seq, sent)) for seq, post in enumerate(posts, self.count)]
            self._outlet.send(messages, receipt)
            self.count += len(messages)
