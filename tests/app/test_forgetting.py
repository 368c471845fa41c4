from contextlib import closing

from roadpulse.app.forgetting import Screen, forget_elsewhere, note_whereabouts
from roadpulse.app.settings import Settings
from roadpulse.model.posts import Post, tick
from roadpulse.reader.formats.changes import post_deletion
from roadpulse.store import forgetting
from roadpulse.store.database import Store
from tests.recorded import at

NOON = at(2025, 3, 4, 12)


def post(key, author, text="Jam", **more):
    return Post(id=key, created_at=NOON, author=author, text=text, source="x", **more)


def test_what_is_forgotten_is_not_published_even_if_it_had_not_yet_come(tmp_path):
    settings, queued = Settings(store=tmp_path / "desk.db"), "1900000000000000001"
    with closing(Store(settings.store)) as store, store.write() as db:
        forgetting.forget(db, author="Ann")
        forgetting.forget(db, post_id=queued)
    held = [
        post("1", "ann"),
        post("2", "bob", "RT @ann: Jam"),
        post(queued, "bob"),
        post("3", "cy", original_id=queued),
    ]
    kept = [post("4", "bob"), post_deletion("x", queued, NOON)]
    assert Screen(settings)(held + kept) == kept


def test_with_no_store_a_publisher_remembers_ids_until_their_deletion_is_safe(tmp_path):
    (settings := Settings(store=tmp_path / "elsewhere.db")).cursors.mkdir()
    screen = Screen(settings)
    screen([post("1", "ann"), post("3", "bob", original_id="2"), tick(NOON)])
    screen([post_deletion("x", "1", NOON)])
    assert (Screen(settings).stored_ids("x"), Screen(settings).stored_ids("bluesky")) == (["1", "2", "3"], [])
    screen([tick(NOON)])
    assert Screen(settings).stored_ids("x") == ["2", "3"]


def test_a_recording_that_was_moved_is_named_as_not_reached(tmp_path):
    settings = Settings(store=tmp_path / "desk.db")
    note_whereabouts(settings, str(tmp_path / "gone.jsonl"))
    with closing(Store(settings.store)) as store:
        erased, unreached = forget_elsewhere(settings, store, None, "ann")
    assert (erased, unreached[0]) == ([], f"Not reached: {tmp_path / 'gone.jsonl'}. No such file or directory.")
