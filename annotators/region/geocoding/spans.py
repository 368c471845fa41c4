"""Mends the spans of a post's places with what the region knows.

A tagger that has never seen a city's way of writing cuts "9 St SE" short, runs "5th and Main" together, or misses "J4".
"""

import re
from collections.abc import Callable, Container, Iterator, Sequence
from functools import lru_cache, partial
from itertools import islice, pairwise, takewhile

from msgspec import Struct
from msgspec.structs import replace

from ....pipeline.annotations import Place
from .. import names, streets
from ..gazetteer import Gazetteer
from ..names import word_list
from . import wording

_LONGEST_NAME = 7
_MOST_FOUND = 20
_LONGEST_SPAN = 200  # In characters. Longer text is cut, since what is looked up is remembered.
_LONGEST_SIGNED = 1_000  # The same for a post whose words are remembered.
_CONNECTORS = wording.AND | wording.CROSSING
_SMALL_WORDS = names.FILLERS | names.TITLES
_TELLING = (_CONNECTORS | _SMALL_WORDS | streets.TYPES | names.SPELLINGS.keys()) - {"lane"}  # Even in lower case.
_ROUTE = re.compile(r"\W?[A-Z][A-Za-z]{0,2}-?\d")
_WITHIN_A_NAME = re.compile(r"[ .'’-]{1,3}")
_ADDRESS = re.compile(r" ?# ?(\d{1,3} ?[A-Za-z]?(?: sur)?) ?[-–] ?\d")
_ORDINAL = re.compile(r"\d+(?:st|nd|rd|th)")

_spelled = lru_cache(maxsize=16_384)(names.words)

# R may be a road in one word, T is a street type, C a connector, N a word of a road's name, and D a number.
_ROAD_SIGNS = re.compile("R|N[TC]|[TC]N|DT|TD")

_MARK_NAMES = {word: name for name in ("exit", "km", "mile") for word in word_list(name)}
_MARK_WORD, _NUMBER = "|".join(_MARK_NAMES), r"(\d{1,4}[a-z]?)(?![a-z\d])"
_RANGE_WORD = "|".join(map(re.escape, wording.AND | wording.TO))
_MARKS = re.compile(
    rf"(?<![a-z\d])({_MARK_WORD})\.? ?#?j?{_NUMBER}(?: ?({_RANGE_WORD}) ?((?:{_MARK_WORD})\.? ?)?j?{_NUMBER})?", re.I
)

# Written out, a compass word must have its capital, and "North of" is no part of a name.
_POINTS = "|".join(form.upper() if len(form) < 3 else f"{form.title()}|{form.upper()}" for form in streets.COMPASS)
_COMPASS_AFTER = re.compile(rf"\.? {{1,2}}(?:[NS]\. ?[EW]|{_POINTS}|sur|sul|norte)(?![\w'’/-]| (?i:of|bound|side)\b)")
_LETTER = re.compile(r"(?<=\d) {1,2}(?:[A-Z]|[Bb]is|BIS)\b")
_COMPASS_BEFORE = re.compile(r"(?<![\w'’/.-])(?:[NS][EW]?|[EW]|North|South|East|West)\.? \Z")


class PlaceSpan(Struct, gc=False):
    """A place, with the words to look it up by."""

    place: Place
    text: str
    is_added: bool = False  # The tagger missed it, so it may be no place at all.
    is_mark: bool = False  # An exit's number or a distance mark, which means little without its road.


class _Word(Struct, gc=False):
    start: int
    end: int
    text: str
    spelled: list[str]

    @property
    def may_be_a_name(self) -> bool:
        return not self.text[0].islower()

    def is_one_of(self, words: Container[str]) -> bool:
        return len(self.spelled) == 1 and self.spelled[0] in words


