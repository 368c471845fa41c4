"""WSO2's view of an event: its attributes in up to three sections."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from .stream import Stream

_BOOLS = {"true": True, "false": False, "1": True, "0": False}
_PARSERS: dict[str, Callable[[str], Any]] = {
    "int": int,
    "long": int,
    "float": float,
    "double": float,
    "bool": lambda text: _BOOLS.get(text.strip().lower(), text),
}


@lru_cache(256)
def sections(stream: Stream) -> dict[str, dict[str, int]]:
    """The sections in their order, less the empty ones: each attribute's name there, and its index in an event."""
    found: dict[str, dict[str, int]] = {"metaData": {}, "correlationData": {}, "payloadData": {}}
    for index, (name, _) in enumerate(stream.attributes, 1):
        prefix, _, rest = name.partition("_")
        if rest and prefix in ("meta", "correlation"):
            found[f"{prefix}Data"][rest] = index
        else:
            found["payloadData"][name] = index
    return {section: names for section, names in found.items() if names}


@lru_cache(256)
def section_reader(stream: Stream) -> Callable[[int, Mapping[str, Any]], list[Any]]:
    """A function from a time and an event's sections to its row, which raises `KeyError` for what is missing.

    As in WSO2, a number may come as text, and a string that is left out is null. But beside a name that the stream
    lacks, a missing string is more likely misspelled, and so is an error.
    """
    kinds = ["long", *(kind for _, kind in stream.attributes)]
    layout = [
        (section, names, frozenset(names), {name for name, index in names.items() if kinds[index] == "string"})
        for section, names in sections(stream).items()
    ]
    order = [0, *(index for _, names, _, _ in layout for index in names.values())]
    reorder = order != sorted(order) and [order.index(index) for index in sorted(order)]
    parsers = [(index, _PARSERS[kind]) for index, kind in enumerate(kinds) if index and kind in _PARSERS]

    def read(time: int, event: Mapping[str, Any]) -> list[Any]:
        row: list[Any] = [time]
        for section, names, known, strings in layout:
            given = event[section]
            if (missing := known.difference(given)) and not (missing <= strings and known.issuperset(given)):
                raise KeyError(min(missing - strings or missing, key=names.__getitem__))
            row += map(given.get, names)
        if reorder:
            row = [row[index] for index in reorder]
        for index, parse in parsers:
            if type(text := row[index]) is str and "_" not in text:  # Python alone reads 1_000 as a number.
                try:  # noqa: SIM105 (`suppress` would double the time that an event takes)
                    row[index] = parse(text)
                except ValueError:
                    pass  # The check of types names it.
        return row

    return read
