"""The Python interface: `roadpulse.load` and `roadpulse.replay`. docs/python.md shows how to use them."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, closing
from itertools import count, groupby, islice
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack, cast

from msgspec import json
from msgspec.structs import replace

from ..annotators.multilingual import Effort
from ..consumers import exports
from ..model.alerts import Alert
from ..model.annotated import AnnotatedPost
from ..model.posts import MAX_TEXT, Post
from ..pipeline.cas import Cas, to_annotated_post
from ..pipeline.components import AnnotatedBatch
from ..reader.recordings import Recordings
from ..reader.replay import Replay
from . import settings
from .flows import open_region, open_workers
from .playback import Playback
from .settings import READING_OPTIONS
from .system import System


class Options(TypedDict, total=False):
    """The commands' options of the same names. No roadpulse.toml is read unless `config` names it."""

    config: str | Path | None
    region: str | Path | None
    aliases: str | Path | None
    models: str | Path | None
    words: str | Path | None
    effort: Effort | None
    workers: int | Literal["auto"] | None


class ReplayOptions(Options, total=False):
    store: str | Path | None
    rules: str | Path | None
    relay: Sequence[str] | None
    broker: str | None
    columns: Mapping[str, str] | None
    encoding: str
    timezone: str | None
    day_first: bool | None
    sql: str | None
    query: str | None


class PostAnnotator(ExitStack):
    """Reads posts: call it with one, or `pipe` many through it. Any thread may use it.

    `close()`, or the end of a `with` block, stops its threads and any workers and programs that it has started.
    """

    def __init__(self, wanted: settings.Settings) -> None:
        super().__init__()
        self.region = open_region(wanted)
        self._flow = self.enter_context(closing(open_workers(wanted, self.region)))

    def __call__(self, post: str | Post) -> AnnotatedPost:
        return next(self.pipe([post]))

    def pipe(self, posts: Iterable[str | Post], *, batch_size: int = 256) -> Iterator[AnnotatedPost]:
        """Annotate texts or posts lazily, a batch at a time, and in order. A text's id is its number, from "1"."""
        if isinstance(posts, str):
            raise TypeError("pipe takes several texts. For one, call this object.")
        if isinstance(posts, Mapping) or hasattr(posts, "columns"):  # It would give its names.
            raise TypeError('pipe takes texts, and not a whole table. Give their column, as in table["text"].')
        cases = map(_to_cas, posts, count(1))
        ahead = deque[Future[AnnotatedBatch]]()
        while (batch := list(islice(cases, max(1, batch_size)))) or ahead:
            if batch:
                ahead.append(self._flow.submit(batch))
            if not batch or len(ahead) >= self._flow.width:
                yield from map(to_annotated_post, ahead.popleft().result().batch)


def load(**options: Unpack[Options]) -> PostAnnotator:
    """Load the annotators and the region, as `roadpulse annotate` does, but in this process unless given `workers`."""
    wanted = _settings_from(**options)
    return PostAnnotator(settings.with_options(wanted, workers=wanted.pipeline.workers or 1))


def replay(
    files: str | Path | Iterable[str | Path] = (),
    *,
    via: Literal["direct", "http", "soap", "thrift"] = "direct",
    to: Sequence[str] = (),
    speed: float = math.inf,
    **options: Unpack[ReplayOptions],
) -> Iterator[Alert]:
    """Run recorded posts through the whole pipeline, and yield the alerts, as `roadpulse replay --no-serve` does.

    It starts at the first `next`, and stops when the posts end or the iterator is closed. It notifies no one.
    """
    overrides: dict[str, Any] = dict(options)
    reading = {name: overrides.pop(name) for name in READING_OPTIONS if name in options}
    paths = [files] if isinstance(files, str | Path) else list(files)
    if hasattr(files, "columns") or not all(isinstance(path, str | Path) for path in cast(list[object], paths)):
        raise TypeError("replay takes the paths of files. Save the posts first, as CSV or JSON Lines.")
    if isinstance(relay := overrides.get("relay"), str):
        overrides["relay"] = [relay]
    with System(replace(_settings_from(**overrides), notify=())) as system:
        recordings = Recordings(paths, default_timezone=system.timezone, **reading)
        playback = Playback(system, recordings, Replay(speed), overrides, via=via, to=to)
        alerts = deque[Alert]()
        playback.on_alerts(alerts.extend)
        with system.running(*playback.jobs):
            over = False
            while not over:
                over = system.stop.wait(0.02) or playback.finished()
                while alerts:
                    yield alerts.popleft()


def rows(results: Iterable[AnnotatedPost | Alert]) -> Iterator[dict[str, Any]]:
    """Yield annotated posts or alerts as flat dicts, with the columns of `export --format csv`, as for a DataFrame."""
    for kind, same in groupby(results, lambda each: isinstance(each, Alert)):
        lines = (json.encode(each).decode() for each in same)
        yield from exports.rows(lines, exports.ALERTS if kind else (*exports.REPORTS, "error"))


def _settings_from(config: str | Path | None = None, **options: Any) -> settings.Settings:
    return settings.with_options(settings.load(Path(config)) if config else settings.Settings(), **options)


def _to_cas(given: object, number: int) -> Cas:
    if not isinstance(given, str | Post):
        hint = ' In pandas, fillna("") mends missing ones.' if isinstance(given, float) else ""
        raise TypeError(f"Item {number} is a {type(given).__name__}. Give a text or a roadpulse.Post.{hint}")
    cas = Cas(given if isinstance(given, Post) else Post(id=str(number), text=given))
    if len(cas.text) > MAX_TEXT:
        cas.failure = f"text over {MAX_TEXT:,} characters"
    return cas
