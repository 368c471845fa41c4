import math
import sys
from collections.abc import Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import click
import msgspec
from msgspec.structs import replace

from ...app.consumers import consumers_at
from ...app.settings import Settings
from ...app.system import Parts
from ...desk.desk import Changes
from ...desk.notifications import Notifier
from ...reader.publisher import Publisher
from ...reader.recordings import Recordings
from ...reader.replay import Replay
from ..background import running, wait
from ..desks import new_site, open_dashboard, open_desk, report_desk
from ..inputs import Inputs, input_options
from ..main import INTERRUPTED
from ..options import ANNOTATING, SERVING, configured, given, speed_option, via_option
from ..queues import open_queue
from ..stdout import data_output
from ..terminal import report, report_skipped, say, watch
from ..via import connect_via


@click.command()
@input_options
@speed_option
@click.option("--no-serve", is_flag=True, help="Print alerts as JSON Lines and exit, with no dashboard.")
@click.option("--to", multiple=True, metavar="URL", help="Also send results here, as to opensearch://HOST/INDEX.")
@click.option("--notify", is_flag=True, help="Send the alerts to the [[notify]] targets of roadpulse.toml.")
@via_option
@configured(*ANNOTATING, *SERVING, "broker")
def replay(
    inputs: Inputs, speed: float | None, no_serve: bool, to: Sequence[str], notify: bool, via: str, settings: Settings
) -> None:
    """Run recorded posts through the whole pipeline, in the order of their times.

    With no --speed, the map plays ten minutes a second and hurries through silences, and --no-serve goes at
    full speed. The speed changes no alert. A store or a broker is used only if it is named on the command line.
    """
    if notify and not settings.notify:
        raise click.UsageError("--notify needs a [[notify]] table in roadpulse.toml. `roadpulse init -` shows one.")
    settings = settings if notify else replace(settings, notify=())
    with Parts(settings if given("broker") else replace(settings, broker=None)) as parts:
        pace = Replay(speed or (math.inf if no_serve else None))
        source = ", ".join(Path(name).name for name in inputs.files[:3]) or "a query"
        play(parts, inputs.open(parts.timezone), pace, via=via, source=None if no_serve else source, to=to)


def play(
    parts: Parts,
    recordings: Recordings,
    pace: Replay,
    *,
    via: str,
    source: str | None,
    invented: bool = False,
    to: Sequence[str] = (),
) -> None:
    """`source` is what the dashboard calls the posts. With none, alerts are printed and nothing is served."""
    output = parts.enter_context(data_output())
    if not given("store"):
        folder = parts.enter_context(TemporaryDirectory(prefix="roadpulse-"))
        parts.settings = replace(parts.settings, store=Path(folder, "replay.db"))
    desk = open_desk(parts, live=False)
    batches = recordings.in_time_order()
    batches = chain(list(islice(batches, 1)), batches)  # This reads and sorts them all, so a bad file stops us here.
    broker = parts.settings.broker
    outlet, reader = open_queue(parts, broker and broker.for_replay(), patient=False)
    publisher = Publisher(outlet)
    to_desk = parts.enter_context(connect_via(via, desk, stop=parts.stop))
    pipeline = parts.pipeline(reader, [to_desk, *consumers_at(parts, to)])
    if source is None:
        desk.watch(partial(_print_alerts, output))
    else:
        site = new_site(parts, desk)
        site.source, site.invented, site.stats = source, invented, parts.stats
        site.replay, site.span = pace, recordings.span
        open_dashboard(parts, site)

    def finished() -> bool:
        played = pace.finished and parts.stats.read >= pace.posts and desk.has_had(publisher.run, publisher.count)
        return played and parts.owned(Notifier).caught_up()

    with running(parts.stop, pipeline, partial(pace.play, batches, publisher, parts.stop)):
        ended = watch(
            parts.stop, finished, lambda: parts.stats.read, lambda: parts.stats.read / (recordings.count or 1)
        )
        if parts.stop.is_set():
            return  # A part has failed, and says why as it is closed.
        report_skipped(recordings.skipped)
        report(parts.stats, parts.region, {"desk": desk.seconds})
        report_desk(desk)
        if source and ended:
            say("The replay is over. The map stays up until Ctrl-C.")
            wait(parts.stop)
    if not (ended or source):
        sys.exit(INTERRUPTED)


def _print_alerts(output: BinaryIO, changes: Changes) -> None:
    if changes.alerts and not changes.whole:
        output.write(msgspec.json.Encoder().encode_lines(changes.alerts))
        output.flush()
