"""The whole built-in chain, coordinates included, against the NER of spaCy's en_core_web_sm alone, on one core.

python benchmarks/annotate.py [--peer FOLDER] [--posts FILE.jsonl]

The peer is conda-forge's spacy-model-en_core_web_sm: install it, or give the folder that holds its config.cfg.
Each round starts a new chain, which has seen none of the posts or their words.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import argparse
import gc
import json
import random
import resource
import time
from collections import Counter
from pathlib import Path

import spacy

from roadpulse.annotators.region import load_region
from roadpulse.annotators.traffic import traffic
from roadpulse.pipeline.cas import Cas
from roadpulse.pipeline.flow import Flow
from roadpulse.pipeline.post import Post

POSTS, BATCH, ROUNDS = 3_000, 250, 5
SENTENCES = [
    "RT @{user}: Heavy traffic at {place} towards {other}, been here {number} mins already @{user}",
    "RT @{user}: Accident near {place}, a bus and a van. Slow moving up to {other} #traffic {link}",
    "no traffic from {place} to {other} this morning, reached office in {number} minutes :)",
    "RT @{user}: Huge jam at {typo} due to a protest. Avoid the area if you can! #lka",
    "{place} was a pain but {other} is clear now @{user}",
    "RT @{user}: Stuck in traffic (@ {place} in Colombo, Western Province) {link}",
    "@{user} does anyone know how the traffic is near {place} today? Leaving at {number} past",
    "@{user} thanks for the update, we will pass it on. Have a good evening and drive safely",
    "RT @{user}: Train number {number} is running late again, and the station is packed {link}",
    "Good morning all! Here is our story of the week, with {number} photos by @{user} {link}",
]


def invented(count, seed):
    chance, names = random.Random(seed), list(load_region("colombo").atlas.names)
    for _ in range(count):
        place, other = chance.sample(names, 2)
        slip = chance.randrange(1, len(place))
        yield chance.choice(SENTENCES).format(
            user=f"user{chance.getrandbits(24):x}",
            link=f"https://example.org/{chance.getrandbits(40):x}",
            number=chance.randint(5, 59),
            place=place,
            other=other,
            typo=place[:slip] + place[slip + 1 :],
        )


def new_flow():
    flow = Flow(traffic(load_region("colombo")))
    gc.collect()
    gc.freeze()  # As the commands do.
    return flow


def annotate(flow, texts):
    """CPU seconds in all, and wall seconds by annotator."""
    parts, started = Counter(), time.process_time()
    for start in range(0, len(texts), BATCH):
        parts.update(flow.process([Cas(Post(id="1", text=text)) for text in texts[start : start + BATCH]]).seconds)
    return time.process_time() - started, parts


def peer_seconds(peer, texts):
    nlp = spacy.load(peer, enable=["ner"])
    started = time.process_time()
    for _ in nlp.pipe(texts, batch_size=BATCH):
        pass
    return time.process_time() - started


def memory():
    """Peak memory after some posts and after ten times as many, each with words that are new."""
    flow, peaks = new_flow(), []
    for seed in range(20):
        annotate(flow, list(invented(15_000, seed)))
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
    print(f"peak memory: {peaks[1]:.0f} MB after 30,000 posts, {peaks[-1]:.0f} MB after 300,000")


def main():
    options = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    options.add_argument("--peer", default="en_core_web_sm")
    options.add_argument("--posts", type=Path)
    options.add_argument("--memory", action="store_true", help="measure memory, not speed")
    given = options.parse_args()
    if given.memory:
        return memory()
    lines = given.posts.read_text(encoding="utf-8").splitlines() if given.posts else ()
    texts = list(dict.fromkeys([json.loads(line)["text"] for line in lines] or invented(POSTS, 0)))

    seconds, parts = min((annotate(new_flow(), texts) for _ in range(ROUNDS)), key=lambda result: result[0])
    print(f"{len(texts):,} distinct posts, {sum(map(len, texts)) / len(texts):.0f} characters on average")
    print(f"{'':24}{'µs a post':>10}{'posts/s':>10}")
    for name, part in parts.items():
        print(f"  {name:22}{seconds * part / parts.total() / len(texts) * 1e6:10.1f}")
    print(f"{'roadpulse':24}{seconds / len(texts) * 1e6:10.1f}{len(texts) / seconds:10,.0f}")
    try:
        theirs = min(peer_seconds(given.peer, texts) for _ in range(2))
    except OSError:
        return print(f"No {given.peer} to compare with: see --help.")
    print(f"{'en_core_web_sm, NER':24}{theirs / len(texts) * 1e6:10.1f}{len(texts) / theirs:10,.0f}")
    return print(f"ratio: {theirs / seconds:.1f}")


if __name__ == "__main__":
    main()
