"""Asks the same questions of every document."""

import asyncio
from collections.abc import Mapping
from typing import Unpack, cast

from ..ingestion.discovery import discover_files
from ..retrieval.corpus import resolve_sources
from ..state import limits
from ..state.errors import Refused
from ..state.results import RunResult
from ..state.run_config import is_url
from ..state.text import require_text
from .options import ModelOptions, Sources, normalize_sources, resolve_options
from .run_configs import parse_run_request
from .runner import start_run
from .services import open_services

_TOKENS_PER_CELL, _MIN_TOKENS = 300, 8000


async def aextract(fields: Mapping[str, str], sources: Sources, **options: Unpack[ModelOptions]) -> RunResult:
    """Asks each question in `fields`, which maps a column's name to it, of each file. The grid is the result's `rows`."""
    questions = {
        " ".join(require_text(n, "field name").split()): require_text(q, "question") for n, q in fields.items()
    }
    if not 0 < len(questions) <= limits.FIELDS:
        raise Refused(f"Give 1 to {limits.FIELDS} fields, each as NAME=QUESTION; got {len(questions)}.")
    if too_long := [name for name, question in questions.items() if len(name + question) > limits.QUESTION_CHARS]:
        raise Refused(f"The field {too_long[0][:40]!r} is longer than {limits.QUESTION_CHARS:,} characters.")
    if not (roots := resolve_sources(normalize_sources(sources))):
        raise Refused("Give at least one source to extract from.")
    listing = await asyncio.to_thread(discover_files, [root for root in roots if not is_url(root)])
    if (document_count := len(listing.fingerprints) + sum(map(is_url, roots))) > limits.EXTRACTED_DOCUMENTS:
        raise Refused(f"The sources have {document_count:,} files; the limit is {limits.EXTRACTED_DOCUMENTS:,}.")
    max_tokens = options.get("max_tokens") or max(document_count * len(questions) * _TOKENS_PER_CELL, _MIN_TOKENS)
    request = parse_run_request(
        {
            "request": f"Extract {', '.join(questions)}",
            "sources": roots,
            "fields": questions,
            "allow_cloud": list(options.get("allow_cloud") or ()),
        }
    )
    async with open_services(*resolve_options({**options, "max_tokens": max_tokens})) as services:
        return cast(RunResult, await start_run(services, request, {}))