def mend(gazetteer: Gazetteer, text: str, places: Sequence[Place]) -> list[PlaceSpan]:
    """Return the post's places in order: made whole, split where they hold two roads, and with those it lacked."""
    spans = [PlaceSpan(place, text[place.start : place.end][:_LONGEST_SPAN]) for place in places]
    if marks := list(islice(_marks(gazetteer, text), _MOST_FOUND)) if gazetteer.has_marks else []:
        spans = [rest for span in spans for rest in _without(text, span, marks)]
    known = [span for span in spans if gazetteer.kind(span.text)]
    if _may_lack_a_road(gazetteer, text, known):
        words = _words(text, [*known, *marks])
        for start, end in islice(_typed_streets(gazetteer, text, words), _MOST_FOUND):
            spans = _cover(text, spans, start, end)
        spans = [part for span in spans for part in _split(gazetteer, text, words, span)]
        for start, end in list(islice(_connected_streets(gazetteer, text, words, spans), _MOST_FOUND)):
            spans = _cover(text, spans, start, end)
    elif not marks and len(known) == len(spans) and all(gazetteer.kind(span.text) != "road" for span in spans):
        return spans
    addresses = _addresses(text, spans) if "#" in text else ()
    spans = sorted([*spans, *marks, *addresses], key=lambda span: span.place.start)
    _add_compass(gazetteer, text, spans)
    _mend_roles(text, spans)
    return spans


def _may_lack_a_road(gazetteer: Gazetteer, text: str, known: Sequence[PlaceSpan]) -> bool:
    """Tell quickly whether the text outside the known places is worth a search, which that of most posts is not."""
    for span in known:
        text = text.replace(span.text, " . ", 1)
    return len(text) > _LONGEST_SIGNED or _ROAD_SIGNS.search("".join(map(_signs(gazetteer), text.split()))) is not None


@lru_cache(maxsize=4)
def _signs(gazetteer: Gazetteer) -> Callable[[str], str]:
    return lru_cache(maxsize=16_384)(partial(_sign, gazetteer))


def _sign(gazetteer: Gazetteer, word: str) -> str:
    """Return the letters of `_ROAD_SIGNS` for a word with its punctuation, or a dot. A filler has none."""
    if word.startswith(("http", "@")) and len(word) > 1:
        return "."
    if word.isascii() and word.isalpha() and word.islower() and word not in _TELLING and word not in gazetteer.words:
        return "."
    if names.fold(word) in _CONNECTORS or word == "&amp;":
        return "C"
    signs, may_be_a_name = "", not (word.islower() and word[0].isalpha())
    for spelled in names.words(word):
        spelled = gazetteer.words.get(spelled, spelled)
        if spelled in streets.TYPES or (spelled in streets.NETWORKS and word.isupper()):
            signs += "T"
        elif spelled not in _SMALL_WORDS:
            signs += "N" if may_be_a_name and gazetteer.is_in_a_road(spelled) else "D" if spelled[0].isdigit() else "."
    return "R" if _ROUTE.match(word) and gazetteer.is_street(word) else signs


def _span(text: str, start: int, end: int, like: PlaceSpan) -> PlaceSpan:
    return PlaceSpan(replace(like.place, start=start, end=end), text[start:end][:_LONGEST_SPAN], like.is_added)


def _marks(gazetteer: Gazetteer, text: str) -> Iterator[PlaceSpan]:
    """Find "J4", "junction 3", "km 22" and "between exits 4 and 6", in a region that has such marks."""
    for found in _MARKS.finditer(text):
        word, number, joiner, second_word, second = found.groups()
        name = _MARK_NAMES.get(word.lower(), "exit")
        is_led = wording.word_before(text, found.start()) in wording.BETWEEN
        is_range = second and (is_led or second_word or joiner not in wording.AND or word.lower().endswith("s"))
        ends = [(found.start(), found.end(2), number)]
        if is_range:
            ends.append((found.start(4 if second_word else 5), found.end(), second))
        labels = [gazetteer.mark_name(name, each) for _, _, each in ends]
        for (start, end, _), label, role in zip(ends, labels, ("from", "to"), strict=False) if any(labels) else ():
            place = Place(start, end, role if is_range else "at")
            yield PlaceSpan(place, label or text[start:end], is_added=True, is_mark=True)


def _addresses(text: str, spans: Sequence[PlaceSpan]) -> Iterator[PlaceSpan]:
    """Find the side street in a Colombian address: "Carrera 9 # 57B-20" is 20 m from Calle 57B."""
    starts = {span.place.start for span in spans}
    for span in spans:
        if (found := _ADDRESS.match(text, span.place.end)) and starts.isdisjoint(range(*found.span())):
            yield PlaceSpan(Place(*found.span(1), span.place.role), found[1], is_added=True)


