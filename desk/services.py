"""What notifications go through: a webhook, or any service that apprise knows. Their URLs are secrets."""

import logging
import re
import urllib.request
from base64 import b64encode
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from functools import partial
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote, unquote_to_bytes, urlsplit
from zoneinfo import ZoneInfo

from msgspec import json

from ..model.errors import RoadpulseError, UnavailableError
from ..store.alerts import Alert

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
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or parts.hostname in _CHAT_HOSTS:
            return _through_apprise(url, ZoneInfo(timezone), "Replayed alert" if replay else "Traffic alert")
        if parts.hostname and parts.hostname.encode("idna") and parts.port != 0 and not _CONTROLS.search(url):
            login, _, host = parts.netloc.rpartition("@")
            headers = {"Authorization": f"Basic {b64encode(unquote_to_bytes(login)).decode()}"} if login else {}
            return partial(_post, quote(parts._replace(netloc=host).geturl(), safe="%/:?#[]@!$&'()*+,;="), headers)
    raise RoadpulseError(
        f"The URL for notifications to {name} cannot be used. Write a webhook's as https://…, and others as apprise "
        "does: slack://A/B/C, tgram://BOT_TOKEN/CHAT_ID, or mailtos://USER:PASSWORD@HOST?to=ADDRESS."
    )


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_: Any, **__: Any) -> None:
        """A redirected POST arrives as an empty GET, which would count as delivered."""


_opener = urllib.request.build_opener(_NoRedirects)  # Unlike httpx and requests, it logs no URL.


def _post(url: str, login: dict[str, str], alert: Alert) -> None:
    headers = {"Content-Type": "application/json", "Idempotency-Key": alert.id, "User-Agent": "roadpulse", **login}
    try:
        _opener.open(urllib.request.Request(url, json.encode(alert), headers), timeout=SECONDS).close()
    except HTTPError as error:
        error.close()
        raise UnavailableError(f"it answered {error.code}") from None
    except (OSError, HTTPException, ValueError) as error:
        raise UnavailableError(getattr(getattr(error, "reason", error), "strerror", None) or "no answer") from None


def _through_apprise(url: str, zone: ZoneInfo, heading: str) -> Send:
    import apprise

    logging.getLogger("apprise").disabled = True  # It quotes URLs, as urllib3 does beneath it.
    logging.getLogger("urllib3.connectionpool").addFilter(_is_public)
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
