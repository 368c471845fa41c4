"""A lone post from each source that pushes, until it is on the page's websocket. It is `run`, on stand-ins."""

import os
import time
from contextlib import ExitStack

import httpx
from _matrix import SCRATCH, finish, spread
from websockets.sync.client import connect

from tests.programs import Running, eventually
from tests.stand_ins.bluesky import FakeBluesky
from tests.stand_ins.mastodon import FakeMastodon
from tests.stand_ins.telegram import FakeTelegram
from tests.stand_ins.x import FakeX

ROUNDS = 50


def delay(page, send, text):
    time.sleep(0.15)
    started = time.perf_counter()
    send(text)
    while text not in page.recv(60):
        pass
    return time.perf_counter() - started


def main():
    with ExitStack() as stack:
        x, bluesky, mastodon, bot = (
            stack.enter_context(each()) for each in (FakeX, FakeBluesky, FakeMastodon, FakeTelegram)
        )
        os.environ |= {"X_BEARER_TOKEN": x.token, "MASTODON_TOKEN": mastodon.token, "TELEGRAM_BOT_TOKEN": bot.token}
        (folder := SCRATCH / "sources").mkdir()
        (folder / "roadpulse.toml").write_text(f"""
            region = "colombo"
            x = {{ url = "{x.url}", keywords = ["traffic"] }}
            bluesky = {{ url = "{bluesky.url}", resolver_url = "{bluesky.resolver_url}", keywords = ["traffic"] }}
            mastodon = {{ url = "{mastodon.url}", keywords = ["#traffic"] }}
            telegram = {{ url = "{bot.url}", chats = ["city_traffic"] }}
        """)
        run = stack.enter_context(Running(folder, "run", "--port", 0))
        http = stack.enter_context(httpx.Client(base_url=run.url, timeout=60))
        page = stack.enter_context(connect(run.url.replace("http", "ws") + "/ws", proxy=None, max_queue=None))
        eventually(lambda: x.connected and bluesky.connected and mastodon.subscriptions and bot.requests)
        senders = {"X": x.post, "Bluesky": bluesky.post, "Mastodon": mastodon.post, "Telegram": bot.post}
        senders["POST /api/posts"] = lambda text: http.post("/api/posts", json={"text": text}).raise_for_status()
        for name, send in senders.items():
            texts = [f"Heavy #traffic at Borella, says {name} for the {number}th time" for number in range(ROUNDS + 1)]
            spread(f"a lone post from {name}", [delay(page, send, text) for text in texts][1:])
    finish()


if __name__ == "__main__":
    main()
