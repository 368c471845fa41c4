"""Finds a post's claims about congestion and its causes, and whether each is stated, asked, denied or planned."""

from bisect import bisect
from collections.abc import Sequence
from itertools import takewhile
from operator import attrgetter
from typing import Literal

from msgspec import Struct

from ...model.annotated import ReportStatus
from ...pipeline.cas import Cas
from . import Step
from .tokens import Span, Term, Tokens
from .wording import BREAKS, STATES, level_of, negation

Mood = Literal["stated", "asked", "supposed", "past", "tagged", "denied", "rail"]

_PREAMBLE = frozenset({"@name", "rt", "mt", ":", ".", '"', "“", "#", "hi", "hey", "guys", ",", "¶"})
_AUXILIARIES = frozenset({"is", "are", "was", "does", "did", "has", "which", "where"})
_NOT_SUBJECTS = frozenset({"to", "been", "stuck", "in", "on", "at", "a", "expected"})  # As in "Was stuck at Fort".
_LEADING = frozenset({"at", "in", "on", "near", "from", "along", "around", "towards", "is"})
_COMPARING = frozenset({"than", "as", "like", "since", "from", "unlike", "to"})
_ENDED = frozenset({"cleared", "clear", "complete", "completed", "resolved", "reopened", "ended", "removed"})
_EMPTY = frozenset({"empty", "deserted"})
_ARRANGED = frozenset({"event", "closure", "roadworks"})
_UNFORESEEN = frozenset({"accident", "breakdown"})
_UP_TO = frozenset({"until", "till", "til", "through", "thru", "by", "since", "as", "than", "last"})
_CLOSING = frozenset({"be", "closing", "closes"})
_WRITER = frozenset({"i", "we", "it", "im", "you"})
_NOT_YET = frozenset({"will", "be", "being", "until", "till", "once", "when", "if", "to", "hope"})
_OPENING = frozenset({"reopened", "reopens", "opened", "open", "passable", "unblocked"})
_AFTER = frozenset({"after", "following", "earlier", "from", "of"})
_START = attrgetter("start")


class Claim(Struct, gc=False):
    """A span of tokens that speaks of a level or a cause. Only one whose mood is "stated" says that it holds."""

    start: int
    end: int
    value: str  # A level or a cause.
    mood: Mood


class Claims(Struct, gc=False):
    """All that a post claims, and the terms that it was read from."""

    levels: list[Claim]
    causes: list[Claim]
    terms: list[Term]  # With each name as one term of the kind "name", in place of the terms inside it.
    kinds: set[str]


class ClaimReader(Step):
    """Leaves a post's `Claims` in `cas.scratch["claims"]`."""

    name = "claims"
    needs = ("tokens", "names")
    gives = ("claims",)

    def process(self, batch: Sequence[Cas]) -> None:
        for cas in batch:
            cas.scratch["claims"] = _read_claims(cas.scratch["tokens"], cas.scratch["names"])


def _read_claims(tokens: Tokens, names: Sequence[Span]) -> Claims:
    terms, words = _with_names(tokens.terms, names), tokens.words
    claims = Claims([], [], terms, {term.kind for term in terms})
    first = opening = 0
    states = False
    for index, term in enumerate(terms):
        if term.kind in STATES:
            states = True
        elif term.kind == "stop" or term.kind == "question":
            if states:
                _read_sentence(terms[first : index + 1], words, opening, claims)
            first, opening, states = index + 1, term.end, False
    if states:
        _read_sentence(terms[first:], words, opening, claims)

    if ("rail" in claims.kinds or "line" in words) and _is_about_rail(tokens, claims):
        for claim in claims.levels + claims.causes:
            claim.mood = "rail"

    # A closed road is empty, which is no news that its jam has cleared.
    if any(claim.value == "closure" and claim.mood == "stated" for claim in claims.causes) and len(names) < 2:
        claims.levels = [claim for claim in claims.levels if _EMPTY.isdisjoint(words[claim.start : claim.end])]

    if (ending := _opens_with_ending(words)) is not None:
        claims.levels = [Claim(ending, ending + 1, "clear", "stated")]
    return claims


