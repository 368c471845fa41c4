"""Reads the archive that X gives an account's owner. The author and the text of long posts are in other files."""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import count

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from ...model.posts import Post
from ..formats.decoding import decode
from ..formats.tweets import LongText, Tweet, User, to_post, unescape
from .context import NO_TEXT, NoPostsError, ReadContext
from .drafts import Drafts
from .files import OpenFile, open_file
from .text import TextFile
from .values import BROKEN, JsonScanner, Values

ASSIGNMENT = re.compile(r"\s*(?:window\.YTD\.(\w+)\.part\d+|Grailbird\.data\.(tweets)_\w+|window\.(__THAR_CONFIG))\s*=")
_POSTS = re.compile(r"(community_|deleted_)?tweets?")
_CUT = re.compile(r"…(\s*https://t\.co/\w+)*\s*$")
_REPLY = re.compile(r"(@\w+ )*")


class Note(Struct, rename="camel"):
    """The whole text of a long post."""

    created_at: datetime
    core: LongText


class ArchiveEntry(Tweet):
    """An item of any of the archive's files. Those from before 2020 have no wrapper around a post."""

    tweet: Tweet | None = None
    note: Note | None = field(name="noteTweet", default=None)
    account: User | None = None


_ENTRY = msgspec.json.Decoder(ArchiveEntry)


def read_archive(opened: OpenFile, text: TextFile, start: re.Match[str], context: ReadContext) -> Iterator[Drafts]:
    part = start[1] or start[2] or start[3]
    if not _POSTS.fullmatch(part):
        message = f"{context.name} is the {part!r} part of an X archive. The posts are in its tweets.js."
        raise NoPostsError(message, empty=True)
    owners = [each.account for each in _beside(opened, "account", context) if each.account]
    notes: dict[int, list[str]] = {}
    for each in _beside(opened, "note-tweet", context):
        if note := each.note:
            notes.setdefault(int(note.created_at.timestamp()), []).append(unescape(note.core.text or ""))
    for values in JsonScanner(text, context, start=start.end()).values():
        batch: Drafts = []
        for line, entry in _entries(values, context):
            tweet = entry.tweet or entry
            tweet.user = tweet.user or next(iter(owners), None)
            if post := to_post(tweet):
                batch.append((line, replace(post, text=_whole_text(post, notes))))
            else:
                context.skip(line, NO_TEXT)
        yield batch


def _entries(values: Values, context: ReadContext) -> Iterator[tuple[int, ArchiveEntry]]:
    for line, value in values:
        try:
            yield line, decode(value, _ENTRY)
        except ValueError:
            context.skip(line, BROKEN)


def _whole_text(post: Post, notes: dict[int, list[str]]) -> str:
    """Find a post's note, which shares only its time and first words, and leaves out whom it replies to."""
    if notes and post.created_at and (reply := _REPLY.match(post.text)):
        start = _CUT.sub("", post.text[reply.end() :]).rstrip()[:40]
        second = int(post.created_at.timestamp())
        for note in (note for shift in (0, -1, 1, -2, 2) for note in notes.get(second + shift, ())):
            if note.startswith(reply[0] + start):
                return note
            if start and note.startswith(start):
                return reply[0] + note
    return post.text


def _beside(opened: OpenFile, stem: str, context: ReadContext) -> Iterator[ArchiveEntry]:
    for number in count():
        if not (other := opened.file.beside(f"{stem}-part{number}.js" if number else f"{stem}.js")):
            return
        context.name = other.name
        with open_file(other, opened.meter) as side:
            text = TextFile(side, context)
            start = ASSIGNMENT.match(text.head)
            for values in JsonScanner(text, context, start=start.end()).values() if start else ():
                yield from (entry for _, entry in _entries(values, context))
        context.name = opened.file.name
