"""What notifications go through: a webhook, or any service that apprise knows. Their URLs are secrets."""

import logging
import re
import zlib
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from typing import Any
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from msgspec import json

from ..model.alerts import Alert
from ..model.errors import RoadpulseError, UnavailableError

SECONDS = 10
"""How long a webhook has to answer."""

Send = Callable[[Alert], None]
"""Raises UnavailableError, with no URL in it, unless the service took the alert."""

_CHAT_HOSTS = ("hooks.slack.com", "discord.com", "discordapp.com")  # They give out https URLs, but want their own JSON.
_LONGEST = 1000
# Every chat has its own escapes, and none has one for all mentions, so these become characters that only look alike.
_INERT = str.maketrans("<>@#*_~`|[]\\", "‹›＠＃∗＿∼ˋ∣［］＼")
_CONTROLS = re.compile(r"[\s\x00-\x1f\x7f\u202a-\u202e\u2066-\u2069]+")

_sending = ContextVar("sending", default=False)


def service(name: str, url: str, *, timezone: str = "UTC", replay: bool = False) -> Send:
    """Return a function that sends an alert to this URL."""
    for logger in ("httpx", "httpcore.http11", "urllib3.connectionpool"):  # They quote URLs.
        logging.getLogger(logger).addFilter(_is_public)
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or parts.hostname in _CHAT_HOSTS:
            return _through_apprise(url, ZoneInfo(timezone), "Replayed alert" if replay else "Traffic alert")
        if parts.hostname and parts.hostname.encode("idna") and parts.port != 0 and not _CONTROLS.search(url):
            return _to_webhook(url)
    raise RoadpulseError(
        f"The URL for notifications to {name} cannot be used. Write a webhook's as https://…, and others as apprise "
        "does: slack://A/B/C, tgram://BOT_TOKEN/CHAT_ID, or mailtos://USER:PASSWORD@HOST?to=ADDRESS."
    )


def _to_webhook(url: str) -> Send:
    import httpx  # Like apprise, it is slow to import, and most runs notify nobody.

    client = httpx.Client(timeout=SECONDS, headers={"Content-Type": "application/json", "User-Agent": "roadpulse"})

    def send(alert: Alert) -> None:
        _sending.set(True)
        # A withdrawal or a correction has its alert's id, and must not be taken for a repeat of it.
        amended = alert.message.startswith(("Withdrawn: ", "Correction: "))
        key = f"{alert.id}-{zlib.crc32(alert.message.encode()):08x}" if amended else alert.id
        try:
            reply = client.post(url, content=json.encode(alert), headers={"Idempotency-Key": key})
        except httpx.HTTPError as error:
            raise UnavailableError(str(error) if isinstance(error, httpx.ConnectError) else "no answer") from None
        if not reply.is_success:  # A redirect too: it would arrive as an empty GET.
            raise UnavailableError(f"it answered {reply.status_code}")

    return send


def _through_apprise(url: str, zone: ZoneInfo, heading: str) -> Send:
    import apprise

    logging.getLogger("apprise").disabled = True  # It quotes URLs too.
    services: Any = apprise.Apprise(asset=apprise.AppriseAsset(app_id="roadpulse", async_mode=False))
    if not services.add(url):
        raise ValueError
    only_mail = all(each.service_name == "E-Mail" for each in services)

    def plain(text: str) -> str:
        text = _CONTROLS.sub(" ", text[:_LONGEST]).strip()
        return text if only_mail else text.translate(_INERT).replace("://", "∶//")

    def send(alert: Alert) -> None:
        _sending.set(True)
        title = plain(f"{heading}: {alert.place or alert.rule}")[:100]
        body = f"{plain(alert.message)} ({alert.time.astimezone(zone):%H:%M, %d %b %Y})"
        if not services.notify(body, title, body_format=apprise.NotifyFormat.TEXT):
            raise UnavailableError("it cannot be reached, or refuses them")

    return send


def _is_public(_: logging.LogRecord) -> bool:
    return not _sending.get()
