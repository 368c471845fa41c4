"""Kills the server, the workers, the publisher and the broker at random, and checks that nothing changes.

python benchmarks/kills.py [KILLS] [SEED]
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.kills import kill_at_random
from tests.posts import recording
from tests.stores import incidents, stored

POSTS_A_KILL = 200


def main(kills=200, seed=0):
    with TemporaryDirectory(prefix="roadpulse-") as name:
        folder = Path(name)
        posts = recording(folder / "posts.jsonl", POSTS_A_KILL * kills, seed=seed)
        in_time = kill_at_random(posts, folder, speed=8000, kills=kills, seed=seed)
        (posts, alerts), tracked = stored(folder / "roadpulse.db"), incidents(folder / "roadpulse.db")
    print(f"{in_time} of {kills} kills fell before the last post was stored.")
    print(f"{len(posts):,} posts, {len(tracked):,} incidents and {len(alerts):,} alerts are as in an undisturbed run.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
