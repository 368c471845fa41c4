"""The region and the flow of annotators that the settings ask for, here, in worker processes or on a cluster."""

import gc
import os
import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from ..annotators.plugins import python
from ..annotators.plugins.plugin import ErrorThreshold, Plugin
from ..annotators.plugins.program import Framing, Program
from ..annotators.plugins.time_limit import TIMEOUT, TimeLimited
from ..annotators.region import Region, load_region
from ..model.annotated import AnnotatedPost
from ..model.posts import Post
from ..pipeline.cas import Cas, to_annotated_post
from ..pipeline.chain import Chain
from ..pipeline.components import Annotator, Executor
from ..pipeline.errors import SetupError
from ..pipeline.flow import Flow, Stage
from ..pipeline.pool import Pool
from ..pipeline.scaling.workers import Workers, cores
from ..transport.broker.settings import Broker
from .settings import TRAFFIC, AnnotatorSettings, Settings, Stages, names_in, with_options

DEFAULT_REGION = "colombo"

_REMOTE_POOL = 8
_MAX_ERRORS = 10


def open_region(settings: Settings) -> Region | None:
    """Load the region. Unless a file is named, its aliases are beside the store, in a file of the region's name."""
    name = settings.region or DEFAULT_REGION
    return load_region(name, settings.aliases or settings.store.with_name(f"{Path(name).stem.lower()}.aliases.txt"))


def open_flow(settings: Settings, region: Region | None, *, alone: bool = False) -> Flow:
    """Set up the annotators in this process. A flow that is served `alone` leaves its callers to check its needs."""
    with ExitStack() as opened:
        names = _in_opening_order(names_in(_stages(settings)))
        pools = {name: opened.enter_context(closing(open_step(name, settings, region))) for name in names}
        flow = _flow_of(settings, pools, [need for pool in pools.values() for need in pool.needs] if alone else ())
        opened.pop_all()
    return flow


def open_workers(settings: Settings, region: Region | None, *, alone: bool = False, lasting: bool = False) -> Executor:
    """Set up the annotators in as many processes as the settings ask for.

    A `lasting` run has by default a worker for the user's Python, so that no post can crash or freeze the run itself.
    """
    # A user's annotator may hold a GPU or gigabytes, so it is copied only when the user asks.
    built_in = _stages(settings) == (TRAFFIC,) and TRAFFIC not in settings.annotators
    count = settings.pipeline.workers or ("auto" if built_in else 1)
    recipe: Callable[[], Flow] = partial(_in_worker, settings, alone=alone)
    tables = [_table(name, settings) for name in names_in(_stages(settings)) if name != TRAFFIC]
    limits = [table.timeout or TIMEOUT for table in tables if not table.given("command", "broker")]
    apart = lasting and limits and not settings.pipeline.workers and os.name == "posix"
    longest_silence = max(limits, default=TIMEOUT)
    if count != "auto" and (count > 1 or apart):
        return Workers(recipe, count, longest_silence=longest_silence)
    here = open_flow(settings, region, alone=alone)
    return Workers(recipe, cores(), here, longest_silence) if count == "auto" and cores() > 1 else here


def open_cluster(settings: Settings, region: Region | None, address: str) -> Executor:
    """Set up the annotators on a Ray cluster. The region, its aliases, the models and the words are sent along."""
    from ..pipeline.scaling.cluster import Cluster

    paths = {
        "region": Path(settings.region or DEFAULT_REGION).expanduser(),
        "aliases": region and region.alias_file,
        "models": settings.pipeline.models,
        "words": settings.pipeline.words,
    }
    required = "models", "words"
    files = {name: path.read_bytes() for name, path in paths.items() if path and (path.is_file() or name in required)}
    pipeline = replace(settings.pipeline, folder=settings.pipeline.folder.absolute())
    # Ray hands a worker one batch at a time, so a pool there would stand idle.
    annotators = {name: replace(table, pool=1, start=1) for name, table in settings.annotators.items()}
    needed = Settings(region=settings.region, pipeline=pipeline, annotators=annotators)
    return Cluster(address, partial(_on_node, needed, files))


class OnDemand(ExitStack):
    """Annotates single texts for the API, with annotators of its own that are set up when first asked for."""

    def __init__(self, settings: Settings, region: Region | None) -> None:
        super().__init__()
        self._settings, self._region = settings, region
        self._pools: dict[str, Pool] = {}
        self._lock = threading.Lock()

    def __call__(self, text: str | Post, names: Sequence[str] | None) -> AnnotatedPost:
        """Annotate a text or a post with the named annotators, or with all. They run in the flow's order."""
        known = list(names_in(_stages(self._settings)))
        chosen = known if names is None else names
        if (unknown := [name for name in chosen if name not in known]) or not chosen:
            cause = f"The flow has no annotator {unknown[0][:100]!r}" if unknown else "No annotator was chosen"
            raise SetupError(f"{cause}. Choose from: {', '.join(known)}.")
        with self._lock:
            for name in _in_opening_order(chosen):
                if name not in self._pools:
                    self._pools[name] = self.enter_context(closing(open_step(name, self._settings, self._region)))
        flow = _flow_of(self._settings, {name: self._pools[name] for name in chosen})
        post = Post(id="1", created_at=datetime.now(UTC), text=text) if isinstance(text, str) else text
        return to_annotated_post(flow.process([Cas(post)]).batch[0])


