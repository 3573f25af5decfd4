"""Reads, renames and deletes stored threads. Nothing here imports LangGraph, so these commands start at once."""

import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from typing import Any, NamedTuple

from ..config.paths import get_data_directory
from ..state.base import JsonObject
from ..state.errors import Refused
from ..state.results import ConsultResult, RunResult, ThreadInfo
from ..state.run_config import RunConfig
from ..state.text import sanitize_text
from ..store.database import Database, SqliteDatabase
from ..store.ledger import Ledger
from ..store.threads import StoredRun, Thread, ThreadRepository, get_result_type

_MAX_TITLE_CHARS = 200


class RunRecord(NamedTuple):
    """One request of a thread, with all that is stored about it."""

    number: int
    config: RunConfig
    result: RunResult | ConsultResult
    events: list[JsonObject]
    token_cap: int


def threads(query: str = "", *, offset: int = 0, limit: int | None = None) -> list[ThreadInfo]:
    """Newest first. With `query`, only those whose title, requests and answers hold each of its words."""
    with _open_store() as (store, _):
        return [_build_info(store, thread) for thread in store.search_threads(query)[offset:][:limit]]


def describe_thread(thread: str) -> ThreadInfo:
    with _open_store() as (store, _):
        return _build_info(store, store.get_thread(thread))


def load_runs(thread: str, version: int | None = None, limit: int = 1) -> list[RunRecord]:
    """The latest `limit` requests of `thread` up to its `version`th, oldest first."""
    with _open_store() as (store, database):
        stored_thread, records = store.get_thread(thread), []
        last = _require_run(store, stored_thread, version).number
        for number in range(max(last - limit, 0) + 1, last + 1):
            stored, ledger = _require_run(store, stored_thread, number), Ledger(database, stored_thread.id, number)
            result = _get_result(store, ledger, stored_thread, stored)
            records.append(RunRecord(number, stored.config, result, ledger.get_trace(), ledger.get_budget()[0]))
        return records


def show(thread: str, version: int | None = None) -> RunResult | ConsultResult:
    """The latest result, or that of the thread's `version`th request."""
    return load_runs(thread, version)[0].result


def trace(thread: str, version: int | None = None) -> list[dict[str, Any]]:
    """Every request, decision, call and review in order, then the failure modes seen in them."""
    from ..report.diagnosis import find_failure_modes

    events = []
    for number, config, _, run_events, _ in load_runs(thread, version, 1 if version else sys.maxsize):
        events += [
            {"round": number, "kind": "request", "text": config.request[:2000], "mode": config.mode},
            *run_events,
        ]
        events += [{"round": number, "kind": "finding", **finding} for finding in find_failure_modes(run_events)]
    return events


def rename(thread: str, title: str) -> None:
    """Sets the title that lists show for `thread`. An empty `title` restores the first request."""
    if len(title := " ".join(sanitize_text(title).split())) > _MAX_TITLE_CHARS:
        raise Refused(f"The title is longer than {_MAX_TITLE_CHARS} characters.")
    with _open_store() as (store, _):
        store.set_title(store.get_thread(thread).id, title or None)


def delete(thread: str) -> str:
    """Removes a thread's checkpoints, ledger and results, and the index of its sources. Returns its id."""
    from ..retrieval.index_files import remove_indexed_sources

    with _open_store() as (store, _):
        stored_thread = store.get_thread(thread)
        lock = store.acquire_lock(stored_thread.id)
        try:
            remove_indexed_sources(get_data_directory() / "indexes", store.list_sources(stored_thread.id))
            store.delete_thread(stored_thread.id)
        finally:
            lock.release()
        return stored_thread.id


def list_thread_sources(thread: str) -> list[str]:
    """Empty for a thread that does not exist yet."""
    with _open_store() as (store, _):
        return store.list_sources(stored_thread.id) if (stored_thread := store.find_thread(thread)) else []


def is_stored_result(text: str) -> bool:
    with _open_store() as (store, _):
        return store.has_result_text(text)


@contextmanager
def _open_store() -> Iterator[tuple[ThreadRepository, Database]]:
    with closing(SqliteDatabase(get_data_directory())) as database:
        yield ThreadRepository(database), database


def _require_run(store: ThreadRepository, thread: Thread, version: int | None) -> StoredRun:
    if stored := store.get_run(thread.id, version):
        return stored
    raise Refused(f"Thread {thread.id} has no version {version}.")


def _get_result(
    store: ThreadRepository, ledger: Ledger, thread: Thread, stored: StoredRun
) -> RunResult | ConsultResult:
    result = stored.result or get_result_type(stored.config)(thread_id=thread.id, status="interrupted")
    if thread.status != "running" or stored.number != _require_run(store, thread, None).number:
        return result
    return result.model_copy(
        update={
            "status": _get_status(store, thread),
            "stop_reason": f"not finished; go on with: folkmoot resume {thread.id}",
            "stop_codes": [],
            "usage": ledger.get_usage(),
        }
    )


def _build_info(store: ThreadRepository, thread: Thread) -> ThreadInfo:
    return ThreadInfo(
        thread_id=thread.id,
        name=thread.name,
        status=_get_status(store, thread),
        request=thread.request,
        updated=datetime.fromtimestamp(thread.updated, UTC).isoformat(timespec="seconds"),
        title=thread.title,
    )


def _get_status(store: ThreadRepository, thread: Thread) -> str:
    return "interrupted" if thread.status == "running" and not store.is_busy(thread.id) else thread.status
