"""A stand-in for Telegram's Bot API, after its documentation: getUpdates, with its long polls and its offset."""

import select
import threading
import time
from collections import deque
from contextlib import ExitStack

from tests.stand_ins.serving import serving, wall_clock

GROUP = {"id": -1001000000001, "type": "supergroup", "title": "City traffic", "username": "City_Traffic"}
CHANNEL = {"id": -1001000000002, "type": "channel", "title": "Police", "username": "city_police"}
DRIVER = {"id": 11, "is_bot": False, "first_name": "Amal", "username": "amal_drives"}


class FakeTelegram(ExitStack):
    token = "123456:stand-in-bot-token"

    def __init__(self, now=wall_clock):
        super().__init__()
        self.now = now
        self.updates = []  # Those not yet confirmed.
        self.requests = []
        self.faults = deque()  # The bodies of the next refusals.
        self.next_id = 1000
        self._messages = 0
        self._changed = threading.Condition()

    def __enter__(self):
        self.url = self.enter_context(serving(self._answer))
        self.callback(setattr, self, "url", None)
        return self

    def post(self, text, user=DRIVER, chat=GROUP, *, at=None, edit_of=None, **more):
        """Returns the id that its post should have."""
        self._messages += 1
        date = (self.now() if at is None else at) // 1000
        number = int(edit_of.rpartition("/")[2]) if edit_of else self._messages
        message = {"message_id": number, "date": date, "chat": chat} | ({"text": text} if text else {}) | more
        message |= {"sender_chat": chat} if chat["type"] == "channel" else {"from": user}
        kind = "channel_post" if chat["type"] == "channel" else "message"
        self.send({f"edited_{kind}": message | {"edit_date": date}} if edit_of else {kind: message})
        return f"{chat['id']}/{number}"

    def send(self, update):
        with self._changed:
            self.updates.append({"update_id": self.next_id} | update)
            self.next_id += 1
            self._changed.notify_all()

    def _answer(self, exchange):
        if exchange.route != f"/bot{self.token}/getUpdates":
            return exchange.reply(401, {"ok": False, "error_code": 401, "description": "Unauthorized"})
        with self._changed:
            asked = exchange.body
            self.updates = [update for update in self.updates if update["update_id"] >= asked.get("offset", 0)]
            self.requests.append(asked)
            end = time.monotonic() + asked.get("timeout", 0)
            while time.monotonic() < end and not (self.updates or self.faults) and self.url:
                self._changed.wait(0.02)
                if select.select([exchange.connection], [], [], 0)[0]:
                    return None  # The client has gone.
            updates = self.updates[: min(asked.get("limit", 100), 100)]
        if self.faults:
            return exchange.reply((fault := self.faults.popleft())["error_code"], {"ok": False} | fault)
        return exchange.reply(200, {"ok": True, "result": updates})
