"""A service on the internet that takes POSTs: a webhook, or a chat's API."""

import json
import threading
from contextlib import ExitStack
from http.server import ThreadingHTTPServer
from types import SimpleNamespace

from tests.stand_ins.serving import Exchange


class Webhook(ExitStack):
    """It gives the (status, body) `replies` in turn, and then `usual`. While `open` is clear, it keeps them waiting."""

    def __init__(self, replies=(), usual=(200, b"ok")):
        super().__init__()
        self.replies, self.usual = list(replies), usual
        self.requests, self.taken = [], []
        self.open = threading.Event()
        self.open.set()

    def __enter__(self):
        server = self.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), _Exchange))
        server.answer, self.port = self._answer, server.server_port
        self.url = f"http://127.0.0.1:{self.port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        self.callback(server.shutdown)
        self.callback(self.open.set)
        return self

    def _answer(self, exchange):
        body = exchange.rfile.read(int(exchange.headers["Content-Length"]))
        self.requests.append(SimpleNamespace(path=exchange.path, headers=exchange.headers, body=body))
        self.open.wait()
        status, *reply = self.replies.pop(0) if self.replies else self.usual
        if status == 200:
            self.taken.append(body)
        exchange.reply(status, *reply)

    @property
    def messages(self):
        return [json.loads(body) for body in self.taken]


class _Exchange(Exchange):
    def do_POST(self):
        self.server.answer(self)

    def do_HEAD(self):
        self.reply(200, b"")

    do_GET = do_HEAD
    do_PUT = do_POST
