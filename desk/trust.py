"""Whom the desk believes, and whom it credits with a post."""

from collections.abc import Iterable

from msgspec import Struct

from ..model.posts import account_name
from ..store.posts import PostRecord


class Trust(Struct, frozen=True):
    """Accounts are written as `model.posts.account_name` gives them. Make one with `Trust.of`."""

    trusted: frozenset[str] = frozenset()
    relays: frozenset[str] = frozenset()  # Their typed "RT @name" credits that name.
    anonymous_confirms: bool = False

    @classmethod
    def of(cls, trusted: Iterable[str] = (), relays: Iterable[str] = (), anonymous_confirms: bool = False) -> "Trust":
        """A trusted account is a relay too."""
        trusted = frozenset(map(account_name, trusted))
        return cls(trusted, trusted | frozenset(map(account_name, relays)), anonymous_confirms)

    def believes(self, record: PostRecord) -> bool:
        """Tell whether a post alone confirms what it says. Anyone can type a name, so a typed one never does."""
        return record.post.source == "staff" or (record.account in self.trusted and record.relay is None)

    def ignores(self, record: PostRecord) -> bool:
        """Tell whether a post is from the public form, where one person could pass for any number."""
        return record.post.source == "form" and not self.anonymous_confirms