def _is_about_rail(tokens: Tokens, claims: Claims) -> bool:
    """Tell "trains are not moving" and "delays on the Red line" from "jam at Fort, so I took the train"."""
    first = min(claims.levels + claims.causes, key=_START, default=None)
    if first is None or any(term.kind in ("road", "spot", "lane") for term in tokens.terms):
        return False
    if any(term.kind == "rail" and term.start <= first.start for term in claims.terms):
        return True
    if not {"traffic", "jam"}.isdisjoint(tokens.words[first.start : first.end]):
        return False
    following = takewhile(
        lambda term: term.kind not in BREAKS, (term for term in tokens.terms if term.start >= first.end)
    )
    return any(term.kind in ("rail", "line") and term.start - first.end <= 4 for term in following)


def _with_names(terms: list[Term], names: Sequence[Span]) -> list[Term]:
    """Replace the terms inside each name: there is no flood in "Flood Street", and no full stop in "St. Mary's"."""
    if not names:
        return terms
    inside = {token for start, end in names for token in range(start, end)}
    merged = [term for term in terms if term.start not in inside]
    merged += [Term(start, end, "name", "") for start, end in names]
    merged.sort(key=_START)
    return merged


def _first_word(words: list[str], token: int) -> int:
    while words[token] in _PREAMBLE:
        token += 1
    return token


def _read_sentence(terms: list[Term], words: list[str], opening: int, claims: Claims) -> None:
    """Add the claims of one sentence, which starts at the token `opening`."""
    opening = _first_word(words, opening)
    mood: Mood = "asked" if words[opening] in _AUXILIARIES and words[opening + 1] not in _NOT_SUBJECTS else "stated"
    levels: list[Claim] = []
    causes: list[Claim] = []
    clause: list[Claim] = []
    taken_for_granted = past = False  # "Why is there a jam?" does not ask whether there is one.
    for index, term in enumerate(terms):
        kind = term.kind
        if kind == "incident":
            clause.append(Claim(term.start, term.end, term.value, mood if negation(terms, index) is None else "denied"))
            causes.append(clause[-1])
            if clause[-1].mood == "denied" and words[term.start] == "closed" and not levels:
                levels.append(Claim(term.start - 1, term.end, "clear", mood))
        elif kind in STATES:
            if (levels and term.start < levels[-1].end) or (kind == "blocked" and "lane" in claims.kinds):
                continue
            if worded := level_of(terms, index, words):
                claim = Claim(*worded, mood)
                if (claim.value == "clear" and _tells_of_change(kind, levels, claims)) or (
                    claim.value == "light" and "now" in words[max(term.start - 3, 0) : term.end + 1]
                ):
                    _supersede(terms, index, levels)
                elif (
                    claim.value == "moderate"
                    and words[claim.start - 1] == "#"
                    and claim.end - claim.start == 1
                    and words[claim.end] not in _LEADING
                ):
                    claim.mood = "tagged"
                levels.append(claim)
                clause.append(claim)
        elif kind in BREAKS:
            if kind == "question" and not taken_for_granted:
                for claim in clause:
                    claim.mood = "asked"
            elif kind != "because":
                mood, clause = "stated" if mood == "supposed" or kind == "contrast" else mood, []
        elif kind == "asking" and negation(terms, index) is None:
            opens = term.start == opening or words[term.start - 1] in _PREAMBLE
            if not taken_for_granted and (terms[-1].kind == "question" or (not levels and (opens or not term.value))):
                mood, clause = "asked", []
        elif kind == "why":
            taken_for_granted = mood != "asked" or term.start == opening
            mood = "stated" if term.start == opening else mood
        elif kind == "supposing":
            mood = "supposed" if mood == "stated" and words[term.end] not in ("you", "u", "youre") else mood
        elif kind == "past":
            past = past or words[term.start - 1] not in _COMPARING

    if past and "now" not in claims.kinds:
        for claim in levels + causes:
            claim.mood = "past"
    claims.levels += levels
    claims.causes += causes


