"""Triggers: streams that the clock sends to."""

from ..errors import Mistake
from ..language.tree import TriggerDefinition
from ..runtime.cron import Cron
from .channels import Channel
from .state import LATE, Home


def write_trigger(home: Home, definition: TriggerDefinition, channel: Channel) -> None:
    when, timer = definition.when, home.timer(LATE)  # Like any event, it comes after what else is due at its time.
    if isinstance(when, int):
        following = f"now + {when}"
    elif when.strip().lower() == "start":
        following = None
    else:
        try:
            following = f"{home.code.constant(Cron(when), 'cron')}.after(now)"
        except ValueError as error:
            raise Mistake(definition.at, f"'{when}' is neither 'start' nor a cron expression: {error}") from None
    with home.on_start(reads_clock=True):
        timer.set(following or "now")
    with timer.handler():
        if following:
            timer.set(following)
        channel.many("[(now, now)]")
