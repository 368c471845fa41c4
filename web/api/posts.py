"""Takes posts from other programs, and from the report form."""

import hmac
import secrets
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from hashlib import blake2b
from ipaddress import ip_address
from typing import Annotated, Self

from fastapi import HTTPException, Request
from msgspec import Struct
from pydantic import Field, model_validator

from ...model.annotated import AnnotatedPost
from ...model.errors import RoadpulseError
from ...model.posts import MAX_TEXT, Point, Post
from ...model.times import from_ms, now_ms, parse_time
from ...transport.access import is_loopback
from ..guard import Access
from ..site import Site
from .routes import RequestBody, Routes

MOST_AT_ONCE = 1000
PUBLIC_TEXT = 500
"""The most characters in a report from the public."""

PER_VISITOR = 10
"""The most reports in an hour from one visitor."""


class NewPost(RequestBody):
    """A post. Without the token, `author` and `created_at` are ignored."""

    text: Annotated[str, Field(max_length=MAX_TEXT, pattern=r"\S")]
    id: Annotated[str | int | None, Field(description="Give one, and sending the post again doubles nothing.")] = None
    author: Annotated[str | None, Field(max_length=200)] = None
    created_at: Annotated[str | None, Field(description="ISO 8601, in the region's zone unless it names one.")] = None
    lat: Annotated[float | None, Field(ge=-90, le=90)] = None
    lon: Annotated[float | None, Field(ge=-180, le=180)] = None
    precision_m: Annotated[float, Field(ge=0, le=1e7)] = 0

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if (self.lat is None) != (self.lon is None):
            raise ValueError("lat and lon go together")
        if len(str(self.id)) > 200:
            raise ValueError("id may have 200 characters")
        return self


class AcceptedPosts(Struct):
    ids: list[str]
    understood: AnnotatedPost | None  # What the annotators make of a post that came alone.


class HourlyLimit:
    """Counts reports from the public. A visitor is known only by a hash, whose key is dropped each hour."""

    def __init__(self, total: int, seconds: Callable[[], float] = time.monotonic) -> None:
        self._total, self._seconds = total, seconds
        self._lock = threading.Lock()
        self._ends, self._key, self._counts = 0.0, b"", Counter[bytes]()

    def take(self, address: str) -> int:
        """Count a report and return 0, or return the seconds until there is room for it."""
        with self._lock:
            if (now := self._seconds()) >= self._ends:
                self._ends, self._key, self._counts = now + 3600, secrets.token_bytes(16), Counter[bytes]()
            visitor = hmac.digest(self._key, _network_of(address), "sha256")
            if self._counts[visitor] >= PER_VISITOR or self._counts.total() >= self._total:
                return int(self._ends - now) + 1
            self._counts[visitor] += 1
            return 0


def add_to(routes: Routes, site: Site, access: Access) -> None:
    limit = HourlyLimit(site.settings.public_form_per_hour)

    def add_posts(
        given: NewPost | Annotated[list[NewPost], Field(max_length=MOST_AT_ONCE)], request: Request
    ) -> AcceptedPosts:
        """Takes a post, or a list of them. They are on disk when it answers. With the token, they are trusted."""
        if site.submissions is None:
            raise RoadpulseError("A replay takes no posts. Send them to `roadpulse run` or `roadpulse serve`.")
        wanted = given if isinstance(given, list) else [given]
        if access.may_change(request):
            posts = [_from_staff(each, site.timezone) for each in wanted]
        else:
            posts = [_from_the_public(wanted)]
            if seconds := limit.take(_address(request, site)):
                detail = f"There have been too many reports. Try again in {seconds // 60 + 1} min."
                raise HTTPException(429, detail, {"Retry-After": str(seconds)})
        site.submissions.submit(posts)
        understood = None
        if len(posts) == 1 and site.annotate:
            with suppress(RoadpulseError):  # It is accepted all the same.
                understood = site.annotate(posts[0], None)
        return AcceptedPosts([post.id for post in posts], understood)

    routes.add("POST", "/posts", "Posts", add_posts)


def _from_staff(given: NewPost, zone: str) -> Post:
    written = parse_time(given.created_at, zone)
    time = from_ms(now_ms() if written is None else written)
    if time > datetime.now(UTC) + timedelta(minutes=5):
        raise RoadpulseError(f"created_at {given.created_at!a} is in the future. Check its zone, or leave it out.")
    return Post(
        id=secrets.token_hex(8) if given.id in (None, "") else str(given.id),
        created_at=time,
        author=(given.author or "").strip().removeprefix("@") or "staff",
        text=given.text,
        source="staff",
        point=_point(given),
    )


def _from_the_public(posts: list[NewPost]) -> Post:
    if len(posts) != 1 or len(posts[0].text) > PUBLIC_TEXT:
        raise HTTPException(413, f"Without the token, send one report at a time, of up to {PUBLIC_TEXT} characters.")
    [given] = posts
    # The id is hashed with the text, so that no visitor can take the id of another's report.
    key = blake2b(f"{given.id or secrets.token_hex()} {given.text}".encode(), digest_size=8).hexdigest()
    return Post(id=f"form-{key}", created_at=from_ms(now_ms()), text=given.text, source="form", point=_point(given))


def _point(given: NewPost) -> Point | None:
    return None if given.lat is None or given.lon is None else Point(given.lat, given.lon, given.precision_m)


def _address(request: Request, site: Site) -> str:
    """Return the visitor's address. Only a proxy on this machine is believed about it."""
    peer = request.client.host if request.client else ""
    forwarded = ",".join(request.headers.getlist("x-forwarded-for")).rpartition(",")[2].strip()
    return forwarded if forwarded and site.settings.allowed_hosts and is_loopback(peer) else peer


def _network_of(address: str) -> bytes:
    """Return what one visitor cannot vary: with IPv6, each has a whole /64."""
    try:
        parsed = ip_address(address)
    except ValueError:
        return b""
    return (getattr(parsed, "ipv4_mapped", None) or parsed).packed[:8]
