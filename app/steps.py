"""From a name in the flow, and its table, to a pool of that annotator."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from msgspec import structs

from ..annotators.plugins import python
from ..annotators.plugins.plugin import ErrorThreshold, Plugin
from ..annotators.plugins.program import Framing, Program
from ..annotators.region import Region
from ..pipeline.chain import Chain
from ..pipeline.components import Annotator
from ..pipeline.errors import SetupError
from ..pipeline.pool import Pool
from ..transport.broker.settings import Broker
from .flow_settings import TRAFFIC, AnnotatorSettings, names_in
from .settings import Settings

_REMOTE_POOL = 8
_MAX_ERRORS = 10


def open_step(name: str, settings: Settings, region: Region | None) -> Pool:
    table = settings.annotators.get(name, AnnotatorSettings())
    if name == TRAFFIC and not table.broker:
        from ..annotators.traffic import traffic

        others = {*names_in(settings.pipeline.flow or ()), *settings.annotators} - {TRAFFIC}
        tables = [settings.annotators.get(other, AnnotatorSettings()) for other in others]
        doc = any(not other.given("spacy", "command", "broker") for other in tables)  # Only Python code can see it.
        return Pool(lambda: Chain(name, traffic(region, settings.pipeline.models, doc=doc)))
    make, threshold = _maker(name, table, settings), _threshold(name, table)
    size = table.pool or (_REMOTE_POOL if table.broker else 1)
    return Pool(lambda: Chain(name, [Plugin(make(), table.fields, threshold)]), size, table.start)


def broker_of(name: str, settings: Settings) -> Broker | None:
    broker = settings.annotators.get(name, AnnotatorSettings()).broker
    if isinstance(broker, Broker) and broker.ca_file:
        return structs.replace(broker, ca_file=str(_folder(settings) / Path(broker.ca_file).expanduser()))
    return Broker(broker) if isinstance(broker, str) else broker


def _maker(name: str, table: AnnotatorSettings, settings: Settings) -> Callable[[], Annotator]:
    folder, options, limits = _folder(settings), table.options or {}, table.given("timeout", "retries")
    if broker := broker_of(name, settings):
        from ..pipeline.scaling.remote import RemoteAnnotator

        remote = RemoteAnnotator(name, broker, **limits)
        return lambda: remote
    if table.command:
        framing = Framing(**table.given("input", "reply", "input_end", "output_end"))
        start = partial(Program, table.command, framing, folder=folder, **limits)
        return lambda: python.FunctionAnnotator(name, program := start(), program.close)
    if table.spacy:
        return partial(python.load_spacy, name, table.spacy, options, folder)
    if not (table.python or ":" in name or name in python.installed()):
        known = dict.fromkeys([TRAFFIC, *python.installed(), *(each for each in settings.annotators if each != name)])
        raise SetupError(
            f"There is no annotator {name!r}. Choose from {', '.join(known)}, or give it a table "
            f"[annotators.{name}] with one of python, spacy, command and broker."
        )
    return partial(python.load, name, table.python or name, options, folder)


def _threshold(name: str, table: AnnotatorSettings) -> ErrorThreshold | None:
    """A service that is away would have every post set aside, so a remote annotator always has one."""
    if not table.given("max_errors", "on_errors", "broker"):
        return None
    action = table.on_errors or "stop"
    return ErrorThreshold(name, table.max_errors or (1 if action == "skip" else _MAX_ERRORS), action)


def _folder(settings: Settings) -> Path:
    return settings.pipeline.folder or Path()
