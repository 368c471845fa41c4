"""Tells an announcement from a condition that holds now."""

from .claims import Claims
from .tokens import Tokens

_UP_TO = frozenset({"until", "till", "til", "through", "thru", "to", "by", "since"})


def is_planned(tokens: Tokens, claims: Claims) -> bool:
    """Whether every sentence that states something puts it at a later time. "Closed until tomorrow" holds now."""
    kinds = claims.kinds
    if "future" not in kinds and not ("day" in kinds and "clock" in kinds):
        return False
    stated = {claim.start for claim in claims.levels + claims.causes}
    return bool(stated) and "now" not in kinds
