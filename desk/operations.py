"""What an operator changes on a running desk. Each change is one transaction, with the incidents that it affects."""

import secrets
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from ..model.annotated import AnnotatedPost, Spot
from ..model.envelopes import Envelope, to_line
from ..model.errors import RoadpulseError
from ..model.incidents import Action, IncidentType
from ..model.times import from_ms
from ..store import corrections, forgetting, inbox, incidents, posts, state
from ..store.sql import Db
from . import recovery
from .incidents import revision
from .processor import Processor
from .rules import rulebook
from .trust import Trust


def correct(processor: Processor, correction: Callable[..., Sequence[int]], *arguments: object) -> Sequence[int]:
    """Make a correction. If a post of it is recent, the rules are fed again as if it had always held."""
    progress = processor.progress

    def change(db: Db) -> tuple[Sequence[int], int | None]:
        keys, recent = correction(db, *arguments), recovery.recent(db, processor.rules, progress.clock)
        changed = correction in (corrections.move, corrections.relocate)
        revision.retrack(db, processor.rules.tracker, keys, progress.post_clock, changed=changed)
        if first := min((key for key in keys if key > recent.post), default=None):
            state.drop_checkpoints(db, with_post=first)
        return keys, first

    return processor.revise(change, rebuild=lambda done: done[1] is not None)[0]


def act(processor: Processor, action: Callable[..., Action], *arguments: object) -> Action:
    def change(db: Db) -> Action:
        done = action(db, clock := processor.progress.post_clock, *arguments)
        revision.rework(db, processor.rules.tracker, filter(None, [done.incident, done.other]), clock)
        return done

    return processor.revise(change)


def enter(
    processor: Processor, time: int, type: IncidentType, spot: Spot, text: str, *, direction: str | None, planned: bool
) -> Action:
    """Send a post from the desk's own staff through the rules. A jam is heavy unless the spot has another level."""
    level = (spot.level or "heavy") if type == "jam" else None
    if level in ("clear", "light"):
        raise RoadpulseError("A jam is moderate, heavy or a standstill.")
    post = AnnotatedPost(
        id=f"desk-{secrets.token_hex(6)}",
        created_at=from_ms(time),
        text=text.strip() or processor.rules.language.describe(type, replace(spot, level=level)),
        source="staff",
        report=True,
        confidence=1.0,
        planned=planned,
        status="planned" if planned else "now",
        level=level,
        incident=None if type == "jam" else type,
        direction=direction,
        locations=[replace(spot, level=level)],
    )
    processor.process(dict(enumerate(inbox.deliveries([Envelope("", 0, 0, time, to_line(post))], time))))

    def record(db: Db) -> Action:
        link, *_ = incidents.links(db, "post", posts.keys_of(db, [post.id]))
        return incidents.add_action(db, Action(incident=link.incident, kind="enter", time=from_ms(time)), [link.post])

    return processor.revise(record)


def forget(db: Db, trust: Trust, **whom: str | None) -> int:
    """Delete a post or an author, and work out their incidents again. Return how many posts went.

    It needs no desk. One that is running must be reloaded afterwards.
    """
    gone = forgetting.forget(db, **whom)
    tracker, clock = revision.load_tracker(db, trust), state.progress(db).post_clock
    revision.rework(db, tracker, gone.incidents, clock)
    rulebook.save_reviewed(db, None)
    return gone.posts
