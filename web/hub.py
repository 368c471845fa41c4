"""The websocket: each client gets a snapshot, and then every change, at a pace that a page can draw."""

import asyncio
import threading
import time
from collections import deque
from collections.abc import AsyncGenerator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Literal, NamedTuple

import msgspec
from starlette.websockets import WebSocket, WebSocketDisconnect
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

from ..desk.conditions import Condition
from ..desk.processor import RECENT, Changes
from ..model.alerts import Alert
from ..model.annotated import AnnotatedPost
from ..model.incidents import TrackedIncident
from ..store.posts import StoredPost

BACKLOG = 200
"""How many messages a client may fall behind before it is dropped."""

_REST_PER_POST = 0.002  # So a lone post waits for nothing, and a flood goes out in five messages a second.


class Digest:
    """Merges the desk's changes. A `whole` digest keeps only what a page shows, and any other keeps every alert."""

    def __init__(self, *, whole: bool = False) -> None:
        self._start(whole)

    def _start(self, whole: bool) -> None:
        self.whole = whole
        self.clock = 0
        self.posts: deque[AnnotatedPost] = deque(maxlen=RECENT)
        self.conditions: dict[str, Condition | None] = {}
        self.alerts: dict[str, Alert] = {}
        self.incidents: dict[str, TrackedIncident] = {}

    def add(self, changes: Changes) -> None:
        if changes.whole:
            self._start(whole=True)
        self.clock = changes.clock
        self.posts.extend(changes.posts)
        self.conditions.update(changes.conditions)
        self.alerts.update((alert.id, alert) for alert in changes.alerts)
        self.incidents.update((incident.id, incident) for incident in changes.incidents)
        if self.whole:
            for incident in changes.incidents:
                if incident.ended:
                    self.incidents.pop(incident.id, None)
            for place, condition in changes.conditions.items():
                if condition is None:
                    del self.conditions[place]
            if len(self.alerts) > RECENT:
                self.alerts = dict(list(self.alerts.items())[-RECENT:])

    def changes(self) -> Changes:
        alerts, incidents = list(self.alerts.values()), list(self.incidents.values())
        return Changes(self.clock, self.posts, self.conditions, alerts, incidents, self.whole)


class Update(msgspec.Struct):
    """A message of the websocket. A snapshot replaces all that came before it."""

    type: Literal["snapshot", "changes"]
    number: int
    clock: int
    incidents: Sequence[TrackedIncident]
    conditions: list[Condition]
    faded: list[str]
    alerts: Sequence[Alert]
    posts: list[AnnotatedPost]


def to_update(changes: Changes, number: int = 0) -> Update:
    conditions = [condition for condition in changes.conditions.values() if condition]
    faded = [place for place, condition in changes.conditions.items() if not condition]
    kind = "snapshot" if changes.whole else "changes"
    return Update(
        kind, number, changes.clock, changes.incidents, conditions, faded, changes.alerts, list(changes.posts)
    )


class _Client(NamedTuple):
    writer: asyncio.Task[None]
    is_operator: bool


class Hub:
    """Sends the desk's changes to every open websocket."""

    def __init__(self) -> None:
        self.number = 0
        """The number of the last message. A snapshot has the number of the last change in it."""
        self.dropped = 0
        self._state = Digest(whole=True)
        self._snapshots: dict[bool, str] = {}  # For operators, and for visitors.
        self._news: Digest | None = None
        self._lock = threading.Lock()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._wake = asyncio.Event()
        self._clients: dict[asyncio.Queue[str], _Client] = {}

    @property
    def clients(self) -> int:
        return len(self._clients)

    def on_changes(self, changes: Changes) -> None:
        """Take changes to be sent. The desk calls this on its own thread."""
        with self._lock:
            if self._news is None:
                self._news = Digest()
                if self._loop:
                    self._loop.call_soon_threadsafe(self._wake.set)
            self._news.add(changes)

    @asynccontextmanager
    async def running(self, _app: object) -> AsyncGenerator[None]:
        """Broadcast for as long as the application runs."""
        self._loop = asyncio.get_running_loop()
        task = asyncio.create_task(self._run())
        try:
            yield
        finally:
            task.cancel()
            with self._lock:
                self._loop = None

    async def serve(self, websocket: WebSocket) -> None:
        """Send one client a snapshot and then the changes, until it leaves or falls behind."""
        await websocket.accept()
        self._broadcast()  # So that the snapshot is of now, and not of the last message.
        backlog = asyncio.Queue[str](BACKLOG)
        is_operator = getattr(websocket.state, "may_change", False)  # The guard sets it.
        if is_operator not in self._snapshots:
            self._snapshots[is_operator] = self._encode(self._state.changes(), is_operator)
        backlog.put_nowait(self._snapshots[is_operator])
        tasks = asyncio.create_task(_write(websocket, backlog)), asyncio.create_task(_until_closed(websocket))
        self._clients[backlog] = _Client(tasks[0], is_operator)
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            self._clients.pop(backlog, None)
            for task in tasks:
                task.cancel()

    def _encode(self, changes: Changes, is_operator: bool) -> str:
        update = to_update(changes, self.number)
        if not is_operator:
            update.posts = [post for post in update.posts if not (isinstance(post, StoredPost) and post.dismissed)]
        return msgspec.json.encode(update).decode()

    async def _run(self) -> None:
        while True:
            posts = self._broadcast()
            started = time.thread_time()
            await asyncio.sleep(0)  # The clients' tasks write now. With many of them, rest as long as that took.
            await asyncio.sleep(max(time.thread_time() - started, posts * _REST_PER_POST))
            await self._wake.wait()
            self._wake.clear()

    def _broadcast(self) -> int:
        """Queue the news for each client, and return how many posts it held."""
        with self._lock:
            news, self._news = self._news, None
        if news is None:
            return 0
        changes = news.changes()
        self._state.add(changes)
        self._snapshots.clear()
        self.number += 1
        audiences = {client.is_operator for client in self._clients.values()}
        texts = {is_operator: self._encode(changes, is_operator) for is_operator in audiences}
        for backlog, client in list(self._clients.items()):
            if backlog.full():
                self._clients.pop(backlog).writer.cancel()
                self.dropped += 1
            else:
                backlog.put_nowait(texts[client.is_operator])
        return len(changes.posts)


async def _write(websocket: WebSocket, backlog: asyncio.Queue[str]) -> None:
    with suppress(WebSocketDisconnect, RuntimeError):  # uvicorn raises the second after a ping has gone unanswered.
        while True:
            await websocket.send_text(await backlog.get())


async def _until_closed(websocket: WebSocket) -> None:
    while (await websocket.receive())["type"] != "websocket.disconnect":
        pass


class AbortingProtocol(WebSocketsSansIOProtocol):
    """Ends a websocket whose client has stopped reading. uvicorn would wait for ever to send it the buffer."""

    def on_task_complete(self, task: asyncio.Task[None]) -> None:
        super().on_task_complete(task)
        if self.transport.get_write_buffer_size():
            self.transport.abort()

    def keepalive_timeout(self) -> None:
        super().keepalive_timeout()
        self.transport.abort()
