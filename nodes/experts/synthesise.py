from ...agents.context import RunContext
from ...agents.experts import find_missing_reports, format_reports, request_synthesis
from ...inference.errors import BudgetExceededError, InvalidResponseError, ModelCallError
from ...report.results import render_consultation
from ...state.consultation import ConsultationState
from ...state.results import ConsultResult
from ...state.stop import StopCode, StopReason, join_messages, list_codes


async def synthesize_reports(state: ConsultationState, context: RunContext) -> ConsultationState:
    """Sums the reports up, and stores the result of a consultation that is a thread of its own."""
    reports, summary = format_reports(state.experts), ""
    reasons = [reason] if (reason := find_missing_reports(state.experts)) else []
    if len(reports) > 1:
        try:
            summary = await request_synthesis(state.objective, reports, context)
        except (BudgetExceededError, InvalidResponseError, ModelCallError) as error:
            code = error.reason.code if isinstance(error, BudgetExceededError) else StopCode.SYNTHESIS_FAILED
            reasons.append(StopReason(code=code, message=f"the reports could not be summed up: {error}"))
    is_out_of_budget = all(result.error == "budget" for result in state.experts)
    status = "failed" if not reports and not is_out_of_budget else "partial" if reasons else "complete"
    stop_reason = join_messages(reasons)
    if status == "failed":
        plan_summary = " ".join(state.plan.summary[1:] if state.plan else [])
        stop_reason = f"{stop_reason}. {plan_summary} Try again with: folkmoot resume {context.thread_id}"
    await context.record_event({"kind": "finished", "status": status, "stop_reason": stop_reason})
    result = ConsultResult(
        thread_id=None,
        status=status,
        stop_reason=stop_reason,
        stop_codes=list_codes(reasons),
        text=render_consultation(summary, state.experts),
        plan=state.plan,
        experts=state.experts,
    )
    return ConsultationState(**dict(await context.store_result(result)))
