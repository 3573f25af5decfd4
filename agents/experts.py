"""The experts' prompts and session. Experts get text and no tools, and what they say is advice, not evidence."""

import asyncio
from typing import NamedTuple

from ..inference.errors import BudgetExceededError, InvalidResponseError, ModelCallError
from ..inference.gateway import ModelRequest
from ..inference.limiter import ConcurrencyLimiter
from ..inference.prompts import Prompt
from ..state import limits
from ..state.consultation import ConsultationState
from ..state.experts import ConsultationPlan, ExpertProfile, ExpertResult, FailureCode
from ..state.stop import StopCode, StopReason
from ..state.text import truncate_bytes
from .consultation_plan import SYNTHESIS_TOKENS, plan_consultation
from .context import RunContext

EXPERT_SYSTEM = "You are one of several experts giving independent advice. You have no tools. Be specific and brief."
_SYNTHESIS_SYSTEM = "You sum up the advice of several experts. Add nothing of your own."
_RESULT_EVENT = "receipt"
"""The ledger's event kind for a finished expert."""


class ConsultationSession(NamedTuple):
    plan: ConsultationPlan
    results: dict[str, ExpertResult]
    limiter: ConcurrencyLimiter


async def get_session(state: ConsultationState, context: RunContext) -> ConsultationSession:
    """Created once in each process, so a resume plans again."""
    context.consultation_session = context.consultation_session or asyncio.ensure_future(
        _create_session(state, context)
    )
    return await asyncio.shield(context.consultation_session)


async def request_report(state: ConsultationState, session: ConsultationSession, context: RunContext) -> ExpertResult:
    """Calls `state.expert`. A failure is returned as the result's `error`."""
    result = session.results[state.expert]
    profile = next(selection.profile for selection in state.picks if selection.profile.name == result.name)
    request = ModelRequest(
        result.name,
        f"expert-{result.name}",
        result.model,
        build_expert_prompt(state.objective, state.briefing, profile, result.max_tokens),
        result.max_tokens,
        retries=0,
        allows_truncation=True,
        timeout=context.config.experts.timeout,
        limiter=session.limiter,
        adds_reasoning_allowance=context.config.experts.max_eval_tokens is None,
    )
    try:
        response = await context.gateway.generate(request)
    except (BudgetExceededError, InvalidResponseError, ModelCallError) as error:
        if isinstance(error, ModelCallError) and error.is_unreachable:
            raise
        return result.model_copy(update={"status": "failed", "error": _get_failure_code(error)})
    report = truncate_bytes(response.text, min(limits.REPORT_BYTES, limits.CONSULTATION_BYTES // len(state.picks)))
    is_truncated = response.is_truncated or report != response.text
    result = result.model_copy(update={"status": "complete", "report": report, "truncated": is_truncated})
    await asyncio.to_thread(context.ledger.record_event, _RESULT_EVENT, result.to_dict(), result.name)
    return result


async def request_synthesis(objective: str, reports: list[str], context: RunContext) -> str:
    task = f"Objective: {objective}\nIn at most 120 words, say what the experts recommend, and where they disagree."
    prompt = Prompt(_SYNTHESIS_SYSTEM, reports, task)
    request = ModelRequest("writer", "synthesis", context.config.models["writer"], prompt, SYNTHESIS_TOKENS)
    return (await context.gateway.generate(request)).text


def build_expert_prompt(objective: str, briefing: list[str], profile: ExpertProfile, max_tokens: int) -> Prompt:
    """The role comes last, so that the server evaluates everything before it once for all the experts."""
    role = f"You are the {profile.name}. {profile.description} {profile.system_prompt}"
    if profile.use_cases:
        role += f" Your field: {', '.join(profile.use_cases[:12])}."
    instruction = f"Advise on the objective in one paragraph of at most {max(min(max_tokens // 3, 120), 10)} words."
    return Prompt(EXPERT_SYSTEM, [f"Objective: {objective}", *briefing], f"{role}\n{instruction}")


def format_reports(results: list[ExpertResult]) -> list[str]:
    return [f"The {result.name} says: {result.report}" for result in results if result.status == "complete"]


def find_missing_reports(results: list[ExpertResult]) -> StopReason | None:
    missing = [f"{result.name} ({result.error})" for result in results if result.status != "complete"]
    return StopReason(code=StopCode.EXPERT_FAILED, message=f"no report from {', '.join(missing)}") if missing else None


def _get_failure_code(error: Exception) -> FailureCode:
    """Results carry only these codes, since a provider's own message may hold anything."""
    if not isinstance(error, ModelCallError):
        return "budget" if isinstance(error, BudgetExceededError) else "empty_report"
    code = "timeout" if error.code == "silent" else error.code
    return code if code in ("timeout", "model_missing", "out_of_memory") else "provider_error"


async def _create_session(state: ConsultationState, context: RunContext) -> ConsultationSession:
    catalog, lease = await context.gateway.connect()
    events = await asyncio.to_thread(context.ledger.list_events, _RESULT_EVENT)
    finished = {event["name"]: ExpertResult.model_validate(event) for event in events}
    selections = [selection for selection in state.picks if selection.profile.name not in finished]
    writer_model = await catalog.pool.require_model(context.config.models["writer"])
    await lease.protect_model(writer_model.weights)
    await lease.acquire()
    remaining_tokens = await context.get_remaining_tokens()
    plan, results, models = await plan_consultation(
        selections, state.strategy, context.config, remaining_tokens, catalog, len(finished)
    )
    await lease.record_pending_loads({model.name for model in models}, kept_name=writer_model.name)
    context.emit({"kind": "plan", "summary": plan.summary})
    return ConsultationSession(plan, {result.name: result for result in results} | finished, ConcurrencyLimiter(plan))
