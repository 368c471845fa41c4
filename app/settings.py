"""roadpulse.toml. Each table is validated as it is read, and a path in it is taken from the file's own folder."""

import os
import tomllib
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct, field

from ..pipeline.errors import SetupError
from ..reader.live.settings import BlueskySettings, XSettings
from ..transport.access import Login
from ..transport.broker.settings import Broker
from ..web.settings import WebSettings
from .flow_settings import AnnotatorSettings, PipelineSettings, check_annotators

FILE = Path("roadpulse.toml")
PASSWORD = "ROADPULSE_PASSWORD"

Port = Annotated[int, Meta(ge=0, le=65535)]


class Table(Struct, kw_only=True, frozen=True, forbid_unknown_fields=True):
    pass


class Account(Table, kw_only=True, frozen=True):
    user: str | None = None
    password_env: str = PASSWORD

    def login(self) -> Login | None:
        if self.user is None:
            return None
        if not (password := os.environ.get(self.password_env)):
            raise SetupError(f"Put the password for {self.user} in the environment variable {self.password_env}.")
        return Login(self.user, password)


class ReceiverSettings(Account, kw_only=True, frozen=True):
    host: str = "127.0.0.1"
    http_port: Port = 9763
    thrift_port: Port = 7611
    certificate: Path | None = None
    key: Path | None = None

    def __post_init__(self) -> None:
        if (self.certificate is None) != (self.key is None):
            raise ValueError("certificate and key go together")


class ConsumerSettings(Account, kw_only=True, frozen=True):
    url: str
    format: str | None = None
    ca_file: Path | None = None


class NotifySettings(Table, kw_only=True, frozen=True):
    name: str | None = None
    url: str | None = None
    url_env: str | None = None
    rules: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if (self.url is None) == (self.url_env is None):
            raise ValueError("give either url, or in url_env the environment variable that holds it")
        if self.url_env is not None and not self.url_env.isidentifier():
            raise ValueError("url_env takes the name of an environment variable, such as SLACK_URL")

    def secret_url(self) -> str:
        url = (os.environ.get(self.url_env, "") if self.url_env else self.url or "").strip()
        if self.url_env and not url:
            raise SetupError(f"Put the URL for notifications in the environment variable {self.url_env}.")
        return url


class DeskSettings(Table, kw_only=True, frozen=True):
    rules: Path | None = None
    trusted: tuple[str, ...] = ()
    lateness_minutes: Annotated[float, Meta(ge=0, le=1e7)] = 15
    gap_seconds: Annotated[float, Meta(gt=0)] = 60
    keep_days: Annotated[float, Meta(ge=1, le=1e6)] | None = None


class Settings(Table, kw_only=True, frozen=True):
    region: str | None = None
    aliases: Path | None = None
    store: Path = Path("roadpulse.db")
    x: XSettings | None = None
    bluesky: BlueskySettings | None = None
    broker: Broker | None = None
    pipeline: PipelineSettings = field(default_factory=PipelineSettings)
    annotators: dict[str, AnnotatorSettings] = {}
    consumers: tuple[ConsumerSettings, ...] = ()
    notify: tuple[NotifySettings, ...] = ()
    receivers: ReceiverSettings | None = None
    desk: DeskSettings = field(default_factory=DeskSettings)
    web: WebSettings = field(default_factory=WebSettings)

    def __post_init__(self) -> None:
        check_annotators(self.annotators)

    @property
    def cursors(self) -> Path:
        """The folder in which live sources keep their place."""
        return self.store.with_name(f"{self.store.name}-sources")


def load(path: Path | None) -> Settings:
    """With no path, the roadpulse.toml of this folder if there is one."""
    if path is None and not FILE.exists():
        return Settings()
    path = path or FILE

    def beside(_: type, name: object) -> Path:
        if not isinstance(name, str):
            raise TypeError("Expected a path in quotes")
        return path.parent / Path(name).expanduser()

    try:
        tables = {"store": str(Settings().store)} | tomllib.loads(read_text(path))
        settings = msgspec.convert(tables, Settings, dec_hook=beside)
    except (tomllib.TOMLDecodeError, msgspec.ValidationError, RecursionError) as error:
        cause = str(error).replace("`$.", "`").replace("Object contains unknown field", "There is no setting")
        raise SetupError(f"{path}: {cause}. `roadpulse init -` prints every setting.") from error
    if settings.region and (file := beside(Path, settings.region)).is_file():
        settings = msgspec.structs.replace(settings, region=str(file))
    if settings.broker and settings.broker.ca_file:
        broker = msgspec.structs.replace(settings.broker, ca_file=str(beside(Path, settings.broker.ca_file)))
        settings = msgspec.structs.replace(settings, broker=broker)
    pipeline = msgspec.structs.replace(settings.pipeline, folder=settings.pipeline.folder or path.parent)
    return msgspec.structs.replace(settings, pipeline=pipeline)


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise SetupError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
