"""roadpulse.toml, and the options that override it. A path in the file is taken from the file's own folder."""

import os
import re
import tomllib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_type_hints
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, Struct, field
from msgspec.structs import asdict, astuple, replace

from ..annotators.multilingual import Effort
from ..desk.trust import Trust
from ..model.errors import RoadpulseError
from ..model.posts import account_name
from ..model.watches import parse_clock
from ..pipeline.errors import SetupError
from ..reader.live.settings import AccountSettings, SourceSettings, source_table
from ..transport.access import Login
from ..transport.broker.settings import Broker

FILE = Path("roadpulse.toml")
TRAFFIC = "traffic"
"""The name of the built-in chain of annotators."""

OPTIONS = {
    "region": "region",
    "aliases": "aliases",
    "models": "pipeline.models",
    "words": "pipeline.words",
    "effort": "pipeline.effort",
    "workers": "pipeline.workers",
    "store": "store",
    "rules": "desk.rules",
    "relay": "desk.relays",
    "host": "web.host",
    "port": "web.port",
    "http_port": "receivers.http_port",
    "thrift_port": "receivers.thrift_port",
    "broker": "broker.url",
}
"""The setting that each option overrides, on the command line and in Python."""

READING_OPTIONS = "columns", "encoding", "timezone", "day_first", "sql", "query"
"""The options that say how to read a recording. They have no setting."""

Stages = tuple[str | tuple[str, ...], ...]
_Port = Annotated[int, Meta(ge=0, le=65535)]
_Copies = Annotated[int, Meta(ge=1, le=1000)]
_Text = Annotated[str, Meta(min_length=1)]
_T = TypeVar("_T", bound=Struct)

_ONLY_WITH = {
    "options": ("python", "spacy"),
    "retries": ("command", "broker"),
    **dict.fromkeys(["input", "reply", "input_end", "output_end"], ("command",)),
}


class _Table(Struct, kw_only=True, frozen=True, forbid_unknown_fields=True):
    pass


class _Account(_Table, kw_only=True, frozen=True):
    user: str | None = None
    password_env: str = "ROADPULSE_PASSWORD"
    cleartext: bool = False  # The password may go to another machine with no TLS.

    def login(self) -> Login | None:
        if self.user is None:
            return None
        if not (password := os.environ.get(self.password_env)):
            raise SetupError(f"Put the password for {self.user} in the environment variable {self.password_env}.")
        return Login(self.user, password)


class ReceiverSettings(_Account, kw_only=True, frozen=True):
    """`[receivers]`: where `serve` takes events."""

    host: str = "127.0.0.1"
    http_port: _Port = 9763
    thrift_port: _Port = 7611
    certificate: Path | None = None
    key: Path | None = None

    def __post_init__(self) -> None:
        if (self.certificate is None) != (self.key is None):
            raise ValueError("certificate and key go together")


class ConsumerSettings(_Account, kw_only=True, frozen=True):
    """`[[consumers]]`: another CEP that gets the results, or a search index or MongoDB that follows the store."""

    url: str
    format: str | None = None
    ca_file: Path | None = None


class NotifySettings(_Table, kw_only=True, frozen=True):
    """`[[notify]]`: where alerts are sent."""

    name: str | None = None
    url: str | None = None
    url_env: str | None = None
    rules: tuple[str, ...] = ()
    watch: _Text | None = None
    bulletin: tuple[str, ...] = ()  # Times of day.

    def __post_init__(self) -> None:
        try:
            for time in self.bulletin:
                parse_clock(time)
        except RoadpulseError as error:
            raise ValueError(f"bulletin: {error}".rstrip(".")) from None
        if (self.url is None) == (self.url_env is None):
            raise ValueError("give either url, or in url_env the environment variable that holds it")
        if self.url_env is not None and not self.url_env.isidentifier():
            raise ValueError("url_env takes the name of an environment variable, such as SLACK_URL")

    def secret_url(self) -> str:
        url = (os.environ.get(self.url_env, "") if self.url_env else self.url or "").strip()
        if self.url_env and not url:
            raise SetupError(f"Put the URL for notifications in the environment variable {self.url_env}.")
        return url


class DeskSettings(_Table, kw_only=True, frozen=True):
    """`[desk]`: the rules and their language, whom to believe, and how long posts are awaited and kept."""

    rules: Path | None = None
    language: str = "en"  # A built-in one's code, or the path of a file.
    trusted: tuple[str, ...] = ()
    relays: tuple[str, ...] = ()
    anonymous_confirms: bool = False
    lateness_minutes: Annotated[float, Meta(ge=0, le=1e7)] = 15
    gap_seconds: Annotated[float, Meta(gt=0)] = 60
    keep_days: Annotated[float, Meta(ge=1, le=1e6)] | None = None


