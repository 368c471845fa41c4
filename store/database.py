"""The store's file: opening it, its format's version, and transactions."""

import logging
import sqlite3
import threading
from collections.abc import Generator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from ..model.errors import StoreError, StoreInUseError, UnavailableError
from ..transport.health import Health, Outage
from .migration import migrate
from .sql import Db, spaced

FORMAT = 2
_APPLICATION = int.from_bytes(b"rpls")
_BUSY_SECONDS = 2.0  # How long to wait for another program's lock before saying so.
_ADVICE = "If its disk is full or read-only, `export` can still read it."
_SCHEMA = Path(__file__).with_name("schema.sql")

log = logging.getLogger(__name__)


class FairLock:
    """A re-entrant lock that threads get in turn. A plain one is taken again by a loop before a waiter has woken."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._next = threading.Lock()
        self._holder: int | None = None
        self._depth = 0

    def __enter__(self) -> None:
        if self._holder != threading.get_ident():
            with self._next:
                self._lock.acquire()
            self._holder = threading.get_ident()
        self._depth += 1

    def __exit__(self, *_: object) -> None:
        self._depth -= 1
        if not self._depth:
            self._holder = None
            self._lock.release()


class Store:
    """An open store. It takes one writer at a time and any number of readers, from any thread.

    A store of an older format is migrated. With `mode="read"` a temporary copy is, and the file stays as it was.
    """

    def __init__(self, path: Path, mode: Literal["create", "write", "read"] = "create") -> None:
        self.path = path
        self._outage = Outage()
        self._locked = False
        self._lock = FairLock()
        self._claimed = False
        self.read_only = mode == "read"
        self._uri_query = "?mode=ro" if self.read_only else ""
        self._opened = ExitStack()
        if mode == "create":
            path.parent.mkdir(parents=True, exist_ok=True)
        elif not path.exists():
            raise StoreError(f"There is no store at {path}. Name the one that you ran with in --store.")
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            try:
                self._open(mode)
            except sqlite3.Error as error:
                raise StoreError(f"{path} cannot be opened as a store: {error}. {_ADVICE}") from error
            on_failure.pop_all()

    @property
    def health(self) -> Health:
        return self._outage.health

    def claim(self) -> None:
        """Keep a second desk off this store until it is closed, or this process dies."""
        if not self._claimed:
            try:
                lock = sqlite3.connect(f"{self.path.resolve()}-lock", timeout=_BUSY_SECONDS, check_same_thread=False)
                self._opened.enter_context(closing(lock)).executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise StoreError(f"{self.path} cannot be written: {error}. {_ADVICE}") from error
                raise StoreInUseError(
                    f"Another roadpulse is using {self.path}. Stop it, or name another --store."
                ) from error
            self._claimed = True

    @contextmanager
    def read(self) -> Generator[Db]:
        """Open a view that later writes do not change."""
        with closing(self._connect()) as db:
            db.executescript("BEGIN" if self.read_only else "PRAGMA query_only = ON; BEGIN")
            yield db

    @contextmanager
    def borrow(self) -> Generator[Db]:
        """Lend the writer's connection, whose cache is warm, outside any transaction. Writers wait meanwhile."""
        with self._lock:
            yield self._writer

    @contextmanager
    def write(self, *, durable: bool = True) -> Generator[Db]:
        """Run a transaction. One that is not `durable` outlives the process, but maybe not a power cut."""
        with self._lock:
            changes = self._writer.total_changes
            try:
                self._writer.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
                self._writer.execute("BEGIN IMMEDIATE")
                with self._writer:
                    yield self._writer
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode == sqlite3.SQLITE_ERROR:  # A fault in our SQL: waiting will not mend it.
                    raise
                problem = f"The store {self.path} cannot be written: {error}. Nothing is acknowledged meanwhile."
                self._outage.note(problem)
                self._locked = error.sqlite_errorcode == sqlite3.SQLITE_BUSY
                raise UnavailableError(problem) from error
            if self._locked or self._writer.total_changes > changes:  # Writing nothing works on a full disk too.
                self._outage.end(f"The store {self.path} can be written again.")

    def empty_journal(self) -> bool:
        """Move the write-ahead log into the file. Return False at once if a reader still needs it."""
        with self._lock, closing(self._connect()) as db:
            db.execute("PRAGMA busy_timeout = 50")
            return not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]

    def close(self) -> None:
        with self._lock:
            self._opened.close()

    def _connect(self) -> Db:
        uri = self.path.resolve().as_uri() + self._uri_query
        db = sqlite3.connect(uri, uri=True, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False)
        db.create_function("spaced", 1, spaced, deterministic=True)
        if "unix-none" in self._uri_query:
            db.execute("PRAGMA locking_mode = EXCLUSIVE")  # The journal's index is then kept in memory.
        return db

    def _read_without_writing(self) -> None:
        """Find a way to read when SQLite cannot make its shared index, as on a read-only or full disk."""
        try:
            with closing(self._connect()) as db:
                db.execute("SELECT 1 FROM sqlite_master").fetchall()
        except sqlite3.OperationalError:
            journal = self.path.with_name(f"{self.path.name}-wal")
            self._uri_query += "&vfs=unix-none" if journal.exists() and journal.stat().st_size else "&immutable=1"

    def _open(self, mode: str) -> None:
        if mode == "read":
            self._read_without_writing()
        db = self._writer = self._opened.enter_context(closing(self._connect()))
        if mode == "create" and not db.execute("SELECT 1 FROM sqlite_master").fetchone():
            db.executescript(f"""PRAGMA page_size = 8192; PRAGMA journal_mode = WAL;
                BEGIN; PRAGMA application_id = {_APPLICATION}; PRAGMA user_version = {FORMAT};
                {_SCHEMA.read_text(encoding="utf-8")} COMMIT""")
        application, version = db.execute("SELECT * FROM pragma_application_id, pragma_user_version").fetchone()
        if application != _APPLICATION:
            raise StoreError(f"{self.path} is not a roadpulse store. Name another file in --store.")
        if version > FORMAT:
            raise StoreError(f"{self.path} has format {version}, and this roadpulse reads up to {FORMAT}. Upgrade it.")
        if version < FORMAT and mode == "read":
            log.info("%s has format %d. Reading a converted copy, and leaving it as it is.", self.path, version)
            self.path = Path(self._opened.enter_context(TemporaryDirectory(prefix="roadpulse-")), self.path.name)
            self.read_only, self._uri_query = False, ""
            with closing(self._connect()) as copy:
                db.backup(copy)
            return self._open("write")
        if mode != "read":  # A backup that has been restored is not in WAL mode.
            db.execute("PRAGMA journal_mode = WAL")
        db.executescript("PRAGMA cache_size = -64000; PRAGMA wal_autocheckpoint = 4000; PRAGMA secure_delete = ON")
        if version < FORMAT:
            self._migrate(db)
        return None

    def _migrate(self, db: Db) -> None:
        self.claim()  # An older roadpulse may be running on it.
        log.info("Converting %s to format %d. That is safe to interrupt.", self.path, FORMAT)
        try:
            db.execute("BEGIN IMMEDIATE")
            with db:
                if db.execute("PRAGMA user_version").fetchone()[0] < FORMAT:  # Or another process has just done it.
                    migrate(db, _SCHEMA.read_text(encoding="utf-8"))
                    db.execute(f"PRAGMA user_version = {FORMAT}")
        except sqlite3.OperationalError as error:
            raise StoreError(
                f"{self.path} was not converted, and is as it was: {error}. "
                "That needs free space of three times its size."
            ) from error
        self.empty_journal()
