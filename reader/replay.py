"""Publishes recorded posts at the pace of their own times."""

import math
import threading
import time
from bisect import bisect_right
from collections.abc import Iterable

from ..model.posts import Post, tick
from ..model.times import from_ms, to_ms
from .publisher import Publisher

WATCHABLE = 600.0
"""The speed when none is chosen: ten minutes a second."""

_BEAT = 0.25  # Seconds between ticks, which let conditions fade while nobody posts.
_LONGEST_SILENCE = 1.0


class Replay:
    """Paces a recording, and with no `speed` hurries through silences. Any thread may set `speed` and `paused`."""

    def __init__(self, speed: float | None = None) -> None:
        self.speed = speed
        self.paused = False
        self.finished = False
        self.posts = 0
        self.position: int | None = None
        """The recording's time that has been reached."""
        self.resume_at = 0
        """Posts up to this time go at full speed, since an earlier run has shown them."""

    @property
    def catching_up(self) -> bool:
        return not self.finished and (self.position or 0) < self.resume_at

    def play(self, batches: Iterable[list[Post]], publisher: Publisher, stop: threading.Event) -> None:
        """Publish posts, given in time order, each when it is due, and ticks in between.

        A tick never passes the next post, so the speed changes no alert.
        """
        then = time.monotonic()
        for posts in filter(None, batches):
            times = [to_ms(post.created_at) for post in posts if post.created_at]
            position = times[0] if self.position is None else self.position
            done = 0
            while done < len(posts):
                if stop.is_set():
                    return
                now = time.monotonic()
                elapsed, then = now - then, now
                if self.paused:
                    stop.wait(_BEAT)
                    continue
                rate = 1000 * (self.speed or WATCHABLE)
                position = times[-1] if math.isinf(rate) else position + math.ceil(elapsed * rate)
                if resumed := self.catching_up:
                    position = max(times[done], min(times[-1], self.resume_at))
                due = bisect_right(times, position, lo=done)
                publisher.publish(posts[done:due] or [tick(from_ms(position))])
                self.posts += due - done
                self.position, done = position, due
                if resumed:
                    then = time.monotonic()
                elif done < len(posts):
                    if not self.speed:
                        position = max(position, times[done] - round(_LONGEST_SILENCE * rate))
                    stop.wait(min(_BEAT, (times[done] - position) / rate))
        self.finished = True