def _tells_of_change(kind: str, levels: list[Claim], claims: Claims) -> bool:
    """Return whether words for "clear" take back an earlier level. In "light traffic, easy drive" they only agree."""
    if kind == "over" or "now" in claims.kinds:
        return True
    return kind != "traffic" and not (levels and levels[-1].value == "light")


def _supersede(terms: list[Term], index: int, levels: list[Claim]) -> None:
    """Drop the level that has ended, as in "the jam at the bridge has cleared", unless what is clear is elsewhere."""
    elsewhere = any(term.kind == "name" for term in terms[index : index + 4])
    parted = False  # In "it was heavy at Fort, but now it's clear", Fort is not some other place.
    for term in reversed(terms[max(index - 12, 0) : index]):
        if levels and term.start < levels[-1].end:
            if elsewhere and terms[index].kind != "over":
                return
            levels.pop()
            return
        if term.kind == "name":
            elsewhere = elsewhere or not parted
        elif term.kind in ("pause", "contrast", "and"):
            if elsewhere:
                return
            parted = True


def worded_status(tokens: Tokens, claims: Claims) -> ReportStatus:
    """Return the status that a post's wording points to. The classifier may overrule it."""
    return "over" if _is_over(tokens.words, claims) else "planned" if _is_planned(tokens, claims) else "now"


def _is_over(words: list[str], claims: Claims) -> bool:
    """Return whether an incident is said to have ended, or a road to have reopened, with no new cause after that."""
    if claims.causes and _opens_with_ending(words) is not None:
        return True
    for index, term in enumerate(claims.terms if "over" in claims.kinds else ()):
        if term.kind != "over" or negation(claims.terms, index) is not None:
            continue
        if not _NOT_YET.isdisjoint(words[max(term.start - 4, 0) : term.start]):
            continue
        if claims.causes or not _OPENING.isdisjoint(words[term.start : term.end]):
            later = [claim for claim in claims.causes if claim.start >= term.end and claim.mood == "stated"]
            if not later or not _AFTER.isdisjoint(words[term.end : later[0].start]):
                return True
    return False


def _opens_with_ending(words: list[str]) -> int | None:
    """Return the token of the word with which an agency ends a bulletin, as in "Cleared: crash at Fort"."""
    first = _first_word(words, 0)
    ends = words[first] in _ENDED and (words[first + 1] in (":", "-", "|") or words[first] == "cleared")
    return first if ends else None


def _is_planned(tokens: Tokens, claims: Claims) -> bool:
    """Return whether something is put at a later time, and nothing is said to hold now."""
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
    for claim in sorted(claims.levels + claims.causes, key=_START):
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
    """Return whether a closure's own words put it later, whatever else in the post holds now."""
    return _is_yet_to_close(closure.start, words) or words[closure.start - 2 : closure.start] == ["will", "be"]


def _is_yet_to_close(token: int, words: list[str]) -> bool:
    """Return whether a closure is worded as "to be closed" or "closing at 10"."""
    if words[token] in ("closing", "closes"):
        return words[token + 1] in ("soon", "shortly") or words[token + 2] == "0"
    return words[token] == "to"


def _is_later(term: Term, words: list[str], *, timed: bool) -> bool:
    """Return whether a term puts things later. "Until tomorrow", "I will" and "today" with no hour do not."""
    if term.kind != "future" and term.kind != "day":
        return term.kind == "incident" and _is_yet_to_close(term.start, words)
    before = words[max(term.start - 5, 0) : term.start]
    if term.value == "modal":
        return not before or before[-1] not in _WRITER or words[term.end : term.end + 2] == ["be", "closed"]
    is_expected = words[term.start] != "today" and "expect" in words[: term.start]  # "Expect jams this evening".
    return _UP_TO.isdisjoint(before) and (term.kind == "future" or timed or is_expected or term.value == "named")
