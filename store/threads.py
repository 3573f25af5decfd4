"""Threads, and the requests made in each. A follow-up is the next round of its thread."""

import json
import time
import uuid
from typing import NamedTuple

from ..state.base import JsonObject
from ..state.errors import Refused
from ..state.migrations import infer_stop_codes
from ..state.results import ConsultResult, RunResult, Status, ThreadResult
from ..state.run_config import RunConfig
from .database import Database, Lock

_NAMESPACE = uuid.UUID("6f1c7f0e-5b0a-4c55-9a57-0d6f6c6b6d74")
_SHORTEST_PREFIX = 8
_TABLES = ("requests", "calls", "events", "checkpoints", "writes")


class Thread(NamedTuple):
    id: str
    name: str | None
    graph: str
    status: str
    request: str
    updated: float
    title: str | None


class StoredRun(NamedTuple):
    number: int
    config: RunConfig
    opened_by: str | None
    """The graph task that took the request up."""
    result: RunResult | ConsultResult | None


def derive_thread_id(name: str | None) -> str:
    """Studio needs UUIDs. Deriving one from the name lets two processes that race for it meet at one lock."""
    if name is None:
        return str(uuid.uuid4())
    try:
        return str(uuid.UUID(name))
    except ValueError:
        return str(uuid.uuid5(_NAMESPACE, name))


