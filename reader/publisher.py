"""The publisher numbers posts, so that the rules can take them in one order however they travel."""

import secrets
import threading
from collections.abc import Sequence

from ..model.posts import Post
from ..pipeline.cas import Cas, Stamp
from .queue import Producer, Receipt


class Publisher:
    """One run of numbered messages. Several sources may share it, each from its own thread."""

    def __init__(self, producer: Producer) -> None:
        self.run = secrets.token_hex(6)
        self.count = 0
        self._producer = producer
        self._lock = threading.Lock()

    def publish(self, posts: Sequence[Post], *, sent: int = 0, receipt: Receipt | None = None) -> None:
        """Number the posts and send them. `sent` is the wall clock in milliseconds, which a replay leaves out."""
        with self._lock:
            messages = [Cas(post, Stamp(self.run, seq, sent)) for seq, post in enumerate(posts, self.count)]
            self._producer.send(messages, receipt)
            self.count += len(messages)
