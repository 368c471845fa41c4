from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO, Literal, get_args

import click

from ...app.settings import Settings
from ...app.system import System
from ...consumers.files import CasFolder, LineWriter
from ...pipeline.components import Consumer
from ...reader.queue import BatchReader
from ..options import ANNOTATING, Inputs, configured, input_options
from ..terminal import data_output, report_pipeline, report_skipped, wait_with_bar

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
    with data_output() as output, System(settings) as system:
        recordings = inputs.open(system.timezone)
        consumers = [*system.open_consumers(to), system.own(_writer(format, folder, output))]
        pipeline = system.open_pipeline(BatchReader(recordings.in_file_order()), consumers, ray=ray)
        with system.running(lambda: (pipeline(), system.stop.set())):
            # A bar would be in the way of lines that go to the same terminal.
            finished = wait_with_bar(
                system.stop, bool, lambda: system.stats.read, recordings.progress, bar=not output.isatty()
            )
    report_skipped(recordings.skipped)
    report_pipeline(system)
    if not finished:
        raise KeyboardInterrupt


def _writer(format: Format, folder: Path | None, output: BinaryIO) -> Consumer:
    if format == "jsonl":
        if folder:
            raise click.UsageError("--output is for --format xmi or cas-json. For JSON Lines, write > FILE.")
        return LineWriter(output)
    return CasFolder(folder, format) if folder else LineWriter(output, format)
