"""How fast recorded posts are read, and in how much memory, beside the standard library just parsing the same file.

Usage: python benchmarks/recordings.py [FILE…]
"""

import csv
import gzip
import json
import random
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from roadpulse.reader.recordings import Recordings
from roadpulse.reader.tweets import ID_EPOCH

WORDS = ["heavy", "traffic", "at", "near", "Borella", "Galle", "Road", "junction,", "clear", "now", "slow", "towards"]
RARE_WORDS = ["&amp;", "😀", '"avoid"', "#lka", "කොළඹ"]

# The peak of the process itself: ru_maxrss would start from that of its parent.
MEMORY = """
import re, sys
from roadpulse.reader.recordings import Recordings
for _ in getattr(Recordings(sys.argv[2:]), sys.argv[1])(): pass
print(int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) >> 10)
"""


def posts(count):
    """Out of order, over two months."""
    chance = random.Random(7)
    texts = [" ".join(chance.choices(WORDS * 12 + RARE_WORDS, k=chance.randint(8, 28))) for _ in range(5000)]
    for number in range(count):
        when = datetime(2021, 3, 1, tzinfo=UTC) + timedelta(seconds=chance.randrange(5_000_000))
        key = (int(when.timestamp()) * 1000 - ID_EPOCH << 22) + number
        yield str(key), when, f"driver{number % 997}", f"{chance.choice(texts)} {number}"


def flat(key, when, author, text):
    return {"id": key, "created_at": when.isoformat(), "author": author, "text": text}


def v1(key, when, author, text):
    """As large as the stream's objects, with a full profile and entities. Every third is a retweet."""
    link = f"https://images.example/profile_images/{key}/{author}_normal.jpg"
    user = {"id": 7, "id_str": "7", "name": author, "screen_name": author, "description": text}
    user |= {f"profile_image_{n}": link for n in range(6)} | {f"profile_colour_{n}": "C0DEED" for n in range(6)}
    user |= {f"something_count_{n}": 1234 for n in range(8)} | {f"is_something_{n}": False for n in range(14)}
    urls = [{"url": link, "expanded_url": link, "display_url": link[:26], "indices": [100, 123]}]
    tweet = {"created_at": f"{when:%a %b %d %H:%M:%S +0000 %Y}", "id": int(key), "id_str": key, "text": text[:140]}
    tweet |= {"source": link, "user": user, "extended_tweet": {"full_text": text, "entities": {"urls": urls}}}
    tweet |= {f"in_reply_to_something_{n}": None for n in range(18)} | {"entities": {"hashtags": [], "urls": urls}}
    return tweet | {"retweeted_status": tweet | {"id_str": key[:-1]}} if int(key) % 3 == 0 else tweet


def write_lines(path, shape, count, opener=open):
    with opener(path, "wt", encoding="utf-8") as file:
        file.writelines(json.dumps(shape(*post), ensure_ascii=shape is v1) + "\n" for post in posts(count))
    return path


def write_csv(path, written, count):
    with path.open("w", encoding="utf-8", newline="") as file:
        rows = ([key, written(when), author, text] for key, when, author, text in posts(count))
        csv.writer(file).writerows([["Tweet ID", "Date", "Username", "Text"], *rows])
    return path


def write_array(path, count):
    path.write_text(json.dumps([v1(*post) for post in posts(count)]))
    return path


def only_parse(path):
    """The baseline: what any Python reader spends before it looks at a field."""
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8", newline="") as file:
        if path.suffix == ".json":
            return len(json.load(file))
        return sum(1 for _ in (csv.DictReader(file) if path.suffix == ".csv" else map(json.loads, file)))


def read(path, order):
    return sum(map(len, getattr(Recordings([path], timezone="Asia/Colombo"), order)()))


def rate(work, *args):
    def once():
        start = time.process_time()
        return work(*args) / (time.process_time() - start)

    return max(once(), once())


def compare(files):
    print(f"{'posts a second':28}{'file order':>12}{'time order':>12}{'parsing alone':>15}{'ratio':>7}")
    for name, path in files.items():
        ours, ordered, baseline = (
            rate(read, path, "in_file_order"),
            rate(read, path, "in_time_order"),
            rate(only_parse, path),
        )
        print(f"{name:28}{ours:12,.0f}{ordered:12,.0f}{baseline:15,.0f}{ours / baseline:7.2f}", flush=True)


def memory(folder):
    print(f"\n{'peak memory in MB':28}{'file order':>12}{'time order':>12}")
    for count in (100_000, 1_000_000):
        path = write_lines(folder / "many.jsonl", flat, count)
        runs = ([sys.executable, "-c", MEMORY, order, path] for order in ("in_file_order", "in_time_order"))
        print(f"{f'{count:,} posts':28}" + "".join(f"{int(subprocess.check_output(run)):12}" for run in runs))


def main():
    if sys.argv[1:]:
        compare({Path(name).name: Path(name) for name in sys.argv[1:]})
        return
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        compare(
            {
                "flat JSON Lines": write_lines(folder / "flat.jsonl", flat, 100_000),
                "flat JSON Lines, gzip": write_lines(folder / "flat.jsonl.gz", flat, 50_000, gzip.open),
                "CSV, ISO times": write_csv(folder / "iso.csv", datetime.isoformat, 100_000),
                "CSV, 3/14/2021 7:55 AM": write_csv(folder / "us.csv", lambda at: f"{at:%m/%d/%Y %I:%M %p}", 100_000),
                "v1.1 objects, lines": write_lines(folder / "v1.jsonl", v1, 20_000),
                "v1.1 objects, one array": write_array(folder / "v1.json", 20_000),
            }
        )
        if sys.platform == "linux":
            memory(folder)


if __name__ == "__main__":
    main()
