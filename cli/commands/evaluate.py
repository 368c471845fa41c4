from pathlib import Path

import click
import msgspec

from ...annotators.learning.examples import read_examples
from ...annotators.learning.scores import Pair, differences, scores
from ...app.flows import open_flow, open_region
from ...app.settings import Settings
from ...model.posts import Post
from ...pipeline.cas import Cas, to_annotated_post
from ..options import configured
from .train import labelled_argument

_BATCH = 500


@click.command()
@labelled_argument
@click.option("--errors", is_flag=True, help="Print each post that is read wrongly, as a JSON line, and no scores.")
@configured("region", "aliases", "models")
def evaluate(labelled: tuple[Path, ...], errors: bool, settings: Settings) -> None:
    """Score the annotators on labelled posts. Only posts that they were not trained on give a fair score.

    LABELLED is as for `roadpulse train`.
    """
    examples = [example for path in labelled for example in read_examples(path)]
    region = open_region(settings)
    flow = open_flow(settings, region)
    pairs: list[Pair] = []
    for start in range(0, len(examples), _BATCH):
        some = examples[start : start + _BATCH]
        batch = flow.process([Cas(Post(id="labelled", text=example.text)) for example in some]).batch
        pairs += zip(some, map(to_annotated_post, batch), strict=True)
    flow.close()

    if errors:
        for example, line in pairs:
            if wrong := differences(example, line):
                click.echo(msgspec.json.encode({"id": example.id, "text": example.text, **wrong}))
    else:
        click.echo(f"{'posts':22}{len(pairs)}")
        for name, value in scores(pairs, located=region is not None).items():
            click.echo(f"{name:22}{value:.3f}")
