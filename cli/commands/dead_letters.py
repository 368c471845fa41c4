import click
import msgspec

from ...app.settings import Settings
from ...model.errors import BrokerError
from ...reader.activemq.dead_letters import SHOWN, letters, remove
from ...transport.broker.settings import Broker
from ..main import say
from ..options import configured

_ids = click.argument("ids", nargs=-1, metavar="[ID]...")
_every = click.option("--all", "every", is_flag=True, help="Every dead letter.")


@click.group("dead-letters")
def dead_letters() -> None:
    """List or retry the messages that could not be processed."""


@dead_letters.command("list")
@configured("broker")
def show(settings: Settings) -> None:
    """Print each dead letter and its reason, as a JSON line."""
    broker = settings.broker or Broker()
    count = 0
    for letter in letters(broker):
        click.echo(msgspec.json.encode(letter))
        count += 1
    more = " There may be more: raise the broker's maxBrowsePageSize to see them." if count == SHOWN else ""
    say(f"{_counted(count)} on {broker.dead_letters}.{more}")


@dead_letters.command()
@_ids
@_every
@configured("broker")
def retry(ids: tuple[str, ...], every: bool, settings: Settings) -> None:
    """Send dead letters to the workers again."""
    _remove(settings, ids, every, retry=True)


@dead_letters.command()
@_ids
@_every
@configured("broker")
def drop(ids: tuple[str, ...], every: bool, settings: Settings) -> None:
    """Delete dead letters for good."""
    _remove(settings, ids, every, retry=False)


def _remove(settings: Settings, ids: tuple[str, ...], every: bool, *, retry: bool) -> None:
    if bool(ids) == every:
        raise click.UsageError("Give either ids from `roadpulse dead-letters list`, or --all.")
    removed = remove(settings.broker or Broker(), None if every else set(ids), retry=retry)
    say(f"{_counted(len(removed))} {'sent again' if retry else 'deleted'}.")
    if unknown := sorted(set(ids).difference(removed)):
        raise BrokerError(f"No dead letter has the id {' or '.join(unknown)}. `roadpulse dead-letters list` has ids.")


def _counted(count: int) -> str:
    return f"{count:,} dead letter{'' if count == 1 else 's'}"
