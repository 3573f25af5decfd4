"""The services that a node gets besides the state. A client of a served graph can set none of them."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..inference.gateway import ModelGateway
from ..nlp.neural.registry import ModelRegistry
from ..retrieval.sources import SourceRetriever
from ..state.events import Emit, Event
from ..state.experts import ExpertProfile
from ..state.results import ThreadResult
from ..state.run_config import RunConfig
from ..store.ledger import Ledger
from ..verification.validator import AnswerValidator
from ..verification.verifier import ClaimVerifier


@dataclass
class RunContext:
    """One request of one thread, while this process works on it."""

    thread_id: str
    config: RunConfig
    ledger: Ledger
    gateway: ModelGateway
    retriever: SourceRetriever
    verifier: ClaimVerifier
    validator: AnswerValidator
    models: ModelRegistry
    emit: Emit
    load_profiles: Callable[[], tuple[list[ExpertProfile], list[str]]]
    save_result: Callable[[ThreadResult], None]
    consultation_session: asyncio.Future[Any] | None = None

    async def record_event(self, event: Event) -> None:
        """Stores `event` in the trace and emits it, unless a step that ran before a crash already has."""
        fields = {key: value for key, value in event.items() if key != "kind"}
        if await asyncio.to_thread(self.ledger.record_event, event["kind"], fields):
            self.emit(event)

    async def record_warnings(self, *texts: str) -> None:
        for text in texts:
            await self.gateway.record_warning(text)

    async def get_remaining_tokens(self) -> int:
        return await asyncio.to_thread(self.ledger.get_remaining_tokens)

    async def store_result[T: ThreadResult](self, result: T) -> T:
        """Adds the thread id, usage and warnings to `result`, and stores it for `show`."""
        await self.record_warnings(*self.retriever.warnings)
        usage, warnings = await asyncio.to_thread(lambda: (self.ledger.get_usage(), self.ledger.list_warnings()))
        result = result.model_copy(update={"thread_id": self.thread_id, "usage": usage, "warnings": warnings})
        await asyncio.to_thread(self.save_result, result)
        return result