class WebSettings(_Table, kw_only=True, frozen=True):
    """`[web]`: the dashboard and the API."""

    host: str = "127.0.0.1"
    port: int = 8080
    tiles: str = "https://tile.openstreetmap.org/{z}/{x}/{y}.png"  # "" leaves only the region's own map.
    attribution: str = "© OpenStreetMap contributors"
    public: bool = False  # Anyone may look. Changes still need the token.
    public_form: bool = False  # Anyone may send a report. It is anonymous.
    public_form_per_hour: Annotated[int, Meta(ge=1)] = 300
    allowed_hosts: tuple[str, ...] = ()  # The names that it is reached by, as through a proxy.

    def __post_init__(self) -> None:
        url = urlsplit(self.tiles)
        if self.tiles and not (url.scheme in ("http", "https") and url.hostname and "{z}" in self.tiles):
            raise ValueError('tiles must be like "https://tiles.example.org/{z}/{x}/{y}.png", or "" for none')
        for name in self.allowed_hosts:
            if not name or set(name) & set("/*: "):
                raise ValueError(f'allowed_hosts takes plain names such as "traffic.example.org", not "{name}"')


class PipelineSettings(_Table, kw_only=True, frozen=True):
    """`[pipeline]`: which annotators run, and in how many processes."""

    flow: Stages | None = None
    workers: _Copies | Literal["auto"] | None = None
    batch: _Copies | None = None
    models: Path | None = None
    words: Path | None = None
    effort: Effort = "auto"
    folder: Path = Path()  # Where modules are looked for and programs run: that of roadpulse.toml.

    def __post_init__(self) -> None:
        if self.flow is not None and not (self.flow and all(self.flow)):
            raise ValueError("flow, or a part of it, is empty")
        for name, times in Counter(names_in(self.flow or ())).items():
            if times > 1:
                raise ValueError(f"{name} is in the flow twice")


class AnnotatorSettings(_Table, kw_only=True, frozen=True):
    """`[annotators.NAME]`: an annotator of the user's own."""

    python: _Text | None = None
    spacy: _Text | None = None
    command: Annotated[tuple[str, ...], Meta(min_length=1)] | None = None
    broker: str | Broker | None = None
    options: dict[str, Any] | None = None
    input: Literal["text", "json"] | None = None
    reply: Literal["text", "json"] | None = None
    input_end: _Text | None = None
    output_end: _Text | None = None
    pool: _Copies | None = None
    start: _Copies = 1
    timeout: Annotated[float, Meta(gt=0, le=86_400)] | None = None
    retries: Annotated[int, Meta(ge=0, le=100)] | None = None
    max_errors: Annotated[int, Meta(ge=1)] | None = None
    on_errors: Literal["skip", "disable", "stop"] | None = None
    fields: dict[str, str] = {}

    def __post_init__(self) -> None:
        if len(self.given("python", "spacy", "command")) > 1:
            raise ValueError("Give only one of python, spacy and command")
        for name, kinds in _ONLY_WITH.items():
            installed = name == "options" and not self.command  # An entry point needs no `python`.
            if self.given(name) and not (self.given(*kinds) or installed):
                raise ValueError(f"{name} goes only with {' or '.join(kinds)}")
        if self.start > (self.pool or 1):
            raise ValueError("start cannot be more than pool")
        if isinstance(self.broker, str):
            Broker(self.broker)

    def given(self, *names: str) -> dict[str, Any]:
        """Return those of these settings that have a value."""
        return {name: value for name in names if (value := getattr(self, name)) is not None}


def names_in(flow: Stages) -> Iterator[str]:
    """Yield the names of a flow's annotators, in order."""
    for stage in flow:
        yield from [stage] if isinstance(stage, str) else stage


