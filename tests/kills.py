"""A run through ActiveMQ and two workers, with `kill -9` at random moments, against an undisturbed one."""

import random
import time
from contextlib import ExitStack
from itertools import zip_longest

from tests.activemq import ActiveMQ
from tests.programs import Running, eventually, free_port, roadpulse
from tests.stores import count, incidents, received, stored

OVERLAP = 100
"""How many stored posts a restarted publisher sends again."""


def kill_at_random(posts, folder, *, speed, kills=20, seed=0):
    """Asserts that both store the same posts, incidents and alerts. Returns how many kills fell before the end."""
    assert roadpulse("replay", posts, "--no-serve", "--store", folder / "calm.db").returncode == 0
    calm, store, left = stored(folder / "calm.db"), folder / "roadpulse.db", folder / "left.jsonl"
    dice, port, lines = random.Random(seed), free_port(), posts.read_bytes().splitlines(keepends=True)
    with ExitStack() as stack:
        broker = stack.enter_context(ActiveMQ(folder))

        def start(*args):
            return stack.enter_context(Running(folder, *args))

        def write_what_is_left():
            left.write_bytes(b"".join(lines[max(0, count(store) - OVERLAP) :]))

        server = start("serve", "--port", 0, "--http-port", port, "--thrift-port", 0)
        workers = [
            start("work", "--broker", broker.url, "--to", f"{way}://127.0.0.1:{port}") for way in ("http", "soap")
        ]
        write_what_is_left()
        publisher = start("publish", left, "--broker", broker.url, "--speed", speed)
        unfinished = 0
        for victim in dice.sample(([server, *workers, publisher, broker] * kills)[:kills], kills):
            # A kill falls while messages are flowing, and not while the last victim is still starting.
            before = received(store)
            eventually(lambda before=before: received(store) > before or count(store) == len(calm[0]), 120)
            time.sleep(dice.uniform(0, 0.1))
            unfinished += count(store) < len(calm[0])
            victim.kill()
            if victim is publisher:
                write_what_is_left()
            victim.start()
        publisher.kill()
        write_what_is_left()
        start("publish", left, "--broker", broker.url)
        eventually(lambda: count(store) >= len(calm[0]), 120)
        assert server.interrupt() == 0
    expected = *calm, incidents(folder / "calm.db")
    assert all(expected)
    for rows, calm_rows in zip((*stored(store), incidents(store)), expected, strict=True):
        for number, (row, calm_row) in enumerate(zip_longest(rows, calm_rows)):
            assert row == calm_row, f"Row {number} is {row}, and should be {calm_row}"
    return unfinished
