"""What an operator can do to an incident. Each function changes the store, and returns the action that it recorded.

Run them through `Desk.act`, which then works out the incidents that the action names.
"""

from collections.abc import Sequence
from hashlib import blake2b
from typing import Literal

from msgspec.structs import replace

from ...model.errors import NotFoundError, RoadpulseError
from ...model.incidents import ACTIVE, Action, TrackedIncident
from ...model.times import from_ms
from ...store import incidents, posts
from ...store.sql import EACH, Db, listed

MAX_NOTE = 2000

_ALLOWED = {"confirm": (*ACTIVE, "planned"), "close": (*ACTIVE, "planned"), "reopen": ("cleared", "expired")}


def change_status(db: Db, clock: int, name: str, kind: Literal["confirm", "close", "reopen"]) -> Action:
    if (status := incidents.by_id(db, name).status) not in _ALLOWED[kind]:
        raise RoadpulseError(f"That incident is {status}, so there is nothing to {kind}.")
    return incidents.add_action(db, Action(incident=name, kind=kind, time=from_ms(clock)))


def add_note(db: Db, clock: int, name: str, note: str) -> Action:
    incidents.by_id(db, name)
    if not 0 < len(note := note.strip()) <= MAX_NOTE:
        raise RoadpulseError(f"A note has 1 to {MAX_NOTE:,} characters.")
    return incidents.add_action(db, Action(incident=name, kind="note", time=from_ms(clock), note=note))


def merge(db: Db, clock: int, name: str, into: str) -> Action:
    """Give all of an incident's posts to another. What was announced of either counts for both."""
    one, other = _with_posts(db, name), _with_posts(db, into)
    if name == into or (one.type == "jam") != (other.type == "jam"):
        raise RoadpulseError("Choose two different incidents that are both jams, or both not.")
    keys = incidents.merge(db, name, into)
    return incidents.add_action(db, Action(incident=name, kind="merge", time=from_ms(clock), other=into), keys)


def split(db: Db, clock: int, name: str, post_ids: Sequence[str]) -> Action:
    """Make a new incident of some of an incident's posts. The action's `other` is its id."""
    incident, links = _with_posts(db, name), incidents.links(db, "incident", [name])
    keys = set(posts.keys_of(db, post_ids)) & {link.post for link in links}
    sides = {link.post in keys for link in links if link.claim != "ended"}
    if len(sides) < 2 or not set(post_ids) <= set(incident.posts):
        raise RoadpulseError("Choose some of the incident's own reports, and leave it at least one.")
    (number,) = db.execute("SELECT count(*) FROM actions WHERE incident = ?", (name,)).fetchone()
    new = name[:8] + blake2b(f"{name} {number}".encode(), digest_size=5).hexdigest()
    incidents.save(db, [replace(incident, id=new)])
    incidents.move_links(db, keys, name, new)
    return incidents.add_action(db, Action(incident=name, kind="split", time=from_ms(clock), other=new), keys)


def undo(db: Db, clock: int, action_id: int) -> Action:
    if not (found := incidents.actions(db, "id", action_id)):
        raise NotFoundError("The store has no action with that id.")
    action, _, keys = found[0]
    if action.undone:
        raise RoadpulseError("That has been undone already.")
    if action.kind == "enter":
        db.execute(f"UPDATE posts SET dismissed = 1 WHERE key IN {EACH}", (listed(keys),))
    elif action.other and action.kind == "merge":
        incidents.move_links(db, keys, _with_posts(db, action.other).id, action.incident)
    elif action.other:  # Reports that have joined the part that was split off go back too.
        incidents.merge(db, _with_posts(db, action.other).id, _with_posts(db, action.incident).id)
    db.execute("UPDATE actions SET undone = 1 WHERE id = ?", (action_id,))
    return replace(action, undone=True)


def _with_posts(db: Db, name: str) -> TrackedIncident:
    if (incident := incidents.by_id(db, name)).status == "merged":
        raise RoadpulseError(f"The incident {name} has been merged into {incident.merged_into}. Undo that first.")
    return incident
