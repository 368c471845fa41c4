import sys
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO, Literal, get_args

import click

from ...app.consumers import consumers_at
from ...app.settings import Settings
from ...app.system import Parts
from ...consumers.lines import LineWriter
from ...pipeline.components import Consumer
from ...reader.queue import BatchReader
from ..background import running
from ..inputs import Inputs, input_options
from ..main import INTERRUPTED
from ..options import ANNOTATING, configured
from ..stdout import data_output
from ..terminal import report, report_skipped, watch

Format = Literal["jsonl", "xmi", "cas-json"]


@click.command()
@input_options
@click.option(
    "--format", type=click.Choice(get_args(Format)), default="jsonl", help="JSON Lines, or a UIMA CAS for each post."
)
@click.option(
    "--output", "folder", type=click.Path(file_okay=False, path_type=Path), help="A new folder, for a file a CAS."
)
@click.option("--to", multiple=True, metavar="URL", help="Also send results here, as to opensearch://HOST/INDEX.")
@click.option("--ray", metavar="ADDRESS", help="Annotate on this Ray cluster: HOST:PORT, or auto.")
@configured(*ANNOTATING)
def annotate(
    inputs: Inputs, format: Format, folder: Path | None, to: Sequence[str], ray: str | None, settings: Settings
) -> None:
    """Print what each post says, as a JSON line, in the order of the files. - is standard input."""
    with data_output() as output, Parts(settings) as parts:
        recordings = inputs.open(parts.timezone)
        consumers = [*consumers_at(parts, to), parts.own(_writer(format, folder, output))]
        pipeline = parts.pipeline(BatchReader(recordings.in_file_order()), consumers, ray=ray)
        with running(parts.stop, lambda: (pipeline(), parts.stop.set())):
            # A bar would be in the way of lines that go to the same terminal.
            finished = watch(parts.stop, bool, lambda: parts.stats.read, recordings.progress, bar=not output.isatty())
    report_skipped(recordings.skipped)
    report(parts.stats, parts.region)
    if not finished:
        sys.exit(INTERRUPTED)


def _writer(format: Format, folder: Path | None, output: BinaryIO) -> Consumer:
    if format == "jsonl":
        if folder:
            raise click.UsageError("--output is for --format xmi or cas-json. For JSON Lines, write > FILE.")
        return LineWriter(output)
    from ...consumers.cases import CasFolder, CasLines

    return CasFolder(folder, format) if folder else CasLines(output, format)
