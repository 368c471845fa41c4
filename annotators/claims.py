"""Reads a post's terms as sentences: what they state about congestion and its causes, and what they only ask."""

from collections.abc import Sequence

from msgspec import Struct

from ..pipeline.cas import Cas
from .names import Span
from .step import Step
from .tokens import Term, Tokens

_STATES = frozenset({"traffic", "level", "blocked", "quality", "degree", "over", "incident"})
_ENDS = frozenset({"stop", "question"})
_BREAKS = frozenset({"stop", "question", "pause", "contrast", "cause"})
_SUBJECTS = frozenset({"name", "road", "spot", "lane"})
_LINKS = frozenset({"is", "are", "was", "were", "looks", "seems", "its", "all", "very", "so", "pretty", "quite", "too"})
_OPENERS = frozenset(
    {"is", "are", "was", "does", "did", "has", "will", "can", "how", "which", "where", "when", "should"}
)
_PREAMBLE = frozenset({"@name", "rt", "mt", ":", ".", '"', "“", "#", "hi", "hey", "guys", ",", "¶"})
_DENIED = {"clear": "moderate", "light": "moderate", "moderate": "clear", "heavy": "light", "standstill": "moderate"}


class Claim(Struct, gc=False):
    start: int
    end: int
    value: str  # A level or a cause.
    mood: str = "stated"  # Or "asked", "supposed" or "past".


class Claims(Struct, gc=False):
    levels: list[Claim]
    causes: list[Claim]
    terms: list[Term]  # With each name as one term of the kind "name", in place of the terms inside it.
    kinds: set[str]
    asked: bool = False


class ClaimReader(Step):
    """Leaves a post's `Claims` in `cas.scratch["claims"]`."""

    name = "claims"
    needs = ("tokens", "names")
    gives = ("claims",)

    def process(self, batch: Sequence[Cas]) -> None:
        for cas in batch:
            scratch = cas.scratch
            scratch["claims"] = read_claims(scratch["tokens"], scratch["names"])


def read_claims(tokens: Tokens, names: Sequence[Span]) -> Claims:
    terms, words = _with_names(tokens.terms, names), tokens.words
    claims = Claims([], [], terms, {term[2] for term in terms})
    if _STATES.isdisjoint(claims.kinds):
        claims.asked = "question" in claims.kinds
        return claims
    first = opening = 0
    states = False
    for index, (_, end, kind, _) in enumerate(terms):
        if kind in _STATES:
            states = True
        elif kind in _ENDS:
            if states:
                _read_sentence(terms[first : index + 1], words, opening, claims)
            first, opening, states = index + 1, end, False
    if states:
        _read_sentence(terms[first:], words, opening, claims)
    return claims


def _with_names(terms: list[Term], names: Sequence[Span]) -> list[Term]:
    """There is no flood in "Flood Street", and no full stop in "St. Mary's Road"."""
    if not names:
        return terms
    inside = {token for start, end in names for token in range(start, end)}
    merged = [term for term in terms if term[0] not in inside]
    merged += [(start, end, "name", "") for start, end in names]
    merged.sort()
    return merged


def _read_sentence(terms: list[Term], words: list[str], opening: int, claims: Claims) -> None:
    while words[opening] in _PREAMBLE:
        opening += 1
    mood = "asked" if words[opening] in _OPENERS else "stated"
    levels, causes = claims.levels, claims.causes
    old_levels, old_causes = clause_levels, clause_causes = len(levels), len(causes)
    used = -1
    for index, (start, end, kind, value) in enumerate(terms):
        if kind in _STATES:
            if start < used:
                continue
            if kind == "incident":
                if _negation(terms, index) is None:
                    causes.append(Claim(start, end, value, mood))
                elif value == "closure" and not levels:
                    causes.append(Claim(start, end, value, "supposed"))
            elif claim := _level(terms, index, words, claims):
                claim.mood, used = mood, claim.end
                if claim.value == "clear" and (kind == "over" or kind == "level"):
                    _supersede(terms, index, levels, old_levels)
                    clause_levels = min(clause_levels, len(levels))
                levels.append(claim)
        elif kind == "asking":
            mood = "asked" if start == opening or terms[-1][2] == "question" or len(levels) == 0 else mood
        elif kind == "why":
            mood = "explained"
        elif kind == "supposing":
            mood = "supposed" if mood == "stated" else mood
        elif kind in _BREAKS:
            if kind == "question" and mood != "explained":
                for claim in levels[clause_levels:] + causes[clause_causes:]:
                    claim.mood = "asked"
            elif kind != "cause":
                mood = "stated" if mood == "supposed" or kind == "contrast" else mood
                clause_levels, clause_causes = len(levels), len(causes)

    past = "past" in claims.kinds and "now" not in claims.kinds and _is_past(terms, words)
    for claim in levels[old_levels:] + causes[old_causes:]:
        if claim.mood == "asked":
            claims.asked = True
        elif past:
            claim.mood = "past"
        elif claim.mood == "explained":
            claim.mood = "stated"


