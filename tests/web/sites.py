"""A real desk behind a real server, and posts to put through them."""

import json
from contextlib import closing, contextmanager
from functools import cache
from types import SimpleNamespace

import httpx
from websockets.sync.client import connect

from roadpulse.annotators.region import load_region
from roadpulse.app.settings import WebSettings
from roadpulse.desk.desk import Desk
from roadpulse.desk.language import built_in
from roadpulse.desk.rules import Rules
from roadpulse.store.database import Store
from roadpulse.web.app import serve
from roadpulse.web.site import Site
from tests.events import said, stamped

colombo = cache(lambda: load_region("colombo"))


@contextmanager
def open_desk(folder, *, live=False, language="en"):
    rules = Rules(language=built_in(language))
    with closing(Store(folder / "store.db")) as store, Desk(store, rules, live=live) as desk:
        yield desk


def tell(desk, *cases):
    desk.accept("Report", [event for cas in cases for event in stamped([cas], run="")[0]])
    desk.settle()


def jam(minute, place, level="heavy", **more):
    """Two people's word, which raises an alert."""
    return [said(minute, "amal", level, place, **more), said(minute + 1, "binu", level, place)]


@contextmanager
def served(desk, *, web=None, **parts):
    site = Site(desk=desk, settings=WebSettings(**{"port": 0, "tiles": "", **(web or {})}), **{"token": None, **parts})
    with serve(site) as listener, httpx.Client(base_url=listener.url, trust_env=False, timeout=60) as http:
        yield SimpleNamespace(
            url=listener.url,
            port=listener.port,
            http=http,
            socket=lambda **options: connect(f"ws://127.0.0.1:{listener.port}/ws", proxy=None, **options),
        )


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def heard(socket):
    return json.loads(socket.recv(60))
