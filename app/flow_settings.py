"""The `[pipeline]` and `[annotators.NAME]` tables of roadpulse.toml."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from ..desk.contract import STORED, derived
from ..transport.broker.settings import Broker

TRAFFIC = "traffic"

Count = Annotated[int, Meta(ge=1, le=1000)]
Text = Annotated[str, Meta(min_length=1)]
Stages = tuple[str | tuple[str, ...], ...]

_ONLY_WITH = {
    "options": ("python", "spacy"),
    "timeout": ("command", "broker"),
    "retries": ("command", "broker"),
    **dict.fromkeys(["input", "reply", "input_end", "output_end"], ("command",)),
}


class PipelineSettings(Struct, kw_only=True, frozen=True, forbid_unknown_fields=True):
    flow: Stages | None = None
    workers: Count | Literal["auto"] | None = None
    batch: Count | None = None
    models: Path | None = None
    folder: Path | None = None  # Where modules are looked for and programs run: that of roadpulse.toml.

    def __post_init__(self) -> None:
        if self.flow is not None and not (self.flow and all(self.flow)):
            raise ValueError("flow, or a part of it, is empty")
        for name, times in Counter(names_in(self.flow or ())).items():
            if times > 1:
                raise ValueError(f"{name} is in the flow twice")


class AnnotatorSettings(Struct, kw_only=True, frozen=True, forbid_unknown_fields=True):
    python: Text | None = None
    spacy: Text | None = None
    command: Annotated[tuple[str, ...], Meta(min_length=1)] | None = None
    broker: str | Broker | None = None
    options: dict[str, Any] | None = None
    input: Literal["text", "json"] | None = None
    reply: Literal["text", "json"] | None = None
    input_end: Text | None = None
    output_end: Text | None = None
    pool: Count | None = None
    start: Count = 1
    timeout: Annotated[float, Meta(gt=0, le=86_400)] | None = None
    retries: Annotated[int, Meta(ge=0, le=100)] | None = None
    max_errors: Annotated[int, Meta(ge=1)] | None = None
    on_errors: Literal["skip", "disable", "stop"] | None = None
    fields: dict[str, str] = {}

    def __post_init__(self) -> None:
        if len(self.given("python", "spacy", "command")) > 1:
            raise ValueError("Give only one of python, spacy and command")
        for name, kinds in _ONLY_WITH.items():
            installed = name == "options" and not self.command  # An entry point needs no `python`.
            if self.given(name) and not (self.given(*kinds) or installed):
                raise ValueError(f"{name} goes only with {' or '.join(kinds)}")
        if self.start > (self.pool or 1):
            raise ValueError("start cannot be more than pool")
        if isinstance(self.broker, str):
            Broker(self.broker)

    def given(self, *names: str) -> dict[str, Any]:
        return {name: value for name in names if (value := getattr(self, name)) is not None}


def names_in(flow: Stages) -> Iterator[str]:
    for stage in flow:
        yield from [stage] if isinstance(stage, str) else stage


def check_annotators(annotators: Mapping[str, AnnotatorSettings]) -> None:
    taken = dict.fromkeys([*STORED, *derived(())], "the Report stream")
    for name, table in annotators.items():
        if not re.fullmatch(r"[\w-]+", name, re.ASCII):
            raise ValueError(f"The annotator's name {name!r} must be letters, digits and hyphens")
        if name == TRAFFIC and (table.given("python", "spacy", "command", "options") or not table.broker):
            raise ValueError(f"{TRAFFIC} is the built-in chain, and has a table only to be called through a broker")
        for field in table.fields:
            if field in taken:
                raise ValueError(f"{name} cannot have the field {field}, since {taken[field]} has it")
            taken[field] = name
