"""The region and the flow of annotators that the settings ask for."""

import gc
import threading
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from ..annotators.region import Region, load_region
from ..pipeline.cas import Cas
from ..pipeline.chain import Chain
from ..pipeline.executor import Executor
from ..pipeline.flow import Flow
from ..pipeline.line import Line, to_line
from ..pipeline.pool import Pool
from ..pipeline.post import Post
from ..pipeline.workers import Workers, cores
from .settings import Settings

DEFAULT_REGION = "colombo"


def open_region(settings: Settings) -> Region | None:
    """Unless a file is named, a region's aliases are beside the store, in a file that has the region's name."""
    name = settings.region or DEFAULT_REGION
    return load_region(name, settings.aliases or settings.store.with_name(f"{Path(name).stem.lower()}.aliases.txt"))


def open_flow(settings: Settings, region: Region | None) -> Flow:
    from ..annotators.traffic import traffic  # spaCy is slow to import, and `serve` may never need it.

    flow = Flow([Pool(lambda: Chain("traffic", traffic(region, settings.pipeline.models)))])
    gc.freeze()
    return flow


def open_workers(settings: Settings, region: Region | None) -> Executor:
    count, recipe = settings.pipeline.workers, partial(_in_worker, settings)
    if count == "auto":
        return Workers(recipe, cores(), here=open_flow(settings, region))
    return open_flow(settings, region) if count == 1 else Workers(recipe, count)


def _in_worker(settings: Settings) -> Flow:
    return open_flow(settings, open_region(settings))


class OnDemand:
    """Annotates single texts for the API, with a flow of its own that is set up when it is first asked."""

    def __init__(self, settings: Settings, region: Region | None) -> None:
        self._settings = settings
        self._region = region
        self._flow: Flow | None = None
        self._turn = threading.Lock()

    def __call__(self, text: str, names: Sequence[str] | None) -> Line:
        cas = Cas(Post(id="1", created_at=datetime.now(UTC), text=text))
        with self._turn:
            self._flow = self._flow or open_flow(self._settings, self._region)
            return to_line(self._flow.process([cas]).batch[0])

    def close(self) -> None:
        if self._flow:
            self._flow.close()
