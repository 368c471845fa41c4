"""A flow on a Ray cluster. Ray places each batch, and runs it again if its node is lost."""

import logging
import socket
from collections import Counter
from concurrent.futures import BrokenExecutor, Future
from importlib import import_module
from typing import Any
from urllib.parse import urlsplit

from ...model.errors import RoadpulseError
from ..cas import Cas, annotatable
from ..components import AnnotatedBatch, Executor
from ..errors import HaltError, SetupError
from ..pool import in_thread
from . import wire
from .worker import Recipe

_flows: dict[str, Executor] = {}  # In each of Ray's workers, by recipe.


class Cluster:
    """Joins the cluster at `address`, whose workers each make a flow from `recipe`."""

    def __init__(self, address: str, recipe: Recipe) -> None:
        try:
            self._ray: Any = import_module("ray")
        except ImportError as error:
            raise SetupError("--ray needs Ray. Install it with: pip install 'roadpulse[ray]'") from error
        try:
            _check_reachable(address)
            self._ray.init(address, logging_level=logging.ERROR)
        except (OSError, ValueError, RuntimeError, ImportError) as error:
            raise SetupError(
                f"The Ray cluster at {address} cannot be joined ({error}). "
                "Run this on one of its nodes, with the HOST:PORT that `ray start --head` printed."
            ) from error
        try:
            self._recipe = [self._ray.put(recipe)]  # In a list, it is fetched once a worker, not once a batch.
            self._task = self._ray.remote(_annotate)
            described = wire.description(self._call(None))
        except BaseException:
            self.close()
            raise
        self.name, self.needs, self.gives = described.name, described.needs, described.gives
        self.width = 2 * max(1, int(self._ray.cluster_resources().get("CPU", 1)))

    def submit(self, batch: list[Cas]) -> Future[AnnotatedBatch]:
        return in_thread(lambda: AnnotatedBatch(batch, self._process(annotatable(batch))))

    def close(self) -> None:
        self._ray.shutdown()

    def _process(self, posts: list[Cas]) -> dict[str, float]:
        try:
            return wire.merge(posts, self._call(wire.request(posts)))
        except BrokenExecutor:
            seconds = Counter[str]()
            for cas in posts:
                if len(posts) > 1:
                    seconds.update(self._process([cas]))
                else:
                    cas.set_aside("workers", "each worker that was given it died")
            return dict(seconds)

    def _call(self, request: bytes | None) -> bytes:
        errors = self._ray.exceptions
        try:
            return self._ray.get(self._task.remote(self._recipe, request))
        except errors.WorkerCrashedError as error:  # Ray has tried several times.
            setting_up = HaltError("Ray's workers die as they set the flow up. Their logs say why.")
            raise (BrokenExecutor() if request else setting_up) from error
        except errors.RayError as error:
            cause = getattr(error, "cause", error)
            raise HaltError(f"Ray failed: {cause}. Is the same roadpulse installed on every node?") from error


def _check_reachable(address: str) -> None:
    """Fail quickly on a wrong address, which Ray itself would go on trying for minutes."""
    if address == "auto":
        return
    where = urlsplit(address if "://" in address else f"//{address}")
    if not (where.hostname and where.port):
        raise ValueError("that is not HOST:PORT, or auto")
    socket.create_connection((where.hostname, where.port), timeout=10).close()


def _annotate(recipe: list[Any], request: bytes | None) -> bytes:
    """Answer a request in one of Ray's workers. With none, describe the flow."""
    try:
        if (key := recipe[0].hex()) not in _flows:
            _flows[key] = import_module("ray").get(recipe[0])()
        return wire.describe(_flows[key]) if request is None else wire.answer(_flows[key], request)
    except RoadpulseError as error:
        return wire.refusal(error)
