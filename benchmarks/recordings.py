"""Reading each file format through the library, until every post is a Python object with its time.

    python benchmarks/recordings.py [WORD]

With a word, only the formats that have it in their names. A peer is told the format, the columns and how times are
written, and checks nothing. The baseline `json` only parses. Both run in a new process, and imports do not count.
"""

import bz2
import gzip
import json
import lzma
import random
import shutil
import sqlite3
import sys
import zipfile
from contextlib import closing
from functools import partial
from itertools import islice

import _formats as write
from _matrix import LARGEST, OUTPUT, SCRATCH, SIZES, Peer, apart, command, finish, heading, row, timed
from _posts import ROADPULSE, posts, recording

AMERICAN = "%m/%d/%Y %I:%M %p"
QUERY = "SELECT * FROM posts"


def ours(path, order="in_file_order"):
    from roadpulse.reader.recordings import Recordings

    source = {"paths": [], "sql": f"sqlite:///{path}", "query": QUERY} if path.suffix == ".db" else {"paths": [path]}
    return sum(map(len, getattr(Recordings(**source, timezone="UTC", day_first=False), order)()))


def content(path):
    if path.suffix == ".zip":
        return zipfile.ZipFile(path).open("data/tweets.js")
    return {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}.get(path.suffix, open)(path, "rb")


def with_polars(path, written="%+", in_order=False):
    import polars

    if path.suffix == ".db":
        with closing(sqlite3.connect(path)) as db:
            frame = polars.read_database(QUERY, db)
    elif path.suffix == ".xlsx":
        frame = polars.read_excel(path)
    elif path.suffix in (".csv", ".tsv"):
        frame = polars.read_csv(path, separator="," if path.suffix == ".csv" else "\t", infer_schema=False)
    else:
        frame = polars.read_ndjson(content(path).read() if path.suffix in (".bz2", ".xz") else path)
    key, time = frame.columns[:2]
    if frame[time].dtype == polars.String:
        frame = frame.with_columns(polars.col(time).str.to_datetime(written))
    return sum(1 for _ in (frame.unique(key).sort(time) if in_order else frame).iter_rows())


def with_json(path):
    with content(path) as file:
        if path.suffix == ".jsonl":
            return sum(1 for _ in map(json.loads, file))
        text = file.read()
        if path.suffix == ".json" and text.startswith(b"{"):
            return len(list(json.loads(text).values())[-1])
        return len(json.loads(text[text.index(b"[") : text.rindex(b"]") + 1]))


def with_tweepy(path):
    from tweepy.models import Status

    with content(path) as file:
        tweets = map(json.loads, file) if path.suffix == ".jsonl" else json.load(file)
        return sum(1 for tweet in tweets if Status.parse(None, tweet).created_at)


def with_twarc(path):
    from twarc.expansions import ensure_flattened

    with content(path) as file:
        return sum(len(ensure_flattened(json.loads(line))) for line in file)


def with_cassis(path):
    import cassis

    system = cassis.load_typesystem(path / "TypeSystem.xml")
    cases = [cassis.load_cas_from_xmi(each, system).sofa_string for each in path.glob("*.xmi")]
    return len(cases + [cassis.load_cas_from_json(each.read_text()).sofa_string for each in path.glob("*.json")])


def with_feedparser(path):
    import feedparser

    return len(feedparser.parse(path.read_bytes()).entries)


def with_readlines(path):
    with path.open(encoding="utf-8") as file:
        return sum(1 for line in file if line.strip())


def shuffled(path, posts):
    random.Random(1).shuffle(posts := list(posts))
    write.lines(path, iter(posts))


def cases(format, path, posts):
    command(*ROADPULSE, "annotate", recording(len(list(posts))), "--format", format, "--output", path)


