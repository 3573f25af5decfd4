"""Starts a run, a follow-up or a consultation."""

import asyncio
from collections.abc import Sequence
from typing import Unpack, cast

from ..agents.consultation_plan import plan_consultation
from ..config.profiles import load_profiles
from ..state.errors import OutsideFault, Refused
from ..state.results import ConsultResult, RunResult
from ..state.run_config import RunRequest
from ..state.settings import Strategy
from ..state.stop import StopCode
from ..state.text import sanitize_text
from ..store.threads import derive_thread_id
from .options import ModelOptions, RunOptions, Sources, normalize_sources, resolve_options
from .run_configs import parse_run_request, select_experts
from .runner import start_run
from .services import Services, open_services

_FINISHED_STATUSES = ("complete", "partial", "no_evidence", "rejected")


async def arun(
    request: str,
    sources: Sources = (),
    *,
    thread: str | None = None,
    review: bool = False,
    review_outline: bool = False,
    web: bool = False,
    **options: Unpack[RunOptions],
) -> RunResult:
    """Answers `request`, or follows up on a finished `thread`. A fault during the run is a result, not an error."""
    settings, emit, confirm_download = resolve_options(options)
    run_request = parse_run_request(
        {
            "request": request,
            "sources": normalize_sources(sources),
            "review": review,
            "review_outline": review_outline,
            "web": web,
            "allow_cloud": list(options.get("allow_cloud") or ()),
        }
    )
    if thread is not None and (not thread.strip() or sanitize_text(thread) != thread):
        raise Refused("A thread's name must be printable text.")
    async with open_services(settings, emit, confirm_download) as services:
        stored = await asyncio.to_thread(services.threads.find_thread, thread) if thread else None
        thread_id = stored.id if stored else derive_thread_id(thread)
        await services.lock_thread(thread_id)
        stored = await asyncio.to_thread(services.threads.find_thread, thread_id)
        if stored and stored.graph == "workflow" and stored.status not in _FINISHED_STATUSES:
            raise Refused(f"Thread {thread} is not finished. Go on with: folkmoot resume {thread_id}")
        return cast(
            RunResult, await start_run(services, run_request, {"model": options.get("model")}, thread_id, thread)
        )


async def aconsult(
    objective: str,
    sources: Sources = (),
    *,
    strategy: Strategy = "team",
    experts: Sequence[str] = (),
    dry_run: bool = False,
    **options: Unpack[ModelOptions],
) -> ConsultResult:
    """Asks several experts for advice on `objective`, and sums it up. `dry_run` gives only the selection and plan."""
    request = parse_run_request(
        {
            "request": objective,
            "sources": normalize_sources(sources),
            "allow_cloud": list(options.get("allow_cloud") or ()),
            "consultation": {"strategy": strategy, "names": list(experts)},
        }
    )
    async with open_services(*resolve_options(options)) as services:
        return await start_consultation(services, request, dry_run)


async def start_consultation(services: Services, request: RunRequest, dry_run: bool = False) -> ConsultResult:
    """Plans first, so that a missing consent is refused before a thread exists."""
    assert request.consultation
    config = await asyncio.to_thread(services.build_config, request)
    try:
        config = await services.resolve_models(config)
        selections = await asyncio.to_thread(select_experts, config, services.settings)
        plan, results, _ = await plan_consultation(
            selections, request.consultation.strategy, config, config.budgets.max_tokens, await services.get_catalog()
        )
    except OutsideFault as error:
        return ConsultResult(
            thread_id=None, status="failed", stop_reason=str(error), stop_codes=[StopCode.OUTSIDE_FAULT]
        )
    if dry_run:
        lines = [
            f"- {r.name} on {r.model}: {r.reason}; {r.error or f'up to {r.max_tokens} tokens'}. {r.notice}".strip()
            for r in results
        ]
        _, warnings = await asyncio.to_thread(load_profiles, services.settings.agents.dir)
        status, text = "complete" if plan.fan_out else "failed", "\n".join([*lines, "", *plan.summary])
        return ConsultResult(thread_id=None, status=status, text=text, plan=plan, experts=results, warnings=warnings)
    if refusal := next((result.notice for result in results if result.error == "consent_required"), None):
        raise Refused(refusal)
    return cast(ConsultResult, await start_run(services, request, {}))
