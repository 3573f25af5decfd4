from ...agents.context import RunContext
from ...agents.notes import format_context
from ...state.consultation import ConsultationState, ConsultationSubgraphState
from ...state.run_config import ExpertRequest


async def prepare_consultation(state: ConsultationSubgraphState, _: RunContext) -> ConsultationState:
    """Starts a consultation from the orchestrator's task."""
    experts = state.task.experts or state.analysis.experts or ExpertRequest()
    return ConsultationState(
        objective="\n".join(filter(None, [state.analysis.question, state.task.text])),
        strategy=experts.strategy,
        names=experts.names,
        briefing=format_context(list(state.context.values())),
    )
