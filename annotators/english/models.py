"""Linear models over hashed features: how features are numbered and scored, and the file of trained weights."""

import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from ...model.annotated import INCIDENT_KINDS, LEVEL_NAMES, IncidentKind, ReportStatus, Role
from ...pipeline.errors import SetupError
from .lexicon import DATA
from .tokens import Columns, code

Features = NDArray[np.uint32]  # A row for each template, and a column for each thing described.
Weights = NDArray[np.float32]  # A row for each feature, and a column for each answer.

VERSION = 2
BITS = 19
SHIPPED = DATA / "models.npz"

OUTSIDE, FIRST, INSIDE, LAST, ONLY = TAGS = range(5)
ROLES: tuple[Role, ...] = get_args(Role)
CAUSE_ANSWERS: tuple[IncidentKind | None, ...] = (None, *INCIDENT_KINDS)
STATUSES: tuple[ReportStatus, ...] = get_args(ReportStatus)

# The columns of the `posts` table.
REPORT = slice(0, 2)
LEVEL = slice(REPORT.stop, REPORT.stop + len(LEVEL_NAMES))
CAUSE = slice(LEVEL.stop, LEVEL.stop + len(CAUSE_ANSWERS))
STATUS = slice(CAUSE.stop, CAUSE.stop + len(STATUSES))

_STEP = 1 / 256  # Weights are stored to this precision, which halves the file.
_SHAPES = {
    "names": (1 << BITS, len(TAGS)),
    "transitions": (len(TAGS), len(TAGS)),
    "roles": (1 << BITS, len(ROLES)),
    "posts": (1 << BITS, STATUS.stop),
}
_MIX = np.uint32(0x9E3779B1)
_REACH = 2
_FEW = 20_000  # The weights of so many features fit in the processor's cache, and are gathered at once.


@dataclass
class Models:
    """The weights that find names, give roles and classify posts. `usage` is from `tokens.count_usage`."""

    usage: dict[int, int]
    names: Weights
    transitions: Weights
    roles: Weights
    posts: Weights
    # How often each row came up in training: in names, roles, REPORT and the rest of posts.
    experience: NDArray[np.uint8]
    network: bytes | None = None  # The user's own multilingual model, if they have tuned one.

    @classmethod
    def blank(cls) -> "Models":
        tables = {name: np.zeros(shape, np.float32) for name, shape in _SHAPES.items()}
        return cls({}, **tables, experience=np.zeros((4, 1 << BITS), np.uint8), network=None)

    @classmethod
    def load(cls, path: Path = SHIPPED) -> "Models":
        models = cls.blank()
        try:
            with path.open("rb") as file, np.lib.npyio.NpzFile(file) as stored:
                if (version := int(stored["version"])) > VERSION:
                    raise SetupError(f"{path} has format {version}, which is too new for this roadpulse. Upgrade it.")
                models.usage = dict(stored["usage"].tolist())
                for name in _SHAPES:
                    weights = stored[name]  # Format 1 lacks the last columns of `posts`.
                    getattr(models, name)[stored[f"{name}_rows"], : weights.shape[1]] = weights
                # Format 1 has none, but its rows are those of the shipped models.
                models.experience[:] = stored["experience"] if version > 1 else cls.load().experience
                models.network = stored["network"].tobytes() if "network" in stored else None
        except (FileNotFoundError, IsADirectoryError) as error:
            raise SetupError(f"{path} is not a file. Name the file that `roadpulse train` wrote.") from error
        except (zipfile.BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError) as error:
            raise SetupError(f"{path} is damaged, or was not written by `roadpulse train`.") from error
        return models

    def save(self, path: Path) -> None:
        arrays: dict[str, Any] = {"version": VERSION, "usage": np.array(sorted(self.usage.items()), np.uint32)}
        arrays["experience"] = self.experience
        if self.network:
            arrays["network"] = np.frombuffer(self.network, np.uint8)
        for name in _SHAPES:
            exact: Weights = getattr(self, name)
            weights = ((exact / _STEP).round() * _STEP + 0.0).astype(np.float16)  # Adding 0 turns -0 into 0.
            rows = np.flatnonzero(weights.any(axis=1))
            arrays |= {name: weights[rows], f"{name}_rows": rows.astype(np.uint32)}
        unfinished = path.with_name(f"{path.name}.part")
        with unfinished.open("wb") as file:
            np.savez_compressed(file, **arrays)
        unfinished.replace(path)


class Templates:
    """Hashes columns into features that are written as text: "word-1,shape" is the word before, with this shape."""

    def __init__(self, text: str) -> None:
        written = sorted(text.split(), key=lambda one: -one.count(","))
        templates = [one.split(",") for one in written]
        names = sorted({name for parts in templates for name in parts})
        self._views = [(name[:-2], int(name[-2:])) if name[-2] in "+-" else (name, 0) for name in names]
        self._salts = np.array([[code(one) | 1] for one in written], np.uint32)
        # The views of all first parts, of all second parts, and so on. The longest templates come first.
        self._parts = [
            np.array([names.index(parts[at]) for parts in templates if at < len(parts)])
            for at in range(len(templates[0]))
        ]

    def __call__(self, columns: Columns) -> Features:
        size = len(next(iter(columns.values())))
        padded = np.zeros((len(self._views), size + 2 * _REACH), np.uint32)
        for row, (column, by) in zip(padded, self._views, strict=True):
            row[_REACH - by : _REACH - by + size] = columns[column]
        views = padded[:, _REACH:-_REACH]
        features = views[self._parts[0]]
        features += self._salts
        for parts in self._parts[1:]:
            longer = features[: len(parts)]
            longer *= self._salts[: len(parts)]
            longer += views[parts]
        features *= _MIX
        features ^= features >> 15
        features *= _MIX
        features >>= 32 - BITS
        return features


def score(weights: Weights, features: Features) -> Weights:
    """Return, for each thing described, the sum of its features' weights."""
    if features.size <= _FEW:
        return weights.take(features, axis=0).sum(axis=0)
    total = np.zeros((features.shape[1], weights.shape[1]), np.float32)
    for row in features:
        total += np.take(weights, row, axis=0)
    return total


def softmax(scores: Weights) -> Weights:
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)