def exported(format, path, posts):
    """To save time, 10,000 posts are annotated, and their lines are used again."""
    from roadpulse.consumers import exports

    size = sum(1 for _ in posts)
    command(*ROADPULSE, "annotate", recording(min(size, 10_000)))
    with path.open("wb") as file:
        exports.write(
            file, islice(OUTPUT.read_text().splitlines() * (size // 10_000 + 1), size), exports.REPORTS, format
        )


def warm(read, path):
    """The smallest file comes first, so that imports do not count. Quick work is the best of three."""
    read(path.with_name(f"{SIZES[0]}{''.join(path.suffixes)}"))
    first = timed(read, path)
    again = [timed(read, path).seconds for _ in range(2 if first.seconds < 0.5 else 0)]
    return first._replace(seconds=min([first.seconds, *again]))


def compare(name, suffix, writer, peer, theirs, *, needs="sys", read=ours, most=LARGEST, peer_most=LARGEST):
    def run(size):
        folder.mkdir(exist_ok=True)
        writer(folder / f"{size}{suffix}", posts(size))
        return apart(warm, read, folder / f"{size}{suffix}").giving(size)

    def run_peer(size):
        return apart(warm, theirs, folder / f"{size}{suffix}").giving(size)

    if "".join(sys.argv[1:]) in name:
        folder = SCRATCH / "files"
        row(name, run, Peer(peer, run_peer, needs, peer_most), most=most)
        shutil.rmtree(folder)


def main():
    polars = partial(compare, peer="polars", theirs=with_polars, needs="polars")
    twarc = partial(compare, peer="twarc", theirs=with_twarc, needs="twarc")
    tweepy = partial(compare, peer="tweepy", theirs=with_tweepy, peer_most=10_000)
    baseline = partial(compare, peer="json", theirs=with_json)
    whole = partial(baseline, peer_most=10_000)  # It would hold gigabytes.
    cassis = partial(compare, peer="cassis", theirs=with_cassis)
    heading("Reading")
    polars("JSON Lines, our recording", ".jsonl", write.lines)
    polars("JSON Lines, with source and URL", ".jsonl", partial(write.lines, shape=write.sourced))
    polars("JSON Lines, with other keys", ".jsonl", partial(write.lines, shape=write.flat))
    by_time = {"read": partial(ours, order="in_time_order"), "theirs": partial(with_polars, in_order=True)}
    polars("JSON Lines, shuffled, sorted by time", ".jsonl", shuffled, **by_time)
    polars("JSON Lines, gzip", ".jsonl.gz", write.gzipped)
    polars("JSON Lines, bz2", ".jsonl.bz2", write.bzipped)
    polars("JSON Lines, xz", ".jsonl.xz", write.xzipped)
    polars("CSV", ".csv", write.table)
    american = partial(write.table, written=lambda time: time.strftime(AMERICAN))
    polars("CSV with 3/14/2021 7:55 AM", ".csv", american, theirs=partial(with_polars, written=AMERICAN))
    polars("TSV", ".tsv", partial(write.table, delimiter="\t"))
    polars("xlsx", ".xlsx", write.workbook, needs="fastexcel")
    polars("SQL, from SQLite", ".db", write.database)
    compare("plain text", ".txt", write.plain, "a loop over its lines", with_readlines)
    tweepy("v1.1 lines", ".jsonl", partial(write.lines, shape=write.v1))
    tweepy("v1.1 array", ".json", write.array)
    twarc("v2 pages", ".jsonl", write.pages)
    twarc("v2 stream lines", ".jsonl", partial(write.lines, shape=write.stream_line))
    twarc("twarc, flattened", ".jsonl", partial(write.lines, shape=write.flattened))
    whole("archive, tweets.js", ".js", write.tweets_js)
    whole("archive, zip", ".zip", write.archive)
    baseline("snscrape", ".jsonl", partial(write.lines, shape=write.scraped))
    baseline("Jetstream", ".jsonl", partial(write.lines, shape=write.frame))
    whole("Bluesky's API", ".json", write.author_feed)
    whole("Mastodon's statuses", ".json", write.statuses)
    whole("Mastodon's outbox", ".json", write.outbox)
    baseline("Zeeschuimer", ".jsonl", partial(write.lines, shape=write.captured))
    whole("Telegram's export", ".json", write.telegram)
    compare("WhatsApp's export", ".txt", write.whatsapp, "a loop over its lines", with_readlines)
    compare("RSS", ".xml", write.rss, "feedparser", with_feedparser, needs="feedparser", peer_most=10_000)
    baseline("our export, JSON Lines", ".jsonl", partial(exported, "jsonl"))
    polars("our export, CSV", ".csv", partial(exported, "csv"))
    whole("our export, GeoJSON", ".geojson", partial(exported, "geojson"))
    cassis("XMI, a file a post", "", partial(cases, "xmi"), most=10_000)
    cassis("JSON CAS, a file a post", "", partial(cases, "cas-json"), most=10_000, peer_most=10)
    finish()


if __name__ == "__main__":
    main()
