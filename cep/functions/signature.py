"""Describes the types that a function takes and gives."""

import inspect
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Any, Union, cast, get_args, get_origin

from ...transport.stream import Type

log = logging.getLogger(__name__)

NUMBERS: tuple[Type, ...] = ("int", "long", "float", "double")
KINDS: dict[str, tuple[Type, ...]] = {
    "number": NUMBERS,
    "whole": ("int", "long"),
    "regex": ("string",),
    "format": ("string",),
}
PYTHON_TYPES: dict[object, tuple[str, Type]] = {
    str: ("string", "string"),
    int: ("whole", "long"),
    float: ("number", "double"),
    bool: ("bool", "bool"),
}


@dataclass(frozen=True)
class Overload:
    """One signature of a function. A parameter is a type, one of KINDS or `any`; `?` is optional, and `*` repeats."""

    name: str
    parameters: str
    returns: Type
    run: Callable[..., Any]
    takes_null: bool = False  # Otherwise a null argument gives null, with no call.
    may_fail: bool = True  # Otherwise it neither raises nor gives None.
    takes_clock: bool = False  # The clock's time goes before the other arguments.
    stable: bool = True  # The same arguments always give the same result.


def accepts(parameters: str, types: Sequence[Type]) -> bool:
    wanted = parameters.split()
    if wanted and wanted[-1].endswith("*"):
        wanted += wanted[-1:] * (len(types) - len(wanted))
    if not sum(not kind.endswith(("?", "*")) for kind in wanted) <= len(types) <= len(wanted):
        return False
    pairs = zip((kind.rstrip("?*") for kind in wanted), types, strict=False)
    return all(kind in ("any", given) or given in KINDS.get(kind, ()) for kind, given in pairs)


def usage(name: str, parameters: str) -> str:
    return f"{name}({', '.join(parameters.split())})"


def null_on_error(run: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a function so that it gives null where its arguments make it fail."""

    def call(*arguments: Any) -> Any:
        try:
            return run(*arguments)
        except MemoryError:
            raise
        except Exception:
            return None

    return call


def registered(name: str, run: Callable[..., Any]) -> Overload:
    """Describe a user's function by its annotations. What has none is of any type."""
    try:
        signature = inspect.signature(run, eval_str=True)
    except (ValueError, NameError):
        signature = inspect.Signature([inspect.Parameter("values", inspect.Parameter.VAR_POSITIONAL)])
    parameters = [
        PYTHON_TYPES.get(plain(parameter.annotation), ("any",))[0]
        + ("*" if parameter.kind is parameter.VAR_POSITIONAL else "" if parameter.default is parameter.empty else "?")
        for parameter in signature.parameters.values()
        if parameter.kind not in (parameter.KEYWORD_ONLY, parameter.VAR_KEYWORD)
    ]
    returned = plain(signature.return_annotation)
    warned = False

    def call(*arguments: Any) -> Any:
        nonlocal warned
        try:
            result = run(*arguments)
            return result if result is None or returned not in PYTHON_TYPES else cast(type, returned)(result)
        except MemoryError:
            raise
        except Exception as error:
            if not warned and None not in arguments:
                log.warning("The function %s failed (%r). Each time that it fails, it gives null.", name, error)
                warned = True
            return None

    returns = PYTHON_TYPES[returned][1] if returned in PYTHON_TYPES else "object"
    return Overload(name, " ".join(parameters), returns, call, takes_null=True, stable=False)


def plain(annotation: object) -> object:
    """Strip `| None` from an annotation."""
    options = [option for option in get_args(annotation) if option is not NoneType]
    return options[0] if get_origin(annotation) in (Union, UnionType) and len(options) == 1 else annotation
