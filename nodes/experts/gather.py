from ...agents.context import RunContext
from ...state.consultation import ConsultationState


async def gather_reports(state: ConsultationState, context: RunContext) -> ConsultationState:
    """Releases the model lease, and puts the results in the order of selection."""
    # After a crash this process may hold no lease yet, and the models loaded before it are still to be unloaded.
    _, lease = await context.gateway.connect()
    await lease.acquire()
    await context.record_warnings(*await lease.release())
    context.consultation_session = None
    results = [state.receipts[selection.profile.name] for selection in state.picks]
    await context.record_warnings(
        *(f"The report of {r.name} reached its limit and is cut short." for r in results if r.truncated)
    )
    summary = state.plan.summary if state.plan else []
    await context.record_event({"kind": "consultation", "experts": [r.to_dict() for r in results], "summary": summary})
    return ConsultationState(experts=results)
