"""The whole built-in chain as a library, coordinates included, against the NER of en_core_web_sm alone, on one core.

python benchmarks/annotate.py [--peer FOLDER] [--posts FILE.jsonl] [--effort auto|fast|best]

The peer is conda-forge's spacy-model-en_core_web_sm: install it, or give the folder that holds its config.cfg.
Each run starts a new chain, which has seen none of the posts or their words. Loading is not timed, for either.
With --posts, only that file's distinct texts are timed, by annotator and at the given effort.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import argparse
import gc
import json
from collections import Counter
from itertools import islice
from pathlib import Path

from _matrix import Peer, apart, finish, heading, row, timed
from _posts import posts, recording

from roadpulse.annotators.region import load_region
from roadpulse.annotators.traffic import traffic
from roadpulse.model.posts import Post
from roadpulse.pipeline.cas import Cas
from roadpulse.pipeline.flow import Flow

BATCH = 250


def texts(source):
    if isinstance(source, int):
        return (post.text for post in posts(source))
    return iter(dict.fromkeys(json.loads(line)["text"] for line in source.read_bytes().splitlines()))


def ours(source, effort, parts=None):
    def annotate(given):
        count = 0
        while batch := [Cas(Post(id="1", text=text)) for text in islice(given, BATCH)]:
            done = flow.process(batch)
            count += sum(bool(cas.annotations) and not cas.failure for cas in done.batch)
            if parts is not None:
                parts.update(done.seconds)
        return count

    flow = Flow(traffic(load_region("colombo"), effort=effort, doc=False))
    annotate(iter(["Stau auf der A7", "File op de A2 richting Utrecht door een ongeval"]))  # These load all the models.
    if parts is not None:
        parts.clear()
    gc.freeze()  # As the commands do.
    return timed(annotate, texts(source))


def theirs(model, source):
    import spacy

    nlp = spacy.load(model, enable=["ner"])
    return timed(lambda given: sum(1 for _ in nlp.pipe(given, batch_size=BATCH)), texts(source))


def by_annotator(model, path, effort):
    run = ours(path, effort, parts := Counter())
    for name, seconds in parts.items():
        print(f"{name:24}{seconds / run.result * 1e6:8.1f} µs a post")
    print(f"{run.result:,} distinct posts, {run.result / run.seconds:,.0f} a second")
    print(f"{theirs(model, path).giving(run.result).seconds / run.seconds:.1f} times as fast as en_core_web_sm's NER")


def main():
    options = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    options.add_argument("--peer", default="en_core_web_sm")
    options.add_argument("--posts", type=Path)
    options.add_argument("--effort", default="auto")
    given = options.parse_args()
    if given.posts:
        return by_annotator(given.peer, given.posts, given.effort)
    needs = "spacy" if Path(given.peer).is_dir() else given.peer
    peer = Peer("en_core_web_sm's NER", lambda size: apart(theirs, given.peer, size).giving(size), needs, 10_000)
    heading("The library")
    for effort in "fast", "auto":
        row(
            f"traffic(region, effort={effort!r})",
            lambda size, effort=effort: recording(size) and apart(ours, size, effort).giving(size),
            peer,
        )
    return finish()


if __name__ == "__main__":
    main()
