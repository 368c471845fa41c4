"""Tunes the multilingual model on a user's posts, without its forgetting the rest."""

import json
import random
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from ...learning.examples import Example
from ..language import LanguageClassifier
from ..model import SHIPPED, MultilingualModel
from .graph import from_onnx, to_onnx
from .targets import MarkedPost, Targets, find_places, targets_of
from .trainer import fit

REHEARSAL = Path(__file__).parents[1] / "data" / "rehearsal.json"
"""Model-written posts in every language. While it learns, the model is held to what it said of these before."""

_LEARNING_RATE = 2e-4
_LEAST_VIEWS, _ROUNDS = 1200, 5  # Each post is seen five times, or more often if they are few.
_POSTS_OF_A_LANGUAGE = 10  # With this many, a new language counts as one that the model can read.


def tune(examples: Sequence[Example], network: bytes | None = None) -> bytes:
    """Return the network that comes of teaching these posts to another, or to the shipped one."""
    network = network or SHIPPED.read_bytes()
    before = MultilingualModel(network)
    languages = [found.code for found in LanguageClassifier().detect([example.text for example in examples])]
    posts = [*map(_marked, examples, languages)]
    new = [targets_of(post, before.vocabulary.split(post.text)) for post in posts]
    new *= max(_ROUNDS, _LEAST_VIEWS // len(new))

    texts: list[str] = json.loads(REHEARSAL.read_bytes())
    chosen = map(before.predict, random.Random(0).sample(texts, min(len(texts), len(new))))
    old = [Targets(said.pieces, said.post, said.each_piece) for said in chosen]
    old *= round(len(new) / len(old))

    tuned = from_onnx(network)
    for _ in fit(tuned, new + old, before.vocabulary, _LEARNING_RATE):
        pass
    taught = {code for code, count in Counter(languages).items() if count >= _POSTS_OF_A_LANGUAGE}
    return to_onnx(tuned, before.languages | taught)


def _marked(example: Example, language: str) -> MarkedPost:
    post = MarkedPost(example.text, language, {"report": example.report}, weight=example.weight)
    if example.report:
        post.answers |= {"level": example.level, "incident": example.incident}
        if example.status:
            post.answers["status"] = example.status
        if example.places is not None:
            post.places = find_places(example.text, [(place.text, place.role) for place in example.places])
    return post
