"""Examples as the chain sees them, and the variations that keep a model from learning them by heart."""

from collections import Counter
from collections.abc import Sequence
from random import Random

from msgspec import Struct, structs

from ...model.annotated import Role
from ...model.posts import Post
from ...pipeline.cas import Cas
from ..names import Matcher, Matches, Span
from ..tokens import MARGIN, MEANING, Term, Tokenizer, Tokens
from .examples import Example, Named

PhraseCounts = Counter[tuple[str, ...]]

_WORDING = frozenset({"traffic", "level", "degree", "amount", "quality", "over", "incident", "unrelated"})
_FORGOTTEN = 0.7  # The chance that a phrase is hidden, if no post of full weight has it.


class Case(Struct):
    example: Example
    cas: Cas
    roles: dict[Span, Role]  # The labelled places, from left to right.

    @property
    def tokens(self) -> Tokens:
        return self.cas.scratch["tokens"]

    def offsets(self, span: Span) -> tuple[int, int]:
        return self.tokens.starts[span[0]], self.tokens.ends[span[1] - 1]


def to_cases(tokenizer: Tokenizer, examples: Sequence[Example]) -> list[Case]:
    batch = [Cas(Post(id="example", text=example.text)) for example in examples]
    tokenizer.process(batch)
    return [Case(example, cas, _find_places(example, cas)) for example, cas in zip(examples, batch, strict=True)]


def _find_places(example: Example, cas: Cas) -> dict[Span, Role]:
    """Labels name a place once, so it is marked wherever it stands, longer names first."""
    tokens: Tokens = cas.scratch["tokens"]
    ends = {offset: token + 1 for token, offset in enumerate(tokens.ends[:-MARGIN])}
    roles: dict[Span, Role] = {}
    taken = set[int]()
    for place in sorted(example.places or (), key=lambda place: -len(place.text)):
        name = place.text.strip().lstrip("#")
        for first, offset in enumerate(tokens.starts[:-MARGIN]):
            covered = range(first, ends.get(offset + len(name), 0))
            if covered and cas.text[offset : offset + len(name)].lower() == name.lower() and taken.isdisjoint(covered):
                roles[first, covered.stop] = place.role
                taken.update(covered)
    return dict(sorted(roles.items()))


def variations(cases: Sequence[Case], random: Random) -> list[Example]:
    """Each post of full weight once in another case, and once with the places of other posts."""
    cases = [case for case in cases if case.example.weight >= 1]
    names = [case.example.text[slice(*case.offsets(span))] for case in cases for span in case.roles]
    recased = [_recased(case.example, upper=random.random() < 1 / 3) for case in cases if case.example.text.isascii()]
    return recased + [_moved(case, names, random) for case in cases if case.roles]


def _recased(example: Example, *, upper: bool) -> Example:
    return structs.replace(example, text=example.text.upper() if upper else example.text.lower())


def _moved(case: Case, names: Sequence[str], random: Random) -> Example:
    text, places = case.example.text, list[Named]()
    for span, role in reversed(case.roles.items()):
        start, end = case.offsets(span)
        places.append(Named(random.choice(names), role))
        text = text[:start] + places[-1].text + text[end:]
    return Example(text=text, report=True, places=places, weight=0.5)


def phrase_counts(cases: Sequence[Case]) -> PhraseCounts:
    posts = (case.tokens for case in cases if case.example.weight >= 1)
    return Counter(_phrase(tokens, term) for tokens in posts for term in tokens.terms)


def unfamiliar(case: Case, counts: PhraseCounts, random: Random) -> Case:
    """The post as if the lexicon lacked some of its rarer phrases, as it will lack those of posts to come."""
    tokens, terms = case.tokens, list[Term]()
    table = tokens.table.copy()
    for term in tokens.terms:
        if term.kind in _WORDING and random.random() < _FORGOTTEN / (1 + counts[_phrase(tokens, term)]):
            table[MEANING, term.start : term.end] = 0
        else:
            terms.append(term)
    cas = Cas(case.cas.post)
    cas.scratch["tokens"] = structs.replace(tokens, terms=terms, table=table)
    return Case(case.example, cas, case.roles)


def _phrase(tokens: Tokens, term: Term) -> tuple[str, ...]:
    return tuple(tokens.words[term.start : term.end])


def evidence(case: Case, matcher: Matcher | None, random: Random) -> Matches:
    """What some region might know of a post: nothing, as in a new city, or some of its names and a few stray words."""
    draw = random.random()
    if draw < 0.25:
        return ()
    if matcher and (case.example.weight >= 0.5 or draw < 0.7):
        return [match for match in matcher(case.tokens.lower[:-MARGIN]) if random.random() < 0.85]
    strays = [(at, at + 1) for at, word in enumerate(case.tokens.words) if word.isalpha() and random.random() < 0.03]
    return [(*span, "") for span in strays + [span for span in case.roles if random.random() < 0.6]]
