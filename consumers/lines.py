"""The consumer behind `annotate`: a JSON line for each post."""

from collections.abc import Sequence
from typing import BinaryIO

import msgspec

from ..pipeline.cas import Cas, to_annotated_post


class LineWriter:
    name = "output"
    needs = ()

    def __init__(self, output: BinaryIO) -> None:
        self._output = output
        self._encoder = msgspec.json.Encoder()

    def consume(self, batch: Sequence[Cas]) -> None:
        self._output.write(self._encoder.encode_lines([to_annotated_post(cas) for cas in batch]))
        self._output.flush()

    def close(self) -> None:
        pass
