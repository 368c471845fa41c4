"""The Python interface, each case in a new process, with its imports and loading. The peer is the same command."""

from functools import cache, partial

from _matrix import Peer, apart, finish, heading, printing, row, timed
from _posts import ROADPULSE, posts, recording, replay, stored

import roadpulse


def pipe(size):
    with roadpulse.load(region="colombo") as read:
        return sum(post.error is None for post in read.pipe(posts(size)))


def calls(size):
    with roadpulse.load(region="colombo") as read:
        return sum(read(post.text).error is None for post in posts(size))


def in_spacy(size):
    import spacy

    nlp = spacy.blank("en")
    nlp.add_pipe("roadpulse", config={"region": "colombo"})
    return sum(doc._.traffic.error is None for doc in nlp.pipe(post.text for post in posts(size)))


def alerts(size):
    return sum(1 for _ in roadpulse.replay([recording(size)]))


def ours(case, size):
    recording(size)
    return apart(timed, case, size).giving(stored(size)[1] if case is alerts else size)


def main():
    annotate = cache(lambda size: printing(size, *ROADPULSE, "annotate", recording(size), "--workers", 1))
    heading("From Python")
    row("read.pipe", partial(ours, pipe), Peer("annotate --workers 1", annotate))
    row("read, a call each", partial(ours, calls), Peer("annotate --workers 1", annotate), most=100_000)
    row("the spaCy component", partial(ours, in_spacy), Peer("annotate --workers 1", annotate), most=100_000)
    row("roadpulse.replay", partial(ours, alerts), Peer("replay --no-serve", replay), most=100_000)
    finish()


if __name__ == "__main__":
    main()
