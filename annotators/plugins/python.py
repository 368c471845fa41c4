"""A Python function, class or spaCy pipeline as an annotator."""

import asyncio
import inspect
import pkgutil
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from ...pipeline.cas import Cas
from ...pipeline.chain import set_aside
from ...pipeline.components import Annotator
from ...pipeline.errors import SetupError

GROUP = "roadpulse.annotators"
"""The group of entry points under which a package offers annotators."""


class Function:
    """From a post's text to its result."""

    needs = gives = ()

    def __init__(self, name: str, function: Callable[[str], object], close: Callable[[], None] | None = None) -> None:
        self.name, self._function, self._close = name, function, close

    def process(self, batch: Sequence[Cas]) -> None:
        for cas in batch:
            try:
                cas.results[self.name] = self._function(cas.text)
            except (Exception, SystemExit, asyncio.CancelledError) as error:
                set_aside(cas, self.name, error)

    def close(self) -> None:
        if self._close:
            self._close()


class _Object:
    """Anything with `process`. It is told its name, may return its results, and needs no more of the protocol."""

    def __init__(self, name: str, inner: Any) -> None:
        with suppress(AttributeError):  # It may keep a name of its own.
            inner.name = name
        self.name = name
        self.needs, self.gives = _names(inner, "needs"), _names(inner, "gives")
        self._inner = inner

    def process(self, batch: Sequence[Cas]) -> None:
        if (results := self._inner.process(batch)) is not None:
            for cas, result in zip(batch, results, strict=True):
                cas.results[self.name] = result

    def close(self) -> None:
        if hasattr(self._inner, "close"):
            self._inner.close()


def installed() -> dict[str, str]:
    """The import path of each annotator that needs no table, by its name."""
    return {"language": f"{__package__}.language:Language"} | {
        point.name: f"{point.module}:{point.attr}" for point in entry_points(group=GROUP)
    }


def load(name: str, path: str, options: Mapping[str, Any], folder: Path) -> Annotator:
    """`path` is "module:name" or an entry point. The module may be in `folder`.

    `options` go to a class as it is made, and to a function with each text.
    """
    if (home := str(folder.absolute())) not in sys.path:
        sys.path.append(home)  # Last, so that a file there cannot stand in for a library.
    try:
        found = pkgutil.resolve_name(path if ":" in path else installed().get(path, path))
    except (Exception, SystemExit) as error:  # A script may parse its arguments as it is imported.
        raise SetupError(f"{name}: {path} cannot be imported ({_cause(error)}). {_mend(path, folder)}") from error
    if isinstance(found, type):
        try:
            found, options = found(**options), dict[str, Any]()
        except Exception as error:
            raise SetupError(f"{name}: {path} cannot be set up ({_cause(error)}). Check its options.") from error
    return _wrapped(name, path, found, options)


def _wrapped(name: str, path: str, found: Any, options: Mapping[str, Any]) -> Annotator:
    if options and (hasattr(found, "pipe_names") or hasattr(found, "process")):
        raise SetupError(f"{name}: {path} is made already, so it takes no options. Name its class.")
    if hasattr(found, "pipe_names"):
        from .spacy import Pipeline

        return Pipeline(name, found)
    if hasattr(found, "process"):
        return _Object(name, found)
    if callable(found):
        return _function(name, path, found, options)
    raise SetupError(f'{name}: {path} is no function, and has no `process` method. Name one, as "module:function".')


def _function(name: str, path: str, found: Callable[..., Any], options: Mapping[str, Any]) -> Function:
    try:
        with suppress(ValueError):  # Some built-in functions have no signature.
            inspect.signature(found).bind("a text", **options)
    except TypeError as error:
        raise SetupError(f"{name}: {path} cannot be called with a text and its options ({error}).") from error
    function = partial(found, **options)
    if inspect.iscoroutinefunction(function):
        runner = asyncio.Runner()
        return Function(name, lambda text: runner.run(function(text)), runner.close)
    return Function(name, function, getattr(found, "close", None))


def _names(inner: Any, attribute: str) -> list[str]:
    names: Any = getattr(inner, attribute, ())
    return [names] if isinstance(names, str) else [getattr(each, "__name__", each) for each in names]


def _cause(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def _mend(path: str, folder: Path) -> str:
    module = path.partition(":")[0]
    own, loaded = folder.absolute() / f"{module}.py", sys.modules.get(module)
    if loaded and own.exists() and getattr(loaded, "__file__", None) != str(own):
        return f"A library is called {module} too. Give {own} another name."
    return f'Write "module:name", with the module installed or in {folder.absolute()}.'
