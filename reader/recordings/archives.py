"""The archive that X gives an account's owner. The author, and the whole text of long posts, are in other files."""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import count

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ...model.posts import Post
from ..decoding import decode
from ..tweets import Tweet, to_post, unescape
from .files import Opened, open_file
from .reading import NO_TEXT, OnlyNoticesError, Reading
from .rows import Batch
from .text import Text
from .values import BROKEN, Document

ASSIGNMENT = re.compile(r"\s*(?:window\.YTD\.(\w+)\.part\d+|Grailbird\.data\.(tweets)_\w+|window\.(__THAR_CONFIG))\s*=")
_POSTS = re.compile(r"(community_|deleted_)?tweets?")
_CUT = re.compile(r"…(\s*https://t\.co/\w+)*\s*$")
_REPLY = re.compile(r"(@\w+ )*")


class Core(Struct):
    text: str


class Note(Struct, rename="camel"):
    created_at: datetime
    core: Core


class Account(Struct):
    username: str


class Entry(Tweet):
    """Archives from before 2020 have no wrapper around a post."""

    tweet: Tweet | None = None


class SideEntry(Struct, rename="camel"):
    note_tweet: Note | None = None
    account: Account | None = None


_ENTRY = msgspec.json.Decoder(Entry)
_SIDE_ENTRY = msgspec.json.Decoder(SideEntry)


def read_archive(opened: Opened, text: Text, start: re.Match[str], reading: Reading) -> Iterator[Batch]:
    part = start[1] or start[2] or start[3]
    if not _POSTS.fullmatch(part):
        raise OnlyNoticesError(f"{reading.name} is the {part!r} part of an X archive. The posts are in its tweets.js.")
    accounts = [each.account for each in _beside(opened, "account", reading) if each.account]
    author = accounts[0].username if accounts else None
    notes: dict[int, list[str]] = {}
    for each in _beside(opened, "note-tweet", reading):
        if note := each.note_tweet:
            notes.setdefault(int(note.created_at.timestamp()), []).append(unescape(note.core.text))
    for values in Document(text, reading, start=start.end()).values():
        batch: Batch = []
        for line, value in values:
            try:
                entry = decode(value, _ENTRY)
            except ValueError:
                reading.skip(line, BROKEN)
                continue
            if post := to_post(entry.tweet or entry, {}, {}):
                batch.append((line, replace(post, author=post.author or author, text=_whole_text(post, notes))))
            else:
                reading.skip(line, NO_TEXT)
        yield batch


def _whole_text(post: Post, notes: dict[int, list[str]]) -> str:
    """A note shares no id with its post, only its time and its first words. It leaves out whom the post replies to."""
    if notes and post.created_at and (reply := _REPLY.match(post.text)):
        start = _CUT.sub("", post.text[reply.end() :]).rstrip()[:40]
        second = int(post.created_at.timestamp())
        for note in (note for shift in (0, -1, 1, -2, 2) for note in notes.get(second + shift, ())):
            if note.startswith(reply[0] + start):
                return note
            if start and note.startswith(start):
                return reply[0] + note
    return post.text


def _beside(opened: Opened, stem: str, reading: Reading) -> Iterator[SideEntry]:
    for number in count():
        if not (other := opened.file.beside(f"{stem}-part{number}.js" if number else f"{stem}.js")):
            return
        reading.name = other.name
        with open_file(other, opened.meter) as side:
            text = Text(side.chunks(), reading)
            start = ASSIGNMENT.match(text.head)
            for values in Document(text, reading, start=start.end()).values() if start else ():
                for line, value in values:
                    try:
                        yield decode(value, _SIDE_ENTRY)
                    except ValueError:
                        reading.skip(line, BROKEN)
        reading.name = opened.file.name
