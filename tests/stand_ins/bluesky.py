"""A stand-in for Bluesky, after its documentation: Jetstream's two endpoints, and the lookups of handles.

with FakeBluesky() as bluesky:  # Put bluesky.url and bluesky.resolver_url under [bluesky].
    bluesky.account("roads.example.org")
    eventually(lambda: bluesky.connected)
    bluesky.post("Jam at the harbour", author="roads.example.org")
"""

import json
import threading
from collections import deque
from contextlib import ExitStack, suppress
from urllib.parse import parse_qs, urlsplit

from websockets.exceptions import ConnectionClosed
from websockets.protocol import State
from websockets.sync.server import serve

from tests.stand_ins.serving import iso, serving, wall_clock

POSTS = "app.bsky.feed.post"
SUCCESSOR = "network.bsky.jetstream.subscribeEvents"
REACH = 36 * 3600 * 1000


class FakeBluesky(ExitStack):
    def __init__(self, now=wall_clock):
        super().__init__()
        self.now = now
        self.dids = {}  # By handle.
        self.events = []  # Frames of /subscribe, or raw bytes, in the order sent.
        self.requests = []  # The query of each connection.
        self.refusals = deque()  # Statuses for the next connections.
        self.resolver_refusals = deque()
        self.early = 0  # Milliseconds before the cursor at which a replay starts.
        self.profiles_asked = []
        self._sockets = set()
        self._changed = threading.Condition()

    def __enter__(self):
        self.resolver_url = self.enter_context(serving(self._resolve))
        server = serve(
            self._subscribe,
            "127.0.0.1",
            0,
            process_request=self._admit,
            select_subprotocol=lambda _, offered: "xrpc.v1.json" if "xrpc.v1.json" in offered else None,
            close_timeout=0.1,
            compression=None,
        )
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.callback(server.shutdown)
        self.callback(self.cut)
        host = f"ws://127.0.0.1:{server.socket.getsockname()[1]}"
        self.url, self.successor_url = f"{host}/subscribe", f"{host}/xrpc/{SUCCESSOR}"
        return self

    @property
    def connected(self):
        return bool(self._sockets)

    def account(self, handle):
        """Its DID."""
        return self.dids.setdefault(handle, f"did:plc:{len(self.dids):024}")

    def post(self, text, author="roads.example.org", *, at=None, created_at=None, collection=POSTS):
        """Returns the new post's URI. `at` is when Jetstream saw it, and `created_at` what its author claims."""
        with self._changed:
            time, key = self.now() if at is None else at, f"3k{len(self.events)}"
            record = {"$type": collection, "text": text, "createdAt": created_at or iso(time)}
            commit = {"rev": key, "operation": "create", "collection": collection, "rkey": key, "record": record}
            self.event("commit", commit, author, at=time)
        return f"at://{self.account(author)}/{collection}/{key}"

    def delete(self, uri, author="roads.example.org"):
        self.event("commit", {"operation": "delete", "collection": POSTS, "rkey": uri.rpartition("/")[2]}, author)

    def event(self, kind, content, author="roads.example.org", *, at=None):
        time = self.now() if at is None else at
        self.send({"did": self.account(author), "time_us": time * 1000 + 500, "kind": kind, kind: content})

    def send(self, event):
        with self._changed:
            self.events.append(event)
            self._changed.notify_all()

    def cut(self):
        """Breaks every connection off."""
        with self._changed:
            sockets, self._sockets = self._sockets, set()
        for socket in sockets:
            with suppress(OSError):
                socket.socket.shutdown(2)

    def _resolve(self, exchange):
        if self.resolver_refusals:
            exchange.reply(self.resolver_refusals.popleft(), b"Not now")
        elif exchange.route == "/xrpc/app.bsky.actor.getProfile":
            self.profiles_asked.append(did := exchange.query["actor"])
            exchange.reply(
                200, {"did": did, "handle": next(name for name, its in self.dids.copy().items() if its == did)}
            )
        elif exchange.route != "/xrpc/com.atproto.identity.resolveHandle":
            exchange.reply(404, b"Not found")
        elif did := self.dids.get(exchange.query["handle"]):
            exchange.reply(200, {"did": did})
        else:
            exchange.reply(400, {"error": "InvalidRequest", "message": "Unable to resolve handle"})

    def _admit(self, socket, request):
        if urlsplit(request.path).path not in ("/subscribe", f"/xrpc/{SUCCESSOR}"):
            return socket.respond(404, "Not found")
        return socket.respond(self.refusals.popleft(), "Not now") if self.refusals else None

    def _subscribe(self, socket):
        address = urlsplit(socket.request.path)
        asked, successor = parse_qs(address.query), address.path != "/subscribe"
        collections = asked.get("collections" if successor else "wantedCollections")
        dids = asked.get("dids" if successor else "wantedDids")
        with self._changed:
            cursor = max(int(asked.get("cursor", [2**63])[0]) - 1000 * self.early, (self.now() - REACH) * 1000)
            waiting = [event for event in self.events if isinstance(event, dict) and event["time_us"] >= cursor]
            position = len(self.events)
            self.requests.append(asked)
            self._sockets.add(socket)
        with suppress(ConnectionClosed):
            while socket.state is State.OPEN:
                for event in waiting:
                    if not isinstance(event, dict):
                        socket.send(event, text=True)
                    elif _wanted(event, collections, dids):
                        socket.send(json.dumps(_enveloped(event) if successor else event))
                with self._changed:
                    if position == len(self.events):
                        self._changed.wait(0.02)
                    waiting, position = self.events[position:], len(self.events)
        self._sockets.discard(socket)


def _wanted(event, collections, dids):
    in_collections = not collections or "commit" not in event or event["commit"]["collection"] in collections
    return in_collections and (not dids or event["did"] in dids)


def _enveloped(event):
    kind = event["kind"]
    payload = {"$type": f"{SUCCESSOR}#{kind}", "seq": 1, "did": event["did"], "time": iso(event["time_us"] // 1000)}
    return {"$type": "message", "payload": payload | (event[kind] if kind == "commit" else {kind: event[kind]})}