class ThreadRepository:
    def __init__(self, database: Database) -> None:
        self._db = database

    def list_threads(self) -> list[Thread]:
        with self._db.begin_transaction(write=False) as execute:
            return [Thread(*row) for row in execute("SELECT * FROM threads ORDER BY updated DESC")]

    def search_threads(self, query: str) -> list[Thread]:
        """Those whose names, requests and answers together hold every word of `query`. Needs SQLite's JSON functions."""
        threads, words = self.list_threads(), query.casefold().split()
        if not words:
            return threads
        texts = {thread.id: [thread.id, thread.name, thread.title] for thread in threads}
        with self._db.begin_transaction(write=False) as execute:
            rows = execute(
                "SELECT thread_id, json_extract(job, '$.request'), json_extract(result, '$.text') FROM requests"
            )
        for thread_id, *run_texts in rows:
            texts.get(thread_id, []).extend(run_texts)
        joined = {thread_id: "\n".join(filter(None, parts)).casefold() for thread_id, parts in texts.items()}
        return [thread for thread in threads if all(word in joined[thread.id] for word in words)]

    def set_title(self, thread_id: str, title: str | None) -> None:
        with self._db.begin_transaction() as execute:
            execute("UPDATE threads SET title = ? WHERE id = ?", [title, thread_id])

    def find_thread(self, name: str) -> Thread | None:
        with self._db.begin_transaction(write=False) as execute:
            rows = execute("SELECT * FROM threads WHERE id IN (?, ?)", [name, derive_thread_id(name)])
            if not rows and len(name) >= _SHORTEST_PREFIX:
                rows = execute("SELECT * FROM threads WHERE substr(id, 1, ?) = ? LIMIT 2", [len(name), name.lower()])
        if len(rows) > 1:
            raise Refused(f"More than one thread begins with {name}. Give more of its id.")
        return Thread(*rows[0]) if rows else None

    def get_thread(self, name: str) -> Thread:
        if thread := self.find_thread(name):
            return thread
        raise Refused(f"There is no thread {name!r}. List them with: folkmoot threads")

    def acquire_lock(self, thread_id: str) -> Lock:
        if lock := self._db.try_lock(f"thread-{thread_id}"):
            return lock
        raise Refused(f"Thread {thread_id} is busy in another process. Wait for it, or stop that process.")

    def is_busy(self, thread_id: str) -> bool:
        if lock := self._db.try_lock(f"thread-{thread_id}"):
            lock.release()
        return not lock

    def create_run(self, thread_id: str, name: str | None, config: RunConfig, opened_by: str | None = None) -> int:
        graph = "experts" if config.consultation else "workflow"
        with self._db.begin_transaction() as execute:
            execute(
                """INSERT INTO threads VALUES (?, ?, ?, 'running', ?, ?, NULL) ON CONFLICT (id)
                DO UPDATE SET status = 'running', updated = excluded.updated""",
                [thread_id, name, graph, config.request[:200], time.time()],
            )
            number = execute("SELECT coalesce(max(round), 0) + 1 FROM requests WHERE thread_id = ?", [thread_id])[0][0]
            row = [thread_id, number, json.dumps(config.to_dict()), opened_by, config.budgets.max_tokens]
            execute("INSERT INTO requests (thread_id, round, job, opened_by, cap) VALUES (?, ?, ?, ?, ?)", row)
        return number

    def get_run(self, thread_id: str, number: int | None = None) -> StoredRun | None:
        """The latest, unless numbered."""
        with self._db.begin_transaction(write=False) as execute:
            rows = execute(
                """SELECT round, job, opened_by, result FROM requests
                WHERE thread_id = ? AND round = coalesce(?, round) ORDER BY round DESC LIMIT 1""",
                [thread_id, number],
            )
        return _parse_run(*rows[0]) if rows else None

    def set_opening_task(self, thread_id: str, number: int, task: str | None) -> None:
        with self._db.begin_transaction() as execute:
            execute("UPDATE requests SET opened_by = ? WHERE thread_id = ? AND round = ?", [task, thread_id, number])

    def update_run_config(self, thread_id: str, number: int, config: RunConfig) -> None:
        with self._db.begin_transaction() as execute:
            execute(
                "UPDATE requests SET job = ? WHERE thread_id = ? AND round = ?",
                [json.dumps(config.to_dict()), thread_id, number],
            )

    def record_status(self, thread_id: str, number: int, status: Status, result: ThreadResult | None = None) -> None:
        with self._db.begin_transaction() as execute:
            execute("UPDATE threads SET status = ?, updated = ? WHERE id = ?", [status, time.time(), thread_id])
            if result:
                row = [json.dumps(result.to_dict()), thread_id, number]
                execute("UPDATE requests SET result = ? WHERE thread_id = ? AND round = ?", row)

    def has_result_text(self, text: str) -> bool:
        """Whether `text` is exactly the text of a stored result."""
        with self._db.begin_transaction(write=False) as execute:
            query = "SELECT 1 FROM requests WHERE replace(result, ?, '') != result LIMIT 1"
            return bool(execute(query, [f'"text": {json.dumps(text)}']))

    def list_sources(self, thread_id: str) -> list[str]:
        """Those of every request in the thread."""
        with self._db.begin_transaction(write=False) as execute:
            rows = execute("SELECT job FROM requests WHERE thread_id = ?", [thread_id])
        return list(dict.fromkeys(source for (config,) in rows for source in json.loads(config)["sources"]))

    def delete_thread(self, thread_id: str) -> None:
        # The checkpointer's tables are named here so that one transaction removes everything, or nothing.
        with self._db.begin_transaction() as execute:
            for table in _TABLES:
                if self._db.has_table(execute, table):
                    execute(f"DELETE FROM {table} WHERE thread_id = ?", [thread_id])
            execute("DELETE FROM threads WHERE id = ?", [thread_id])
        self._db.purge_deleted()


def _parse_run(number: int, config_json: str, opened_by: str | None, result_json: str | None) -> StoredRun:
    config, result = RunConfig.model_validate_json(config_json), None
    if result_json:
        fields: JsonObject = json.loads(result_json)
        fields.setdefault("stop_codes", infer_stop_codes(fields.get("stop_reason")))
        result = get_result_type(config).model_validate(fields)
    return StoredRun(number, config, opened_by, result)


def get_result_type(config: RunConfig) -> type[RunResult | ConsultResult]:
    return ConsultResult if config.consultation else RunResult
