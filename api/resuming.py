"""Goes on with a thread: after a stop or a fault, with a larger budget, or with a person's decision."""

import asyncio
from collections.abc import Sequence
from typing import Any, Unpack

from langgraph.types import Command

from ..retrieval.corpus import resolve_sources
from ..state.base import JsonObject
from ..state.errors import Refused
from ..state.results import ConsultResult, RunResult, ThreadResult
from ..state.run_config import RunConfig
from ..state.stop import StopCode
from ..state.text import require_text
from ..store.ledger import Ledger
from .options import CommonOptions, resolve_options
from .runner import build_graph_input, build_thread_config, execute_graph, open_graph
from .services import Services, open_services

_FAULT_CODES = {StopCode.OUTSIDE_FAULT, StopCode.REVIEW_FAILED}
_MODEL_CODES = {StopCode.NO_DRAFT, StopCode.MISSING_SECTION}


async def aresume(
    thread: str,
    *,
    approve: bool = False,
    revise: str | None = None,
    edit: str | None = None,
    reject: bool = False,
    max_tokens: int | None = None,
    model: str | None = None,
    allow_cloud: Sequence[str] = (),
    **options: Unpack[CommonOptions],
) -> RunResult | ConsultResult:
    """Goes on with a thread under its own settings, or with `model` in every role. `edit` is the edited text itself."""
    settings, emit, confirm_download = resolve_options({**options, "max_tokens": max_tokens})
    decision = _build_decision(approve, revise, edit, reject)
    async with open_services(settings, emit, confirm_download) as services:
        thread_id = (await asyncio.to_thread(services.threads.get_thread, thread)).id
        await services.lock_thread(thread_id)
        run = await asyncio.to_thread(services.threads.get_run, thread_id)
        assert run
        config, result, ledger = run.config, run.result, Ledger(services.database, thread_id, run.number)
        async with open_graph(services, config) as graph:
            snapshot = await graph.aget_state(build_thread_config(thread_id))
            if decision and not snapshot.interrupts:
                raise Refused(f"Thread {thread} is not waiting for a decision.")
            if model or allow_cloud:
                config = await _change_models(services, config, model, allow_cloud)
                await asyncio.to_thread(services.threads.update_run_config, thread_id, run.number, config)
            is_budget_raised = (max_tokens or 0) > (await asyncio.to_thread(ledger.get_budget))[0]
            if max_tokens:
                await asyncio.to_thread(ledger.set_cap, max_tokens)
            final_result = None if snapshot.tasks or snapshot.values.get("round") != run.number else result
            graph_input: Any = None
            if decision:
                graph_input = Command(resume={snapshot.interrupts[0].id: {"decisions": [decision]}})
            elif snapshot.interrupts and result:
                await asyncio.to_thread(services.threads.record_status, thread_id, run.number, "awaiting_approval")
                return result.model_copy(update={"status": "awaiting_approval"})
            elif not run.opened_by or (config.consultation and final_result and final_result.status != "complete"):
                await asyncio.to_thread(services.threads.set_opening_task, thread_id, run.number, None)
                graph_input = build_graph_input(config)
            elif final_result and _can_improve(final_result, is_budget_raised, config.models != run.config.models):
                failures = {name: entry for name, entry in snapshot.values.get("entries", {}).items() if entry["error"]}
                entries = {name: {**entry, "is_reset": True} for name, entry in failures.items()}
                graph_input = Command(update={"stop": None, "decision": "", "entries": entries}, goto="orchestrator")
            elif final_result:
                return final_result
            if not decision or revise or edit:
                await asyncio.to_thread(_require_sources, config)
            return await execute_graph(services, graph, thread_id, run.number, config, graph_input)


async def _change_models(
    services: Services, config: RunConfig, model: str | None, allow_cloud: Sequence[str]
) -> RunConfig:
    config = config.model_copy(update={"allow_cloud": list(dict.fromkeys([*config.allow_cloud, *allow_cloud]))})
    if not model:
        return config
    return await services.resolve_models(config.model_copy(update={"requested_models": {"model": model}}))


def _can_improve(result: ThreadResult, is_budget_raised: bool, is_model_changed: bool) -> bool:
    """Whether repeating the failed steps of a finished run can give a better result."""
    codes = _FAULT_CODES | (_MODEL_CODES if is_model_changed else set())
    return result.status in ("partial", "failed") and (is_budget_raised or not codes.isdisjoint(result.stop_codes))


def _require_sources(config: RunConfig) -> None:
    try:
        resolve_sources(config.sources)
    except Refused as missing:
        raise Refused(f"{missing} This thread reads it; put it back, then resume.") from missing


def _build_decision(approve: bool, revise: str | None, edit: str | None, reject: bool) -> JsonObject | None:
    if approve + reject + (revise is not None) + (edit is not None) > 1:
        raise Refused("Give only one of approve, revise, edit and reject.")
    if revise is not None:
        return {"type": "revise", "message": require_text(revise, "feedback")}
    if edit is not None:
        return {"type": "edit", "edited_action": {"args": {"text": require_text(edit, "edited text")}}}
    return {"type": "approve"} if approve else {"type": "reject"} if reject else None
