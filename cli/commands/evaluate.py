from pathlib import Path

import click
import msgspec

from ...annotators.learning.scores import differences, scores
from ...app.labelled import read_labelled
from ...app.library import PostAnnotator
from ...app.settings import Settings, with_options
from ..options import configured
from .train import labelled_argument


@click.command()
@labelled_argument
@click.option("--errors", is_flag=True, help="Print each post that is read wrongly, as a JSON line, and no scores.")
@configured("region", "aliases", "models", "words", "effort")
def evaluate(labelled: tuple[Path, ...], errors: bool, settings: Settings) -> None:
    """Score the annotators on labelled posts. Only posts that they were not trained on give a fair score.

    LABELLED is as for `roadpulse train`.
    """
    examples = [example for path in labelled for example in read_labelled(path)]
    with PostAnnotator(with_options(settings, workers=1)) as read:
        pairs = list(zip(examples, read.pipe(example.text for example in examples), strict=True))

    if errors:
        for example, line in pairs:
            if wrong := differences(example, line):
                click.echo(msgspec.json.encode({"id": example.id, "text": example.text, **wrong}))
    else:
        click.echo(f"{'posts':22}{len(pairs)}")
        for name, value in scores(pairs, located=read.region is not None).items():
            click.echo(f"{name:22}{value:.3f}")
