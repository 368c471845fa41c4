"""The `language` annotator."""

import re
from typing import Any, cast

from py3langid.langid import MODEL_FILE, LanguageIdentifier

_NOT_WORDS = re.compile(r"https?://\S+|[@#]\w+")


class LanguageDetector:
    """Gives a text's ISO 639 code, such as "en" or "si", or None if in doubt, as it often is for a few words."""

    def __init__(self, confidence: float = 0.5) -> None:
        self._confidence = confidence
        self._identifier = cast(Any, LanguageIdentifier).from_model_file(MODEL_FILE, norm_probs=True)

    def __call__(self, text: str) -> str | None:
        code, confidence = self._identifier.classify(_NOT_WORDS.sub("", text))
        return code if confidence >= self._confidence else None
