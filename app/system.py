"""The one place that wires parts together: sources, queue, annotators, consumers and the desk."""

import logging
import threading
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Protocol, TypeVar
from zoneinfo import ZoneInfo

from msgspec.structs import replace

from ..cep import AppError
from ..cep.receivers import Refusals
from ..consumers.copies import is_copy
from ..consumers.direct import DirectConsumer
from ..desk.bulletin import Newsreader
from ..desk.copies import CopyFollower
from ..desk.desk import Desk
from ..desk.language import load_language
from ..desk.notifications.notifier import Notifier, Target
from ..desk.notifications.services import recipients
from ..desk.notifications.subscriptions import TargetSubscription
from ..desk.rules import DEFAULT_RULES, Rules, lint, rulebook
from ..desk.rules.expansion import Expansion
from ..model.errors import RoadpulseError, RulesError
from ..model.watches import parse_clock
from ..pipeline import run
from ..pipeline.components import CollectionReader, Consumer
from ..pipeline.errors import SetupError
from ..pipeline.run import RunStats
from ..reader.live.follow import Live
from ..reader.live.submissions import Submissions
from ..reader.publisher import Publisher
from ..reader.queue import LocalQueue, Producer
from ..store import outbox, state
from ..store.database import Store
from ..store.posts import digest
from ..transport.broker.settings import Broker
from ..transport.health import Health, health_of
from ..transport.tls import Certificate
from .consumers import connect_via, consumer_for, copy_for, own_certificate, table_for
from .flows import DEFAULT_REGION, open_cluster, open_region, open_workers
from .forgetting import note_whereabouts
from .screen import Screen
from .settings import ConsumerSettings, ReceiverSettings, Settings, read_text

log = logging.getLogger(__name__)

Job = Callable[[], object]
"""Something that runs until it is done, or until the system's `stop` is set."""

_GRACE_SECONDS = 5.0  # For a job to end. One that cannot be woken is left behind; it has acknowledged nothing.


class _Closeable(Protocol):
    def close(self) -> None: ...


_P = TypeVar("_P", bound=_Closeable)


