from ...agents.context import RunContext
from ...agents.experts import get_session
from ...state.consultation import ConsultationState


async def admit_experts(state: ConsultationState, context: RunContext) -> ConsultationState:
    """Takes the model lease, and plans which experts fit in memory and in the budget."""
    return ConsultationState(plan=(await get_session(state, context)).plan)
