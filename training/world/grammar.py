"""Makes up marked posts from the templates of grammar/LANGUAGE.txt: `python training/world/grammar.py es` shows some.

`[name]` starts a rule, whose templates follow, one a line or parted by " ¦ ". Posts come from the rules `now`,
`planned`, `over` and `not`, between an `opening` and an `ending`. In a template:

    (a|b|)              a choice. For the signs themselves, write ⟨, ⟩ and U+2223
    {rule}              any template of that rule. {n}, {d}, {time}, {word} and {Word} are built in
    {road>toward}       a place and its role. The rules `road`, `spot` and `town` give places
    {heavy.n}           a rule that is named after a level, an incident or a direction gives the words of that label.
                        What follows the dot tells forms apart: .n for a noun, .p for a predicate
    {level.n}           any level. Likewise {slow.n} for congestion, {cause.n} for an incident, {way} for a direction
    [heavy:words]       the words of a label, in place
    ‖                   parts clauses. A place takes the level of its own clause
"""

import random
import re
import sys
from pathlib import Path

from roadpulse.annotators.multilingual.answers import DIRECTIONS, INCIDENTS, LEVELS
from roadpulse.annotators.multilingual.training.targets import MarkedPost, Span

FOLDER = Path(__file__).with_name("grammar")
PLACES = ("road", "spot", "town")
GROUPS = {
    "level": ["clear", "clear", "light", "moderate", "moderate", "heavy", "heavy", "standstill"],
    "slow": ["light", *["moderate", "heavy"] * 4, "standstill"],
    "cause": [*INCIDENTS, "accident", "accident", "hazard", "roadworks"],
    "way": DIRECTIONS,
}
STATUSES = {"now": 66, "planned": 6, "over": 8, "not": 20}
SYLLABLES = [first + rest for first in "bcdfgjklmnprstvz" for rest in ("a", "e", "i", "o", "u", "an", "ar", "el", "os")]
MARK = re.compile(r"\[(\w+):([^\[\]]*)\]")


class Grammar:
    def __init__(self, path: Path, chance: random.Random) -> None:
        self.language, self.chance = path.stem.split("-")[0], chance
        self.rules: dict[str, list[str]] = {}
        for line in path.read_text(encoding="utf-8").splitlines():
            if heading := re.fullmatch(r"\[([\w.]+)\]", line):
                templates = self.rules[heading[1]] = []
            elif line and not line.startswith("# "):
                templates += line.split(" ¦ ")

    def post(self) -> MarkedPost:
        [status] = self.chance.choices([*STATUSES], [*STATUSES.values()])
        marked = self.expand(f"{{opening}} {{{status}}} {{ending}}")
        marked = re.sub(r" (?=[,.;?])|(?<=,) ?,", "", " ".join(marked.split()))
        return read_marks(marked.translate(str.maketrans("⟨⟩∣", "()|")), self.language, status)

    def expand(self, template: str) -> str:
        while "(" in template:
            template = re.sub(r"\(([^()]*)\)", lambda choice: self.chance.choice(choice[1].split("|")), template)
        return re.sub(r"\{([\w.]+)(?:>(\w+))?\}", lambda slot: self.use(slot[1], slot[2] or "at"), template)

    def use(self, rule: str, role: str) -> str:
        chance = self.chance
        label, dot, form = rule.partition(".")
        match label:
            case "d" | "n":
                return str(chance.randint(1, 9 if label == "d" else 99))
            case "time":
                return f"{chance.randint(5, 23):02}{chance.choice(':.')}{chance.randrange(60):02}"
            case "word" | "Word":
                word = "".join(chance.choices(SYLLABLES, k=chance.randint(2, 3)))
                return word if label == "word" else word.title()
            case _ if label in GROUPS:
                label = chance.choice([member for member in GROUPS[label] if member + dot + form in self.rules])
        words = self.expand(chance.choice(self.rules[label + dot + form]))
        if label in PLACES:
            return f"[{role}:{without_marks(words)}]"
        if label in (*LEVELS, *INCIDENTS, *DIRECTIONS) and f"[{label}:" not in words:
            return f"[{label}:{without_marks(words)}]"
        return words


def without_marks(marked: str) -> str:
    return MARK.sub(r"\2", marked).strip()


def read_marks(marked: str, language: str, status: str) -> MarkedPost:
    """Return the post that a text with marks such as [heavy:jam] stands for."""
    text, places, marks = "", list[Span](), list[tuple[str, Span]]()
    for clause in marked.split("‖ "):
        first_place, level = len(places), None
        parts = MARK.split(clause)
        for before, label, words in zip(parts[::3], parts[1::3], parts[2::3], strict=False):
            text += before + words.strip()
            span = Span(len(text) - len(words.strip()), len(text))
            if label in ("at", "from", "to", "toward"):
                places.append(Span(span.start, span.end, label))
                continue
            marks.append((label, span))
            if label in LEVELS:
                span.level = level = label
        text += parts[-1]
        for place in places[first_place:]:
            place.level = None if place.role == "toward" else level
    if status == "not":
        return MarkedPost(text, language, {"report": False})

    incidents = sorted((mark for mark in marks if mark[0] in INCIDENTS), key=lambda mark: mark[0] == "closure")[:1]
    if status == "over" and not incidents:  # A road that has reopened was closed.
        incidents = [("closure", Span(span.start, span.end)) for label, span in marks if label == "clear"][:1]
    directions = [Span(span.start, span.end, direction=label) for label, span in marks if label in DIRECTIONS]
    levels = [span for label, span in marks if label in LEVELS]
    answers = {
        "report": True,
        "status": status,
        "level": max((label for label, _ in marks if label in LEVELS), key=LEVELS.index, default=None),
        "incident": incidents[0][0] if incidents else None,
    }
    cues = {"level": levels, "incident": [span for _, span in incidents], "direction": directions}
    return MarkedPost(text, language, answers, places, cues)


if __name__ == "__main__":
    grammar = Grammar(FOLDER / f"{sys.argv[1]}.txt", random.Random())
    for post in (grammar.post() for _ in range(20)):
        print(post.text, *filter(None, post.answers.values()), sep="  ·  ")
