"""Which part of the road a report is about: its direction and its lanes."""

from collections.abc import Sequence

from ..pipeline.annotations import Direction
from ..pipeline.cas import Cas
from .claims import Claims
from .step import Step
from .tokens import Tokens


class CarriagewayMarker(Step):
    name = "carriageway"
    needs = ("tokens", "claims", "opinion")
    gives = ("Direction", "Lanes")

    def process(self, batch: Sequence[Cas]) -> None:
        for cas in batch:
            if not cas.scratch["opinion"]:
                continue
            tokens: Tokens = cas.scratch["tokens"]
            claims: Claims = cas.scratch["claims"]
            for start, end, kind, value in claims.terms if "heading" in claims.kinds else ():
                if kind == "heading":
                    cas.add(Direction(tokens.starts[start], tokens.ends[end - 1], value))
