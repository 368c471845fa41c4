"""Rebuilds annotators/multilingual/data/: `make models DATA=FOLDER` runs it. docs/languages.md describes the data.

It trains in two rounds. The first leaves out some real posts, and writes them to build/ with the models that it has
made, for `roadpulse evaluate`. The second goes on with those too, and writes the network that ships. Neither sees the
posts of blind/, which are written to build/ as well.
"""

import json
import random
import sys
import zlib
from collections.abc import Callable, Iterable
from html import unescape
from pathlib import Path

import corpus
import markup
import numpy as np
import torch

from roadpulse.annotators.english.models import Models
from roadpulse.annotators.multilingual.answers import DIRECTIONS
from roadpulse.annotators.multilingual.directions import DIRECTION_WEIGHTS, direction_features
from roadpulse.annotators.multilingual.language import WORD_RATES, write_word_rates
from roadpulse.annotators.multilingual.model import SHIPPED
from roadpulse.annotators.multilingual.training import base, trainer
from roadpulse.annotators.multilingual.training.graph import to_onnx
from roadpulse.annotators.multilingual.training.network import Network
from roadpulse.annotators.multilingual.training.targets import Targets, targets_of
from roadpulse.annotators.multilingual.training.tuning import REHEARSAL
from roadpulse.annotators.multilingual.vocabulary import VOCABULARY, Vocabulary

BUILD = Path("build")
HELD_OUT_SOURCES = ("es-bogota", "pt-saopaulo", "id-jakarta", "id-ordinary")
FIRST_ROUND, SECOND_ROUND = (110_000, 2.5e-4), (170_000, 2e-4)  # The number of posts, and the learning rate.


def held_out(data: Path) -> list[corpus.Row]:
    """Return the labelled posts of whole cities, and half of those of each language that has only one source."""
    rows = [row for row in corpus.read_labelled(data / "world") if not row["id"].startswith("en-")]
    return [row for row in rows if row["id"].startswith(HELD_OUT_SOURCES) or zlib.crc32(row["id"].encode()) & 2]


def write_for_scoring(name: str, rows: Iterable[corpus.Row]) -> None:
    with (BUILD / f"{name}.jsonl").open("w") as file:
        for row in rows:
            places = [{"text": place["text"], "role": place["role"]} for place in row["places"] if place["role"]]
            print(json.dumps(row | {"text": unescape(row["text"]), "places": places}), file=file)


def targets(data: Path, size: int, is_used: Callable[[str], bool], vocabulary: Vocabulary) -> list[Targets]:
    return [targets_of(post, vocabulary.split(post.text)) for post in corpus.gather(data, size, is_used)]


def fit(network: Network, posts: list[Targets], vocabulary: Vocabulary, learning_rate: float) -> bytes:
    for step, loss in enumerate(trainer.fit(network, posts, vocabulary, learning_rate), 1):
        if step % 100 == 0:
            print(f"{step * trainer.BATCH_SIZE:,} of {len(posts):,} posts, loss {loss:.2f}", flush=True)
    return to_onnx(network, {post.language for post in corpus.written_posts()} | {"en"})


def first_round(data: Path, vocabulary: Vocabulary) -> Network:
    rows = held_out(data)
    ids, (size, learning_rate) = {row["id"] for row in rows}, FIRST_ROUND
    posts = targets(data, size, lambda id: id not in ids and not id.startswith(HELD_OUT_SOURCES), vocabulary)
    sample = random.Random(0).sample([post for post in posts if len(post.pieces.ids) < 48], 256)
    network, models = base.pretrained_network(trainer.batch_of(sample, vocabulary)), Models.load()
    models.network = fit(network, posts, vocabulary, learning_rate)
    models.save(BUILD / "held-out.npz")
    for name, half in ("tuning", 0), ("held-out", 1):  # The first half is for studying errors.
        write_for_scoring(name, [row for row in rows if zlib.crc32(row["id"].encode()) & 1 == half])
    return network


def second_round(data: Path, vocabulary: Vocabulary, network: Network) -> None:
    size, learning_rate = SECOND_ROUND
    SHIPPED.write_bytes(fit(network, targets(data, size, lambda _: True, vocabulary), vocabulary, learning_rate))


def write_directions(vocabulary: Vocabulary) -> None:
    """Fit a logistic regression to the words that state directions."""
    posts = [*corpus.written_posts(), *corpus.template_posts(30_000, random.Random(0))]
    spans = [(post, span) for post in posts if post.cues for span in post.cues["direction"]]
    phrases = sorted({(post.text[span.start : span.end].lower(), span.direction) for post, span in spans})
    rows = [direction_features(vocabulary.vectors(vocabulary.split(words).ids[1:])) for words, _ in phrases]
    features, wanted = torch.tensor(np.stack(rows)), torch.tensor([DIRECTIONS.index(one) for _, one in phrases])
    weights = torch.zeros(features.shape[1], len(DIRECTIONS), requires_grad=True)
    optimiser = torch.optim.Adam([weights], lr=0.1, weight_decay=5e-5)
    for _ in range(1000):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(features @ weights, wanted).backward()
        optimiser.step()
    np.save(DIRECTION_WEIGHTS, weights.detach().numpy())


def write_small_files(data: Path) -> None:
    write_word_rates(corpus.language_samples(data), WORD_RATES)
    chance = random.Random(0)
    posts = [*chance.sample(corpus.written_posts(), 1500), *chance.sample(corpus.english_templates(), 300)]
    texts = [post.text for post in [*posts, *corpus.template_posts(700, chance)]]
    REHEARSAL.write_text(json.dumps(texts, ensure_ascii=False, indent=0), encoding="utf-8")


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    torch.manual_seed(0)
    BUILD.mkdir(exist_ok=True)
    write_for_scoring("blind", markup.read_real(folder / "world", markup.HERE / "blind"))
    base.write_vocabulary(VOCABULARY)
    write_small_files(folder)
    pieces = Vocabulary()
    write_directions(pieces)
    second_round(folder, pieces, first_round(folder, pieces))
