"""A Python function, class or spaCy pipeline as an annotator."""

import asyncio
import inspect
import pkgutil
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, cast

from ...pipeline.cas import Cas
from ...pipeline.components import Annotator
from ...pipeline.errors import SetupError

GROUP = "roadpulse.annotators"
"""The group of entry points under which a package offers annotators."""

_NOT_WORDS = re.compile(r"https?://\S+|[@#]\w+")


class FunctionAnnotator:
    """Annotates each post with what a function returns for its text."""

    needs = gives = ()

    def __init__(self, name: str, function: Callable[[str], object], close: Callable[[], None] | None = None) -> None:
        self.name, self._function, self.close = name, function, close or (lambda: None)

    def process(self, batch: Sequence[Cas]) -> None:
        for cas in batch:
            try:
                cas.results[self.name] = self._function(cas.text)
            except (Exception, SystemExit, asyncio.CancelledError) as error:
                cas.set_aside(self.name, error)


class _ObjectAnnotator:
    """Wraps anything with `process`, which is told its name and may return its results."""

    def __init__(self, name: str, inner: Any) -> None:
        with suppress(AttributeError):  # It may keep a name of its own.
            inner.name = name
        self.name = name
        self.needs, self.gives = _names(inner, "needs"), _names(inner, "gives")
        self._inner = inner
        self.close: Callable[[], None] = getattr(inner, "close", lambda: None)

    def process(self, batch: Sequence[Cas]) -> None:
        if (results := self._inner.process(batch)) is not None:
            for cas, result in zip(batch, results, strict=True):
                cas.results[self.name] = result


class _SpacyPipeline:
    """Gives spaCy's `Doc.to_json` for each post, with each entity's text in place of the whole post's."""

    def __init__(self, nlp: Any) -> None:
        self._nlp = nlp

    def process(self, batch: Sequence[Cas]) -> Iterator[dict[str, Any]]:
        for doc in self._nlp.pipe(cas.text for cas in batch):
            result = doc.to_json()
            text = result.pop("text")
            for entity in result.get("ents", ()):
                entity["text"] = text[entity["start"] : entity["end"]]
            yield result


class LanguageDetector:
    """The `language` annotator. It gives an ISO 639 code, or None if in doubt, as it often is for a few words."""

    def __init__(self, confidence: float = 0.5) -> None:
        from py3langid.langid import MODEL_FILE, LanguageIdentifier

        self._confidence = confidence
        self._identifier = cast(Any, LanguageIdentifier).from_model_file(MODEL_FILE, norm_probs=True)

    def __call__(self, text: str) -> str | None:
        code, confidence = self._identifier.classify(_NOT_WORDS.sub("", text))
        return code if confidence >= self._confidence else None


def installed() -> dict[str, str]:
    """Return the import path of each annotator that needs no table, by its name."""
    return {"language": f"{__name__}:LanguageDetector"} | {
        point.name: f"{point.module}:{point.attr}" for point in entry_points(group=GROUP)
    }


def load(name: str, path: str, options: Mapping[str, Any], folder: Path) -> Annotator:
    """Import and wrap the annotator at `path`, which is "module:name" or an entry point. It may be in `folder`.

    `options` go to a class as it is made, and to a function with each text.
    """
    found = _import(name, path, folder)
    if isinstance(found, type):
        try:
            found, options = found(**options), dict[str, Any]()
        except Exception as error:
            raise SetupError(f"{name}: {path} cannot be set up ({_cause(error)}). Check its options.") from error
    return _wrapped(name, path, found, options)


def sees_cases(path: str, folder: Path) -> bool:
    """Tell whether the annotator at `path` is given CASes, and not just texts. One that cannot be imported is not."""
    try:
        found = _import(path, path, folder)
    except SetupError:  # `load` will say why.
        return False
    return hasattr(found, "process") or "__call__" not in dir(found)


def load_spacy(name: str, model: str, options: Mapping[str, Any], folder: Path) -> Annotator:
    """Load a saved spaCy pipeline's folder, an installed one's name, or "blank:en". `options` are `spacy.load`'s."""
    import spacy  # Slow to import, and most plug-ins do not need it.

    saved = folder / Path(model).expanduser()
    try:
        return _ObjectAnnotator(name, _SpacyPipeline(spacy.load(saved if saved.is_dir() else model, **options)))
    except Exception as error:
        raise SetupError(f"{name}: spaCy cannot load {model}. {error}") from error


def _import(name: str, path: str, folder: Path) -> Any:
    if (home := str(folder.absolute())) not in sys.path:
        sys.path.append(home)  # Last, so that a file there cannot stand in for a library.
    try:
        return pkgutil.resolve_name(path if ":" in path else installed().get(path, path))
    except (Exception, SystemExit) as error:  # A script may parse its arguments as it is imported.
        raise SetupError(
            f"{name}: {path} cannot be imported ({_cause(error)}). {_import_advice(path, folder)}"
        ) from error


def _wrapped(name: str, path: str, found: Any, options: Mapping[str, Any]) -> Annotator:
    if options and (hasattr(found, "pipe_names") or hasattr(found, "process")):
        raise SetupError(f"{name}: {path} is made already, so it takes no options. Name its class.")
    if hasattr(found, "pipe_names"):
        return _ObjectAnnotator(name, _SpacyPipeline(found))
    if hasattr(found, "process"):
        return _ObjectAnnotator(name, found)
    if callable(found):
        return _function(name, path, found, options)
    raise SetupError(f'{name}: {path} is no function, and has no `process` method. Name one, as "module:function".')


def _function(name: str, path: str, found: Callable[..., Any], options: Mapping[str, Any]) -> FunctionAnnotator:
    try:
        with suppress(ValueError):  # Some built-in functions have no signature.
            inspect.signature(found).bind("a text", **options)
    except TypeError as error:
        raise SetupError(f"{name}: {path} cannot be called with a text and its options ({error}).") from error
    function = partial(found, **options)
    if inspect.iscoroutinefunction(function):
        runner = asyncio.Runner()
        return FunctionAnnotator(name, lambda text: runner.run(function(text)), runner.close)
    return FunctionAnnotator(name, function, getattr(found, "close", None))


def _names(inner: Any, attribute: str) -> list[str]:
    names: Any = getattr(inner, attribute, ())
    return [names] if isinstance(names, str) else [getattr(each, "__name__", each) for each in names]


def _cause(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def _import_advice(path: str, folder: Path) -> str:
    module = path.partition(":")[0]
    own, loaded = folder.absolute() / f"{module}.py", sys.modules.get(module)
    if loaded and own.exists() and getattr(loaded, "__file__", None) != str(own):
        return f"A library is called {module} too. Give {own} another name."
    return f'Write "module:name", with the module installed or in {folder.absolute()}.'
