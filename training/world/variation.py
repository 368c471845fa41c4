"""Varies marked posts, so that the model learns wordings and not one city's names."""

import copy
import random
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from roadpulse.annotators.multilingual.training.targets import MarkedPost, Span

OPENINGS = ("RT @name: ", "@name ", "08:15 ", "🔴 ", "⚠️ ", "#Info ", '"')
ENDINGS = (" @name", " #news", " 🙏", " 😡", "…", " via @name", "!!", " (1/2)", " cc @name")


class Variation:
    def __init__(self, posts: Iterable[MarkedPost], chance: random.Random) -> None:
        self.chance = chance
        names: dict[tuple[str, bool, bool], set[str]] = defaultdict(set)
        words: dict[tuple[str, bool, bool], set[str]] = defaultdict(set)
        self.remarks: dict[tuple[str, bool, bool], list[str]] = defaultdict(list)
        for post in posts:
            remark = re.sub(r"@\w+|https?://\S+", "", post.text).strip()
            if (
                not post.answers["report"]
                and 10 < len(remark) < 110
                and remark[1:].islower()
                and not re.search(r"\d|\?", remark)
            ):
                self.remarks[kind_of(remark, post.language)].append(remark)
            for word in re.sub(r"[@#]\w+", "", post.text).split():
                if len(word) > 3 and word.isalpha():
                    words[kind_of(word, post.language)].add(word.title())
            for place in post.places or ():
                name = post.text[place.start : place.end]
                names[kind_of(name, post.language)].add(name)
        self.names = {kind: sorted(some) for kind, some in names.items()}
        self.words = {kind: sorted(some) for kind, some in words.items()}

    def another_name(self, old: str, language: str) -> str:
        """Return another place's name, often with new words in it. Any word may be part of a name."""
        chance = self.chance
        *start, last = chance.choice(self.names.get(kind_of(old, language), [old])).split(" ")
        if last.isalpha() and chance.random() < 0.3:
            words = self.words.get(kind_of(last, language), [last])
            last = " ".join(chance.choices(words, k=chance.choice([1, 1, 2]) if start else 1))
        return " ".join([*start, last])

    def of(self, original: MarkedPost) -> MarkedPost:
        post, chance = copy.deepcopy(original), self.chance
        for place in post.places or ():
            old = post.text[place.start : place.end]
            if chance.random() < 0.5:
                new = self.another_name(old, post.language)
                replace(post, place.start, place.end, new.lower() if old.islower() else new)
            if chance.random() < 0.03 and post.text[place.start - 1 : place.start] in ("", " "):
                replace(post, place.start, place.end, post.text[place.start : place.end].title().replace(" ", ""))
                replace(post, place.start, place.start, "#")
        if chance.random() < 0.12 and (words := [*re.finditer(r"(?<=[a-z]{2})[a-z](?=[a-z]{2})", post.text)]):
            slip = chance.choice(words)
            replace(post, slip.start(), slip.end(), chance.choice(["", slip[0] * 2]))
        if chance.random() < 0.1 and (remarks := self.remarks.get(kind_of(post.text, post.language))):
            post.text += chance.choice([". ", ".", " ", "\n"]) + chance.choice(remarks)  # It names no place.
        if chance.random() < 0.12:
            replace(post, 0, 0, chance.choice(OPENINGS))
        if chance.random() < 0.12:
            post.text += chance.choice(ENDINGS)
        for change in chance.choices([str, str.lower, str.upper, without_accent], [80, 9, 5, 6]):
            post.text = "".join(new if len(new := change(letter)) == 1 else letter for letter in post.text)
        return post


def kind_of(name: str, language: str) -> tuple[str, bool, bool]:
    """A name is swapped for one of its language and script, which is a single word if it is."""
    return language, max(name) < "\u0250", " " in name


def without_accent(letter: str) -> str:
    return unicodedata.normalize("NFD", letter)[0] if letter < "\u0250" else letter


def replace(post: MarkedPost, start: int, end: int, new: str) -> None:
    """Replace a part of a post's text, and move the spans after it."""
    post.text = post.text[:start] + new + post.text[end:]
    spans: list[Span] = [*(post.places or ()), *(span for some in (post.cues or {}).values() for span in some)]
    for span in spans:
        span.start += (len(new) - end + start) * (span.start >= end)
        span.end += (len(new) - end + start) * (span.end >= end and span.end > start)
