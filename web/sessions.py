"""Sign-in sessions. Each has a cookie of its own, and survives restarts."""

import asyncio
import hmac
import secrets
import time
from contextlib import suppress

from ..model.errors import UnavailableError
from ..store import state
from ..store.database import Store

SECONDS = 30 * 86_400


class Sessions:
    """Starts, checks and ends sessions. Use it on the server's event loop.

    The store holds only a hash of each cookie with the token, so a new token signs everyone out.
    """

    def __init__(self, store: Store, token: bytes) -> None:
        self._store, self._token = store, token
        with store.read() as db:
            self._expiries = state.load(db, "sessions", dict[str, float]) or {}
        self._endings: dict[str, asyncio.Event] = {}
        self._saving = asyncio.Lock()

    def is_open(self, cookie: str) -> bool:
        return self._expiries.get(self._key(cookie), 0) > time.time()

    async def start(self) -> str:
        """Open a session, and return its cookie."""
        cookie = secrets.token_urlsafe(32)
        self._expiries[self._key(cookie)] = time.time() + SECONDS
        with suppress(UnavailableError):  # On a full disk, people must still get in to see what is wrong.
            await self._save()
        return cookie

    async def end(self, cookie: str) -> None:
        if self._expiries.pop(self._key(cookie), None):
            self._endings.pop(self._key(cookie), asyncio.Event()).set()
            await self._save()

    async def wait_for_end(self, cookie: str) -> None:
        """Return when a session is signed out or expires."""
        if self.is_open(cookie):
            ending = self._endings.setdefault(key := self._key(cookie), asyncio.Event())
            with suppress(TimeoutError):
                await asyncio.wait_for(ending.wait(), self._expiries[key] - time.time())

    def _key(self, cookie: str) -> str:
        return hmac.new(self._token, cookie.encode(errors="replace"), "sha256").hexdigest()

    async def _save(self) -> None:
        def write(expiries: dict[str, float]) -> None:
            with self._store.write() as db:
                state.save(db, "sessions", expiries)

        async with self._saving:
            self._expiries = {key: expiry for key, expiry in self._expiries.items() if expiry > time.time()}
            await asyncio.to_thread(write, dict(self._expiries))
