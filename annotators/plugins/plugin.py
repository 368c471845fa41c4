"""What stands around every annotator that a user brings, so that it behaves the same wherever it runs."""

import time
from collections.abc import Mapping, Sequence
from typing import Any, cast

import msgspec

from ...pipeline.annotations import KNOWN, Annotation, Known, Location, known
from ...pipeline.cas import Cas
from ...pipeline.chain import apply, set_aside
from ...pipeline.components import Annotator
from ...transport.health import Health, health_of
from .threshold import Threshold


class Plugin:
    """Checks what `inner` adds, and copies parts of its result to `fields`, which maps attributes to dotted paths."""

    def __init__(
        self, inner: Annotator, fields: Mapping[str, str] | None = None, threshold: Threshold | None = None
    ) -> None:
        self.name, self.needs, self.gives = inner.name, inner.needs, {inner.name, *inner.gives}
        self._inner, self._threshold = inner, threshold
        self._paths = {name: [key for key in path.split(".") if key] for name, path in (fields or {}).items()}

    @property
    def health(self) -> Health:
        return health_of(self._inner, self._threshold)

    def process(self, batch: Sequence[Cas]) -> None:
        threshold = self._threshold
        if threshold and threshold.resting:
            return
        before = [(len(cas.annotations), {**cas.results}, {**cas.fields}) for cas in batch]
        started = time.monotonic()
        apply(self._inner, batch)
        seconds = time.monotonic() - started
        for cas, (mark, results, fields) in zip(batch, before, strict=True):
            if not cas.failure:
                self._take(cas, mark)
            if cas.failure:
                cas.annotations[mark:], cas.results, cas.fields = [], results, fields
                if threshold and threshold.excuses(cas.failure, seconds):
                    cas.failure = None
            elif threshold:
                threshold.succeeded()

    def close(self) -> None:
        self._inner.close()

    def _take(self, cas: Cas, mark: int) -> None:
        """Makes the findings what they would be after a journey to another process."""
        try:
            plain = _encode([cas.results, cas.fields, known(cas.annotations[mark:])])
            cas.results, cas.fields, checked = _decode(plain)
            for annotation in checked:
                _check(annotation, cas.text)
        except (TypeError, ValueError, RecursionError) as error:
            return set_aside(cas, self.name, f"what it gave cannot be used ({error})")
        travelled = iter(checked)
        cas.annotations[mark:] = [next(travelled) if type(a) in KNOWN else a for a in cas.annotations[mark:]]
        for name, path in self._paths.items():
            cas.fields[name] = _at(cas.results.get(self.name), path)
        return None


def _check(annotation: Annotation, text: str) -> None:
    if not 0 <= annotation.start <= annotation.end <= len(text):
        raise ValueError(f"{annotation} is not within the post's {len(text)} characters")
    if isinstance(annotation, Location) and (abs(annotation.lat) > 90 or abs(annotation.lon) > 180):
        raise ValueError(f"{annotation} is not on the globe")


def _at(value: Any, path: Sequence[str]) -> Any:
    for key in path:
        if isinstance(value, dict):
            value = cast(dict[str, Any], value).get(key)
        elif isinstance(value, list) and key.isdecimal():
            value = next(iter(cast(list[Any], value)[int(key) :]), None)
        else:
            return None
    return value


def _plain(value: Any) -> Any:
    """NumPy's and PyTorch's numbers and arrays are taken as the plain ones."""
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} is not a JSON value")


_encode = msgspec.json.Encoder(enc_hook=_plain).encode
_decode = msgspec.json.Decoder(tuple[dict[str, Any], dict[str, Any], list[Known]]).decode
