"""Executes a run's graph, and turns a fault into a result that can be resumed."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.graph.state import CompiledStateGraph

from ..config.paths import get_data_directory
from ..graphs.experts import build_experts_graph
from ..graphs.workflow import build_workflow_graph
from ..report.results import render_interim_result
from ..state.base import JsonObject
from ..state.errors import FolkmootError, OutsideFault
from ..state.results import ConsultResult, RunResult
from ..state.run_config import RunConfig, RunRequest
from ..state.stop import StopCode
from ..store.checkpoints import open_checkpointer
from ..store.database import DATABASE_FILE, build_storage_error
from ..store.ledger import Ledger
from ..store.threads import derive_thread_id, get_result_type
from .services import Services


async def start_run(
    services: Services, request: RunRequest, options: JsonObject, thread_id: str | None = None, name: str | None = None
) -> RunResult | ConsultResult:
    """Creates a run, on a new thread unless `thread_id` is given, and executes it."""
    thread_id = thread_id or derive_thread_id(None)
    run_number, config, fault = await services.create_run(thread_id, request, options, name)
    if fault:
        return await _record_failure(services, thread_id, run_number, config, fault)
    async with open_graph(services, config) as graph:
        return await execute_graph(services, graph, thread_id, run_number, config, build_graph_input(config))


async def execute_graph(
    services: Services, graph: CompiledStateGraph, thread_id: str, run_number: int, config: RunConfig, graph_input: Any
) -> RunResult | ConsultResult:
    services.emit({"kind": "thread", "thread_id": thread_id})
    try:
        # Without "sync", a step that has finished can still be lost to a crash.
        await graph.ainvoke(graph_input, build_thread_config(thread_id), durability="sync")
    except FolkmootError as error:
        values = (await graph.aget_state(build_thread_config(thread_id))).values
        interim = render_interim_result(values, config) if values.get("round") == run_number else {}
        return await _record_failure(services, thread_id, run_number, config, error, **interim)
    except (sqlite3.Error, OSError) as error:
        return await _record_failure(
            services, thread_id, run_number, config, build_storage_error(error, get_data_directory())
        )
    stored = await asyncio.to_thread(services.threads.get_run, thread_id, run_number)
    assert stored and stored.result
    return stored.result


@asynccontextmanager
async def open_graph(services: Services, config: RunConfig) -> AsyncIterator[CompiledStateGraph]:
    async with open_checkpointer(get_data_directory() / DATABASE_FILE) as checkpointer:
        yield (build_experts_graph if config.consultation else build_workflow_graph)(services).compile(checkpointer)


def build_thread_config(thread_id: str) -> RunnableConfig:
    return {"configurable": {"thread_id": thread_id}}


def build_graph_input(config: RunConfig) -> JsonObject:
    if config.consultation:
        return {"objective": config.request, "sources": config.sources, **config.consultation.to_dict()}
    return {"request": config.request, "sources": config.sources, "review": config.review}


async def _record_failure(
    services: Services, thread_id: str, run_number: int, config: RunConfig, error: Exception, **interim: Any
) -> RunResult | ConsultResult:
    ledger, reason = (
        Ledger(services.database, thread_id, run_number),
        f"{error} Then go on with: folkmoot resume {thread_id}",
    )
    result = get_result_type(config)(
        thread_id=thread_id, status="failed", stop_reason=reason, stop_codes=[StopCode.OUTSIDE_FAULT], **interim
    )
    # The fault may be the disk itself, and the user still needs to hear of it.
    with suppress(OutsideFault):
        usage, warnings = await asyncio.to_thread(lambda: (ledger.get_usage(), ledger.list_warnings()))
        result = result.model_copy(update={"usage": usage, "warnings": warnings})
        await asyncio.to_thread(services.threads.record_status, thread_id, run_number, "failed", result)
    return result
