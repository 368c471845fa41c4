"""The region and the flow of annotators that the settings ask for, here, in worker processes or on a cluster."""

import gc
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from ..annotators.region import Region, load_region
from ..model.annotated import AnnotatedPost
from ..model.posts import Post
from ..pipeline.cas import Cas, to_annotated_post
from ..pipeline.components import Executor
from ..pipeline.errors import SetupError
from ..pipeline.flow import Flow, Stage
from ..pipeline.pool import Pool
from ..pipeline.scaling.workers import Workers, cores
from .flow_settings import TRAFFIC, Stages, names_in
from .settings import Settings
from .steps import open_step

DEFAULT_REGION = "colombo"


def open_region(settings: Settings) -> Region | None:
    """Unless a file is named, a region's aliases are beside the store, in a file that has the region's name."""
    name = settings.region or DEFAULT_REGION
    return load_region(name, settings.aliases or settings.store.with_name(f"{Path(name).stem.lower()}.aliases.txt"))


def open_flow(settings: Settings, region: Region | None, *, alone: bool = False) -> Flow:
    """A flow that is served `alone` takes what it needs on trust, since its callers check that."""
    with ExitStack() as opened:
        pools = {
            name: opened.enter_context(closing(open_step(name, settings, region)))
            for name in names_in(_stages(settings))
        }
        flow = _arranged(settings, pools, [need for pool in pools.values() for need in pool.needs] if alone else ())
        opened.pop_all()
    _spare_the_collector()
    return flow


def open_workers(settings: Settings, region: Region | None, *, alone: bool = False) -> Executor:
    # A user's annotator may hold a GPU or gigabytes, so it is copied only when the user asks.
    built_in = _stages(settings) == (TRAFFIC,) and TRAFFIC not in settings.annotators
    count = settings.pipeline.workers or ("auto" if built_in else 1)
    recipe: Callable[[], Flow] = partial(_in_worker, settings, alone=alone)
    if count != "auto" and count > 1:
        _spare_the_collector()
        return Workers(recipe, count)
    here = open_flow(settings, region, alone=alone)
    return Workers(recipe, cores(), here) if count == "auto" and cores() > 1 else here


def open_cluster(settings: Settings, region: Region | None, address: str) -> Executor:
    """The region, its aliases and the models go with the flow, so the nodes need no copies of them."""
    from ..pipeline.scaling.cluster import Cluster

    paths = {
        "region": Path(settings.region or DEFAULT_REGION).expanduser(),
        "aliases": region and region.alias_file,
        "models": settings.pipeline.models,
    }
    files = {name: path.read_bytes() for name, path in paths.items() if path and (path.is_file() or name == "models")}
    pipeline = replace(settings.pipeline, folder=(settings.pipeline.folder or Path()).absolute())
    # Ray hands a worker one batch at a time, so a pool there would stand idle.
    annotators = {name: replace(table, pool=1, start=1) for name, table in settings.annotators.items()}
    needed = Settings(region=settings.region, pipeline=pipeline, annotators=annotators)
    return Cluster(address, partial(_on_node, needed, files))


class OnDemand:
    """Annotates single texts for the API, with annotators of its own that are set up when first asked for."""

    def __init__(self, settings: Settings, region: Region | None) -> None:
        self._settings = settings
        self._region = region
        self._pools: dict[str, Pool] = {}
        self._turn = threading.Lock()

    def __call__(self, text: str, names: Sequence[str] | None) -> AnnotatedPost:
        """`names` chooses among the flow's annotators. They run in the flow's order."""
        known = list(names_in(_stages(self._settings)))
        chosen = known if names is None else names
        if (unknown := [name for name in chosen if name not in known]) or not chosen:
            cause = f"The flow has no annotator {unknown[0][:100]!r}" if unknown else "No annotator was chosen"
            raise SetupError(f"{cause}. Choose from: {', '.join(known)}.")
        with self._turn:
            for name in chosen:
                if name not in self._pools:
                    self._pools[name] = open_step(name, self._settings, self._region)
        flow = _arranged(self._settings, {name: self._pools[name] for name in chosen})
        return to_annotated_post(flow.process([Cas(Post(id="1", created_at=datetime.now(UTC), text=text))]).batch[0])

    def close(self) -> None:
        for pool in list(self._pools.values()):
            pool.close()


def _spare_the_collector() -> None:
    """Or it would walk all of spaCy and the region again and again, and each batch several times."""
    gc.freeze()
    gc.set_threshold(max(20_000, gc.get_threshold()[0]))


def _stages(settings: Settings) -> Stages:
    return settings.pipeline.flow or tuple(dict.fromkeys([TRAFFIC, *settings.annotators]))


def _arranged(settings: Settings, pools: dict[str, Pool], given: Sequence[str] = ()) -> Flow:
    stages: list[Stage] = [[pools[name] for name in names_in((stage,)) if name in pools] for stage in _stages(settings)]
    return Flow(stages, given)


def _in_worker(settings: Settings, *, alone: bool = False) -> Flow:
    return open_flow(settings, open_region(settings), alone=alone)


def _on_node(settings: Settings, files: dict[str, bytes]) -> Flow:
    with TemporaryDirectory(prefix="roadpulse-") as folder:
        paths = {name: Path(folder, name) for name in files}
        for name, path in paths.items():
            path.write_bytes(files[name])
        region = load_region(str(paths.get("region") or settings.region or DEFAULT_REGION), paths.get("aliases"))
        if region:
            region.alias_file = None  # It has been read, and is about to go.
        return open_flow(replace(settings, pipeline=replace(settings.pipeline, models=paths.get("models"))), region)
