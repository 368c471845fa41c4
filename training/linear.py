"""Rebuilds the shipped linear models: `python training/linear.py DATA OUT`. docs/annotators.md says what DATA holds.

labels/ has model-made labels for real posts that may not be passed on. So it names a post only by its id, or by its
line in dabiri.jsonl, and a place only by its offsets.
"""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import Any

import msgspec
from generate import invent, read_rules
from msgspec.structs import replace

from roadpulse.annotators.english.models import Models
from roadpulse.annotators.english.tokens import count_usage
from roadpulse.annotators.learning.examples import Example, read_examples
from roadpulse.annotators.learning.trainer import train
from roadpulse.annotators.region import load_region

LABELS = Path(__file__).with_name("labels")
VAGUE = re.compile(r"\bincident\b|police (activity|investigation)|emergency vehicles", re.IGNORECASE)


def read(path: Path) -> list[dict[str, Any]]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def labelled_posts(data: Path) -> Iterator[Example]:
    """Yield the real English posts that have labels."""
    for example in read_examples(data / "roadlk") + read_examples(data / "elsewhere"):
        # These sets are older than the kind `other`.
        is_vague = example.report and example.incident in (None, "closure") and VAGUE.search(example.text)
        yield replace(example, incident="other") if is_vague else example
    yield from (example for example in read_examples(data / "world") if str(example.id).startswith("en-"))

    texts = {post["id"]: post["text"] for post in read(data / "world/en-mumbai.jsonl")}
    texts |= {line: post["text"] for line, post in enumerate(read(data / "training/dabiri.jsonl"), 1)}
    for labels in read(LABELS / "mumbai.jsonl") + read(LABELS / "dabiri.jsonl"):
        text = texts[labels["id"]]
        places = [{"text": text[start:end], "role": role} for start, end, role in labels.get("places", ())]
        yield msgspec.convert(labels | {"text": text, "places": places}, Example)


def chatter(data: Path) -> Iterator[Example]:
    """Yield posts that are not about roads. There are many, so each counts for little."""
    others = [post["text"] for post in read(data / "training/dabiri.jsonl") if post["label"] == "other"]
    disasters = [post["text"] for post in read(data / "training/idrisi.jsonl")]
    roads = re.compile(r"road|traffic|highway|hwy|route|street|bridge|lane|freeway|\brd\b|\bI-?\d|clos", re.IGNORECASE)
    for text in others[::3] + [text for text in disasters if not roads.search(text)][::8]:
        yield Example(text=text, report=False, weight=0.07)


def with_grumbling(examples: list[Example], count: int) -> Iterator[Example]:
    """Yield some of the posts with a few more sentences, which change none of their labels."""
    random, sentences = Random(0), read_rules()["grumble"].lines
    whole = [example for example in examples if example.weight >= 1 and "…" not in example.text]
    for example in random.sample(whole, count):
        first, *rest = random.sample(sentences, random.randint(2, 6))
        text = example.text if example.text[-1] in ".!?" else f"{example.text}."
        parts = [first, text, *rest] if random.random() < 0.2 else [text, first, *rest]
        yield replace(example, text=" ".join(parts), weight=0.5)


def word_usage(data: Path) -> dict[int, int]:
    """Return `Models.usage`."""
    return count_usage(post["text"] for name in ("dabiri", "idrisi") for post in read(data / f"training/{name}.jsonl"))


def corpus(data: Path, real: list[Example]) -> list[Example]:
    """Return all that the models learn from."""
    examples = real + [msgspec.convert(post, Example) for post in invent()]
    return [*examples, *with_grumbling(examples, 1400), *chatter(data)]


if __name__ == "__main__":
    data, out = map(Path, sys.argv[1:])
    models, region = Models.blank(), load_region("colombo")
    models.usage = word_usage(data)
    train(models, corpus(data, list(labelled_posts(data))), region.matches)
    models.save(out)
