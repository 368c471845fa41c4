"""The built-in chain of annotators, in the order in which a post meets them."""

from collections.abc import Sequence
from pathlib import Path

from ..pipeline.cas import Cas
from ..pipeline.components import Annotator
from .english import Step
from .english.claims import ClaimReader
from .english.classifier import ReportClassifier
from .english.markers import CarriagewayMarker, IncidentMarker, LevelMarker
from .english.models import SHIPPED, Models
from .english.own_words import lexicon_with
from .english.places import NameFinder, PlaceMarker
from .english.tokens import Tokenizer
from .locator import Locator
from .multilingual import Effort
from .multilingual.router import Router
from .region import Region


def traffic(
    region: Region | None,
    models: Path | None = None,
    *,
    words: Path | None = None,
    effort: Effort = "auto",
    doc: bool = True,
) -> list[Annotator]:
    """Return the built-in annotators. With no region, places are found but not put on the map.

    `models` is a file that `roadpulse train` wrote, and `words` is one of the user's own words.
    `doc=False` saves time when no other annotator wants a spaCy `Doc`.
    """
    loaded = Models.load(models or SHIPPED)
    is_tuned = bool(words or (models and not loaded.network))
    router = Router(english_steps(loaded, region, words), effort, is_tuned=is_tuned, network=loaded.network)
    return [router, *([Locator(region)] if region else []), *([DocMaker()] if doc else [])]


def english_steps(models: Models, region: Region | None, words: Path | None = None) -> list[Annotator]:
    """Return the annotators that read English with the linear models."""
    return [
        Tokenizer(models.usage, lexicon_with(words) if words else None),
        NameFinder(models, region.matches if region else None),
        ClaimReader(),
        ReportClassifier(models),
        LevelMarker(),
        IncidentMarker(),
        PlaceMarker(models),
        CarriagewayMarker(),
    ]


class DocMaker(Step):
    """Leaves the `Doc` that `spacy.blank("en")` makes of a post in `cas.scratch["doc"]`, for users' own annotators."""

    name = "doc"
    gives = ("doc",)

    def __init__(self, max_characters: int = 3_000_000) -> None:
        self._max_characters, self._characters_left = max_characters, 0

    def process(self, batch: Sequence[Cas]) -> None:
        import spacy  # It takes a second to import.

        if self._characters_left <= 0:  # spaCy never forgets a word, so it is started afresh from time to time.
            self._nlp, self._characters_left = spacy.blank("en"), self._max_characters
        for cas in batch:
            cas.scratch["doc"] = self._nlp.make_doc(cas.text)
            self._characters_left -= len(cas.text)
