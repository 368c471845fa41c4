"""A stand-in for an agency's RSS feed, which answers conditional requests."""

from collections import deque
from contextlib import ExitStack
from email.utils import formatdate
from html import escape
from zlib import crc32

from tests.stand_ins.serving import serving, wall_clock


class FakeFeed(ExitStack):
    def __init__(self, now=wall_clock):
        super().__init__()
        self.now = now
        self.items = {}  # Their XML, by guid.
        self.answers = []  # The status of each reply.
        self.faults = deque()  # The status, the body and the headers of the next replies.

    def __enter__(self):
        self.url = self.enter_context(serving(self._answer)) + "/feed.xml"
        return self

    def post(self, text, *, at=None, guid=None, dated=True, more=""):
        """Adds or replaces an item. Returns its post's id, for a feed that is named "agency"."""
        guid = guid or f"item-{len(self.items)}"
        date = f"<pubDate>{formatdate((at or self.now()) / 1000, usegmt=True)}</pubDate>" if dated else ""
        self.items[guid] = f"<item><guid>{guid}</guid><title>{escape(text)}</title>{date}{more}</item>"
        return f"agency/{guid}"

    def _answer(self, exchange):
        items = "".join(reversed(list(self.items.values())))
        body = f'<rss xmlns:georss="http://www.georss.org/georss"><channel>{items}</channel></rss>'.encode()
        tag = f'"{crc32(body)}"'
        if self.faults:
            answer = self.faults.popleft()
        else:
            answer = (304, b"", {}) if exchange.headers["If-None-Match"] == tag else (200, body, {"ETag": tag})
        self.answers.append(answer[0])
        exchange.reply(*answer)
