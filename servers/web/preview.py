"""Shows evidence while a model is still reading the request, which on a CPU delays the run's own search by seconds."""

import asyncio
from contextlib import suppress
from typing import Any

from ...api.documents import asearch
from ...state.errors import FolkmootError
from ...state.events import Event
from ...state.run_config import is_url
from .jobs import Operation
from .progress import EVIDENCE_COUNT, PREVIEW_LABEL


def add_evidence_preview(operation: Operation, query: str, sources: list[str]) -> Operation:
    """`operation`, with a search of the local `sources` for `query` once the analyst is called. It downloads nothing."""

    async def run_operation(options: dict[str, Any]) -> Any:
        emit, is_analyzing = options["on_event"], asyncio.Event()

        def handle_event(event: Event) -> None:
            emit(event)
            if event["kind"] == "calling" and event["agent"] == "analyst":
                is_analyzing.set()

        async def search_sources() -> None:
            await is_analyzing.wait()
            with suppress(FolkmootError):  # The run reports the same fault.
                paths = [source for source in sources if not is_url(source)]
                result = await asearch(query, paths, EVIDENCE_COUNT, config=options["config"])
                passages = [p.to_dict() | {"text": p.text.removeprefix(f"{p.heading}\n")} for p in result.passages]
                emit({"kind": "evidence", "label": PREVIEW_LABEL, "passages": passages})

        preview = asyncio.create_task(search_sources())
        try:
            return await operation(options | {"on_event": handle_event})
        finally:
            preview.cancel()

    return run_operation