def _is_past(terms: list[Term], words: list[str]) -> bool:
    compared = ("than", "as", "like", "since", "from", "unlike", "to")
    return any(kind == "past" and words[start - 1] not in compared for start, _, kind, _ in terms)


def _supersede(terms: list[Term], index: int, levels: list[Claim], first: int) -> None:
    """In "the jam at the bridge has cleared" there is no jam, unless the clearing is of some other place."""
    for back in range(index - 1, max(index - 12, -1), -1):
        if len(levels) > first and terms[back][0] < levels[-1].end:
            levels.pop()
        if terms[back][2] in ("pause", "contrast") and any(term[2] == "name" for term in terms[back : index + 3]):
            return


def _negation(terms: list[Term], index: int) -> int | None:
    """Where the negation of a term starts, if it has one: "no", "not much of a", "isn't any"."""
    start = terms[index][0]
    for back in range(index - 1, max(index - 4, -1), -1):
        first, end, kind, _ = terms[back]
        if start - end > 3:
            break
        if kind == "negation":
            return first
        if kind not in ("degree", "asking", "total", "quality", "and", "now"):
            break
        start = first
    return None


def _level(terms: list[Term], index: int, words: list[str], claims: Claims) -> Claim | None:
    start, end, kind, value = terms[index]
    before = terms[index - 1] if index else (0, -9, "", "")
    after = terms[index + 1] if index + 1 < len(terms) else (len(words) + 9, 0, "", "")
    graded = False

    if kind == "degree" or kind == "quality":
        if after[2] in ("traffic", "blocked", "level", "incident") and after[0] - end <= (2 if kind == "degree" else 0):
            return None
        if not _has_subject(terms, index, words):
            return None
        graded = True
    elif kind == "over":
        value = "clear"
    else:
        if kind == "blocked":
            if "lane" in claims.kinds or "incident" in claims.kinds:
                return None
            value = "heavy"
        if before[2] in ("degree", "quality") and start - before[1] <= (2 if before[2] == "degree" else 0):
            if value != "standstill" and value != "clear":
                start, value, graded = before[0], before[3], True
        elif before[2] == "total" and start == before[1] and value == "heavy":
            start, value = before[0], "standstill"
        elif kind == "traffic" and (said := _predicate(terms, index, words)) is not None:
            value = terms[said][3]
            if _negation(terms, said) is not None:
                value = _DENIED[value]
            return Claim(start, terms[said][1], value)
        if after[2] == "denial" and after[0] == end:
            return Claim(start, after[1], "clear")

    if (negation := _negation(terms, index)) is not None:
        if kind == "over":
            return None
        return Claim(negation, end, _DENIED[value] if graded or kind == "level" or value == "clear" else "clear")
    if before[2] == "over" and before[1] == start and kind != "over" and words[before[0]] == "no":
        return None
    return Claim(start, end, value)


def _predicate(terms: list[Term], index: int, words: list[str]) -> int | None:
    """The term that grades a noun from behind: "traffic on Park Road is not bad"."""
    for ahead in range(index + 1, min(index + 9, len(terms))):
        start, end, kind, _ = terms[ahead]
        if kind in ("degree", "quality", "level"):
            following = terms[ahead + 1] if ahead + 1 < len(terms) else None
            if following and following[0] == end and following[2] in ("degree", "quality", "level"):
                continue
            if following and following[0] - end <= 1 and following[2] in ("traffic", "incident", "weather", "vehicle"):
                return None
            near = start - terms[index][1] <= 1
            return ahead if kind == "level" or near or not _LINKS.isdisjoint(words[max(start - 3, 0) : start]) else None
        if kind in _BREAKS or kind in _STATES:
            break
    return None


def _has_subject(terms: list[Term], index: int, words: list[str]) -> bool:
    """Whether a word such as "good" or "terrible" is said of a place or a road."""
    start, end, kind, _ = terms[index]
    if index + 1 < len(terms):
        next_start, _, next_kind, _ = terms[index + 1]
        if next_start == end and next_kind in ("degree", "quality", "vehicle", "weather", "bus"):
            return False
        if kind == "quality" and next_start == end and next_kind == "road":
            return True
    for back in range(index - 1, max(index - 5, -1), -1):
        _, last, other, _ = terms[back]
        if other in _SUBJECTS:
            linked = not _LINKS.isdisjoint(words[max(last, start - 4) : start])
            return start - last <= 4 if linked else kind == "quality" and start - last <= 2
        if other not in ("negation", "now", "degree", "total", "postposition", "pause", "heading", "day"):
            break
    if kind == "quality" and index + 2 < len(terms) and terms[index + 1][0] == end:
        return terms[index + 1][2] == "preposition" and terms[index + 2][2] == "name"
    return False
