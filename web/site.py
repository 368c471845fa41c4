"""The parts and settings that are passed to every endpoint."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from ..annotators.region import Region
from ..app.forgetting import ForgetResult
from ..app.settings import WebSettings
from ..cep.receivers import Refusals
from ..desk.desk import Desk
from ..desk.notifications.notifier import Notifier
from ..model.annotated import AnnotatedPost
from ..model.posts import Post
from ..pipeline.run import RunStats
from ..reader.live.submissions import Submissions
from ..reader.replay import Replay
from ..transport.health import Health

TOKEN_VARIABLE = "ROADPULSE_TOKEN"

Annotate = Callable[[str | Post, Sequence[str] | None], AnnotatedPost]
"""Takes a text or a post, and the names of the annotators to run, or None for all. It is called from any thread."""


def _secret(variable: str) -> str | None:
    return os.environ.get(variable, "").strip() or None


@dataclass(kw_only=True)
class Site:
    desk: Desk
    region: Region | None = None
    settings: WebSettings = field(default_factory=WebSettings)
    token: str | None = field(default_factory=lambda: _secret(TOKEN_VARIABLE), repr=False)
    feed_password: str | None = field(default_factory=lambda: _secret("ROADPULSE_FEED_PASSWORD"), repr=False)
    """Opens the feeds and nothing else, so that it can be given to Waze."""
    source: str = ""
    """Where the posts come from, such as "posts.jsonl" or "X and Bluesky"."""
    invented: bool = False
    replay: Replay | None = None
    span: tuple[datetime, datetime] | None = None
    """The times of a recording's first and last posts."""
    health: Callable[[], Health] = Health
    """What is wrong outside the desk and its store, a sentence each."""
    stats: RunStats | None = None
    """None when the pipeline runs in another process."""
    sources: Callable[[], Mapping[str, Mapping[str, int]]] = dict
    """Figures by live source, such as {"x": {"connected": 1, "posts": 12}}."""
    refusals: Refusals = field(default_factory=Refusals)
    notifier: Notifier | None = None
    annotate: Annotate | None = None
    submissions: Submissions | None = None
    """Where the posts of the report form go. None in a replay."""
    forget_everywhere: Callable[[Callable[[], int], str | None, str | None, str | None], ForgetResult] | None = None
    """Takes what forgets in the store, a post's id, an author and a source, and erases outside the store too."""

    @property
    def timezone(self) -> str:
        return self.region.timezone if self.region else "UTC"
