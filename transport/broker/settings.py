"""Where the broker is and how to log in to it: the `[broker]` table of roadpulse.toml."""

import os
import re
import secrets
import ssl
from typing import NamedTuple

from msgspec import Struct, structs

from ...model.errors import BrokerError, BrokerSettingError
from ..access import require_tls
from ..tls import client_context

PORT = 61613
PASSWORD = "ROADPULSE_BROKER_PASSWORD"
REPLAYS = "roadpulse.replay."

_PORTS = {"stomp": PORT, "stomp+ssl": 61612}
_HOST = re.compile(r"(?:\[([0-9a-fA-F:.]+)\]|([\w-]{1,63}(?:\.[\w-]{1,63})*\.?))(?::(\d{1,5}))?", re.ASCII)
_DESTINATION = re.compile(r"/(queue|topic)/[\w./-]+")


class Host(NamedTuple):
    name: str
    port: int

    def __str__(self) -> str:
        return f"[{self.name}]:{self.port}" if ":" in self.name else f"{self.name}:{self.port}"


class Broker(Struct, frozen=True, forbid_unknown_fields=True):
    url: str = f"stomp://127.0.0.1:{PORT}"  # Fail-over hosts follow the first, after commas.
    destination: str = "/queue/roadpulse.posts"
    subscription: str = "roadpulse"  # The name under which a topic keeps messages for us.
    user: str | None = None
    ca_file: str | None = None  # With none, the system's authorities are trusted.
    vhost: str | None = None
    cleartext: bool = False  # The password may go to another machine with no TLS.

    def __post_init__(self) -> None:
        _hosts(self.url)
        if not _DESTINATION.fullmatch(self.destination):
            raise BrokerSettingError(f"The destination {self.destination!r} must be /queue/NAME or /topic/NAME.")
        if self.ca_file and not self.secure:
            raise BrokerSettingError("ca_file is set, but the broker's URL has no TLS. Start it with stomp+ssl://.")
        if not re.fullmatch(r"[\w.-]+", self.subscription):
            raise BrokerSettingError(f"The subscription {self.subscription!r} must be letters, digits and hyphens.")
        for name in ("user", "vhost"):
            value: str | None = getattr(self, name)
            if value is not None and not (value and value.isprintable()):
                raise BrokerSettingError(f"The broker's {name} must be one line of text, not {value!r}.")

    @property
    def hosts(self) -> list[Host]:
        return _hosts(self.url)

    @property
    def secure(self) -> bool:
        return self.url.startswith("stomp+ssl:")

    @property
    def is_topic(self) -> bool:
        return self.destination.startswith("/topic/")

    @property
    def is_replay(self) -> bool:
        return self.destination.startswith(f"/queue/{REPLAYS}")

    @property
    def dead_letters(self) -> str:
        name = self.destination.split("/", 2)[2]
        return f"/queue/DLQ.{name}.{self.subscription}" if self.is_topic else f"/queue/DLQ.{name}"

    def for_replay(self) -> "Broker":
        """Return the same broker with a new queue, which its reader empties when it closes."""
        return structs.replace(self, destination=f"/queue/{REPLAYS}{secrets.token_hex(6)}")

    def password(self) -> str | None:
        if self.user is None:
            return None
        if not (self.secure or self.cleartext):
            require_tls(self.url, (host.name for host in self.hosts), "stomp+ssl")
        password = os.environ.get(PASSWORD, "").strip("\r\n")
        if not (password and password.isprintable()):
            raise BrokerError(f"Put the broker's password for {self.user} in the environment variable {PASSWORD}.")
        return password

    def tls(self) -> ssl.SSLContext | None:
        return client_context(self.ca_file) if self.secure else None


def _hosts(url: str) -> list[Host]:
    if "@" in url or "?" in url:  # It may hold a password, so the message does not repeat it.
        raise BrokerSettingError(f"A broker's URL holds only hosts. Set `user` in [broker], and {PASSWORD}.")
    scheme, _, rest = url.partition("://")
    found = [_HOST.fullmatch(part.strip()) for part in rest.removesuffix("/").split(",")]
    hosts = [Host(host[1] or host[2], int(host[3] or _PORTS.get(scheme, 0))) for host in found if host]
    if scheme not in _PORTS or len(hosts) < len(found) or not all(0 < host.port < 2**16 for host in hosts):
        raise BrokerSettingError(
            f"{url!r} is not a broker's URL. Write stomp://HOST:PORT, or stomp+ssl://HOST:PORT for TLS, "
            "and add fail-over hosts as ,HOST:PORT."
        )
    return hosts