def _without(text: str, span: PlaceSpan, marks: Sequence[PlaceSpan]) -> Iterator[PlaceSpan]:
    """Yield what is left of a span beside the marks in it, which take its level and its role."""
    start, end = span.place.start, span.place.end
    inside = [mark for mark in marks if mark.place.start < end and start < mark.place.end]
    for mark in inside:
        mark.is_added, mark.place.level = False, span.place.level
        if mark.place.role == "at":
            mark.place.role = span.place.role
    if not inside:
        yield span
        return
    for first, last in (start, inside[0].place.start), (inside[-1].place.end, end):
        words = [word for word in names.WORD.finditer(text, first, last) if names.is_distinctive(names.words(word[0]))]
        if words:
            rest = text[first:last]
            part = _span(text, last - len(rest.lstrip(" -–,:(")), first + len(rest.rstrip(" -–,:(")), span)
            part.place.role = "at" if first == start else part.place.role
            yield part


def _words(text: str, known: Sequence[PlaceSpan]) -> list[_Word]:
    """Split a text into words. Those inside known places get no spelling, so that no search starts from them."""
    covered = {at for span in known for at in range(span.place.start, span.place.end)}
    return [
        _Word(
            found.start(), found.end(), found[0], [] if found.start() in covered else _spelled(found[0][:_LONGEST_SPAN])
        )
        for found in wording.TOKEN.finditer(text)
    ]


def _run(text: str, words: Sequence[_Word], at: int, step: int) -> list[_Word]:
    """Return the words from this one on, forward or back, for as long as they could be one name."""
    run = [words[at]]
    while len(run) < _LONGEST_NAME and 0 <= (at := at + step) < len(words):
        first, second = (run[-1], words[at])[::step]
        if not _WITHIN_A_NAME.fullmatch(text, first.end, second.start) or not names.WORD.match(words[at].text):
            break
        run.append(words[at])
    return run


def _typed_streets(gazetteer: Gazetteer, text: str, words: Sequence[_Word]) -> Iterator[tuple[int, int]]:
    """Find the known roads that have a street word or a route's number, by the longest name at each such word."""
    sign = _signs(gazetteer)

    def names_beside(at: int, step: int) -> list[_Word]:
        """Return the words that a road's name may reach to, the furthest first."""
        run = takewhile(
            lambda word: len(word.text) == 1 or sign(word.text[:_LONGEST_SPAN]) != ".", _run(text, words, at, step)
        )
        return [word for word in list(run)[:0:-1] if word.may_be_a_name]

    for at, word in enumerate(words):
        if not word.spelled:
            continue
        first, last = word.spelled[0], gazetteer.words.get(word.spelled[-1], word.spelled[-1])
        tries: list[tuple[int, int]] = []
        # In lower case, it may be that of "1 lane", or of "the Ely to Thetford road".
        is_prose = word.text.islower() and (last == "lane" or not words[at - 1].spelled)
        if last in streets.AFTER and not is_prose:
            tries += [(other.start, word.end) for other in names_beside(at, -1)]
        is_route = first in streets.ROUTE_WORDS or (first in streets.NETWORKS and word.text.isupper() and first != "a")
        if is_route or (first in streets.BEFORE and word.text not in wording.TOWARD):
            tries += [(word.start, other.end) for other in names_beside(at, 1)]
        if len(word.spelled) > 1 or (word.text[0].isupper() and not word.text.isalpha()):  # "M6", or a compound.
            tries.append((word.start, word.end))
        for start, end in tries:
            if gazetteer.is_street(text[start:end]):
                yield start, end
                break


def _connectors(words: Sequence[_Word]) -> Iterator[tuple[int, int]]:
    """Find each "and", "x" or "esquina com". Yield the numbers of the words on either side of it."""
    at = 1
    while at < len(words) - 1:
        end = at + 1
        if (phrase := names.fold(words[at].text)) in _CONNECTORS:
            while end + 1 < len(words) and (phrase := f"{phrase} {names.fold(words[end].text)}") in _CONNECTORS:
                end += 1
            yield at - 1, end
        at = end


def _connected_streets(
    gazetteer: Gazetteer, text: str, words: Sequence[_Word], spans: Sequence[PlaceSpan]
) -> Iterator[tuple[int, int]]:
    """Find the missed roads of "Munro & Pelham". Both sides of the connector must be places."""

    def side(at: int, step: int) -> list[tuple[int, int]] | None:
        is_marked = any(span.place.start <= words[at].start < span.place.end for span in spans)
        if is_marked and not words[at].spelled:
            return []
        first, second = (words[at - step], words[at])[::step]
        run = [] if text[first.end : second.start].strip() else _run(text, words, at, step)
        run = list(takewhile(_may_be_in_a_name, run))
        for count in range(len(run), 0, -1):
            first, last = (run[0], run[count - 1])[::step]
            is_typed = count > 1 and (first.is_one_of(streets.BEFORE) or last.is_one_of(names.ROAD_WORDS))
            name = text[first.start : last.end]
            if (
                first.may_be_a_name
                and last.may_be_a_name
                and ((is_typed and not is_marked) or gazetteer.may_be_street(name))
            ):
                return [(first.start, last.end)]
        return [] if is_marked else None

    for before, after in _connectors(words):
        if (left := side(before, -1)) is not None and (right := side(after, 1)) is not None:
            yield from left + right


