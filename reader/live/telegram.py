"""Follows Telegram through a bot: the groups and channels that it is in, and what people write to it."""

import logging
import re
from collections.abc import Callable

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from ...model.posts import Post
from ...model.times import from_ms
from ...pipeline.errors import SetupError
from ..formats.changes import LocationPairer
from ..formats.decoding import decode
from ..formats.telegram import BotMessage
from .client import ServiceClient, read_token
from .settings import KeywordMatcher, SourceSettings, check_names, check_url
from .source import DAY, HOUR, MINUTE, RECENT, SECOND, SourceContext, SourceError
from .state import Versioned

TOKEN_VARIABLE = "TELEGRAM_BOT_TOKEN"
PAGE = 100
LONG_POLL_SECONDS = 25

_KINDS = ("message", "channel_post", "edited_message", "edited_channel_post")
_CHAT = re.compile(r"-\d+|[A-Za-z]\w{3,31}", re.ASCII)

log = logging.getLogger(__name__)


class TelegramSettings(SourceSettings, kw_only=True):
    name, title = "telegram", "Telegram"

    chats: list[str | int] = []  # Groups and channels, by username or id.
    direct: bool = False  # Whether to read what anyone writes to the bot itself.
    url: str = "https://api.telegram.org"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.chats = [str(chat).strip().removeprefix("@").lower() for chat in self.chats]
        check_names([*map(str, self.chats)], _CHAT, "a chat. Write its username, or its id, such as -1001234567890")
        check_url(self.url, "https", "http", gets_token=True)

    def follows_something(self) -> bool:
        return bool(self.chats or self.direct)

    def open(self, context: SourceContext) -> Callable[[], None]:
        return TelegramSource(self, context).poll


class BotReply(Struct):
    result: list[dict[str, Raw]] = []
    description: str = ""
    parameters: dict[str, int] = {}


class Unpaired(Versioned, frozen=True):
    """The latest texts and locations, which Telegram will not send again, and whose other half may still come."""

    posts: list[Post] = []


_REPLY = msgspec.json.Decoder(BotReply)
_MESSAGE = msgspec.json.Decoder(BotMessage)


class TelegramSource:
    """Polls the Bot API. Telegram drops an update once it is confirmed, so that waits until its post is safe."""

    def __init__(self, settings: TelegramSettings, context: SourceContext) -> None:
        if not (token := read_token(TOKEN_VARIABLE)) or not re.fullmatch(r"\d+:[\w-]+", token):
            raise SetupError(
                f"Telegram needs a bot. Set {TOKEN_VARIABLE} to the token that @BotFather gave you, "
                "or take [telegram] out of roadpulse.toml."
            )
        self._settings, self._context, self._token = settings, context, token
        self._client = ServiceClient(context, seconds=LONG_POLL_SECONDS + 10)
        self._keywords = KeywordMatcher(settings.keyword_groups()) if settings.keywords else None
        self._unpaired = context.state("unpaired", Unpaired())
        self._locations = LocationPairer(self._unpaired.value.posts)
        self._offset: int | None = None  # The update after those that are safe and not yet confirmed.
        self._strangers: set[int] = set()

    def poll(self) -> None:
        """Wait for updates, and deliver their posts."""
        context = self._context
        through = context.cursor.through if context.connected else context.resume_from(DAY)
        updates = self._updates(wait=context.connected)
        context.mark_connected()
        now, oldest, posts = context.clock.now(), through - RECENT, list[Post]()
        for kind, message in filter(None, map(self._message, updates)):
            if (time := min((message.edit_date or message.date) * SECOND, now)) >= oldest:
                posts += filter(None, [self._wanted(message, edited=kind.startswith("edited"))])
                through = max(through, time)
        caught_up = len(updates) < PAGE
        # After a quiet week the updates' numbers start anywhere, so an offset is used once, and is not kept.
        offset = int(bytes(updates[-1]["update_id"])) + 1 if updates else None
        cursor = replace(context.cursor, through=max(through, now - HOUR) if caught_up else through)
        context.deliver(posts, watermark=now if caught_up else through, cursor=cursor)
        if posts:
            context.wait_until_safe()
        # A message is dated by Telegram's clock, in whole seconds.
        unpaired = Unpaired(posts=self._locations.waiting(from_ms(now - MINUTE if caught_up else through)))
        if unpaired != self._unpaired.value:
            self._unpaired.save(unpaired)
        self._offset = offset

    def _updates(self, *, wait: bool) -> list[dict[str, Raw]]:
        asked = {"timeout": LONG_POLL_SECONDS if wait else 0, "limit": PAGE, "allowed_updates": _KINDS}
        response, content = self._client.request(
            f"{self._settings.url.rstrip('/')}/bot{self._token}/getUpdates",
            "POST",
            json=asked | ({"offset": self._offset} if self._offset else {}),
            expect=(401, 404, 409, 429),
        )
        status = response.status_code
        try:
            reply = decode(content, _REPLY)
        except ValueError:
            raise SourceError(f"Telegram answered {status}, but not as its API does.", status) from None
        said = f"Telegram answered {status} ({reply.description.replace(self._token, '…')})."
        if status in (401, 404):
            advice = f"Set {TOKEN_VARIABLE} to the token that @BotFather gave you."
            raise SourceError(f"{said} {advice}", status, needs="settings")
        if status == 409:
            raise SourceError(
                f"{said} Another program reads this bot, or it has a webhook. Give roadpulse its own.", status
            )
        if status == 429:
            raise SourceError(said, 503, wait=min(reply.parameters.get("retry_after", 60) * SECOND, HOUR))
        return reply.result

    def _message(self, update: dict[str, Raw]) -> tuple[str, BotMessage] | None:
        try:
            return next(((kind, decode(bytes(update[kind]), _MESSAGE)) for kind in _KINDS if kind in update), None)
        except ValueError as error:
            return self._context.skip(error)

    def _wanted(self, message: BotMessage, *, edited: bool) -> Post | None:
        chat, direct = message.chat, message.chat.type == "private"
        if not (self._settings.direct if direct else {str(chat.id), chat.account.lower()} & {*self._settings.chats}):
            if not direct and chat.id not in self._strangers and len(self._strangers) < 100:
                self._strangers.add(chat.id)
                log.warning("The bot is in %r. To read it, add %d to chats under [telegram].", chat.title, chat.id)
            return None
        post = message.post(edited=edited)
        if post := post and self._locations.pair(post):
            return post if direct or not self._keywords or self._keywords.match(post.text) else None
        return None
