"""What notifications go through: a webhook, or any service that apprise knows. Their URLs are secrets."""

import copy
import logging
import re
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from email.utils import parsedate_to_datetime
from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from msgspec import json

from ...model.alerts import Alert
from ...model.errors import DeliveryRefusedError, RoadpulseError, UnavailableError
from ..language import Language, built_in
from .subscriptions import BULLETIN

SECONDS = 10
"""How long a webhook has to answer."""

AMENDMENT = "amendment"
"""The field that numbers a withdrawal or a correction. That has its alert's id, and is no repeat of it."""

Send = Callable[[Alert], None]
"""Raises `UnavailableError` or `DeliveryRefusedError`, with no URL in it, unless the service took the alert."""

_LONGEST_WAIT_SECONDS = 3600
_CHAT_HOSTS = ("hooks.slack.com", "discord.com", "discordapp.com")  # They give out https URLs, but want their own JSON.
_LONGEST, _MOST_LINES = 1000, 25
# Every chat has its own escapes, and none has one for all mentions, so these become characters that only look alike.
_INERT = str.maketrans("<>@#*_~`|[]\\", "‹›＠＃∗＿∼ˋ∣［］＼")
_CONTROLS = re.compile(r"[\s\x00-\x1f\x7f\u202a-\u202e\u2066-\u2069]+")

_said = ContextVar[list[str] | None]("said", default=None)
"""While this thread sends, what the libraries have logged. It goes no further, since they quote URLs."""


class Recipient(NamedTuple):
    send: Send
    address: str = ""  # Which it is, of the several that one URL names.
    pause_seconds: float = 0


def recipients(
    name: str, url: str, *, timezone: str = "UTC", replay: bool = False, language: Language | None = None
) -> list[Recipient]:
    """Return a way to send to each recipient that a URL names. Each succeeds or fails by itself."""
    for logger in ("apprise", "httpx", "httpcore.http11", "urllib3.connectionpool"):
        logging.getLogger(logger).addFilter(_is_public)
    language = language or built_in()
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or parts.hostname in _CHAT_HOSTS:
            return _through_apprise(url, ZoneInfo(timezone), language, "replayed" if replay else "title")
        if parts.hostname and parts.hostname.encode("idna") and parts.port != 0 and not _CONTROLS.search(url):
            return [Recipient(_to_webhook(url))]
    raise RoadpulseError(
        f"The URL for notifications to {name} cannot be used. Write a webhook's as https://…, and others as apprise "
        "does: slack://A/B/C, tgram://BOT_TOKEN/CHAT_ID, or mailtos://USER:PASSWORD@HOST?to=ADDRESS."
    )


def _to_webhook(url: str) -> Send:
    import httpx  # Like apprise, it is slow to import, and most runs notify nobody.

    client = httpx.Client(timeout=SECONDS, headers={"Content-Type": "application/json", "User-Agent": "roadpulse"})

    def send(alert: Alert) -> None:
        _said.set([])
        key = f"{alert.id}-{number}" if isinstance(number := alert.fields.get(AMENDMENT), int) else alert.id
        try:
            reply = client.post(url, content=json.encode(alert), headers={"Idempotency-Key": key})
        except httpx.HTTPError as error:
            raise UnavailableError(str(error) if isinstance(error, httpx.ConnectError) else "no answer") from None
        if not reply.is_success:  # A redirect too: it would arrive as an empty GET.
            raise _failure(reply.status_code, reply.headers.get("Retry-After", ""))

    return send


def _through_apprise(url: str, zone: ZoneInfo, language: Language, heading: str) -> list[Recipient]:
    import apprise

    logging.getLogger("apprise").setLevel(logging.DEBUG)  # It tells why a message failed only in its log.
    token = _said.set([])
    loader: Any = apprise.Apprise
    plugin: Any = loader.instantiate(url, asset=apprise.AppriseAsset(app_id="roadpulse", async_mode=False))
    _said.reset(token)
    if plugin is None:
        raise ValueError
    _overhear(sys.modules[type(plugin).__module__])
    is_mail, is_telegram = plugin.service_name == "E-Mail", plugin.service_name == "Telegram"

    def plain(text: str) -> str:
        text = _CONTROLS.sub(" ", text[:_LONGEST]).strip()
        return text if is_mail else text.translate(_INERT).replace("://", "∶//")

    def to(one: Any, address: str = "") -> Recipient:
        service: Any = apprise.Apprise(one)

        def send(alert: Alert) -> None:
            _said.set(said := [])
            title = plain(f"{language.say('notifications', heading)}: {alert.place or alert.rule}")[:100]
            body = f"{plain(alert.message)} ({language.time(alert.time.astimezone(zone), 'full')})"
            if alert.rule == BULLETIN:
                title = plain(language.say("notifications", "bulletin"))
                body = "\n".join(map(plain, alert.message.splitlines()[:_MOST_LINES]))
            if not service.notify(body, title, body_format=apprise.NotifyFormat.TEXT):
                raise _failure_in(" ".join(said))

        # Telegram takes 20 messages a minute for a group or a channel, and one a second for a person.
        is_person = is_telegram and bool(one.targets) and str(one.targets[0][0]).isdigit()
        return Recipient(send, address, 1 if is_person else 3.1 if is_telegram else 0)

    if not (is_mail or is_telegram) or len(plugin.targets) < 2:
        return [to(plugin)]
    found: list[Recipient] = []
    for target in plugin.targets:
        (one := copy.copy(plugin)).targets = [target]
        found.append(to(one, repr(target)))
    return found


def _overhear(plugin: Any) -> None:
    """Have a module of apprise log the `Retry-After` of each reply. Most, such as Slack's, pass over it."""
    import requests

    def note(reply: requests.Response, **_: object) -> None:
        if (said := _said.get()) is not None and "Retry-After" in reply.headers:
            said.append(f"Retry-After: {_seconds(reply.headers['Retry-After']):.0f}")

    if getattr(plugin, "requests", None) is requests:
        calls = {
            name: partial(getattr(requests, name), hooks={"response": note}) for name in ("request", "post", "get")
        }
        plugin.requests = SimpleNamespace(**vars(requests) | calls)


def _failure(status: int, retry_after: str = "") -> RoadpulseError:
    """Return the error for an HTTP status: a refusal if the same request would get it again."""
    if 400 <= status < 500 and status not in (408, 425, 429):
        return DeliveryRefusedError(f"it answered {status}")
    return UnavailableError(f"it answered {status}", _seconds(retry_after))


def _seconds(retry_after: str) -> float:
    """Return how long a `Retry-After` asks to wait, or 0 if it cannot be read."""
    try:
        seconds = (
            int(retry_after) if retry_after.isdigit() else parsedate_to_datetime(retry_after).timestamp() - time.time()
        )
    except ValueError:
        return 0
    return max(0, min(seconds, _LONGEST_WAIT_SECONDS))


def _failure_in(log: str) -> RoadpulseError:
    """Return the error that apprise's log tells of."""
    if status := re.search(r"error=(\d{3})\b", log):
        wait = re.search(r"retry.after\D{1,5}(\d{1,9})", log, re.IGNORECASE)
        return _failure(int(status[1]), wait[1] if wait else "")
    if smtp := re.search(r"\((55\d), b", log):  # The mailbox or the message. A wrong login is 53x, and can be mended.
        return DeliveryRefusedError(f"the mail server answered {smtp[1]}")
    return UnavailableError("it cannot be reached")


def _is_public(record: logging.LogRecord) -> bool:
    if (said := _said.get()) is not None:
        said.append(record.getMessage())
    return said is None and record.name != "apprise"
