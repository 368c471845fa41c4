"""Gathers what the multilingual model learns from."""

import json
import random
import re
from collections.abc import Callable, Iterator
from html import unescape
from pathlib import Path
from typing import Any

import generate
import linear
import markup
import msgspec
from grammar import FOLDER, Grammar
from variation import Variation

from roadpulse.annotators.multilingual.training.targets import MarkedPost, Span, find_places

Row = dict[str, Any]

# Posts that their source calls irrelevant are taken for non-reports, unless they might be about a road after all.
ROAD_WORDS = re.compile(
    r"tr[aáâ]fico|tr[aâá]nsito|tranc[oó]n|movilidad|calle|carrera|\bav\b|avenida|v[ií]a\b|bloque|cierre|marcha|"
    r"interdi|liberad|\brua\b|sem[aá]foro|faixa|macet|traffic|road|lane|highway",
    re.IGNORECASE,
)


def read(path: Path) -> list[Row]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def read_labelled(folder: Path) -> list[Row]:
    texts = {post["id"]: post["text"] for post in read(folder / "posts.jsonl")}
    return [labels | {"text": texts[labels["id"]]} for labels in read(folder / "labels.jsonl")]


def from_labels(row: Row, language: str) -> MarkedPost:
    """Convert a row whose places are given by name."""
    text = unescape(row["text"])
    if not row["report"]:
        return MarkedPost(text, language, {"report": False})
    answers = {question: row[question] for question in ("report", "level", "incident")}
    if row.get("status"):
        answers["status"] = row["status"]
    places = find_places(text, [(unescape(place["text"]), place["role"]) for place in row["places"]])
    return MarkedPost(text, language, answers, places)


def from_markup(row: Row) -> MarkedPost:
    """Convert a row of markup.py."""
    if not row["report"]:
        return MarkedPost(row["text"], row["language"], {"report": False})

    def spans(marks: list[Row]) -> list[Span]:
        return [Span(*map(mark.get, ("start", "end", "role", "level", "value"))) for mark in marks if mark]

    answers = {question: row[question] for question in ("report", "level", "incident", "status")}
    cues = {"level": row["level_words"], "incident": row["incident_words"], "direction": [row["direction"]]}
    is_marked = all(cues[kind] or not row[kind] for kind in ("level", "incident"))
    marked = {kind: spans(marks) for kind, marks in cues.items()} if is_marked else None
    return MarkedPost(row["text"], row["language"], answers, spans(row["places"]), marked)


def written_posts() -> list[MarkedPost]:
    return [*map(from_markup, markup.read_written())]


def template_posts(count: int, chance: random.Random) -> Iterator[MarkedPost]:
    """Yield posts of each grammar, in proportion to its size."""
    paths = sorted(FOLDER.glob("*.txt"))
    grammars = [Grammar(path, chance) for path in paths]
    for grammar in chance.choices(grammars, [len(path.read_text(encoding="utf-8")) for path in paths], k=count):
        yield grammar.post()


def english_templates() -> list[MarkedPost]:
    return [from_labels(row, "en") for row in generate.invent()]


def english_posts(data: Path) -> list[MarkedPost]:
    """Return the real posts that the linear models learn from."""
    return [from_labels(msgspec.to_builtins(example), "en") for example in linear.labelled_posts(data)]


def chatter(data: Path, is_used: Callable[[str], bool]) -> Iterator[MarkedPost]:
    for source in "es-bogota", "pt-saopaulo", "id-ordinary":
        for row in read(data / "world" / f"{source}.jsonl"):
            irrelevant = row.get("source_label") in (None, "not_accident", "Irrelevant")
            if irrelevant and is_used(row["id"]) and not ROAD_WORDS.search(row["text"]):
                yield MarkedPost(unescape(row["text"]), source[:2], {"report": False})
    for row in read(data / "training/dabiri.jsonl")[::12]:
        if row["label"] == "other" and not ROAD_WORDS.search(row["text"]):
            yield MarkedPost(row["text"], "en", {"report": False})


def gather(data: Path, size: int, is_used: Callable[[str], bool]) -> list[MarkedPost]:
    """Return about `size` varied posts. `is_used` is given the id of each real post of data/world."""
    chance = random.Random(size)
    world = [from_labels(row, row["id"][:2]) for row in read_labelled(data / "world") if is_used(row["id"])]
    world += [from_markup(row) for row in markup.read_real(data / "world") if is_used(row["id"])]
    written = written_posts() + [from_labels(row, row["lang"]) for row in read(data / "world/invented.jsonl")]
    templates = [*template_posts(round(0.21 * size), chance)]
    shares = [
        (0.18, world),
        (0.36, written),
        (0.21, templates),
        # "No jam" is the hardest to learn, and the worst to get wrong.
        (0.10, [post for post in templates + written if post.answers.get("level") in ("clear", "light")]),
        (0.07, english_posts(data)),
        (0.04, english_templates()),
        (0.04, [*chatter(data, is_used)]),
    ]
    variation = Variation((post for _, posts in shares for post in posts), chance)
    corpus: list[MarkedPost] = []
    for share, posts in shares:
        rounds, rest = divmod(round(share * size), len(posts))
        corpus += map(variation.of, posts * rounds + chance.sample(posts, rest))
    return corpus


def language_samples(data: Path) -> Iterator[tuple[str, str]]:
    """Yield (language, text) pairs. Places are left out where they are marked, since names say little of a language."""
    for post in [*written_posts(), *template_posts(30_000, random.Random(0)), *english_templates()]:
        text = post.text
        for place in sorted(post.places or (), key=lambda place: -place.start):
            text = text[: place.start] + text[place.end :]
        yield post.language, re.sub(r" [A-Z]\w+", "", text)  # Likely names, in posts where none is marked.
    yield from ((row["lang"], row["text"]) for row in read(data / "world/invented.jsonl"))
    for path in sorted(data.glob("world/??-*.jsonl")):
        yield from ((path.name[:2], unescape(row["text"])) for row in read(path))
    for name in "training/dabiri.jsonl", "training/idrisi.jsonl", "roadlk/posts.jsonl":
        yield from (("en", unescape(row["text"])) for row in read(data / name))
