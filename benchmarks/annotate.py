"""The whole built-in chain as a library, coordinates included, against the NER of en_core_web_sm alone, on one core.

python benchmarks/annotate.py [--peer FOLDER] [--posts FILE.jsonl] [--effort auto|fast|best]

The peer is conda-forge's spacy-model-en_core_web_sm: install it, or give the folder that holds its config.cfg.
Each run starts a new chain, which has seen none of the posts or their words. Loading is not timed, for either.
The posts in other languages are about as long as real ones, and are read with no region.
With --posts, only that file's distinct texts are timed, by annotator and at the given effort.
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import argparse
import gc
import json
import random
from collections import Counter
from functools import cache
from itertools import islice
from pathlib import Path

from _matrix import SCRATCH, Peer, apart, finish, heading, printing, row, spread, timed
from _posts import ROADPULSE, posts, recording

from roadpulse.annotators.region import load_region
from roadpulse.annotators.traffic import traffic
from roadpulse.model.posts import Post
from roadpulse.pipeline.cas import Cas
from roadpulse.pipeline.flow import Flow

BATCH = 250
FOREIGN = [
    "#Precaución Choque entre un taxi y una moto en Av. {place} con calle {number}, sentido norte. Tránsito muy lento",
    "@{user} qué vergüenza lo de ayer en {place}, ya van {number} días y el alcalde no ha dicho ni una palabra",
    "Acidente ocupa duas faixas da Av. {place}, na altura do nº {number}, sentido Centro. Há lentidão. Evite a região",
    "07.{number} WIB Arus lalin di Jl. {place} arah Simpang Lima terpantau padat merayap, ada truk mogok @{user}",
    "A{number} Kassel Richtung Fulda zwischen {place} und Dreieck Süd Gefahr durch Gegenstände auf der Fahrbahn",
    "D{number} {place} Kavşağı öncesinde, Ankara yönünde sol şeritte zincirleme kaza! Ayrıntılar az sonra @{user}",
    "08:{number} #อุบัติเหตุ ถนน {place} ขาเข้า ก่อนถึงสี่แยก รถเก๋งชนกับรถกระบะ ขวางช่องทางขวา รถติดมาก @{user}",
]


def foreign(count):
    chance, names = random.Random(2027), list(load_region("colombo").atlas.names)
    for _ in range(count):
        fields = {"place": chance.choice(names), "number": chance.randint(10, 59), "user": chance.getrandbits(24)}
        yield chance.choice(FOREIGN).format(**fields)


def texts(source):
    if isinstance(source, int):
        return (post.text for post in posts(source))
    return list(dict.fromkeys(json.loads(line)["text"] for line in source.read_bytes().splitlines()))


def chain(effort, region="colombo"):
    flow = Flow(traffic(region and load_region(region), effort=effort, doc=False))
    annotate(flow, ["Stau auf der A7", "File op de A2 richting Utrecht door een ongeval"])  # These load all the models.
    gc.freeze()  # As the commands do.
    return flow


def annotate(flow, given, parts=None):
    count, given = 0, iter(given)
    while batch := [Cas(Post(id="1", text=text)) for text in islice(given, BATCH)]:
        done = flow.process(batch)
        count += sum(bool(cas.annotations) and not cas.failure for cas in done.batch)
        if parts is not None:
            parts.update(done.seconds)
    return count


def ours(source, effort, parts=None):
    return timed(annotate, chain(effort), texts(source), parts)


def ours_in_other_languages(size):
    return timed(annotate, chain("auto", None), list(foreign(size)))


def lone_posts():
    flow, others = chain("auto"), list(foreign(200))
    longest = [" ".join(others[start : start + 10]) for start in range(30)]
    for name, some in ("English", texts(200)), ("another language", others), ("the longest that is read", longest):
        spread(f"a lone post, {name}", [timed(annotate, flow, [text]).seconds for text in some])
    for name, text in ("English", "Huge jam at Borella"), ("another language", others[0]):
        (path := SCRATCH / "first.txt").write_text(text, encoding="utf-8")
        runs = [printing(1, *ROADPULSE, "annotate", path) for _ in range(3)]
        spread(f"`annotate` from start to exit, {name}", [run.seconds for run in runs])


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
    peer = Peer("en_core_web_sm's NER", cache(lambda size: apart(theirs, given.peer, size).giving(size)), needs, 10_000)
    heading("The library")
    for effort in "fast", "auto":
        row(
            f"traffic(region, effort={effort!r})",
            lambda size, effort=effort: recording(size) and apart(ours, size, effort).giving(size),
            peer,
        )
    nobody = Peer("no peer", None, most=0)
    row("auto, in other languages", lambda size: apart(ours_in_other_languages, size).giving(size), nobody, most=3000)
    print()
    lone_posts()
    return finish()


if __name__ == "__main__":
    main()