def _may_be_in_a_name(word: _Word) -> bool:
    is_word = word.text.isalpha() or _ORDINAL.fullmatch(word.text)
    return bool(is_word) and (word.may_be_a_name or word.is_one_of(names.FILLERS))


def _cover(text: str, spans: list[PlaceSpan], start: int, end: int) -> list[PlaceSpan]:
    """Add a span, joined with those that it overlaps."""
    touched = [span for span in spans if span.place.start < end and start < span.place.end]
    if not touched:
        role = "toward" if wording.word_before(text, start) in wording.TOWARD else "at"
        return [*spans, PlaceSpan(Place(start, end, role), text[start:end], is_added=True)]
    start, end = min(start, *(span.place.start for span in touched)), max(end, *(span.place.end for span in touched))
    like = min(touched, key=lambda span: span.is_added)
    return [*(span for span in spans if span not in touched), _span(text, start, end, like)]


def _split(gazetteer: Gazetteer, text: str, words: Sequence[_Word], span: PlaceSpan) -> list[PlaceSpan]:
    """Split "5th and Main" at its connector, if that leaves more known than the whole does."""
    best, most = [span], 0
    start, end = span.place.start, span.place.end
    is_one = end - start > _LONGEST_SPAN or gazetteer.kind(span.text)
    words = [] if is_one else [word for word in words if start <= word.start < end]
    for before, after in _connectors(words):
        halves = [_span(text, start, words[before].end, span), _span(text, words[after].start, end, span)]
        score = sum(_streetness(gazetteer, half.text) for half in halves)
        if score > max(most, 1) and min(len(half.text) for half in halves) > 1:
            best, most = halves, score
    return best


def _streetness(gazetteer: Gazetteer, text: str) -> int:
    """Return 2 for a known name, 1 for what may be a street's, and 0 for anything else."""
    if gazetteer.kind(text):
        return 2
    return gazetteer.may_be_street(text) or any(match.roads_only for match in gazetteer.look_up(text)[0])


def _add_compass(gazetteer: Gazetteer, text: str, spans: list[PlaceSpan]) -> None:
    """Take the compass words beside a road into its span, and the letter of "Calle 127 D"."""
    for at, span in enumerate(spans):
        low = spans[at - 1].place.end if at else 0
        high = spans[at + 1].place.start if at + 1 < len(spans) else len(text)
        start, end = span.place.start, span.place.end
        if (letter := _LETTER.match(text, end)) and letter.end() <= high and gazetteer.kind(text[start : letter.end()]):
            end = letter.end()
        if (after := _COMPASS_AFTER.match(text, end)) and after.end() <= high:
            end = after.end()
        elif before := _COMPASS_BEFORE.search(text, max(low, start - 7), start):
            start = before.start()
        if end - start > len(span.text) and not span.is_mark and gazetteer.may_be_street(text[start:end]):
            spans[at] = _span(text, start, end, span)


def _mend_roles(text: str, spans: Sequence[PlaceSpan]) -> None:
    """Make "between A and B" a stretch, and "A x B" one spot, whatever the tagger took them for."""
    if len(spans) > 1 and wording.is_a_turn(text, spans[0].place):
        spans[0].place, spans[1].place = replace(spans[0].place, role="at"), replace(spans[1].place, role="at")
    for one, other in pairwise(spans):
        roles = None
        match wording.conjunction(text[one.place.end : other.place.start]):
            case "and" if wording.word_before(text, one.place.start) in wording.BETWEEN:
                roles = ("from", "to") if other.place.start - one.place.end <= len(" and the ") else None
            case "crossing" if one.place.role == "at" and other.place.role == "toward":
                roles = "at", "at"
            case _:
                pass
        if roles:
            one.place, other.place = replace(one.place, role=roles[0]), replace(other.place, role=roles[1])
