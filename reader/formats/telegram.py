"""Reads Telegram's messages as posts: those of the Bot API, and those that Telegram Desktop exports.

A post's id is "CHAT/MESSAGE". Its author is a username or else a number, since anyone can take a display name.
A shared location is a post with a point and no text, for `LocationPairer`.
"""

from msgspec import Struct, field
from msgspec.structs import replace

from ...model.posts import Point, Post
from .changes import as_edit
from .decoding import from_unix, parse_point


class TelegramPeer(Struct, gc=False):
    """A user or a chat."""

    id: int
    type: str = ""
    username: str | None = None
    title: str | None = None
    first_name: str | None = None

    @property
    def account(self) -> str:
        return self.username or str(self.id)


class TelegramLocation(Struct, gc=False):
    latitude: float
    longitude: float
    horizontal_accuracy: float = 0

    def point(self) -> Point | None:
        return parse_point(self.latitude, self.longitude, self.horizontal_accuracy)


class ForwardOrigin(Struct, gc=False):
    sender_user: TelegramPeer | None = None
    sender_chat: TelegramPeer | None = None
    chat: TelegramPeer | None = None
    message_id: int | None = None


class BotMessage(Struct, gc=False):
    message_id: int
    date: int
    chat: TelegramPeer
    edit_date: int | None = None
    user: TelegramPeer | None = field(name="from", default=None)
    sender_chat: TelegramPeer | None = None  # A channel, or a group whose admin writes in its name.
    forward_origin: ForwardOrigin | None = None
    text: str = ""
    caption: str = ""
    location: TelegramLocation | None = None  # A venue has it too.

    @property
    def sender(self) -> TelegramPeer:
        return self.sender_chat or self.user or self.chat

    def post(self, *, edited: bool) -> Post | None:
        """Return the post, or None for a sticker, a command, a live location's move and so on."""
        text, origin, chat = self.text or self.caption, self.forward_origin, self.chat
        if text.startswith("/") or not (text or (self.location and not edited)):
            return None
        author = (origin.chat or origin.sender_chat or origin.sender_user) if origin else self.sender
        post = Post(
            id=f"{chat.id}/{self.message_id}",
            created_at=from_unix(self.date),
            author=author.account if author else None,
            author_name=author.title or author.first_name if author and not author.username else None,
            text=text,
            original_id=f"{origin.chat.id}/{origin.message_id}" if origin and origin.chat else None,
            source="telegram",
            poster=self.sender.account if origin else None,
            url=f"https://t.me/{chat.username}/{self.message_id}" if chat.username and chat.type != "private" else None,
            point=self.location.point() if self.location else None,
        )
        return as_edit(post, time) if edited and (time := from_unix(self.edit_date or self.date)) else post


class TextPiece(Struct, gc=False):
    text: str = ""


class ExportedMessage(Struct, gc=False):
    """A message in result.json."""

    id: int
    type: str = "message"
    date: str = ""  # In the zone of the machine that made the export.
    date_unixtime: str | int | None = None
    name: str | None = field(name="from", default=None)
    from_id: str | int | None = None
    forwarded_from: str | None = None
    forwarded_from_id: str | None = None
    text: str | list[str | TextPiece] = ""
    location_information: TelegramLocation | None = None

    def post(self, chat: str) -> Post | None:
        """Return the post, or None for a service message or a picture alone. `chat` is the Bot API's id."""
        text, location = self.text, self.location_information
        if not isinstance(text, str):
            text = "".join([piece if isinstance(piece, str) else piece.text for piece in text])
        if self.type != "message" or not (text or location):
            return None
        post = Post(
            id=f"{chat}/{self.id}",
            created_at=from_unix(self.date_unixtime),
            author=_peer_id(self.from_id) or chat,
            author_name=self.name,
            text=text,
            source="telegram",
            point=location.point() if location else None,
        )
        if self.forwarded_from:
            return replace(
                post, poster=post.author, author=_peer_id(self.forwarded_from_id), author_name=self.forwarded_from
            )
        return post


def exported_chat_id(kind: str, number: str) -> str:
    """Return the id that the Bot API gives an exported chat."""
    if kind.endswith(("channel", "supergroup")):
        return str(-(10**12) - int(number))
    return f"-{number}" if kind.endswith("group") else number


def _peer_id(peer: str | int | None) -> str | None:
    """Turn an export's "user12" or "channel12" into the Bot API's id."""
    name = str(peer or "")
    kind = name.rstrip("0123456789")
    return exported_chat_id(kind, name[len(kind) :]) if 0 < len(name) - len(kind) < 20 else None
