"""Any spaCy pipeline as an annotator."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language

from ...pipeline.cas import Cas
from ...pipeline.errors import SetupError


class Pipeline:
    """Its result is spaCy's own `Doc.to_json`, with each entity's text in place of the whole post's."""

    needs = gives = ()

    def __init__(self, name: str, nlp: Language) -> None:
        self.name, self._nlp = name, nlp

    def process(self, batch: Sequence[Cas]) -> None:
        for cas, doc in zip(batch, self._nlp.pipe(cas.text for cas in batch), strict=True):
            result = cas.results[self.name] = doc.to_json()
            text = result.pop("text")
            for entity in result.get("ents", ()):
                entity["text"] = text[entity["start"] : entity["end"]]

    def close(self) -> None:
        pass


def load(name: str, model: str, options: Mapping[str, Any], folder: Path) -> Pipeline:
    """`model` is a saved pipeline's folder, an installed one's name, or "blank:en". `options` are `spacy.load`'s."""
    saved = folder / Path(model).expanduser()
    try:
        return Pipeline(name, spacy.load(saved if saved.is_dir() else model, **options))
    except Exception as error:
        raise SetupError(f"{name}: spaCy cannot load {model}. {error}") from error
