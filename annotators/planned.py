"""Tells an announcement from a condition that holds now."""

from bisect import bisect

from .claims import Claim, Claims
from .tokens import Term, Tokens
from .wording import BREAKS

_ARRANGED = frozenset({"event", "closure", "roadworks"})
_UNFORESEEN = frozenset({"accident", "breakdown"})
_UP_TO = frozenset({"until", "till", "til", "through", "thru", "by", "since", "as", "than", "last"})
_CLOSING = frozenset({"be", "closing", "closes"})
_WRITER = frozenset({"i", "we", "it", "im", "you"})


def is_planned(tokens: Tokens, claims: Claims) -> bool:
    """Whether something is put at a later time, and nothing is said to hold now."""
    kinds = claims.kinds
    if "future" not in kinds and "day" not in kinds and _CLOSING.isdisjoint(tokens.words):
        return False
    later = [term for term in claims.terms if _is_later(term, tokens.words, timed="clock" in kinds)]
    if not later:
        return False

    breaks = [term.start for term in claims.terms if term.kind in BREAKS]
    dated = any(term.kind != "incident" and term.value != "modal" for term in later)
    future = {bisect(breaks, term.start) for term in later if term.kind != "day"}
    expected = {bisect(breaks, term.start) for term in claims.terms if term.kind == "expecting"}
    present = {bisect(breaks, term.start) for term in claims.terms if term.kind == "now"}
    announced = clear = False
    for claim in sorted(claims.levels + claims.causes, key=lambda claim: claim.start):
        clause = bisect(breaks, claim.start)
        if claim.mood != "stated":
            continue
        if claim.value == "clear" and clause not in future:  # "Fine now, to be closed at 10" still announces.
            clear = True
            continue
        if clause in present or claim.value in _UNFORESEEN:
            return False
        if clause in future or (claim.value in _ARRANGED and (dated or announced)):
            announced = True
        elif clause not in expected:
            return False
    return announced or (dated and not present and not clear)


def is_ahead(closure: Claim, words: list[str]) -> bool:
    """Whether a closure's own words put it later, whatever else in the post holds now."""
    return _is_yet_to_close(closure.start, words) or words[closure.start - 2 : closure.start] == ["will", "be"]


def _is_yet_to_close(token: int, words: list[str]) -> bool:
    """As in "to be closed" and "closing at 10"."""
    if words[token] in ("closing", "closes"):
        return words[token + 1] in ("soon", "shortly") or words[token + 2] == "0"
    return words[token] == "to"


def _is_later(term: Term, words: list[str], *, timed: bool) -> bool:
    """ "Closed until tomorrow" holds now, "I will be late" is not about the road, and "today" needs an hour."""
    if term.kind != "future" and term.kind != "day":
        return term.kind == "incident" and _is_yet_to_close(term.start, words)
    before = words[max(term.start - 5, 0) : term.start]
    if term.value == "modal":
        return not before or before[-1] not in _WRITER or words[term.end : term.end + 2] == ["be", "closed"]
    return _UP_TO.isdisjoint(before) and (term.kind == "future" or timed or term.value == "named")
