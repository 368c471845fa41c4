"""The `[web]` table of roadpulse.toml."""

import os
from urllib.parse import urlsplit

from msgspec import Struct

TOKEN_VARIABLE = "ROADPULSE_TOKEN"


class WebSettings(Struct, kw_only=True, frozen=True, forbid_unknown_fields=True):
    host: str = "127.0.0.1"
    port: int = 8080
    tiles: str = "https://tile.openstreetmap.org/{z}/{x}/{y}.png"  # "" leaves only the region's own map.
    attribution: str = "© OpenStreetMap contributors"
    public: bool = False  # Anyone may look. Changes still need the token.
    allowed_hosts: tuple[str, ...] = ()  # The names that it is reached by, as through a proxy.

    def __post_init__(self) -> None:
        url = urlsplit(self.tiles)
        if self.tiles and not (url.scheme in ("http", "https") and url.hostname and "{z}" in self.tiles):
            raise ValueError('tiles must be like "https://tiles.example.org/{z}/{x}/{y}.png", or "" for none')
        for name in self.allowed_hosts:
            if not name or set(name) & set("/*: "):
                raise ValueError(f'allowed_hosts takes plain names such as "traffic.example.org", not "{name}"')


def token_from_environment() -> str | None:
    return os.environ.get(TOKEN_VARIABLE, "").strip() or None
