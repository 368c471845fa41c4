import sys
from contextlib import redirect_stdout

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
@click.option("--ray", metavar="ADDRESS", help="Annotate on this Ray cluster: HOST:PORT, or auto.")
@configured(*ANNOTATING)
def annotate(inputs: Inputs, ray: str | None, settings: Settings) -> None:
    """Print what each post says, as a JSON line, in the order of the files. - is standard input."""
    output = sys.stdout
    with redirect_stdout(sys.stderr), Parts(settings) as parts:  # What an annotator prints is a message, not data.
        recordings = inputs.open(parts.timezone)
        pipeline = parts.pipeline(BatchReader(recordings.in_file_order()), [LineWriter(output.buffer)], ray=ray)
        with running(parts.stop, lambda: (pipeline(), parts.stop.set())):
            # A bar would be in the way of lines that go to the same terminal.
            finished = watch(parts.stop, bool, lambda: parts.tally.read, recordings.progress, bar=not output.isatty())
    report_skipped(recordings.skipped)
    report(parts.tally, parts.region)
    if not finished:
        sys.exit(INTERRUPTED)
