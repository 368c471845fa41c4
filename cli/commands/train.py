import logging
from importlib.util import find_spec
from pathlib import Path

import click

from ...annotators.learning.examples import PostText, read_lines
from ...app.flows import open_region
from ...app.labelled import read_labelled
from ...app.settings import Settings
from ...pipeline.errors import InputError, SetupError
from ..options import EXISTING_FILE, FILE, configured

log = logging.getLogger(__name__)

labelled_argument = click.argument("labelled", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))


@click.command()
@labelled_argument
@click.option("-o", "--out", type=FILE, required=True, help="The file of models to write, for --models.")
@click.option("--from-scratch", is_flag=True, help="Start from nothing, not from the shipped models or --models.")
@click.option(
    "--background", type=EXISTING_FILE, multiple=True, help="Unlabelled posts, to learn which words are common."
)
@click.option("--multilingual", is_flag=True, help="Tune the multilingual model too. It needs the train extra.")
@configured("region", "aliases", "models")
def train(
    labelled: tuple[Path, ...],
    out: Path,
    from_scratch: bool,
    background: tuple[Path, ...],
    multilingual: bool,
    settings: Settings,
) -> None:
    """Train the annotators on labelled posts.

    LABELLED is corrected output of `annotate` or `export`, as JSON Lines or CSV; a folder with posts.jsonl and
    labels.jsonl; or a store, whose dismissed reports are learnt as no reports.
    """
    from ...annotators.english.models import SHIPPED, Models
    from ...annotators.english.tokens import count_usage
    from ...annotators.learning import trainer

    if multilingual and not all(map(find_spec, ("torch", "onnx"))):
        raise SetupError("--multilingual needs PyTorch and ONNX. In roadpulse's folder, run: pip install '.[train]'")
    if not out.parent.is_dir():
        raise click.BadParameter(f"there is no folder {out.parent}.", param_hint="--out")
    if out.exists() and out.stat().st_size:
        try:
            Models.load(out)
        except SetupError as error:
            raise click.BadParameter(
                f"{out} exists, and is not models. Name another file.", param_hint="--out"
            ) from error
    examples = [example for path in labelled for example in read_labelled(path) if example.report is not None]
    if not examples:
        raise InputError('These posts have only a "point", which is for `evaluate`. Training needs "report".')

    region = open_region(settings)
    models = Models.blank() if from_scratch else Models.load(settings.pipeline.models or SHIPPED)
    models.usage = count_usage(post.text for path in background for post in read_lines(path, PostText)) | models.usage
    log.info("Training on %s posts.", f"{len(examples):,}")
    trainer.train(models, examples, region.matches if region else None)
    if multilingual:
        from ...annotators.multilingual.training.tuning import tune

        log.info("Tuning the multilingual model.")
        models.network = tune(examples, models.network)
    else:
        _advise_on_languages([example.text for example in examples])
    models.save(out)
    log.info("Done. Use the models with --models %s", out)


def _advise_on_languages(texts: list[str]) -> None:
    from ...annotators.multilingual.language import ENGLISH, UNDETERMINED, LanguageClassifier

    if foreign := sum(found.code not in (ENGLISH, UNDETERMINED) for found in LanguageClassifier().detect(texts)):
        log.warning(
            "%s of the posts are not in English, and the multilingual model reads those first. "
            "To tune it too, add --multilingual.",
            f"{foreign:,}",
        )
