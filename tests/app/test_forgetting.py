import socket
from contextlib import closing

import pytest

from roadpulse.app.forgetting import forget_everywhere, note_whereabouts
from roadpulse.app.screen import Screen
from roadpulse.app.settings import Settings
from roadpulse.model.errors import RoadpulseError
from roadpulse.model.posts import Post, tick
from roadpulse.pipeline.pool import in_thread
from roadpulse.reader.formats.changes import post_deletion
from roadpulse.reader.live.recorder import Recorder
from roadpulse.store import forgetting
from roadpulse.store.database import Store
from roadpulse.transport.broker.settings import PASSWORD, Broker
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
        outcome = forget_everywhere(settings, store, lambda: 0, None, "ann")
    assert outcome.erased == []
    assert outcome.unreached[0] == f"Not reached: {tmp_path / 'gone.jsonl'}. No such file or directory."


def test_a_recording_is_erased_only_once_the_store_has_agreed_and_holds_more_posts_back(tmp_path):
    def refuse():
        raise RoadpulseError("Name another author.")

    def forget_as_one_more_comes():
        recorder.append([post("2", "ann")])
        return 0

    settings, recorder = Settings(store=tmp_path / "desk.db"), Recorder(tmp_path / "heard.jsonl")
    recorder.append([post("1", "ann")])
    note_whereabouts(settings, str(recorder.path))
    with closing(Store(settings.store)) as store:
        with pytest.raises(RoadpulseError, match="another author"):
            forget_everywhere(settings, store, refuse, None, "ann")
        outcome = forget_everywhere(settings, store, forget_as_one_more_comes, None, "ann")
    assert outcome.erased == [f"Lines erased in {recorder.path}: 2."]


def test_an_earlier_broker_is_not_given_the_password_of_todays(tmp_path, monkeypatch):
    def login_heard_by(listener):
        with listener, listener.accept()[0] as client:
            login = client.recv(10_000)
            client.sendall(b"ERROR\nmessage:User name or password is invalid\n\n\0")
            return login

    monkeypatch.setenv(PASSWORD, "new-secret")
    listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(2)]
    earlier, today = (f"stomp://127.0.0.1:{each.getsockname()[1]}" for each in listeners)
    logins = [in_thread(login_heard_by, each) for each in listeners]
    settings = Settings(store=tmp_path / "desk.db", broker=Broker(today, user="desk"))
    note_whereabouts(settings, earlier)
    with closing(Store(settings.store)) as store:
        forget_everywhere(settings, store, lambda: 0, None, "ann")
    assert [b"new-secret" in login.result(60) for login in logins] == [False, True]
