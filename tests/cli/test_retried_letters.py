"""A dead letter's whole way, through real processes."""

import json

import httpx

from roadpulse.transport.broker.connection import Connection
from roadpulse.transport.broker.session import Outgoing
from tests.activemq import browse, shared
from tests.programs import Running, eventually, free_port, roadpulse
from tests.stores import stored

PICKY = """
from pathlib import Path

def check(text):
    return "Terrible" not in text or Path("mended").read_text()
"""


def test_a_retried_letter_is_stored_and_counts_unless_it_was_forgotten(tmp_path):
    broker, port, store = shared().broker(), free_port(), tmp_path / "roadpulse.db"
    (tmp_path / "picky.py").write_text(PICKY)
    (tmp_path / "roadpulse.toml").write_text(
        f'annotators.picky.python = "picky:check"\n[broker]\nurl = "{broker.url}"\ndestination = "{broker.destination}"'
    )
    posts = [
        {"id": "1", "created_at": "2024-05-06T07:02:00Z", "author": "one", "text": "Terrible traffic in Borella"},
        {"id": "2", "created_at": "2024-05-06T07:01:00Z", "author": "two", "text": "Heavy traffic at Borella"},
        {"id": "3", "created_at": "2024-05-06T07:01:30Z", "author": "three", "text": "Terrible jam in Borella"},
    ]
    (tmp_path / "posts.jsonl").write_text("".join(f"{json.dumps(post)}\n" for post in posts))
    with (
        Running(tmp_path, "serve", "--port", 0, "--http-port", port, "--thrift-port", 0) as serve,
        Running(tmp_path, "work", "--to", f"http://127.0.0.1:{port}"),
    ):
        assert roadpulse("publish", "posts.jsonl", cwd=tmp_path).returncode == 0
        eventually(lambda: len(browse(broker, broker.dead_letters)) == 2 and stored(store)[0])
        assert stored(store)[1] == []
        forgotten = httpx.post(f"{serve.url}/api/forget", json={"id": "3"}, timeout=60).json()
        assert (forgotten["posts"], forgotten["erased"]) == (1, [f"Dead letters deleted at {broker.url}: 1."])
        assert "journal" in forgotten["unreached"][0]

        (tmp_path / "mended").touch()
        with Connection(broker) as connection:  # As if it had been on another broker.
            connection.send([Outgoing(broker.destination, json.dumps(posts[2]).encode())])
        assert "1 dead letter sent again" in roadpulse("dead-letters", "retry", "1", cwd=tmp_path).stderr
        [alert] = eventually(lambda: stored(store)[1])
    assert alert["message"] == "Heavy traffic at Borella, reported by 2 people."
    assert len(stored(store)[0]) == 2
    assert browse(broker, broker.dead_letters) == []