class Settings(_Table, kw_only=True, frozen=True):
    """The whole file."""

    region: str | None = None
    aliases: Path | None = None
    store: Path = Path("roadpulse.db")
    sources: tuple[SourceSettings, ...] = field(default=(), name="live sources")  # Each has a table of its own.
    broker: Broker | None = None
    pipeline: PipelineSettings = field(default_factory=PipelineSettings)
    annotators: dict[str, AnnotatorSettings] = {}
    consumers: tuple[ConsumerSettings, ...] = ()
    notify: tuple[NotifySettings, ...] = ()
    receivers: ReceiverSettings | None = None
    desk: DeskSettings = field(default_factory=DeskSettings)
    web: WebSettings = field(default_factory=WebSettings)

    def __post_init__(self) -> None:
        if self.annotators:
            self._check_annotators()

    def _check_annotators(self) -> None:
        from ..desk.rules.contract import REPORT_ATTRIBUTES  # The rules are slow to import.

        taken = dict.fromkeys(REPORT_ATTRIBUTES, "the Report stream")
        for name, table in self.annotators.items():
            if not re.fullmatch(r"[\w-]+", name, re.ASCII):
                raise ValueError(f"The annotator's name {name!r} must be letters, digits and hyphens")
            if name == TRAFFIC and (table.given("python", "spacy", "command", "options") or not table.broker):
                raise ValueError(f"{TRAFFIC} is the built-in chain, and has a table only to be called through a broker")
            for attribute in table.fields:
                if attribute in taken:
                    raise ValueError(f"{name} cannot have the field {attribute}, since {taken[attribute]} has it")
                taken[attribute] = name

    @property
    def trust(self) -> Trust:
        """Whom the desk believes. An account that a source follows by name is a relay."""
        followed = [
            account_name(name, source.name)
            for source in self.sources
            if isinstance(source, AccountSettings)
            for name in source.accounts
        ]
        return Trust.of(self.desk.trusted, [*self.desk.relays, *followed], self.desk.anonymous_confirms)

    @property
    def cursors(self) -> Path:
        """The folder in which live sources keep their place."""
        return self.store.with_name(f"{self.store.name}-sources")


def load(path: Path | None) -> Settings:
    """Read a file of settings. With no path, read this folder's roadpulse.toml if there is one."""
    if path is None and not FILE.exists():
        return Settings()
    path = path or FILE

    def beside(_: type, name: object) -> Path:
        if not isinstance(name, str):
            raise TypeError("Expected a path in quotes")
        return path.parent / Path(name).expanduser()

    try:
        tables = {"store": str(Settings().store)} | tomllib.loads(read_text(path))
        kinds = {
            name: kind for name in tables if name not in Settings.__struct_fields__ and (kind := source_table(name))
        }
        given = {name: tables.pop(name) for name in kinds}
        sources = msgspec.convert(given, msgspec.defstruct("Sources", kinds.items()), dec_hook=beside)
        settings = replace(msgspec.convert(tables, Settings, dec_hook=beside), sources=astuple(sources))
    except (tomllib.TOMLDecodeError, msgspec.ValidationError, RecursionError) as error:
        cause = str(error).replace("`$.", "`").replace("Object contains unknown field", "There is no setting")
        raise SetupError(f"{path}: {cause}. `roadpulse init -` prints every setting.") from error
    if settings.region and (file := beside(Path, settings.region)).is_file():
        settings = replace(settings, region=str(file))
    if (file := beside(Path, settings.desk.language)).is_file():
        settings = _replaced(settings, "desk.language", file)
    if settings.broker and settings.broker.ca_file:
        settings = _replaced(settings, "broker.ca_file", beside(Path, settings.broker.ca_file))
    return settings if "folder" in tables.get("pipeline", ()) else _replaced(settings, "pipeline.folder", path.parent)


_OPTIONAL_TABLES: dict[str, Struct] = {"broker": Broker(), "receivers": ReceiverSettings()}


def with_options(settings: Settings, **options: object) -> Settings:
    """Return the settings as these options override them. An option that is None changes nothing."""
    for name, value in options.items():
        if name not in OPTIONS:
            raise TypeError(f"There is no option {name!r}. Choose from: {', '.join(OPTIONS)}.")
        try:
            settings = settings if value is None else _replaced(settings, OPTIONS[name], value)
        except msgspec.ValidationError as error:
            raise SetupError(f"{name} cannot be {value!r}: {error}.") from error
    return settings


def _replaced(table: _T, setting: str, value: object) -> _T:
    name, _, inner = setting.partition(".")
    if inner:
        value = _replaced(getattr(table, name) or _OPTIONAL_TABLES[name], inner, value)
    else:
        kind = get_type_hints(type(table), include_extras=True)[name]
        value = os.fspath(value) if isinstance(value, Path) else value
        value = msgspec.convert(value, kind, dec_hook=lambda _, path: Path(path))
    return type(table)(**asdict(table) | {name: value})  # Unlike `replace`, this checks the table as a whole.


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise SetupError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
