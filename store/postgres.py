"""The store on PostgreSQL, for a server whose workers run on several machines. One instance serves a whole process."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import psycopg
from psycopg_pool import ConnectionPool

from ..state.errors import OutsideFault
from .database import Execute, Lock

# The keep-alives free the locks of a machine that vanished, before its runs are handed to another.
_SESSION = """SET search_path = folkmoot_store;
SET tcp_keepalives_idle = 8; SET tcp_keepalives_interval = 2; SET tcp_keepalives_count = 3"""
_CONNECTIONS = 8


class PostgresDatabase:
    def __init__(self, url: str) -> None:
        self._url, self._mutex, self._lock_names = url, threading.Lock(), set[str]()
        with _translate_errors():
            self._locks = self._open_connection()
        self._pool = ConnectionPool(
            url,
            kwargs={"autocommit": True},
            min_size=1,
            max_size=_CONNECTIONS,
            configure=_configure_session,
            check=self._check_connection,
            open=True,
        )

    @contextmanager
    def begin_transaction(self, write: bool = True) -> Iterator[Execute]:
        with _translate_errors(), self._pool.connection() as connection, connection.transaction():

            def execute(sql: Any, values: Sequence[object] = ()) -> list[Any]:
                cursor = connection.execute(sql.replace("?", "%s"), values or None)
                return cursor.fetchall() if cursor.description else []

            yield execute

    def try_lock(self, name: str) -> Lock | None:
        """An advisory lock ends with its connection. One connection may take it twice, so that is ruled out here."""
        with self._mutex:
            if name in self._lock_names or not self._call_advisory_function("pg_try_advisory_lock", name):
                return None
            self._lock_names.add(name)
        return _Lock(self, name)

    def release_lock(self, name: str) -> None:
        with self._mutex, suppress(OutsideFault):
            self._lock_names.discard(name)
            self._call_advisory_function("pg_advisory_unlock", name)

    def has_table(self, execute: Execute, name: str) -> bool:
        return execute("SELECT to_regclass(?) IS NOT NULL", [name])[0][0]

    def purge_deleted(self) -> None:
        """PostgreSQL's own vacuum reclaims deleted rows."""

    def close(self) -> None:
        self._pool.close()
        self._locks.close()

    def _check_connection(self, connection: psycopg.Connection[Any]) -> None:
        try:
            ConnectionPool.check_connection(connection)
        except psycopg.Error:
            # After a restart all are stale, and the pool would wait longer after each one that it found.
            self._pool.check()
            raise

    def _open_connection(self) -> psycopg.Connection[Any]:
        connection = psycopg.connect(self._url, autocommit=True, connect_timeout=10)
        _configure_session(connection)
        return connection

    def _call_advisory_function(self, function: str, name: str) -> bool:
        def call_function(function: Any, name: str) -> bool:
            return self._locks.execute("SELECT " + function + "(hashtextextended(%s, 0))", [name]).fetchall()[0][0]

        with _translate_errors():
            try:
                return call_function(function, name)
            except psycopg.OperationalError:
                # The server has restarted, and the runs here still count on their locks.
                self._locks = self._open_connection()
                for lock_name in self._lock_names:
                    call_function("pg_try_advisory_lock", lock_name)
                return call_function(function, name)


class _Lock:
    def __init__(self, database: PostgresDatabase, name: str) -> None:
        self._database, self._name = database, name

    def release(self) -> None:
        self._database.release_lock(self._name)


def _configure_session(connection: psycopg.Connection[Any]) -> None:
    connection.execute(_SESSION)


@contextmanager
def _translate_errors() -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        # A URL that cannot be parsed is quoted back, password and all.
        cause = "its URL is not valid" if type(error) is psycopg.ProgrammingError else str(error).partition("\n")[0]
        raise OutsideFault(f"PostgreSQL cannot be used: {cause}. Check server.database.") from error
