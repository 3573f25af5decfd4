"""Proposes the sections of a brief whose request names none."""

import asyncio
from typing import Any

from ..inference.errors import BudgetExceededError, InvalidResponseError, ModelCallError
from ..inference.gateway import ModelRequest
from ..inference.prompts import Prompt
from ..inference.responses import build_object_schema
from ..nlp.tokens import collapse_whitespace
from ..retrieval.protocols import ContextQuery
from ..state.analysis import RequestAnalysis
from .context import RunContext

_SYSTEM = "You plan a brief. Reply in JSON."
_SCHEMA = build_object_schema(sections={"type": "array", "items": {"type": "string", "maxLength": 60}, "maxItems": 4})


async def propose_sections(analysis: RequestAnalysis, context: RunContext) -> list[str]:
    """Two to four titles that the sources have evidence for, or none."""
    config, retriever = context.config, context.retriever
    blocks = [f"Request: {analysis.question[:2000]}"]
    if config.sources:
        query = analysis.search_query
        passages = await asyncio.to_thread(
            lambda: retriever.corpus.search_passages(query, 12, analysis.include_outdated)
        )
        if not passages:
            return []
        blocks.append(
            f"The sources cover: {'; '.join(dict.fromkeys(p.heading.rpartition(' > ')[2] for p in passages))}"
        )
    prompt = Prompt(_SYSTEM, blocks, "Give two to four short titles for the sections of this brief.")
    request = ModelRequest(
        "orchestrator",
        "outline",
        config.models["orchestrator"],
        prompt,
        120,
        _SCHEMA,
        _parse_titles,
        reserved_tokens=800,
    )
    try:
        titles = (await context.gateway.generate(request)).value
    except (BudgetExceededError, InvalidResponseError, ModelCallError) as error:
        if isinstance(error, ModelCallError) and error.is_unreachable:
            raise
        await context.record_warnings(f"The orchestrator gave no outline, so the brief has one section: {error}")
        return []
    if not config.sources or config.web:
        return titles
    # A section of the model's own invention is dropped, not reported as missing, if nothing bears on it.
    return [
        t for t in titles if await asyncio.to_thread(retriever.retrieve_context, ContextQuery(t, 1, analysis.topic))
    ]


def _parse_titles(value: Any) -> list[str]:
    if not isinstance(value, dict) or not isinstance(value.get("sections"), list):
        raise ValueError("`sections` must be a list of titles")
    titles = list(dict.fromkeys(filter(None, (collapse_whitespace(str(t)).strip("#*. ") for t in value["sections"]))))
    return titles[:4] if len(titles) > 1 else []
