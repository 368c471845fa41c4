"""Erases forgotten posts outside the store: from recordings, dead letters, and the copies that `--to` filled."""

import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ..consumers.copies import UNIQUE_ID, Removal, is_copy
from ..model.errors import RoadpulseError
from ..model.posts import Post, account_name
from ..reader.live import recorder
from ..store import forgetting
from ..store.database import Store
from ..store.posts import digest
from ..transport.broker.settings import Broker
from .consumers import copy_for, table_for
from .settings import Settings

_COPY_SECONDS = 10  # For how long a copy that is away is tried.
_BEYOND = "Not reached: exports, backups, notifications, and copies or recordings made away from this store."


class ForgetResult(Struct):
    posts: int  # How many went from the store.
    erased: list[str]  # Where else they were erased, a sentence each.
    unreached: list[str]


def note_whereabouts(settings: Settings, place: str) -> None:
    """Save the path of a recording, or the URL of a broker or a copy, so that `forget` can find posts there."""
    with suppress(OSError):  # A worker needs no folder that it can write to.
        (folder := settings.cursors / "whereabouts").mkdir(parents=True, exist_ok=True)
        (folder / f"{abs(digest(place)):x}").write_text(place, encoding="utf-8", errors="surrogateescape")


def forget_everywhere(
    settings: Settings,
    store: Store,
    forget_in_store: Callable[[], int],
    post_id: str | None,
    author: str | None,
    source: str | None = None,
) -> ForgetResult:
    """Erase a post, or an author's posts, from the store and then from every place that was noted.

    The store comes first, as it may refuse the request, and as its marks keep more such posts from being recorded.
    """
    account = account_name(author or "", source)
    with store.read() as db:
        stored = [record.post for record in forgetting.find(db, post_id, account)]
    firsts = {(post.source, post.original_id or post.id) for post in stored if post.source}

    def is_meant(post: Post) -> bool:
        return forgetting.is_meant(post, post_id, account) or (post.source, post.original_id or post.id) in firsts

    noted = (settings.cursors / "whereabouts").glob("*")
    places = {file.read_text(encoding="utf-8", errors="surrogateescape") for file in noted}
    removals = _removals(stored, "" if post_id else account) or _removals_as_typed(post_id, author, source)
    outcome = ForgetResult(forget_in_store(), [], [])
    for place in sorted(places | ({settings.broker.url} if settings.broker else set[str]())):
        name = place.partition("?")[0]  # A query may hold a key.
        try:
            if is_copy(place):
                _erase_from_copy(settings, place, removals)
                what = "the store's posts" if stored else "any posts with that id or name, as it is spelled here,"
                outcome.erased.append(f"Erased {what} from {name}.")
            elif place.startswith("stomp"):
                outcome.unreached.append(f"Not reached: the journal of {name}, until the broker clears it.")
                outcome.erased.append(f"Dead letters deleted at {name}: {_erase_letters(settings, place, is_meant):,}.")
            elif place:
                outcome.erased.append(f"Lines erased in {name}: {recorder.erase(Path(place), is_meant):,}.")
        except (RoadpulseError, OSError) as error:
            outcome.unreached.append(f"Not reached: {name}. {str(getattr(error, 'strerror', error)).rstrip('.')}.")
    outcome.unreached.append(_BEYOND)
    return outcome


def _erase_letters(settings: Settings, url: str, is_meant: Callable[[Post], bool]) -> int:
    from ..reader.activemq import dead_letters  # As it is imported, stomp.py asks DNS for this machine's name.

    broker = settings.broker or Broker()
    # Today's password must not go to a broker that was used before.
    return dead_letters.erase(broker if url == broker.url else replace(broker, url=url, user=None), is_meant)


def _erase_from_copy(settings: Settings, url: str, removals: Sequence[Removal]) -> None:
    if not removals:
        raise RoadpulseError("Several posts there may have so short an id. Give the author too.")
    stop = threading.Event()
    with closing(copy_for(table_for(url, settings), stop)) as copy:
        (timer := threading.Timer(_COPY_SECONDS, stop.set)).start()
        try:
            copy.publish([removals])
        finally:
            timer.cancel()


def _removals(posts: Sequence[Post], account: str) -> list[Removal]:
    """Return what takes these posts out of a copy, and with them all that it has by the account, if one is given."""
    ids = defaultdict[tuple[str | None, str | None], list[str]](list)
    for post in posts:
        ids[post.source, post.author] += filter(None, [post.id, post.original_id])
    removals: list[Removal] = []
    for (source, author), keys in ids.items():
        if author and account_name(author, source) == account:
            removals += [Removal({"source": [source], field: [author]}) for field in ("author", "poster")]
        else:
            removals += [Removal({"source": [source], "author": [author], "id": keys})]
            removals += [Removal({"source": [source], "original_id": keys})] if source else []
    return removals


def _removals_as_typed(post_id: str | None, author: str | None, source: str | None) -> list[Removal]:
    """Return what takes posts out of a copy when the store has them no more, as after a try that missed the copy."""
    if not author:
        is_unique = len(post_id or "") in UNIQUE_ID
        return [Removal({field: [post_id]}) for field in ("id", "original_id") if is_unique]
    name, account = author.strip().removeprefix("@"), account_name(author, source)
    prefix, _, rest = name.partition(":")
    readings = {(prefix, rest), *((each, name) for each in (source, None, "x", "bluesky", "mastodon"))}
    posts = [Post(id=post_id or "", text="", source=each, author=who) for each, who in readings]
    meant = [post for post in posts if account_name(post.author or "", post.source) == account]
    return _removals(meant, "" if post_id else account)