class System(ExitStack):
    """Opens the parts that the settings describe. Use it as a context manager: leaving closes them, the last first."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.region = open_region(settings)
        # Workers must find the same aliases, wherever the store turns out to be.
        self.settings = replace(settings, aliases=self.region.alias_file if self.region else None)
        self.timezone = self.region.timezone if self.region else None
        self.language = load_language(settings.desk.language)
        self.stop = threading.Event()
        self.stats = RunStats()
        self.refusals = Refusals()
        self.notifier: Notifier | None = None
        self._parts: list[_Closeable] = []

    @property
    def health(self) -> Health:
        return health_of(*self._parts)

    def own(self, part: _P) -> _P:
        """Count a part's health in the system's, and close it at the end."""
        self._parts.append(part)
        return self.enter_context(closing(part))

    def open_queue(self, broker: Broker | None, *, patient: bool = True) -> tuple[Producer, CollectionReader]:
        """Open both ends of the queue between a publisher and the pipeline. With no broker, it is in memory."""
        if broker is None:
            queue = LocalQueue(stop=self.stop)
            return queue, queue
        # As it is imported, stomp.py asks DNS for this machine's name, which can take seconds.
        from ..reader.activemq.producer import BrokerProducer

        reader = self.open_reader(broker, patient=patient)
        return self.own(BrokerProducer(broker, stop=self.stop, patient=patient)), reader

    def open_reader(self, broker: Broker, *, patient: bool = True) -> CollectionReader:
        """Open the workers' end of a broker's queue."""
        from ..reader.activemq.reader import BrokerReader

        if not broker.is_replay:  # A replay makes no dead letters.
            note_whereabouts(self.settings, broker.url)
        return self.own(BrokerReader(broker, stop=self.stop, patient=patient))

    def open_sources(self, *more: Submissions, record: Path | None = None) -> Live:
        """Set up the live sources of the settings."""
        settings, screen = self.settings, self.own(Screen(self.settings))
        # With a form there is a desk here. It refuses forgotten posts itself, and a screen would delay each post.
        only_to_desk = more and not (record or settings.broker or settings.consumers)
        live = Live(
            *settings.sources,
            *more,
            state=settings.cursors,
            record=record,
            stored_ids=screen.stored_ids,
            screen=list if only_to_desk else screen,
        )
        if record:
            note_whereabouts(settings, str(record.resolve()))
        return live

    def forward(self, submissions: Submissions, desk: Desk) -> None:
        """Take the form's posts to the workers' broker or, if none is named, through annotators in this process.

        It is the job of a server that has no pipeline, and sets nothing up until the first post comes.
        """
        while not submissions.waiting(0.2):
            if self.stop.is_set():
                return
        if broker := self.settings.broker:
            from ..reader.activemq.producer import BrokerProducer

            producer, jobs = self.own(BrokerProducer(broker, stop=self.stop)), []
        else:
            producer, reader = self.open_queue(None)
            jobs = [self.open_pipeline(reader, [self.connect(desk, "direct")], lasting=True)]
        with self.running(*jobs):
            Live(submissions, state=self.settings.cursors, ticks=False).run(Publisher(producer), self.stop)

    def open_pipeline(
        self, reader: CollectionReader, consumers: Sequence[Consumer], *, ray: str | None = None, lasting: bool = False
    ) -> Job:
        """Set up the annotators. Return the job that takes the reader's posts through them to the consumers."""
        settings, region = self.settings, self.region
        flow = self.own(open_cluster(settings, region, ray) if ray else open_workers(settings, region, lasting=lasting))
        return partial(run.run, reader, flow, consumers, self.stats, self.stop, size=settings.pipeline.batch)

    def open_consumers(self, wanted: Sequence[ConsumerSettings | str]) -> list[Consumer]:
        """Open a consumer for each `[[consumers]]` table or URL."""
        tables = (table_for(each, self.settings) if isinstance(each, str) else each for each in wanted)
        consumers: list[Consumer] = []
        for table in tables:
            consumers.append(self.own(consumer_for(table, self.stop)))
            if is_copy(table.url) and (self.settings.store.exists() or self.settings.cursors.exists()):
                note_whereabouts(self.settings, table.url)
        return consumers

    def connect(self, desk: Desk, via: str) -> Consumer:
        """Open the consumer that takes this process's results to its own desk."""
        if via == "direct":
            return DirectConsumer(desk.submit if desk.live else desk.submit_and_settle, self.stop)
        return self.enter_context(connect_via(via, desk, stop=self.stop))

    def open_desk(self, *, live: bool) -> Desk:
        """Open the store, and start a desk on it with its rules, its notifications and, if it is live, its copies."""
        wanted = self.settings.desk
        rules, targets = self._read_rules(), self._notification_targets(live=live)
        store = self.own(Store(self.settings.store))
        times = {"lateness_seconds": 60 * wanted.lateness_minutes, "gap_seconds": wanted.gap_seconds}
        configured, rules = rules, rulebook.at_start(store, rules, from_file=wanted.rules is not None)
        for warning in lint.warnings(rules.expansion) if rules.text != DEFAULT_RULES else ():
            log.warning("%s, %s", wanted.rules if rules is configured else "The applied rules", warning)
        with store.write() as db:
            region = self.settings.region or DEFAULT_REGION
            region = str(Path(region).resolve()) if Path(region).is_file() else region
            if self.settings.region or not state.home(db):
                state.save(db, "home", state.Home(region, self.timezone or "UTC"))
        desk = Desk(store, rules, live=live, keep_days=wanted.keep_days, stop=self.stop, **times)
        self.notifier = self.own(Notifier(desk, targets))
        for table in self.settings.consumers if live else ():
            if is_copy(table.url):
                self.own(CopyFollower(desk, partial(copy_for, table)))
        return self.enter_context(desk)

    def open_receivers(self, desk: Desk) -> None:
        """Listen for other processes' events over HTTP, SOAP and Thrift."""
        from ..cep.receivers.http import http_receiver  # The web server is slow to import.
        from ..cep.receivers.thrift import thrift_receiver

        wanted = self.settings.receivers or ReceiverSettings()
        host, login = wanted.host, wanted.login()
        named = Certificate(wanted.certificate, wanted.key) if wanted.certificate and wanted.key else None
        http = self.enter_context(
            http_receiver(desk, host, wanted.http_port, login=login, certificate=named, refusals=self.refusals)
        )
        thrift = self.enter_context(
            thrift_receiver(
                desk,
                host,
                wanted.thrift_port,
                login=login,
                certificate=named or own_certificate(),
                refusals=self.refusals,
            )
        )
        log.info("Receiving HTTP and SOAP at %s, and Thrift at %s", http.url, thrift.url)

    @contextmanager
    def running(self, *jobs: Job) -> Generator[None]:
        """Run each job on a thread until the block ends. One that fails sets `stop`, and the block raises its error."""
        failures: list[BaseException] = []

        def guarded(job: Job) -> None:
            try:
                job()
            except BaseException as error:
                if not (self.stop.is_set() and isinstance(error, RoadpulseError)):  # Or it only says "stopped".
                    failures.append(error)
                self.stop.set()

        threads = [threading.Thread(target=guarded, args=[job], daemon=True) for job in jobs]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            self.stop.set()
            for thread in threads:
                thread.join(_GRACE_SECONDS)
        if failures:
            raise failures[0]

    def _read_rules(self) -> Rules:
        wanted = self.settings.desk
        if wanted.rules is None:
            return Rules(trust=self.settings.trust, language=self.language)
        text = read_text(wanted.rules)
        try:
            return Rules(text, self.settings.trust, self.language)
        except (AppError, RulesError) as error:
            hints = lint.warnings(Expansion(text)) if isinstance(error, RulesError) else ()  # Such as a misnamed alert.
            raise RulesError("\n".join(f"{wanted.rules}: {each}" for each in (error, *hints))) from error

    def _notification_targets(self, *, live: bool) -> dict[str, Target]:
        """Return the targets by name. The name stands for one in messages and in the store, where its URL must not."""
        targets: dict[str, Target] = {}
        names: set[str] = set()
        newsreader = Newsreader(self.language, ZoneInfo(self.timezone or "UTC"), self.region and self.region.title)
        for number, table in enumerate(self.settings.notify, 1):
            name, url = table.name or table.url_env or f"target {number}", table.secret_url()
            if name in names:
                raise SetupError(f"Two [[notify]] tables are called {name}. Give each a name of its own.")
            names.add(name)
            # With no name it is known by its URL, and not by its place in a list that may change.
            key = (
                table.name
                or table.url_env
                or f"{digest(url, table.rules, *filter(None, [table.watch, table.bulletin])):x}"
            )
            times = [*map(parse_clock, table.bulletin)]
            subscription = TargetSubscription(newsreader, table.watch, times) if table.watch or times else None
            for part, (send, address, pause) in enumerate(
                recipients(name, url, timezone=self.timezone or "UTC", replay=not live, language=self.language), 1
            ):
                shown, known = (
                    (f"{name}{outbox.RECIPIENT}{part}", f"{key} {digest(address):x}") if address else (name, key)
                )
                url_mark = digest(url, address) % 2**24  # Too short to check guesses at a password against.
                targets[shown] = Target(send, table.rules, known, pause, subscription, url_mark)
        return targets
