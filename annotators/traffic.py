"""The built-in chain of annotators, in the order in which a post meets them."""

from pathlib import Path

from ..pipeline.components import Annotator
from .carriageway import CarriagewayMarker
from .claims import ClaimReader
from .conditions import IncidentMarker, LevelMarker
from .locator import Locator
from .models import SHIPPED, Models
from .names import NameFinder
from .places import PlaceMarker
from .region import Region
from .tokens import Tokenizer
from .verdict import Judge


def traffic(region: Region | None, models: Path | None = None) -> list[Annotator]:
    """`models` is a file that `roadpulse train` wrote. With no region, places are found but not put on the map."""
    return chain(Models.load(models or SHIPPED), region)


def chain(models: Models, region: Region | None) -> list[Annotator]:
    return [
        Tokenizer(models.usage),
        NameFinder(models, region.matches if region else None),
        ClaimReader(),
        Judge(models),
        LevelMarker(),
        IncidentMarker(),
        PlaceMarker(models),
        CarriagewayMarker(),
        *([Locator(region)] if region else []),
    ]
