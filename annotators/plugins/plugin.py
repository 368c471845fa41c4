"""Wraps a user's annotator: checks its results and counts its errors, the same wherever it runs."""

import math
import threading
import time
from collections.abc import Mapping, Sequence
from typing import Any, Literal, cast

import msgspec

from ...pipeline.annotations import KNOWN, Annotation, Known, Location, known
from ...pipeline.cas import Cas
from ...pipeline.chain import apply
from ...pipeline.components import Annotator
from ...pipeline.errors import HaltError
from ...transport.health import Health, Outage, health_of

ErrorAction = Literal["skip", "disable", "stop"]

_SLOW_SECONDS = 1.0  # Only a failure that took longer, such as a time limit, is worth a pause.


class ErrorThreshold:
    """Acts on an annotator that fails on `errors` posts in a row, counted over all the copies in its pool."""

    def __init__(self, name: str, errors: int, action: ErrorAction) -> None:
        self._name, self._errors, self._action = name, errors, action
        self._lock = threading.Lock()
        self._in_a_row = 0
        self._paused_until = 0.0
        self._outage = Outage()

    @property
    def health(self) -> Health:
        return self._outage.health

    @property
    def paused(self) -> bool:
        """Whether posts go on without being shown to the annotator."""
        return time.monotonic() < self._paused_until

    def succeeded(self) -> None:
        with self._lock:
            if self._action == "skip":
                self._outage.end(f"{self._name} is working again.")
                self._paused_until = 0.0
            self._in_a_row = 0

    def failed(self, failure: str, seconds: float) -> bool:
        """Count a failure that took this long. Return whether the post goes on with no result, and is not set aside."""
        with self._lock:
            self._in_a_row += 1
            if self._in_a_row < self._errors and not self.paused:
                return False
            said = f"{self._name} has reached max_errors = {self._errors}. The last was {failure}"
            if self._action == "stop":
                raise HaltError(f'{said}. Mend it, or set on_errors = "skip" to go on without it.')
            pause = math.inf if self._action == "disable" else seconds if seconds > _SLOW_SECONDS else 0
            if self.health.ok:
                then = "It is disabled" if self._action == "disable" else "Posts skip it while it fails"
                self._outage.note(f"{said}. {then}.")
            self._paused_until = time.monotonic() + pause
            return True


class Plugin:
    """Checks what `inner` adds, and copies parts of its result to `fields`, which maps attributes to dotted paths."""

    def __init__(
        self, inner: Annotator, fields: Mapping[str, str] | None = None, threshold: ErrorThreshold | None = None
    ) -> None:
        self.name, self.needs, self.gives = inner.name, inner.needs, {inner.name, *inner.gives}
        self._inner, self._threshold, self.close = inner, threshold, inner.close
        self._paths = {name: [key for key in path.split(".") if key] for name, path in (fields or {}).items()}

    @property
    def health(self) -> Health:
        return health_of(self._inner, self._threshold)

    def process(self, batch: Sequence[Cas]) -> None:
        threshold = self._threshold
        if threshold and threshold.paused:
            return
        before = [(len(cas.annotations), {**cas.results}, {**cas.fields}) for cas in batch]
        started = time.monotonic()
        apply(self._inner, batch)
        seconds = time.monotonic() - started
        for cas, (mark, results, fields) in zip(batch, before, strict=True):
            if not cas.failure:
                self._normalise(cas, mark)
            if cas.failure:
                cas.annotations[mark:], cas.results, cas.fields = [], results, fields
                if threshold and threshold.failed(cas.failure, seconds):
                    cas.failure = None
            elif threshold:
                threshold.succeeded()

    def _normalise(self, cas: Cas, mark: int) -> None:
        """Check the findings, and make them what they would be after a journey to another process."""
        try:
            plain = _encode([cas.results, cas.fields, known(cas.annotations[mark:])])
            cas.results, cas.fields, checked = _decode(plain)
            for annotation in checked:
                _check(annotation, cas.text)
        except (TypeError, ValueError, RecursionError) as error:
            return cas.set_aside(self.name, f"what it gave cannot be used ({error})")
        travelled = iter(checked)
        cas.annotations[mark:] = [next(travelled) if type(a) in KNOWN else a for a in cas.annotations[mark:]]
        for name, path in self._paths.items():
            cas.fields[name] = _value_at(cas.results.get(self.name), path)
        return None


def _check(annotation: Annotation, text: str) -> None:
    if not 0 <= annotation.start <= annotation.end <= len(text):
        raise ValueError(f"{annotation} is not within the post's {len(text)} characters")
    if isinstance(annotation, Location) and (abs(annotation.lat) > 90 or abs(annotation.lon) > 180):
        raise ValueError(f"{annotation} is not on the globe")


def _value_at(value: Any, path: Sequence[str]) -> Any:
    for key in path:
        if isinstance(value, dict):
            value = cast(dict[str, Any], value).get(key)
        elif isinstance(value, list) and key.isdecimal():
            value = next(iter(cast(list[Any], value)[int(key) :]), None)
        else:
            return None
    return value


def _plain(value: Any) -> Any:
    """Turn NumPy's and PyTorch's numbers and arrays into plain ones."""
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} is not a JSON value")


_encode = msgspec.json.Encoder(enc_hook=_plain).encode
_decode = msgspec.json.Decoder(tuple[dict[str, Any], dict[str, Any], list[Known]]).decode
