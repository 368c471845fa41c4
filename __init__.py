"""People's traffic posts in, a live map and alerts out, for any city.

>>> read = roadpulse.load(region="colombo")
>>> read("Huge jam at Borella").level
'heavy'
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .app.library import PostAnnotator, load, replay, rows
    from .model.alerts import Alert
    from .model.annotated import AnnotatedPost
    from .model.errors import RoadpulseError
    from .model.posts import Post

__all__ = ["Alert", "AnnotatedPost", "Post", "PostAnnotator", "RoadpulseError", "load", "replay", "rows"]

_MODULES = {"AnnotatedPost": "model.annotated", "Post": "model.posts", "RoadpulseError": "model.errors"}

if not TYPE_CHECKING:  # Or a type checker would take any name for one of ours.

    def __getattr__(name: str) -> object:
        """Import a name when it is first used, so that `roadpulse.cep` and the command start quickly."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES.get(name, 'app.library')}"), name)

    def __dir__() -> list[str]:
        return __all__
