"""The store's file: opening it, its format's version, and transactions."""

import sqlite3
from collections.abc import Generator
from contextlib import closing, contextmanager
from pathlib import Path

from ..model.errors import StoreError, StoreInUseError, UnavailableError
from ..transport.health import Health, Outage
from .turn import Turn

FORMAT = 1
_APPLICATION = int.from_bytes(b"rpls")
_PATIENCE = 2.0  # Seconds to wait for another program's lock before saying so.

Db = sqlite3.Connection


class Store:
    """One writer at a time, and any number of readers, from any thread."""

    def __init__(self, path: Path, *, create: bool = True) -> None:
        self.path = path
        self._outage = Outage()
        self._locked = False
        self._turn = Turn()
        self._claim: Db | None = None
        if create:
            path.parent.mkdir(parents=True, exist_ok=True)
        elif not path.exists():
            raise StoreError(f"There is no store at {path}. Name the one that you ran with in --store.")
        try:
            self._writer = self._connect()
            self._prepare(create)
        except sqlite3.Error as error:
            raise StoreError(f"{path} cannot be opened as a store: {error}.") from error

    @property
    def health(self) -> Health:
        return self._outage.health

    def claim(self) -> None:
        """Keeps a second desk off this store until it is closed, or this process dies."""
        if self._claim and self._claim.in_transaction:
            return
        self._claim = sqlite3.connect(f"{self.path.resolve()}-lock", timeout=_PATIENCE, check_same_thread=False)
        try:
            self._claim.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            raise StoreInUseError(
                f"Another roadpulse is using {self.path}. Stop it, or name another --store."
            ) from error

    @contextmanager
    def read(self) -> Generator[Db]:
        """A view that later writes do not change."""
        with closing(self._connect()) as db:
            db.executescript("PRAGMA query_only = ON; BEGIN")
            yield db

    @contextmanager
    def borrow(self) -> Generator[Db]:
        """The writer's connection, whose cache is warm, outside any transaction. Writers wait meanwhile."""
        with self._turn:
            yield self._writer

    @contextmanager
    def write(self, *, durable: bool = True) -> Generator[Db]:
        """All or nothing. A write that is not `durable` outlives the process, but maybe not a power cut."""
        with self._turn:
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
        """Moves the write-ahead log into the file. It fails at once, and says so, if a reader still needs it."""
        with self._turn, closing(self._connect()) as db:
            db.execute("PRAGMA busy_timeout = 50")
            return not db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]

    def close(self) -> None:
        with self._turn:
            self._writer.close()
        if self._claim:
            self._claim.close()

    def _connect(self) -> Db:
        return sqlite3.connect(self.path, timeout=_PATIENCE, isolation_level=None, check_same_thread=False)

    def _prepare(self, create: bool) -> None:
        db = self._writer
        if create and not db.execute("SELECT 1 FROM sqlite_master").fetchone():
            schema = Path(__file__).with_name("schema.sql").read_text(encoding="utf-8")
            db.executescript(f"""
                PRAGMA page_size = 8192; PRAGMA journal_mode = WAL;
                BEGIN; PRAGMA application_id = {_APPLICATION}; PRAGMA user_version = {FORMAT}; {schema} COMMIT""")
        application, version = db.execute("SELECT * FROM pragma_application_id, pragma_user_version").fetchone()
        if application != _APPLICATION:
            raise StoreError(f"{self.path} is not a roadpulse store. Name another file in --store.")
        if version > FORMAT:
            raise StoreError(f"{self.path} has format {version}, and this roadpulse reads up to {FORMAT}. Upgrade it.")
        db.executescript("PRAGMA cache_size = -64000; PRAGMA wal_autocheckpoint = 4000; PRAGMA secure_delete = ON")
