"""A stand-in for X's API v2, after its documentation: the filtered stream, search, timelines, and compliance.

with FakeX() as x:  # Put x.url under [x], and x.token in X_BEARER_TOKEN.
    eventually(lambda: x.connected)
    x.post("Jam at the harbour", author="city_roads")
"""

import itertools
import json
import queue
import re
import select
import threading
from collections import defaultdict, deque
from contextlib import ExitStack
from html import escape

from tests.stand_ins.serving import iso, serving, wall_clock

EPOCH = 1288834974657
WEEK = 7 * 24 * 3600 * 1000
NO_CREDIT = {"title": "CreditsDepleted", "detail": "No credits are left."}
CROWDED = {"title": "ConnectionException", "detail": "At the limit.", "connection_issue": "TooManyConnections"}
ROUTES = {
    "stream": r"/2/tweets/search/stream",
    "rules": r"/2/tweets/search/stream/rules",
    "search": r"/2/tweets/search/recent",
    "user": r"/2/users/by/username/(\w+)",
    "timeline": r"/2/users/(\d+)/tweets",
    "lookup": r"/2/tweets",
    "jobs": r"/2/compliance/jobs",
    "job": r"/2/compliance/jobs/(\d+)",
}


class FakeX(ExitStack):
    token = "AAAA%2Fstand-in-token"

    def __init__(self, now=wall_clock):
        super().__init__()
        self.now = now
        self.posts = {}  # By id.
        self.users = {}  # Ids by name.
        self.rules = []
        self.requests = defaultdict(list)  # Each route's query strings.
        self.served = []  # The id of every post sent, repeats included.
        self.keep_alive = 0.1  # Seconds between blank lines.
        self.indexing = 0  # Milliseconds until search shows a post.
        self.renamed = False  # Whether search says "post" for "tweet".
        self.refused_names = ()  # Words for which search refuses a request's fields and expansions.
        self.gone = {}  # The reason, by a post's id.
        self.uploaded = None  # The ids of the latest compliance job.
        self.credit = True
        self._faults = defaultdict(deque)
        self._lines = None
        self._numbers = itertools.count(1)
        self._lock = threading.RLock()

    def __enter__(self):
        self.url = self.enter_context(serving(self._answer))
        self._storage = self.enter_context(serving(self._transfer))
        self.callback(self.cut)
        return self

    @property
    def connected(self):
        return self._lines is not None

    def post(self, text, author="city_roads", *, at=None, stream=True, retweet_of=None, edit_of=None):
        """Returns the new post's id. With `stream=False` the stream misses it."""
        with self._lock:
            time = self.now() if at is None else at
            key = str((time - EPOCH << 22) + next(self._numbers))
            self.users.setdefault(author, str(next(self._numbers)))
            if original := self.posts.get(retweet_of):
                text = f"RT @{original['author']}: {original['text']}"[:139] + "…"
            self.posts[key] = {"id": key, "time": time, "author": author, "text": text}
            self.posts[key] |= {"retweet_of": retweet_of, "edit_of": edit_of}
            if stream:
                self.stream(key)
        return key

    def stream(self, key):
        """Sends a post down the stream, if that is open and a rule matches."""
        with self._lock:
            rules = [rule for rule in self.rules if matches(rule["value"], self.posts[key])]
            if self._lines and rules:
                page = self._page([self.posts[key]], self.requests["stream"][-1])
                tags = [{name: rule[name] for name in ("id", "tag") if name in rule} for rule in rules]
                self.send(json.dumps(page | {"data": page["data"][0], "matching_rules": tags}).encode())

    def send(self, line):
        with self._lock:
            if self._lines:
                self._lines.put(line)

    def end(self):
        """Closes the stream cleanly."""
        self._hang_up("end")

    def cut(self):
        """Breaks the stream's connection off."""
        self._hang_up("cut")

    def fail(self, route, status, body=None, *, headers=None, times=1):
        """Spoils the route's next requests. A status may be "cut", "hang", the stream's "end", or None to spare one."""
        self._faults[route].extend([(status, body or {"title": "Trouble"}, headers)] * times)

    def add_rule(self, value, tag=None):
        self.rules.append({"id": str(next(self._numbers)), "value": value} | ({"tag": tag} if tag else {}))

    def _hang_up(self, how):
        with self._lock:
            self.send(how)
            self._lines = None

    def _answer(self, exchange):
        found = [(name, match) for name, form in ROUTES.items() if (match := re.fullmatch(form, exchange.route))]
        if not found:
            return exchange.reply(404, {"title": "Not Found"})
        [(route, match)] = found
        self.requests[route].append(exchange.query)
        if exchange.headers["Authorization"] != f"Bearer {self.token}":
            return exchange.reply(401, {"title": "Unauthorized", "status": 401, "detail": "Unauthorized"})
        if not self.credit:
            return exchange.reply(402, NO_CREDIT)
        if self._faults[route] and (fault := self._faults[route].popleft())[0]:
            return self._spoil(exchange, *fault)
        if route == "stream":
            return self._stream(exchange)
        with self._lock:
            return exchange.reply(*getattr(self, f"_{route}")(exchange, *match.groups()))

    def _spoil(self, exchange, status, body, headers):
        exchange.close_connection = isinstance(status, str)
        if status == "hang":
            select.select([exchange.connection], [], [])
        elif status == "end":
            exchange.start(200, {"Transfer-Encoding": "chunked"})
            exchange.chunk(b"")
        elif status != "cut":
            exchange.reply(status, body, headers)

    def _stream(self, exchange):
        with self._lock:
            if self._lines:
                return exchange.reply(429, CROWDED)
            if not self.rules:
                return exchange.reply(409, {"title": "RuleConfigurationIssue", "detail": "There are no rules."})
            lines = self._lines = queue.SimpleQueue()
        exchange.close_connection = True
        try:
            exchange.start(200, {"Transfer-Encoding": "chunked"})
            for turn in itertools.count(1):
                if select.select([exchange.connection], [], [], 0)[0]:
                    return None  # The client has gone.
                try:
                    line = lines.get(timeout=0.01)
                except queue.Empty:
                    if turn % round(self.keep_alive * 100):
                        continue
                    line = b""
                if isinstance(line, str):
                    return exchange.chunk(b"") if line == "end" else None
                exchange.chunk(line + b"\r\n")
        finally:
            with self._lock:
                if self._lines is lines:
                    self._lines = None

    def _rules(self, exchange):
        change, errors = exchange.body or {}, []
        self.rules = [rule for rule in self.rules if rule["id"] not in change.get("delete", {}).get("ids", [])]
        for rule in change.get("add", []):
            if any(rule["value"] == other["value"] for other in self.rules):
                errors.append({"value": rule["value"], "title": "DuplicateRule"})
            elif len(rule["value"]) > 1024 or rule["value"].count("(") != rule["value"].count(")"):
                errors.append({"value": rule["value"], "title": "UnprocessableEntity", "details": ["Bad syntax"]})
            else:
                self.add_rule(**rule)
        reply = {"data": self.rules, "errors": errors, "meta": {"sent": iso(self.now())}}
        return 200, {name: value for name, value in reply.items() if value}

    def _search(self, exchange):
        asked, now = exchange.query, self.now()
        since, until = int(asked.get("since_id", 0)), int(asked.get("until_id", 2**63))
        if len(asked["query"]) > 512 or asked["query"].count("(") != asked["query"].count(")"):
            return invalid("There were errors in the query")
        if refused := [name for name in self.refused_names if name in str(asked)]:
            return invalid(f"The query parameter [{refused[0]}] is not one of those allowed")
        if since and (since >> 22) + EPOCH < now - WEEK:
            return invalid("'since_id' is older than a week")
        if since >= until or not 10 <= int(asked.get("max_results", 10)) <= 100:
            return invalid("A parameter is out of range")
        shown = [post for post in self.posts.values() if now - WEEK <= post["time"] <= now - self.indexing]
        found = [post for post in shown if since < int(post["id"]) < until and matches(asked["query"], post)]
        page = self._paged(found, asked, asked.get("next_token"))
        if self.renamed:
            page = json.loads(re.sub(r'"(\w*)tweet(\w*)":', r'"\1post\2":', json.dumps(page)))
        return 200, page

    def _lookup(self, exchange):
        ids = exchange.query["ids"].split(",")
        if len(ids) > 100:
            return invalid("Too many ids")
        errors = [{"resource_id": key, "title": "Not Found Error"} for key in ids if key in self.gone]
        reply = {"data": [{"id": key, "text": "…"} for key in ids if key not in self.gone], "errors": errors}
        return 200, {name: value for name, value in reply.items() if value}

    def _jobs(self, exchange):
        self.uploaded = None
        return self._job(exchange, "7")

    def _job(self, exchange, key):
        status = (
            "created" if self.uploaded is None else "complete" if len(self.requests["job"]) % 2 == 0 else "in_progress"
        )
        urls = {f"{way}_url": f"{self._storage}/{way}?signature=signed-secret" for way in ("upload", "download")}
        return 200, {"data": {"id": key, "type": "tweets", "status": status} | urls}

    def _transfer(self, exchange):
        """The storage behind a job's signed URLs, which is another company's."""
        if "Authorization" in exchange.headers or exchange.query != {"signature": "signed-secret"}:
            return exchange.reply(403, b"")
        if exchange.command == "PUT":
            self.uploaded = exchange.content.decode().split()
            return exchange.reply(200, b"")
        events = [
            {"id": key, "action": "delete", "reason": self.gone[key]} for key in self.uploaded if key in self.gone
        ]
        return exchange.reply(200, "".join(json.dumps(event) + "\n" for event in events).encode())

    def _user(self, exchange, name):
        if name in self.users:
            return 200, {"data": {"id": self.users[name], "name": name, "username": name}}
        return 200, {"errors": [{"title": "Not Found Error", "detail": f"No user is called {name}"}]}

    def _timeline(self, exchange, user):
        if not 5 <= int(exchange.query.get("max_results", 10)) <= 100:
            return invalid("A parameter is out of range")
        own = sorted((post for post in self.posts.values() if self.users[post["author"]] == user), key=number)
        return 200, self._paged(own[-3200:], exchange.query, exchange.query.get("pagination_token"))

    def _paged(self, posts, asked, token):
        rest = sorted((post for post in posts if not token or number(post) < int(token)), key=number, reverse=True)
        shown = rest[: int(asked.get("max_results", 10))]
        meta = {"result_count": len(shown)} | ({"next_token": shown[-1]["id"]} if len(rest) > len(shown) else {})
        return (self._page(shown, asked) if shown else {}) | {"meta": meta}

    def _page(self, posts, asked):
        """As X does, gives only the fields and expansions that were asked for."""
        self.served += [post["id"] for post in posts]
        fields, expansions = (
            names.replace("post", "tweet").split(",")
            for names in (asked.get("tweet.fields") or asked.get("post.fields", ""), asked.get("expansions", ""))
        )
        fields += expansions
        originals = [self.posts[post["retweet_of"]] for post in posts if post["retweet_of"]]
        authors = posts * ("author_id" in expansions) + originals * ("referenced_tweets.id.author_id" in expansions)
        includes = {
            "users": [{"id": self.users[name], "username": name} for name in {post["author"] for post in authors}],
            "tweets": [self._object(post, fields) for post in originals if "referenced_tweets.id" in expansions],
        }
        return {
            "data": [self._object(post, fields) for post in posts],
            "includes": {name: value for name, value in includes.items() if value},
        }

    def _object(self, post, fields):
        optional = {
            "created_at": iso(post["time"] // 1000 * 1000),
            "author_id": self.users[post["author"]],
            "note_tweet": len(post["text"]) > 280 and {"text": escape(post["text"], quote=False)},
            "referenced_tweets": post["retweet_of"] and [{"type": "retweeted", "id": post["retweet_of"]}],
        }
        return {
            "id": post["id"],
            "text": escape(post["text"][:280], quote=False),
            "edit_history_tweet_ids": [key for key in (post["edit_of"], post["id"]) if key],
        } | {name: value for name, value in optional.items() if value and name in fields}


def number(post):
    return int(post["id"])


def invalid(message):
    return 400, {"errors": [{"message": message}], "title": "Invalid Request"}


def matches(query, post):
    """Knows words, phrases and from:, in alternatives that are not nested."""

    def holds(term):
        if term.startswith("from:"):
            return term[5:] == post["author"].lower()
        return re.search(rf"(?<!\w){re.escape(term.strip(chr(34)))}(?!\w)", post["text"].lower())

    return any(all(map(holds, re.findall(r'"[^"]*"|[^\s()]+', either.lower()))) for either in query.split(" OR "))
