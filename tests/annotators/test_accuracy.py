"""The shipped linear models, on posts that they were never trained on."""

from itertools import product
from pathlib import Path

import msgspec
import pytest

from roadpulse.annotators.english.models import Models
from roadpulse.annotators.learning.examples import Example, LabelledPlace
from roadpulse.annotators.learning.scores import scores
from roadpulse.annotators.learning.trainer import train
from roadpulse.annotators.traffic import english_steps
from roadpulse.model.posts import Post
from roadpulse.pipeline.cas import Cas, to_annotated_post
from training.generate import invent, read_prose

UNSEEN = [msgspec.convert(post, Example) for post in read_prose(Path(__file__).with_name("unseen-english.txt"))]
FLOORS = {"report_f1": 0.95, "level_band_accuracy": 0.92, "incident_f1": 0.92, "status_accuracy": 0.95, "place_f1": 0.9}


def figures_of(models):
    batch = [Cas(Post(id="1", text=example.text)) for example in UNSEEN]
    for annotator in english_steps(models, None):
        annotator.process(batch)
    return scores(list(zip(UNSEEN, map(to_annotated_post, batch), strict=True)), located=False)


def test_training_on_one_sided_posts_in_another_language_costs_little_english():
    models = Models.load()
    before = figures_of(models)
    towns = "Köln", "Bonn", "Essen", "Mainz", "Trier", "Ulm"
    examples = []
    for names in product(towns, [f"A{number}" for number in range(20)]):
        text, places = "@polizei Unfall in {} auf der {}, 3 km Stau!".format(*names), [*map(LabelledPlace, names)]
        examples.append(Example(text, report=True, level="heavy", incident="accident", places=places))
    train(models, examples)
    assert figures_of(models) == pytest.approx(before, abs=0.025)


def test_english_is_read_at_least_this_well():
    figures = figures_of(Models.load())
    assert {name: figures[name] for name, floor in FLOORS.items() if figures[name] < floor} == {}
    assert figures["level_reversed"] == 0


def test_the_unseen_posts_are_not_among_the_training_posts():
    assert {example.text.lower() for example in UNSEEN}.isdisjoint(post["text"].lower() for post in invent())
