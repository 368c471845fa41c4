"""Reads the exports of chats: Telegram Desktop's result.json, and WhatsApp's text file."""

import re
from collections.abc import Iterator

import msgspec

from ...model.posts import MAX_TEXT, Post
from ..formats.decoding import decode, parse_point
from ..formats.telegram import ExportedMessage, exported_chat_id
from .columns import Draft
from .context import CUT_OFF, NOTICE, ReadContext
from .drafts import Drafts
from .text import TextFile
from .values import BROKEN, JsonScanner

_TELEGRAM_LIST = re.compile(r'"messages"\s*:\s*(?=\[)')
_TELEGRAM = re.compile(
    r'"messages"\s*:\s*\[.{0,5000}?"(?:date_unixtime|from_id|actor_id)"|"about"\s*:\s*"Here is the data you requested',
    re.DOTALL,
)
_CHAT_KEY = re.compile(r'"(type|id)"\s*:\s*"?-?(\w{1,19})')
_MESSAGE = msgspec.json.Decoder(ExportedMessage)

_AM = (
    r"a\.?\s?m\.?|vorm\.|vormittags|morgens|nachts|d[ae]\s(?:la\s)?(?:manhã|mañana|madrugada)|ÖÖ"
    r"|ص|上午|早上|清晨|凌晨|午前|오전"
)
_PM = (
    r"p\.?\s?m\.?|nachm\.|(?:nach)?mittags|abends|d[ae]\s(?:la\s)?(?:tarde|noite|noche)|ÖS"
    r"|م|下午|中午|傍晚|晚上|午後|오후"
)
# "[04/03/2025, 07:30:15] " on an iPhone, and "3/4/25, 7:30 AM - " on Android, in the phone's own way with dates.
# Old iPhones wrote "04/03/25, 07:30:15: ".
_WHATSAPP = re.compile(
    rf"""[\ufeff\u200e\u200f]?(?P<bracket>\[)?
    (?P<date>\d{{1,4}}\u200f?[-/.]\ ?\d\d?\u200f?[-/.]\ ?\d{{1,4}})(?:\.|\sг\.)?[,،]?\s(?:(?:klo|kl\.|à|às|um)\s)?
    (?:(?P<early>{_AM}|{_PM})\s?)?(?P<time>\d\d?[:.]\d\d(?P<seconds>[:.]\d\d)?)(?:\s?(?P<late>{_AM}|{_PM})|\sч\.)?
    (?(bracket)\]|(?:\s[-–]|(?(seconds):|(?!))))\s(?:(?P<author>[^:\n]{{1,100}}):\s)?""",
    re.VERBOSE | re.IGNORECASE,
)
_AFTERNOON = re.compile(_PM, re.IGNORECASE)
_SHARED_LOCATION = re.compile(r"https://maps\.google\.com/(?:maps)?\?q=(-?[\d.]+),(-?[\d.]+)\S*")
# What WhatsApp writes itself. An iPhone starts that with a left-to-right mark, in any language.
_NOT_WRITTEN = re.compile(
    r"\A\u200e.*|\u200e[A-Za-z ]{1,30}$|\u200e?<[^<>\n]{5,80}>$|\A\S+\.\w{3,4} \([^()\n]*\)$"
    r"|\A(?:This message was deleted|You deleted this message|null)\.?\Z",
    re.MULTILINE,
)


def read_chat(text: TextFile, context: ReadContext) -> Iterator[Drafts] | None:
    """Read a chat's export. Return None if the text is something else."""
    if text.head.lstrip().startswith("{") and _TELEGRAM.search(text.head):
        return _read_telegram(text, context)
    stamps = [_WHATSAPP.match(line) for line in re.split(r"[\r\n]+", text.head.lstrip(), maxsplit=50)[:50]]
    if sum(bool(stamp and stamp["author"]) for stamp in stamps) >= (1 if stamps[0] else 2):
        return _read_whatsapp(text, context)
    return None


def _read_telegram(text: TextFile, context: ReadContext) -> Iterator[Drafts]:
    scanner = JsonScanner(text, context, lists=_TELEGRAM_LIST)
    for values in scanner.values():
        about = dict(_CHAT_KEY.findall(scanner.before_list))
        chat = exported_chat_id(about.get("type", ""), about["id"]) if about.get("id", "").isdecimal() else "chat"
        batch: Drafts = []
        for line, value in values:
            try:
                message = decode(value, _MESSAGE)
            except ValueError:
                context.skip(line, BROKEN)
                continue
            if not (post := message.post(chat)):
                context.skip(line, NOTICE)
            else:  # Exports from before 2022 have only local times.
                batch.append((line, post) if post.created_at else Draft(line, post, message.date, time_column="date"))
        yield batch


def _read_whatsapp(text: TextFile, context: ReadContext) -> Iterator[Drafts]:
    for messages in _whatsapp_messages(text, context):
        batch: Drafts = []
        for line, stamp, words in messages:
            place = _SHARED_LOCATION.search(words) if "maps.google" in words else None
            if place and words[: place.start()].endswith(": ") and not words[place.end() :].strip():
                words = ""  # It is only "location: " and the link.
            words = _NOT_WRITTEN.sub("", words.strip()).strip()
            author = (stamp["author"] or "").strip("~ \u202f\u202a\u202c\u200e")
            # A quote that is still open is in a notice, such as of a group's new name with a colon in it.
            if not (author and (words or place)) or author.count('"') % 2:
                context.skip(line, NOTICE)
                continue
            point = parse_point(*place.groups()) if place else None
            post = Post(id="", author=author, text=words, source="whatsapp", point=point)
            batch.append(Draft(line, post, _written_time(stamp), time_column="date"))
        yield batch


def _written_time(stamp: re.Match[str]) -> str:
    """Return a message's time as a table might have it: in Western digits, and with AM or PM."""
    time = f"{stamp['date'].replace(' ', '')} {stamp['time'].replace('.', ':')}"
    if not time.isascii():
        time = "".join(str(int(each)) if each.isdecimal() else each for each in time.replace("\u200f", ""))
    if half := stamp["early"] or stamp["late"]:
        return f"{time} {'PM' if _AFTERNOON.fullmatch(half) else 'AM'}"
    return time


def _whatsapp_messages(text: TextFile, context: ReadContext) -> Iterator[list[tuple[int, re.Match[str], str]]]:
    """Yield each message's line number, its start, and its words, which may take several lines."""
    first, stamp, words = 0, None, ""
    for number, lines in text.lines():
        messages: list[tuple[int, re.Match[str], str]] = []
        for line, content in enumerate(lines, number):
            if start := _WHATSAPP.match(content):
                messages += [(first, stamp, words)] if stamp else []
                first, stamp, words = line, start, content[start.end() :].rstrip("\r\n")
            elif not stamp and content.strip():
                context.skip(line, CUT_OFF)
            elif len(words) <= 2 * MAX_TEXT:  # It will be refused as too long.
                words += "\n" + content.rstrip("\r\n")
        yield messages
    yield [(first, stamp, words)] if stamp else []
