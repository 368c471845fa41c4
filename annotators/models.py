"""The trained weights, and the file that holds them."""

import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

import numpy as np

from ..model.annotated import INCIDENT_KINDS, LEVELS, IncidentKind, Level, Role
from ..pipeline.errors import SetupError
from .features import BITS, Weights
from .lexicon import DATA

VERSION = 1
SHIPPED = DATA / "models.npz"

OUTSIDE, FIRST, INSIDE, LAST, ONLY = TAGS = range(5)
ROLES: tuple[Role, ...] = get_args(Role)
LEVEL_ANSWERS: tuple[Level | None, ...] = (None, *LEVELS)
CAUSE_ANSWERS: tuple[IncidentKind | None, ...] = (None, *(kind for kind in INCIDENT_KINDS if kind != "other"))

# The columns of the `posts` table.
REPORT = slice(0, 2)
LEVEL = slice(REPORT.stop, REPORT.stop + len(LEVEL_ANSWERS))
CAUSE = slice(LEVEL.stop, LEVEL.stop + len(CAUSE_ANSWERS))

_STEP = 1 / 256  # Weights are stored to this precision, which halves the file.
_SHAPES = {
    "names": (1 << BITS, len(TAGS)),
    "transitions": (len(TAGS), len(TAGS)),
    "roles": (1 << BITS, len(ROLES)),
    "posts": (1 << BITS, CAUSE.stop),
}


@dataclass
class Models:
    usage: dict[int, int]
    names: Weights
    transitions: Weights
    roles: Weights
    posts: Weights

    @classmethod
    def blank(cls) -> "Models":
        return cls({}, **{name: np.zeros(shape, np.float32) for name, shape in _SHAPES.items()})

    @classmethod
    def load(cls, path: Path = SHIPPED) -> "Models":
        models = cls.blank()
        try:
            with path.open("rb") as file, np.lib.npyio.NpzFile(file) as stored:
                if (version := int(stored["version"])) > VERSION:
                    raise SetupError(
                        f"{path} has format {version}, and this roadpulse reads up to {VERSION}. Upgrade it."
                    )
                models.usage = dict(stored["usage"].tolist())
                for name in _SHAPES:
                    getattr(models, name)[stored[f"{name}_rows"]] = stored[name]
        except (FileNotFoundError, IsADirectoryError) as error:
            raise SetupError(f"{path} is not a file. Name the file that `roadpulse train` wrote.") from error
        except (zipfile.BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError) as error:
            raise SetupError(
                f"{path} is damaged, or is not a file of models. Make one with `roadpulse train`."
            ) from error
        return models

    def save(self, path: Path) -> None:
        arrays: dict[str, Any] = {"version": VERSION, "usage": np.array(sorted(self.usage.items()), np.uint32)}
        for name in _SHAPES:
            exact: Weights = getattr(self, name)
            weights = ((exact / _STEP).round() * _STEP + 0.0).astype(np.float16)  # Adding 0 turns -0 into 0.
            rows = np.flatnonzero(weights.any(axis=1))
            arrays |= {name: weights[rows], f"{name}_rows": rows.astype(np.uint32)}
        unfinished = path.with_name(f"{path.name}.part")
        with unfinished.open("wb") as file:
            np.savez_compressed(file, **arrays)
        unfinished.replace(path)
