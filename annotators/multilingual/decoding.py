"""Turns the multilingual model's chances into annotations."""

import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...model.annotated import LEVELS, Level
from ...pipeline.annotations import Annotation, Congestion, Direction, Incident, Place, Verdict
from .answers import (
    BEGIN,
    INSIDE,
    OUTSIDE,
    PIECE_ANSWERS,
    PIECE_COLUMNS,
    POST_ANSWERS,
    POST_COLUMNS,
    Chances,
)
from .vocabulary import Pieces

_CLOSE_CALL = 0.05  # A post that is no report still shows what it says, if it has this chance of being one.
_BANDS = np.array([0, 0, 1, 2, 2])  # Of the levels, from clear to standstill.
_NO_LEVEL = 0.7  # The chance that "no level" needs. A new wording is more often missed than invented.
_REPORT_HANDICAP, _TEMPERATURE = 2.5, 1.5  # Fitted on posts of cities that were left out of training.
_JOINING = 3  # One name is more often cut in two than two are joined, so going on with a name counts this many times.
_NO_PLACE = 0.15  # A name is dropped if its pieces have this chance, on average, of being outside any.
_LETTER_AND_STOP = re.compile(r" \w\.\Z")  # The network takes "do Ó." for an abbreviation, such as "Vatan Cad.".
_THAI = "\u0e00", "\u0e7f"

Range = tuple[int, int]


def annotations_of(text: str, chances: Chances, direction_of: Callable[[list[int]], str | None]) -> list[Annotation]:
    """Return what a post says. `direction_of` is given the ids of the pieces that state a direction."""
    chance = _chance_of_report(chances)
    report = chance >= 0.5
    status = _likeliest(chances, "status") if report else None
    found: list[Annotation] = [
        Verdict(0, len(text), report, round(max(chance, 1 - chance), 3), status == "planned", status == "over")
    ]
    if chance < _CLOSE_CALL or len(chances.pieces.ids) == 1:
        return found

    level = _likeliest_level(chances.post[POST_COLUMNS["level"]])
    congestion = _congestion(text, chances, level) if level else []
    found += congestion
    if incident := _likeliest(chances, "incident"):
        found.append(Incident(*_offsets(chances.pieces, _cues(text, chances, "incident")[0]), incident))
    if _cue_chances(chances, "direction")[1:].max() > 0.5:
        run = _cues(text, chances, "direction")[0]
        if heading := direction_of(chances.pieces.ids[slice(*run)]):
            found.append(Direction(*_offsets(chances.pieces, run), heading))

    stated: list[Level] = [cue.level for cue in congestion]
    for first, last in _places(text, chances):
        votes = chances.each_piece[first:last, PIECE_COLUMNS["role"]].sum(axis=0)
        role: Any = PIECE_ANSWERS["role"][int(votes.argmax())]
        own = _own_level(chances, (first, last), stated) if stated else None
        found.append(Place(*_offsets(chances.pieces, (first, last)), role, own))
    return found


def _chance_of_report(chances: Chances) -> float:
    """Return the chance as it holds in a new city, where the network is too sure, and too ready to see a report."""
    against, towards = chances.post[POST_COLUMNS["report"]].tolist()
    return 1 / (1 + (_REPORT_HANDICAP * against / towards) ** (1 / _TEMPERATURE))


def _likeliest(chances: Chances, question: str) -> Any:
    return POST_ANSWERS[question][chances.post[POST_COLUMNS[question]].argmax()]


def _likeliest_level(chances: NDArray[np.float32]) -> Level | None:
    """Choose the level in three steps: whether there is one, then its band, then the level within that band."""
    if chances[0] > _NO_LEVEL:
        return None
    band = np.bincount(_BANDS, chances[1:]).argmax()
    return LEVELS[int((chances[1:] * (band == _BANDS)).argmax())]


def _congestion(text: str, chances: Chances, level: Level) -> list[Congestion]:
    """Return the words that state levels. The worst of them has the post's level."""
    runs = _cues(text, chances, "level")
    levels: list[Level] = [_own_level(chances, run, list(LEVELS[: LEVELS.index(level) + 1])) for run in runs]
    worst = max(levels, key=LEVELS.index)
    return [
        Congestion(*_offsets(chances.pieces, run), level if own == worst else own)
        for run, own in sorted(zip(runs, levels, strict=True))
    ]


def _own_level(chances: Chances, run: Range, allowed: list[Level]) -> Level:
    votes = chances.each_piece[slice(*run), PIECE_COLUMNS["own_level"]].sum(axis=0)
    return max(allowed, key=lambda level: votes[LEVELS.index(level)])


def _cue_chances(chances: Chances, kind: str) -> NDArray[np.float32]:
    return chances.each_piece[:, PIECE_COLUMNS["cue"].start + PIECE_ANSWERS["cue"].index(kind)]


def _cues(text: str, chances: Chances, kind: str) -> list[Range]:
    """Return the runs of words that state something, the surest first. There is always one."""
    likely: list[float] = _cue_chances(chances, kind).tolist()
    least = min(0.5, max(likely[1:]) / 2)
    runs: list[Range] = []
    for first, last in _words(text, chances.pieces):
        if max(likely[first:last]) >= least:
            runs.append((runs.pop()[0] if runs and runs[-1][1] == first else first, last))
    return sorted(runs, key=lambda run: -max(likely[slice(*run)]))


def _places(text: str, chances: Chances) -> Iterator[Range]:
    """Yield the runs of pieces that name places. Only a sure suffix, as in Turkish, is cut off a word."""
    tags: list[list[float]] = chances.each_piece[:, PIECE_COLUMNS["place"]].tolist()
    runs: list[Range] = []
    for first, last in _words(text, chances.pieces):
        inside = [index for index in range(first, last) if tags[index][OUTSIDE] < 0.5]
        if not inside or (inside[0] > first and len(inside) <= (last - first) / 2):
            continue
        while tags[last - 1][OUTSIDE] > 0.9:
            last -= 1
        continues = runs and runs[-1][1] == first and _JOINING * tags[first][INSIDE] > tags[first][BEGIN]
        runs.append((runs.pop()[0] if continues else first, last))

    starts = chances.pieces.starts
    for first, last in runs:
        while first < last and not text[starts[first]].isalnum():
            first += 1
        while first < last and text[starts[last - 1]] in ",-–/(:;#>":
            last -= 1
        if first < last and _LETTER_AND_STOP.search(text, starts[first], chances.pieces.ends[last - 1]):
            last -= 1
        if first < last and sum(tag[OUTSIDE] for tag in tags[first:last]) < _NO_PLACE * (last - first):
            yield first, last


def _words(text: str, pieces: Pieces) -> Iterator[Range]:
    """Yield each word's pieces. Thai has no spaces, so there each piece that starts with a letter is a word."""
    first = 1
    for index in range(2, len(pieces.ids)):
        letter = text[pieces.starts[index]]
        if not pieces.continues_word(index) or (_THAI[0] <= letter <= _THAI[1] and letter.isalpha()):
            yield first, index
            first = index
    yield first, len(pieces.ids)


def _offsets(pieces: Pieces, run: Range) -> Range:
    return pieces.starts[run[0]], pieces.ends[run[1] - 1]
