"""Saves an app's state as bytes, and loads it. A snapshot is a cache, and opens only for the code that wrote it."""

import io
import pickle
from collections import OrderedDict, deque
from functools import cache
from hashlib import sha256
from importlib.resources import files
from operator import itemgetter
from typing import Any

from .errors import SnapshotError
from .runtime import aggregates, buckets, clock, ledger, rates, table, values, windows

PACKAGE = f"{__package__}.runtime"
MODULES = aggregates, buckets, clock, ledger, rates, table, values, windows
STATE_CLASSES: dict[tuple[str, str], type] = {
    (kind.__module__, kind.__name__): kind
    for module in MODULES
    for kind in vars(module).values()
    if isinstance(kind, type) and (kind in (deque, OrderedDict, itemgetter) or kind.__module__.startswith(PACKAGE))
}


class StateUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type:
        if (module, name) not in STATE_CLASSES:
            raise pickle.UnpicklingError(f"it holds a {module}.{name}, which is not plain data")
        return STATE_CLASSES[module, name]


class StateScale(pickle.Pickler):
    """Counts the bytes of a snapshot without keeping them. An object that is not plain data counts as empty."""

    def __init__(self) -> None:
        super().__init__(self, protocol=5)
        self.size = 0

    def write(self, data: Any) -> None:
        self.size += memoryview(data).nbytes

    def reducer_override(self, obj: object) -> Any:
        return NotImplemented if isinstance(obj, (type, *STATE_CLASSES.values())) else (tuple, ())


def size_of(state: object) -> int:
    scale = StateScale()
    scale.dump(state)
    return scale.size


@cache
def runtime_source() -> bytes:
    modules = (file for file in files(PACKAGE).iterdir() if file.name.endswith(".py"))
    return b"".join(file.read_bytes() for file in sorted(modules, key=lambda file: file.name))


def fingerprint(text: str, source: str) -> bytes:
    return sha256(ascii((text, source)).encode() + runtime_source()).digest()


def save(mark: bytes, state: dict[str, Any]) -> bytes:
    try:
        data = pickle.dumps(state, protocol=5)
    except (pickle.PicklingError, TypeError, AttributeError) as error:
        raise SnapshotError(f"The app holds an object that cannot be saved: {error}") from error
    return mark + sha256(data).digest() + data


def load(mark: bytes, snapshot: bytes) -> dict[str, Any]:
    if snapshot[:32] != mark:
        raise SnapshotError(
            "This is not a snapshot of these rules by this version of roadpulse. Send the events again."
        )
    if snapshot[32:64] != sha256(data := snapshot[64:]).digest():
        raise SnapshotError("The snapshot is damaged. Send the events again.")
    try:
        return StateUnpickler(io.BytesIO(data)).load()
    except Exception as error:
        raise SnapshotError(f"The snapshot cannot be read: {error}. Send the events again.") from error
