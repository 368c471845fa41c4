"""Accounts and keywords in X's query syntax."""

import re

from ....pipeline.errors import SetupError
from ..settings import XSettings

LONGEST = 512
"""Search's limit. A rule may have 1,024 characters, but each gap in the stream is searched with the same queries."""

MOST = 1000

_BARE = re.compile(r"[#@]\w+")  # Inside quotes, a hashtag or mention would be taken as a plain word.


def queries(settings: XSettings) -> list[str]:
    """As few queries as hold it all."""
    terms = [f"from:{name}" for name in settings.accounts] + [_all_of(group) for group in settings.keyword_groups()]
    packed: list[str] = []
    for term in dict.fromkeys(terms):
        if packed and len(joined := f"{packed[-1]} OR {term}") <= LONGEST:
            packed[-1] = joined
        else:
            packed.append(term)
    packed = list(dict.fromkeys(packed + [query.strip() for query in settings.queries]))
    for query in packed:
        if len(query) > LONGEST:
            raise SetupError(
                f"X takes queries of up to {LONGEST} characters. Split the one that starts {query[:40]!r}."
            )
    if len(packed) > MOST:
        raise SetupError(f"[x] needs {len(packed):,} rules, and X allows {MOST:,}. Follow fewer accounts or keywords.")
    return packed


def _all_of(phrases: list[str]) -> str:
    terms = [phrase if _BARE.fullmatch(phrase) else f'"{phrase}"' for phrase in phrases]
    return terms[0] if len(terms) == 1 else f"({' '.join(terms)})"
