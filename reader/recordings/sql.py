"""Reads posts from a database, through SQLAlchemy. Rows are fetched as they are needed, and nothing is committed."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path

from ...pipeline.errors import InputError, SetupError
from .columns import RowReader, cell, needs
from .context import NoPostsError, ReadContext
from .drafts import Drafts
from .tables import Header, read_table


class SqlQuery:
    def __init__(self, url: str, query: str) -> None:
        try:
            from sqlalchemy import NullPool, create_engine, make_url
            from sqlalchemy.exc import ArgumentError
        except ImportError:
            raise SetupError("--sql needs SQLAlchemy. Install it with: pip install 'roadpulse[sql]'") from None
        try:
            address = make_url(url)
            if address.drivername in ("postgres", "postgresql"):
                address = address.set(drivername="postgresql+psycopg")
            self._engine = create_engine(address, poolclass=NullPool)
        except (ArgumentError, ValueError):  # Its message could repeat a password.
            raise SetupError("--sql takes a URL such as sqlite:///posts.db or postgresql://user@host/name.") from None
        except ImportError as error:
            raise SetupError(f"This database needs a driver. Install the package that has {error.name!r}.") from None
        # SQLite would make an empty database.
        file = address.database if address.get_backend_name() == "sqlite" and "uri" not in address.query else None
        if file and file != ":memory:" and not Path(file).is_file():
            raise InputError(f"{file}: there is no such database. An absolute path takes four slashes: sqlite:////…")
        self._query = query

    def read(self, context: ReadContext) -> Iterator[Drafts]:
        from sqlalchemy.exc import DBAPIError, SQLAlchemyError

        context.name, context.unit = "the query", "row"
        try:
            with self._engine.connect() as connection:
                if connection.dialect.name == "sqlite":
                    connection.exec_driver_sql("PRAGMA query_only = ON")
                # With no parameters, "%" and ":" in the query are the database's own.
                connection.execution_options(stream_results=True, no_parameters=True, postgresql_readonly=True)
                result = connection.exec_driver_sql(self._query)
                if not result.returns_rows:
                    raise InputError("--query must be a SELECT.")
                columns = RowReader(list(result.keys()), context.columns)
                if "text" not in columns.fields:
                    raise NoPostsError(f"{context.name}: {needs(columns.header, columns.missing)}")
                numbers = count(1)
                batches = ([(next(numbers), [*map(cell, row)]) for row in rows] for rows in result.partitions(1000))
                yield from read_table(batches, Header(columns, 0), context)
        except (SQLAlchemyError, UnicodeDecodeError) as error:
            cause = str(error.orig if isinstance(error, DBAPIError) else error).strip()
            raise InputError(f"The database could not answer: {cause}") from None
