import sys

import click

from ..consumers.lines import LineWriter
from ..reader.batches import BatchReader
from .background import running
from .inputs import Inputs, input_options
from .options import ANNOTATING, configured
from .parts import Parts
from .progress import INTERRUPTED, report, report_skipped, watch
from .settings import Settings


@click.command()
@input_options
@configured(*ANNOTATING)
def annotate(inputs: Inputs, settings: Settings) -> None:
    """Print what each post says, as a JSON line, in the order of the files. - is standard input."""
    with Parts(settings) as parts:
        recordings = inputs.open(parts.timezone)
        pipeline = parts.pipeline(BatchReader(recordings.in_file_order()), [LineWriter(sys.stdout.buffer)])
        with running(parts.stop, lambda: (pipeline(), parts.stop.set())):
            # A bar would be in the way of lines that go to the same terminal.
            finished = watch(
                parts.stop, bool, lambda: parts.tally.read, recordings.progress, bar=not sys.stdout.isatty()
            )
    report_skipped(recordings.skipped)
    report(parts.tally, parts.region)
    if not finished:
        sys.exit(INTERRUPTED)
