"""Decides whether a late report has been replaced by newer word on its spot."""

from zlib import crc32

from ...model.annotated import FREE, Level
from ...store.posts import LastWord, PostRecord
from ..trust import Trust


def last_word(record: PostRecord, level: Level | None, before: LastWord | None, trust: Trust) -> LastWord:
    """Return what is known of a spot once the newest report gives it this level."""
    changed = before.changed if before and before.level == level else record.time
    cleared = before.cleared if before else 0
    if level not in FREE or trust.ignores(record):
        return LastWord(record.time, level, changed, None, cleared)
    speaker = _mark(record)
    if trust.believes(record):
        cleared = record.time
    elif before and before.speaker not in (None, speaker):
        cleared = before.time
    return LastWord(record.time, level, changed, speaker, cleared)


def is_outdated(record: PostRecord, level: Level | None, newer: LastWord) -> bool:
    """Tell whether newer word replaces a late report. A jam gives way only to those who could have cleared it."""
    if level is None or level in FREE:
        return newer.level is not None or level == "clear"
    is_still_jammed = newer.level is not None and newer.level not in FREE
    return is_still_jammed or record.time < newer.cleared or newer.speaker == _mark(record)


def _mark(record: PostRecord) -> int:
    return crc32(record.person.encode())
