"""Reads a user's own words, a line each: `traffucked = heavy`, `prang = accident` or `jam session = ignore`."""

from pathlib import Path

from ...model.annotated import INCIDENT_KINDS, LEVELS
from ...pipeline.errors import SetupError
from .lexicon import Lexicon
from .tokens import PIECE

_MEANINGS = {
    **{level: ("level", level) for level in LEVELS},
    **{kind: ("incident", kind) for kind in INCIDENT_KINDS},
    "over": ("over", ""),
    "ignore": ("unrelated", ""),
}


def lexicon_with(path: Path) -> Lexicon:
    """Return the built-in lexicon with the words of a file added. They win over its own."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise SetupError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except OSError as error:
        raise SetupError(f"The file of words, {path}, cannot be read: {error.strerror}.") from error
    lexicon = Lexicon()
    for number, line in enumerate(map(str.strip, lines), 1):
        if not line or (line.startswith("#") and (line[1:2].isspace() or "=" not in line)):
            continue
        phrase, _, meaning = line.partition(" # ")[0].rpartition("=")
        tokens = [token for piece in PIECE.findall(phrase) if (token := piece.strip()) not in ("", "-", "#")]
        if not tokens or (sense := _MEANINGS.get(meaning.strip().lower())) is None:
            raise SetupError(f'{path}, line {number}: write "words = meaning", with one of {", ".join(_MEANINGS)}.')
        lexicon.define(tokens, *sense)
    return lexicon
