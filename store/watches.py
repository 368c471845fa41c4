"""The stored watches."""

from msgspec import json
from msgspec.structs import replace

from ..model.errors import NotFoundError, RoadpulseError
from ..model.watches import Watch, watch_id
from .sql import Db

MOST = 200


def each(db: Db) -> list[Watch]:
    """Return all watches, in the order of their ids."""
    return [json.decode(watch, type=Watch) for (watch,) in db.execute("SELECT watch FROM watches ORDER BY id")]


def get(db: Db, name: str) -> Watch:
    """Return the watch with this id, name or key."""
    if not (found := _find(db, name)):
        names = ", ".join(name for (name,) in db.execute("SELECT id FROM watches ORDER BY id LIMIT 20"))
        hint = f"There are: {names}." if names else "Make one on the dashboard, or with `roadpulse watch add`."
        raise NotFoundError(f"There is no watch {name[:100]!r}. {hint}")
    return found


def is_key(db: Db, text: str) -> bool:
    return db.execute("SELECT 1 FROM watches WHERE key = ?", (text,)).fetchone() is not None


def save(db: Db, watch: Watch, *, is_new: bool) -> None:
    """Store a new watch, or replace the one with its id. No two may go by the same name."""
    if (namesake := _find(db, watch.name)) and (is_new or namesake.id != watch.id):
        raise RoadpulseError(f"The watch {namesake.name!r} already goes by that name. Choose another.")
    if is_new and is_key(db, watch.key):
        raise RoadpulseError("Another watch has that key. Leave it out to get a new one.")
    if is_new and db.execute("SELECT count(*) FROM watches").fetchone()[0] >= MOST:
        raise RoadpulseError(f"A store holds {MOST} watches at most. Remove one first.")
    row = watch.id, watch_id(watch.name), watch.key, json.encode(watch).decode()
    db.execute("REPLACE INTO watches VALUES (?, ?, ?, ?)", row)


def change(db: Db, name: str, watch: Watch) -> Watch:
    """Put a watch in the place of the one with this name. It takes over its id and its key, so links go on working."""
    old = get(db, name)
    save(db, watch := replace(watch, id=old.id, key=old.key), is_new=False)
    return watch


def remove(db: Db, name: str) -> Watch:
    watch = get(db, name)
    db.execute("DELETE FROM watches WHERE id = ?", (watch.id,))
    return watch


def _find(db: Db, name: str) -> Watch | None:
    row = db.execute("SELECT watch FROM watches WHERE ? IN (id, name, key)", (watch_id(name),)).fetchone()
    return json.decode(row[0], type=Watch) if row else None