def freeze_heap() -> None:
    """Keep the garbage collector from walking spaCy and the region again and again, and each batch several times.

    It affects the whole process, so only the command and its workers call it, once all is loaded.
    """
    gc.freeze()
    gc.set_threshold(100_000)


def open_step(name: str, settings: Settings, region: Region | None) -> Pool:
    """Set up a pool of the annotator that has this name in the flow."""
    table = _table(name, settings)
    if name == TRAFFIC and not table.broker:
        from ..annotators.traffic import traffic

        doc = any(_sees_cases(other, settings) for other in names_in(_stages(settings)) if other != name)
        models, words, effort = settings.pipeline.models, settings.pipeline.words, settings.pipeline.effort
        return Pool(lambda: Chain(name, traffic(region, models, words=words, effort=effort, doc=doc)))
    make, threshold = _factory(name, table, settings), _threshold(name, table)
    size = table.pool or (_REMOTE_POOL if table.broker else 1)
    return Pool(lambda: Chain(name, [Plugin(make(), table.fields, threshold)]), size, table.start)


def broker_of(name: str, settings: Settings) -> Broker | None:
    """Return the broker through which this annotator is called, if any."""
    broker = _table(name, settings).broker
    if isinstance(broker, Broker) and broker.ca_file:
        return replace(broker, ca_file=str(settings.pipeline.folder / Path(broker.ca_file).expanduser()))
    return Broker(broker) if isinstance(broker, str) else broker


def _factory(name: str, table: AnnotatorSettings, settings: Settings) -> Callable[[], Annotator]:
    folder, options, limits = settings.pipeline.folder, table.options or {}, table.given("timeout", "retries")
    if broker := broker_of(name, settings):
        from ..pipeline.scaling.remote import RemoteAnnotator

        remote = RemoteAnnotator(name, broker, **limits)
        return lambda: remote
    if table.command:
        framing = Framing(**table.given("input", "reply", "input_end", "output_end"))
        start = partial(Program, table.command, framing, folder=folder, **limits)
        return lambda: python.FunctionAnnotator(name, program := start(), program.close)
    if table.spacy:
        return partial(TimeLimited, partial(python.load_spacy, name, table.spacy, options, folder), **limits)
    if not _is_python(name, table):
        known = dict.fromkeys([TRAFFIC, *python.installed(), *(each for each in settings.annotators if each != name)])
        raise SetupError(
            f"There is no annotator {name!r}. Choose from {', '.join(known)}, or give it a table "
            f"[annotators.{name}] with one of python, spacy, command and broker."
        )
    return partial(TimeLimited, partial(python.load, name, table.python or name, options, folder), **limits)


def _in_opening_order(names: Iterable[str]) -> list[str]:
    """Put `traffic` last. It looks into the others' modules, which must be imported by the threads that use them."""
    return sorted(names, key=lambda name: name == TRAFFIC)


def _sees_cases(name: str, settings: Settings) -> bool:
    """Tell whether an annotator can reach `cas.scratch["doc"]`. Making that takes spaCy, which is slow to import."""
    table = _table(name, settings)
    return _is_python(name, table) and python.sees_cases(table.python or name, settings.pipeline.folder)


def _is_python(name: str, table: AnnotatorSettings) -> bool:
    is_importable = bool(table.python) or ":" in name or name in python.installed()
    return is_importable and not table.given("spacy", "command", "broker")


def _threshold(name: str, table: AnnotatorSettings) -> ErrorThreshold | None:
    """Return its limit on errors. A remote one always has one, or an outage would set every post aside."""
    if not table.given("max_errors", "on_errors", "broker"):
        return None
    action = table.on_errors or "stop"
    return ErrorThreshold(name, table.max_errors or (1 if action == "skip" else _MAX_ERRORS), action)


def _table(name: str, settings: Settings) -> AnnotatorSettings:
    return settings.annotators.get(name, AnnotatorSettings())


def _stages(settings: Settings) -> Stages:
    return settings.pipeline.flow or tuple(dict.fromkeys([TRAFFIC, *settings.annotators]))


def _flow_of(settings: Settings, pools: dict[str, Pool], given: Sequence[str] = ()) -> Flow:
    stages: list[Stage] = [[pools[name] for name in names_in((stage,)) if name in pools] for stage in _stages(settings)]
    return Flow(stages, given)


def _in_worker(settings: Settings, *, alone: bool = False) -> Flow:
    flow = open_flow(settings, open_region(settings), alone=alone)
    freeze_heap()
    return flow


def _on_node(settings: Settings, files: dict[str, bytes]) -> Flow:
    with TemporaryDirectory(prefix="roadpulse-") as folder:
        paths = {name: Path(folder, name) for name in files}
        for name, path in paths.items():
            path.write_bytes(files[name])
        region = load_region(str(paths.get("region") or settings.region or DEFAULT_REGION), paths.get("aliases"))
        if region:
            region.alias_file = None  # It has been read, and is about to go.
        flow = open_flow(with_options(settings, models=paths.get("models"), words=paths.get("words")), region)
    freeze_heap()
    return flow
