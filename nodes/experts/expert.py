from ...agents.context import RunContext
from ...agents.experts import get_session, request_report
from ...state.consultation import ConsultationState


async def run_expert(state: ConsultationState, context: RunContext) -> ConsultationState:
    """Asks `state.expert`, unless it was not admitted or reported before a resume."""
    session, name = await get_session(state, context), state.expert
    result = session.results[name]
    if result.status == "planned":
        result = await request_report(state, session, context)
    context.emit({"kind": "worked", "agent": name, "label": f"expert-{name}", "ok": result.status == "complete"})
    return ConsultationState(receipts={name: result})
