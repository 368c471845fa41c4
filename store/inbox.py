"""The inbox: messages that are acknowledged, and wait for their turn."""

from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b
from typing import Any, NamedTuple

from msgspec import msgpack

from ..model.envelopes import Envelope
from ..model.errors import MalformedError
from .sql import EACH, Db, insert, listed, select

KEPT_REQUESTS = 1_000_000

POSTS = "Report"
"""The stream whose messages are envelopes. Any other's are pairs of a time and the attributes by name."""

_MAX_SEQ = 2**62
_decode_envelopes = msgpack.Decoder(list[Envelope]).decode


class SeqRange(NamedTuple):
    """The sequence numbers `first` to `last` of one publisher's run. Messages with no stamp have the run ""."""

    run: str = ""
    first: int = 0
    last: int = 0


class Delivery(NamedTuple):
    """Messages of one stream that came together."""

    numbers: SeqRange
    time: int  # The sender's clock at the first message.
    received: int
    stream: str
    messages: Sequence[Any]


def deliveries(envelopes: Sequence[Envelope], received: int) -> Iterator[Delivery]:
    """Cut envelopes into deliveries, wherever their run changes or their numbers skip."""
    start = 0
    for end, last in enumerate(envelopes, 1):
        following = envelopes[end] if end < len(envelopes) else None
        if following and following.run == last.run and (not last.run or 0 <= following.seq - last.seq <= 1):
            continue
        first = envelopes[start]
        numbers = SeqRange(last.run, first.seq, last.seq) if last.run else SeqRange()
        if numbers.first < 0 or numbers.last > _MAX_SEQ:
            raise MalformedError(f"meta_seq counts from 0 to {_MAX_SEQ}.")
        yield Delivery(numbers, first.sent or first.posted, received, POSTS, envelopes[start:end])
        start = end


def put(db: Db, new: Iterable[Delivery]) -> None:
    rows = [(*each.numbers, each.time, each.received, each.stream, msgpack.encode(each.messages)) for each in new]
    insert(db, "FAIL INTO inbox", "run first last time received stream messages", rows)


def is_repeat(db: Db, request: object) -> bool:
    """Note a request, given as plain values, and tell whether it has come before."""
    mark = int.from_bytes(blake2b(msgpack.encode(request), digest_size=8).digest(), signed=True)
    noted = db.execute("INSERT OR IGNORE INTO requests (mark) VALUES (?)", (mark,))
    db.execute("DELETE FROM requests WHERE number <= (SELECT max(number) FROM requests) - ?", (KEPT_REQUESTS,))
    return not noted.rowcount


def arrivals(db: Db, after: int) -> list[tuple[int, Delivery]]:
    """Return the deliveries that came after this arrival, each with its own, and without their messages."""
    rows = select(db, "arrival, run, first, last, time, received, stream", "FROM inbox WHERE arrival > ?", after)
    return [(row[0], Delivery(SeqRange(*row[1:4]), row[4], row[5], row[6], ())) for row in sorted(rows)]


def messages(db: Db, arrival: int) -> Sequence[Any]:
    stream, data = db.execute("SELECT stream, messages FROM inbox WHERE arrival = ?", (arrival,)).fetchone()
    return _decode_envelopes(data) if stream == POSTS else msgpack.decode(data)


def rewrite(db: Db, arrival: int, envelopes: Sequence[Envelope]) -> None:
    db.execute("UPDATE inbox SET messages = ? WHERE arrival = ?", (msgpack.encode(envelopes), arrival))


def remove(db: Db, taken: Iterable[int]) -> None:
    db.execute(f"DELETE FROM inbox WHERE arrival IN {EACH}", (listed(taken),))


def expected(db: Db) -> dict[str, int]:
    """Return the next sequence number of each run."""
    return dict(db.execute("SELECT run, next FROM runs"))


def advance(db: Db, taken: Iterable[SeqRange]) -> int:
    """Expect the numbers that follow these from now on. Return how many messages are missing before them."""
    stamped = [numbers for numbers in taken if numbers.run]
    runs = dict.fromkeys((numbers.run for numbers in stamped), 0)
    for run in runs:
        (runs[run],) = db.execute("SELECT coalesce(max(next), 0) FROM runs WHERE run = ?", (run,)).fetchone()
    missing = 0
    for run, first, last in stamped:
        missing += max(0, first - runs[run])
        runs[run] = max(runs[run], last + 1)
    insert(db, "REPLACE INTO runs", "run next", list(runs.items()))
    return missing
