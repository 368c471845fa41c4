"""Real processes, on the real clock."""

import json
import os
import random
import subprocess
import sys
import time

from tests.programs import eventually
from tests.stand_ins.bluesky import FakeBluesky
from tests.stand_ins.feeds import FakeFeed
from tests.stand_ins.mastodon import FakeMastodon
from tests.stand_ins.serving import wall_clock
from tests.stand_ins.telegram import FakeTelegram
from tests.stand_ins.x import FakeX

MINUTE = 60_000

# Its consumer is slow, so that a kill finds posts that are published and not yet safe.
FOLLOWER = """
import os, sys, threading, time
from pathlib import Path
from roadpulse.reader.live import merge
from roadpulse.reader.live.follow import Live
from roadpulse.reader.live.mastodon import MastodonSettings
from roadpulse.reader.live.rss import RssSettings
from roadpulse.reader.live.telegram import TelegramSettings
from roadpulse.reader.live.settings import BlueskySettings, XSettings
from roadpulse.reader.publisher import Publisher
from roadpulse.reader.queue import LocalQueue

def consume():
    for batch in queue.batches():
        for cas in batch:
            time.sleep(0.005)
            os.write(safe, f"{cas.post.id}\\n".encode())
            queue.acknowledge([cas])

merge.BATCH = 5
queue, safe = LocalQueue(20), os.open("safe", os.O_WRONLY | os.O_APPEND)
threading.Thread(target=consume, daemon=True).start()
x = XSettings(url=sys.argv[1], keywords=["jam"], daily_reads=100_000)
bluesky = BlueskySettings(url=sys.argv[2], resolver_url=sys.argv[3], keywords=["jam"])
mastodon = MastodonSettings(url=sys.argv[4], keywords=["#jam"], poll_seconds=1)
telegram = TelegramSettings(url=sys.argv[5], chats=["city_traffic"])
rss = RssSettings(feeds={"agency": sys.argv[6]}, poll_seconds=1)
live = Live(x, bluesky, mastodon, telegram, rss, state=Path("state"), record=Path("posts.jsonl"))
live.run(Publisher(queue), threading.Event())
"""


def test_kills_at_random_moments_lose_no_post_and_leave_a_whole_recording(tmp_path):
    chance, safe, left = random.Random(5), tmp_path / "safe", wall_clock() - 401 * MINUTE
    safe.touch()
    (tmp_path / "state").mkdir()
    for source in ("x", "bluesky", "mastodon", "telegram", "rss"):
        (tmp_path / "state" / f"{source}-cursor.json").write_text(json.dumps({"version": 1, "through": left}))
    with (
        FakeX() as x,
        FakeBluesky() as bluesky,
        FakeMastodon() as mastodon,
        FakeTelegram() as telegram,
        FakeFeed() as feed,
    ):
        command = [
            sys.executable,
            "-c",
            FOLLOWER,
            x.url,
            bluesky.url,
            bluesky.resolver_url,
            mastodon.url,
            telegram.url,
            feed.url,
        ]
        services = [x, bluesky, mastodon, telegram, feed]
        environment = os.environ | {
            "X_BEARER_TOKEN": x.token,
            "TELEGRAM_BOT_TOKEN": telegram.token,
            "MASTODON_TOKEN": "",
        }
        posts = {services[n % 5].post("#jam", at=left + n * MINUTE) for n in range(1, 401)}
        for kills_left in reversed(range(10)):
            x.cut()
            size = safe.stat().st_size
            with subprocess.Popen(command, cwd=tmp_path, env=environment) as follower:
                try:
                    eventually(lambda size=size: safe.stat().st_size > size)
                    for _ in range(chance.randrange(20)):
                        posts.add(chance.choice(services).post("#jam"))
                        time.sleep(chance.random() / 20)
                    eventually(lambda kills_left=kills_left: kills_left or posts <= set(safe.read_text().split()))
                finally:
                    follower.kill()
    assert {json.loads(line)["id"] for line in (tmp_path / "posts.jsonl").read_text().splitlines()} == posts
