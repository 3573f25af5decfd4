import asyncio

from ...agents.context import RunContext
from ...planner import selection
from ...state.consultation import ConsultationState


async def select_experts(state: ConsultationState, context: RunContext) -> ConsultationState:
    profiles, warnings = await asyncio.to_thread(context.load_profiles)
    await context.record_warnings(*warnings)
    limit = selection.get_max_experts(state.strategy, context.config.experts)
    return ConsultationState(
        picks=selection.select_experts(state.objective, state.strategy, state.names, profiles, limit)
    )
