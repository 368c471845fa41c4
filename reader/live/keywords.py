"""Keywords matched here, for a service that cannot filter by them."""

import re
import unicodedata
from collections.abc import Sequence

_LAST_SPACED = "\u058f"  # Latin, Greek, Cyrillic and Armenian. Later scripts join words, or join endings to them.


class Keywords:
    """Matches a text that has every phrase of any one group, as whole words and in any case."""

    def __init__(self, groups: Sequence[Sequence[str]]) -> None:
        self._groups = [[_pattern(_fold(phrase)) for phrase in group] for group in groups]
        # Nearly every post has none of the words, and a search for bare literals is the quickest way to know.
        self._hints = {_fold(group[0]).split()[0] for group in groups}

    def match(self, text: str) -> bool:
        text = _fold(text)
        for hint in self._hints:
            if hint in text:
                return any(all(pattern.search(text) for pattern in group) for group in self._groups)
        return False


def _fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFKC", text).casefold().replace("’", "'").replace("i\u0307", "i")


def _pattern(phrase: str) -> re.Pattern[str]:
    before = r"(?<!\w)" if _is_spaced(phrase[0]) else ""
    after = r"(?!\w)" if _is_spaced(phrase[-1]) else ""
    return re.compile(before + r"\s+".join(map(re.escape, phrase.split())) + after)


def _is_spaced(character: str) -> bool:
    return character.isalnum() and (character <= _LAST_SPACED or "\u1e00" <= character <= "\u1fff")
