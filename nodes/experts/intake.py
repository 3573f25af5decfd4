import asyncio

from ...agents.context import RunContext
from ...agents.notes import format_passages
from ...retrieval.protocols import ContextQuery
from ...state.consultation import ConsultationState


async def initialize_consultation(_: ConsultationState, context: RunContext) -> ConsultationState:
    """Starts a consultation that is a thread of its own, and retrieves the experts' briefing."""
    config = context.config
    assert config.consultation
    await context.record_warnings(*await asyncio.to_thread(context.retriever.refresh, True))
    query = ContextQuery(config.request, 3 * config.evidence_chars)
    passages = await asyncio.to_thread(context.retriever.retrieve_context, query) if config.sources else []
    if config.sources and not passages:
        await context.record_warnings(
            "Nothing in the sources bears on the objective, so the experts were given none of them."
        )
    return ConsultationState(
        objective=config.request,
        strategy=config.consultation.strategy,
        names=config.consultation.names,
        briefing=format_passages(passages),
    )
