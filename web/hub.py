"""The websocket: each client gets a snapshot, and then every change, at a pace that a page can draw."""

import asyncio
import threading
import time
from collections.abc import AsyncGenerator
from contextlib import asynccontextmanager, suppress

from starlette.websockets import WebSocket, WebSocketDisconnect
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

from ..desk.desk import Changes
from .digest import Digest, message

BACKLOG = 200
"""How many messages a client may fall behind before it is dropped."""

_REST_PER_POST = 0.002  # So a lone post waits for nothing, and a flood goes out in five messages a second.


class Hub:
    def __init__(self) -> None:
        self.number = 0
        """Of the last message. A snapshot has the number of the last change in it."""
        self.dropped = 0
        self._state = Digest(whole=True)
        self._snapshot: str | None = None
        self._news: Digest | None = None
        self._lock = threading.Lock()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._wake = asyncio.Event()
        self._clients: dict[asyncio.Queue[str], asyncio.Task[None]] = {}

    @property
    def clients(self) -> int:
        return len(self._clients)

    def notice(self, changes: Changes) -> None:
        """A watcher for the desk, which calls it on its own thread."""
        with self._lock:
            if self._news is None:
                self._news = Digest()
                if self._loop:
                    self._loop.call_soon_threadsafe(self._wake.set)
            self._news.add(changes)

    @asynccontextmanager
    async def running(self, _app: object) -> AsyncGenerator[None]:
        """An application's lifespan."""
        self._loop = asyncio.get_running_loop()
        task = asyncio.create_task(self._run())
        try:
            yield
        finally:
            task.cancel()
            with self._lock:
                self._loop = None

    async def serve(self, websocket: WebSocket) -> None:
        await websocket.accept()
        backlog = asyncio.Queue[str](BACKLOG)
        self._snapshot = self._snapshot or message(self._state.changes(), self.number)
        backlog.put_nowait(self._snapshot)
        tasks = asyncio.create_task(_write(websocket, backlog)), asyncio.create_task(_until_closed(websocket))
        self._clients[backlog] = tasks[0]
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            self._clients.pop(backlog, None)
            for task in tasks:
                task.cancel()

    async def _run(self) -> None:
        while True:
            posts = self._broadcast()
            started = time.thread_time()
            await asyncio.sleep(0)  # The clients' tasks write now. With many of them, rest as long as that took.
            await asyncio.sleep(max(time.thread_time() - started, posts * _REST_PER_POST))
            await self._wake.wait()
            self._wake.clear()

    def _broadcast(self) -> int:
        """Returns how many posts went out."""
        with self._lock:
            news, self._news = self._news, None
        if news is None:
            return 0
        changes = news.changes()
        self._state.add(changes)
        self._snapshot = None
        self.number += 1
        text = message(changes, self.number) if self._clients else ""
        for backlog in list(self._clients):
            if backlog.full():
                self._clients.pop(backlog).cancel()
                self.dropped += 1
            else:
                backlog.put_nowait(text)
        return len(changes.posts)


async def _write(websocket: WebSocket, backlog: asyncio.Queue[str]) -> None:
    with suppress(WebSocketDisconnect, RuntimeError):  # uvicorn raises the second after a ping has gone unanswered.
        while True:
            await websocket.send_text(await backlog.get())


async def _until_closed(websocket: WebSocket) -> None:
    while (await websocket.receive())["type"] != "websocket.disconnect":
        pass


class Connection(WebSocketsSansIOProtocol):
    """uvicorn closes a socket only once its buffer is sent, which is never if the client has stopped reading."""

    def on_task_complete(self, task: asyncio.Task[None]) -> None:
        super().on_task_complete(task)
        if self.transport.get_write_buffer_size():
            self.transport.abort()

    def keepalive_timeout(self) -> None:
        super().keepalive_timeout()
        self.transport.abort()
