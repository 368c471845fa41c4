import json
import shlex
from contextlib import closing

import click

from ...app.forgetting import forget_everywhere
from ...app.settings import Settings
from ...desk import operations
from ...model.errors import StoreInUseError
from ...store import erasure
from ...store.database import Store
from ..main import say
from ..options import configured


@click.command()
@click.option("--post", metavar="ID", help="The post with this id. If several have it, give --author too.")
@click.option("--author", metavar="NAME", help="Every post by this author, now and later: ann, or telegram:ann.")
@configured("store")
def forget(post: str | None, author: str | None, settings: Settings) -> None:
    """Delete a post, or an author's posts, from the store, its recordings, its dead letters and its copies.

    It cannot be undone. It says what it could not reach.
    """
    if not (post or author):
        raise click.UsageError("Give --post or --author.")
    with closing(Store(settings.store, "write")) as store:
        try:
            store.claim()
        except StoreInUseError as error:
            body = shlex.quote(json.dumps({key: value for key, value in [("id", post), ("author", author)] if value}))
            raise StoreInUseError(
                f"A running roadpulse has {store.path}, and holds posts in its memory too. Stop it, or ask it:\n"
                f"    curl http://127.0.0.1:{settings.web.port}/api/forget --json {body}\n"
                'Use its own port, and if it has a token add -H "Authorization: Bearer $ROADPULSE_TOKEN".'
            ) from error

        def forget_in_store() -> int:
            with store.write() as db:
                return operations.forget(db, settings.trust, post_id=post, author=author)

        outcome = forget_everywhere(settings, store, forget_in_store, post, author)
        erasure.scrub(store)
    count = outcome.posts
    say(f"Forgot {count:,} post{'s' * (count != 1)}." if count else "The store has no such post.")
    for sentence in (*outcome.erased, *outcome.unreached):
        say(sentence)
