"""Reads the level that a term states in context: "not much traffic", "the jam is terrible", "Fort is fine"."""

from .tokens import Term

STATES = frozenset({"traffic", "level", "blocked", "quality", "degree", "over", "incident"})
BREAKS = frozenset({"stop", "question", "pause", "contrast", "because"})

_GRADES = frozenset({"degree", "amount", "quality"})
_SIZES = frozenset({"degree", "amount"})
_GRADED = frozenset({"traffic", "blocked", "level", "incident", "weather", "vehicle", "bus"})
_SUBJECTS = frozenset({"name", "road", "spot", "lane"})
_FILLERS = frozenset(
    {"negation", "now", "degree", "amount", "total", "postposition", "pause", "heading", "day", "quality", "bulletin"}
)
_NEGATED_THROUGH = frozenset({"degree", "amount", "asking", "total", "quality", "now", "vehicle"})
_LINKS = frozenset(
    "is are was were its be been looks look looking seems seem isnt arent wasnt getting gets as "  # noqa: SIM905
    "all very so pretty quite too really".split()
)
_TRAILING = frozenset({"this", "again", "too", "guys", "as", "for", "with", "here", "these", "earlier", "when", "yet"})
_DENIED = {"clear": "moderate", "light": "moderate", "moderate": "clear", "heavy": "light", "standstill": "moderate"}
_NOTHING = Term(1 << 30, -9, "", "")


def level_of(terms: list[Term], index: int, words: list[str]) -> tuple[int, int, str] | None:
    """Return the first token, the end and the level of the phrase around a term, or None if it states no level."""
    term = terms[index]
    start, end, level = term.start, term.end, term.value
    before = terms[index - 1] if index else _NOTHING
    after = terms[index + 1] if index + 1 < len(terms) else _NOTHING
    graded = term.kind != "traffic" and term.kind != "blocked"
    if before.kind in ("name", "day") and index > 1 and terms[index - 2].kind in _SIZES and before.end == start:
        before = terms[index - 2]  # "Insane Friday traffic".

    if term.kind == "over":
        return None if negation(terms, index) is not None else (start, end, "clear")
    if term.kind in _GRADES:
        if _grades(term, after) or not _has_subject(terms, index, words):
            return None
        if before.kind == "amount" and before.end == start and before.value == "light" and level != "clear":
            start, level = before.start, "light"
    elif before.kind in _GRADES and _grades(before, term):
        if level != "standstill" and level != "clear":
            start, level, graded = before.start, before.value, True
            if level == "moderate" and index > 1 and terms[index - 2].kind in _GRADES and terms[index - 2].end == start:
                start, level = terms[index - 2].start, terms[index - 2].value  # "Heavy usual traffic".
    elif before.kind == "total" and before.end == start and level == "heavy":
        start, level = before.start, "standstill"
    elif term.kind == "traffic" and negation(terms, index) is None and (said := _predicate(terms, index, words)):
        return start, *said
    elif after.kind == "denial" and after.start == end:
        return start, after.end, "clear"

    if (denied := negation(terms, index)) is not None:
        return denied, end, _DENIED[level] if graded else "clear"
    return start, end, level


def negation(terms: list[Term], index: int) -> int | None:
    """Return the token at which a term's negation starts: "no", "not much of a", "isn't any", "no jam or"."""
    start = terms[index].start
    for back in range(index - 1, max(index - 5, -1), -1):
        term = terms[back]
        if start - term.end > 3:
            break
        if term.kind == "negation":
            return term.start
        listed = term.kind == "or" or (term.kind in STATES and terms[back + 1].kind == "or")
        if term.kind not in _NEGATED_THROUGH and not listed:
            break
        start = term.start
    return None


def _grades(grade: Term, term: Term) -> bool:
    return term.kind in _GRADED and term.start - grade.end <= (0 if grade.kind == "quality" else 2)


def _predicate(terms: list[Term], index: int, words: list[str]) -> tuple[int, str] | None:
    """Return the end and the level of the words that grade a noun from behind: "traffic at Fort is not bad"."""
    for ahead in range(index + 1, min(index + 10, len(terms))):
        term = terms[ahead]
        if term.kind == "level" or term.kind in _GRADES:
            after = terms[ahead + 1] if ahead + 1 < len(terms) else _NOTHING
            if after.start == term.end and (after.kind == "level" or after.kind in _GRADES):
                continue
            near = term.start - terms[index].end <= 1 and terms[ahead - 1].kind != "name"
            linked = not _LINKS.isdisjoint(words[max(term.start - 3, terms[index].end) : term.start])
            if term.kind != "level" and (_grades(term, after) or not (near or linked)):
                return None
            softened = terms[ahead - 1].kind == "amount" and terms[ahead - 1].value == "light"
            level = "light" if softened and term.value == "moderate" else term.value
            return term.end, level if negation(terms, ahead) is None else _DENIED[level]
        if term.kind in STATES or (term.kind in BREAKS and term.start > terms[index].end):
            break
    return None


def _ends_phrase(term: Term, after: Term, words: list[str]) -> bool:
    """Return whether a word stands last in its phrase, unlike "good" in "good food"."""
    return after is not _NOTHING or not words[term.end].isalpha() or words[term.end] in _TRAILING


def _has_subject(terms: list[Term], index: int, words: list[str]) -> bool:
    """Return whether a word such as "good" or "terrible" is said of a place or a road."""
    term = terms[index]
    after = terms[index + 1] if index + 1 < len(terms) and terms[index + 1].start == term.end else _NOTHING
    if after.kind in _GRADES:
        return False
    if words[term.start - 1] == "its" and any(
        other.kind in ("traffic", "name") for other in terms[max(index - 6, 0) : index]
    ):
        return _ends_phrase(term, after, words)
    for back in range(index - 1, max(index - 5, -1), -1):
        other = terms[back]
        if other.kind in _SUBJECTS:
            gap = term.start - other.end
            linked = gap <= 5 and not _LINKS.isdisjoint(words[other.end : term.start])
            ends_phrase = _ends_phrase(term, after, words)
            if term.kind == "degree":
                if ends_phrase and (linked or (gap == 0 and other.kind == "name")):
                    return True
            elif linked or gap == 0 or (gap <= 2 and ends_phrase):
                return True
        if other.kind not in _FILLERS:
            break
    if term.kind == "degree" and words[term.start] not in ("heavy", "light"):
        return False
    return (after.kind == "road" and term.value == "clear") or (
        after.kind == "preposition" and any(other.kind == "name" for other in terms[index + 2 : index + 3])
    )
