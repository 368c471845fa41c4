"""What every format's reader is given: the user's options, and a place to say what it could not use."""

import logging
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import tzinfo

from ...pipeline.errors import InputError

log = logging.getLogger(__name__)

MESSAGES = 5
"""The most messages in a run for one reason. The closing report has the count."""

CUT_OFF = "cut off"
NOTICE = "not a post"
NO_TEXT = "no text"


class NoPostsError(InputError):
    """A file holds no posts. That is no fault in a folder, nor among other files if it is only `empty`."""

    def __init__(self, message: str, *, empty: bool = False) -> None:
        super().__init__(message)
        self.empty = empty  # It is of the right kind, such as the last page of a search.


@dataclass
class ReadContext:
    columns: Mapping[str, str]
    encoding: str
    zone: tzinfo | None
    zone_is_stated: bool  # By the user, and not just the region's.
    day_first: bool | None
    name: str = ""  # Of the file being read.
    unit: str = "line"
    skipped: Counter[str] = field(default_factory=Counter[str])
    said: Counter[str] = field(default_factory=Counter[str])

    def where(self, line: int) -> str:
        return f"{self.name}, {self.unit} {line}"

    def skip(self, line: int, reason: str) -> None:
        """Count a row that is left out, and name the first few."""
        self.skipped[reason] += 1
        if reason != NOTICE:
            self.warn(reason, f"{self.where(line)}: skipped ({reason}).", MESSAGES)

    def warn(self, subject: str, message: str, times: int = 1) -> None:
        self.said[subject] += 1
        if self.said[subject] <= times:
            last = self.said[subject] == times > 1
            log.warning("%s%s", message, " No more of these are listed." if last else "")


def excerpt(text: str, size: int = 60) -> str:
    """Quote text from a file, short and safe for a terminal."""
    return repr(text if len(text) <= size else text[:size] + "…")
