"""The database behind the store. The rest of the package uses only `Database`, and SQL that PostgreSQL shares."""

import hashlib
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, Protocol

from ..state.errors import OutsideFault, Refused

MIGRATIONS = [
    [
        """CREATE TABLE threads (id TEXT PRIMARY KEY, name TEXT, graph TEXT NOT NULL, status TEXT NOT NULL,
        request TEXT NOT NULL, updated DOUBLE PRECISION NOT NULL)""",
        """CREATE TABLE requests (thread_id TEXT, round INTEGER, job TEXT NOT NULL, opened_by TEXT,
        cap BIGINT NOT NULL, spent BIGINT NOT NULL DEFAULT 0, result TEXT, PRIMARY KEY (thread_id, round))""",
        """CREATE TABLE calls (id TEXT PRIMARY KEY, thread_id TEXT NOT NULL, round INTEGER NOT NULL,
        key TEXT NOT NULL, at DOUBLE PRECISION NOT NULL, model TEXT NOT NULL, charged BIGINT NOT NULL,
        settled INTEGER NOT NULL DEFAULT 0, reply TEXT, event TEXT NOT NULL)""",
        "CREATE INDEX calls_by_thread ON calls (thread_id, round, key)",
        "CREATE INDEX calls_by_model ON calls (model, at)",
        """CREATE TABLE events (thread_id TEXT, round INTEGER, key TEXT, at DOUBLE PRECISION NOT NULL,
        kind TEXT NOT NULL, data TEXT NOT NULL, PRIMARY KEY (thread_id, round, key))""",
        "CREATE TABLE holds (host TEXT NOT NULL, weights TEXT NOT NULL, holder TEXT NOT NULL)",
    ],
    # Format 2. state/migrations.py converts the checkpoints and the run configurations.
    [
        """UPDATE calls SET reply = replace(replace(reply, '"cut_off": ', '"is_truncated": '),
        '"short_of_budget": ', '"is_budget_limited": ')""",
        """UPDATE events SET data = replace(data, '"invalid": "loop', '"is_loop": true, "invalid": "loop')
        WHERE kind = 'decision'""",
    ],
    ["ALTER TABLE threads ADD COLUMN title TEXT"],
]
"""Append only. Their count is the store's format version, which covers the checkpoints' contents too."""

DATABASE_FILE, BUSY_SECONDS = "threads.db", 60


class Execute(Protocol):
    def __call__(self, sql: str, values: Sequence[object] = (), /) -> list[Any]: ...


class Lock(Protocol):
    def release(self) -> None: ...


class Database(Protocol):
    def begin_transaction(self, write: bool = True) -> AbstractContextManager[Execute]: ...
    def try_lock(self, name: str) -> Lock | None: ...
    def has_table(self, execute: Execute, name: str) -> bool: ...
    def purge_deleted(self) -> None: ...
    def close(self) -> None: ...


def migrate_database(database: Database, location: str) -> None:
    def read_version(execute: Execute) -> int:
        stored_version = execute("SELECT version FROM format")[0][0] if database.has_table(execute, "format") else 0
        if stored_version > len(MIGRATIONS):
            raise Refused(
                f"{location} was written by a newer Folkmoot (format {stored_version}). Upgrade Folkmoot to open it."
            )
        return stored_version

    with database.begin_transaction(write=False) as execute:
        if read_version(execute) == len(MIGRATIONS):
            return
    with database.begin_transaction() as execute:
        for statement in (statement for step in MIGRATIONS[read_version(execute) :] for statement in step):
            execute(statement)
        execute("CREATE TABLE IF NOT EXISTS format (version INTEGER NOT NULL)")
        execute("DELETE FROM format")
        execute("INSERT INTO format VALUES (?)", [len(MIGRATIONS)])


def build_storage_error(error: Exception, location: Path) -> OutsideFault:
    is_damaged = type(error) is sqlite3.DatabaseError
    remedy = (
        "It was left as it is. Restore it from a backup, or set FOLKMOOT_HOME to another folder."
        if is_damaged
        else "Check that the disk has room and that the folder is writable, or set FOLKMOOT_HOME to another."
    )
    return OutsideFault(
        f"Folkmoot's data in {location} {'is damaged' if is_damaged else 'cannot be used'}: {error}. {remedy}"
    )


class SqliteDatabase:
    def __init__(self, data_directory: Path) -> None:
        self.path = data_directory / DATABASE_FILE
        self._lock = threading.Lock()
        try:
            data_directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            (data_directory / "locks").mkdir(mode=0o700, exist_ok=True)
            if not self.path.exists():
                self.path.touch(mode=0o600)
            self._db = sqlite3.connect(self.path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False)
            self._db.execute("PRAGMA secure_delete = ON")
            if self._db.execute("PRAGMA journal_mode").fetchone()[0] != "wal":
                from filelock import FileLock

                # The switch to WAL ignores the busy timeout, so first opens take turns.
                with FileLock(data_directory / "locks" / "open"):
                    self._db.execute("PRAGMA journal_mode = WAL")
        except (OSError, sqlite3.Error) as error:
            raise build_storage_error(error, self.path) from error
        migrate_database(self, str(self.path))

    @contextmanager
    def begin_transaction(self, write: bool = True) -> Iterator[Execute]:
        try:
            with self._lock, self._db:
                self._db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                yield lambda sql, values=(): self._db.execute(sql, values).fetchall()
        except sqlite3.Error as error:
            raise build_storage_error(error, self.path) from error

    def try_lock(self, name: str) -> Lock | None:
        """The system drops a lock when its process dies, so none is ever stuck."""
        from filelock import FileLock, Timeout

        lock = FileLock(self.path.parent / "locks" / hashlib.sha256(name.encode()).hexdigest()[:32], thread_local=False)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            return None
        except OSError as error:
            raise build_storage_error(error, self.path.parent) from error
        return lock

    def has_table(self, execute: Execute, name: str) -> bool:
        return bool(execute("SELECT 1 FROM sqlite_master WHERE name = ?", [name]))

    def purge_deleted(self) -> None:
        """Deleted text would otherwise linger in the write-ahead log."""
        with self._lock:
            self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self._db.close()
