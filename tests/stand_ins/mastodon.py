"""A stand-in for a Mastodon server, after its documentation: timelines, statuses, accounts, and the stream."""

import json
import re
import threading
from collections import deque
from contextlib import ExitStack, suppress
from html import escape
from urllib.parse import parse_qs, unquote, urlsplit

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from tests.stand_ins.serving import iso, serving, wall_clock


class FakeMastodon(ExitStack):
    token = "stand-in-mastodon-token"

    def __init__(self, now=wall_clock):
        super().__init__()
        self.now = now
        self.statuses = {}  # By id.
        self.accounts = {}  # Ids by name.
        self.requests = []
        self.faults = deque()  # The status and the headers of the next replies.
        self.restricted = False  # Whether its timelines need a token.
        self.subscriptions = []
        self._count = 0

    def __enter__(self):
        self.url = self.enter_context(serving(self._answer))
        quiet = type("Quiet", (), {"__getattr__": lambda *_: lambda *_, **__: False})()  # It would log the token.
        server = serve(self._stream, "127.0.0.1", 0, process_request=self._admit, close_timeout=0.1, logger=quiet)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.callback(server.shutdown)
        self.callback(self.cut)
        self._streaming = f"ws://127.0.0.1:{server.socket.getsockname()[1]}"
        return self

    def post(self, text, author="driver@example.org", *, at=None, **more):
        """Returns the new status's id."""
        time, self._count = self.now() if at is None else at, self._count + 1
        key = str((time << 16) + self._count)
        account = {"id": self.accounts.setdefault(author, str(len(self.accounts) + 1)), "acct": author}
        status = {"id": key, "created_at": iso(time), "account": account, "content": html(text), "reblog": None}
        self.statuses[key] = status | {"visibility": "public", "url": f"https://example.org/@{author}/{key}"} | more
        self._tell("update", self.statuses[key], json.dumps(self.statuses[key]))
        return key

    def edit(self, key, text):
        self.statuses[key] |= {"content": html(text), "edited_at": iso(self.now())}
        self._tell("status.update", self.statuses[key], json.dumps(self.statuses[key]))

    def delete(self, key):
        self._tell("delete", self.statuses.pop(key), key)

    def cut(self):
        subscriptions, self.subscriptions = self.subscriptions, []
        for socket, _ in subscriptions:
            with suppress(OSError):
                socket.socket.shutdown(2)

    def _tell(self, event, status, payload):
        for socket, tag in self.subscriptions:
            if has_tag(status, tag):
                socket.send(json.dumps({"stream": ["hashtag", tag], "event": event, "payload": payload}))

    def _admit(self, socket, request):
        known = request.path == "/api/v1/streaming" and request.headers.get("Authorization") == f"Bearer {self.token}"
        return None if known else socket.respond(401, "Missing access token")

    def _stream(self, socket):
        with suppress(ConnectionClosed):
            for message in socket:
                self.subscriptions.append((socket, json.loads(message)["tag"]))

    def _answer(self, exchange):
        self.requests.append(route := unquote(exchange.route))
        given, statuses = exchange.headers["Authorization"], dict(self.statuses)
        if self.faults:
            status, headers = self.faults.popleft()
            return exchange.reply(status, {"error": "Not now"}, headers)
        if given not in (None, f"Bearer {self.token}"):
            return exchange.reply(401, {"error": "The access token is invalid"})
        if route.startswith("/api/v1/timelines/") and self.restricted and not given:
            return exchange.reply(422, {"error": "This method requires an authenticated user"})
        match route.split("/")[2:]:
            case ["v2", "instance"]:
                found = {"configuration": {"urls": {"streaming": self._streaming}}}
            case ["v1", "accounts", "lookup"]:
                found = (name := exchange.query["acct"]) in self.accounts and {"id": self.accounts[name], "acct": name}
            case ["v1", "accounts", key, "statuses"]:
                found = page([each for each in statuses.values() if each["account"]["id"] == key], exchange.query)
            case ["v1", "timelines", "tag", tag]:
                found = page([each for each in statuses.values() if has_tag(each, tag)], exchange.query)
            case ["v1", "timelines", "public"]:
                found = page(statuses.values(), exchange.query)
            case ["v1", "statuses"]:
                ids = parse_qs(urlsplit(exchange.path).query)["id[]"]
                found = len(ids) <= 20 and [statuses[key] for key in ids if key in statuses]
            case ["v1", "statuses", key]:
                found = statuses.get(key, False)
            case _:
                found = False
        return exchange.reply(404, {"error": "Record not found"}) if found is False else exchange.reply(200, found)


def html(text):
    tag = r'<a href="https://example.org/tags/\1" class="mention hashtag" rel="tag">#<span>\1</span></a>'
    return "<p>" + re.sub(r"(?<!&)#(\w+)", tag, escape(text)).replace("\n", "<br />") + "</p>"


def has_tag(status, tag):
    return f"<span>{tag.lower()}</span>" in status["content"].lower()


def page(statuses, asked):
    """Newest first. With min_id, they are those just after it."""
    ordered, size = sorted(statuses, key=lambda each: int(each["id"])), min(int(asked.get("limit", 20)), 40)
    if "min_id" in asked:
        return [each for each in ordered if int(each["id"]) > int(asked["min_id"])][:size][::-1]
    return [each for each in ordered[::-1] if int(each["id"]) < int(asked.get("max_id", 2**63))][:size]
