"""Searching and fact-checking, which need no Ollama."""

import asyncio
import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Unpack

from ..agents.request_rules import asks_for_past_version
from ..config.paths import get_data_directory
from ..ingestion.ocr import OcrEngine
from ..nlp.neural.registry import ModelRegistry
from ..report.markdown import MarkdownReport, strip_annotations
from ..retrieval.corpus import resolve_sources
from ..retrieval.sources import SourceRetriever
from ..state.errors import Refused
from ..state.events import Emit
from ..state.evidence import Citation, Claim, Passage
from ..state.results import CheckResult, SearchResult
from ..state.text import require_text
from ..store.database import build_storage_error
from ..verification.claims import split_claims
from ..verification.conflicts import find_conflicts
from ..verification.verifier import ClaimVerifier
from .history import is_stored_result
from .options import CommonOptions, ModelOptions, Sources, normalize_sources, resolve_options

_MAX_PASSAGES = 1000


def search(
    query: str, sources: Sources, k: int = 8, *, trusted: bool = True, **options: Unpack[CommonOptions]
) -> SearchResult:
    """The passages that a researcher would choose from, best first. None if nothing bears on the query."""
    _, emit, confirm_download = resolve_options(options)
    query = require_text(query, "query")
    if not 1 <= k <= _MAX_PASSAGES:
        raise Refused(f"k must be from 1 to {_MAX_PASSAGES}.")
    with open_retriever(
        normalize_sources(sources), ModelRegistry(confirm_download), confirm_download, emit, trusted
    ) as (
        retriever,
        warnings,
    ):
        passages = retriever.corpus.search_passages(query, k, asks_for_past_version(query))
        headed = [
            p if p.text == p.heading else p.model_copy(update={"text": f"{p.heading}\n{p.text}"}) for p in passages
        ]
        return SearchResult(passages=headed, warnings=warnings + retriever.warnings)


def check(
    draft: str, sources: Sources, *, exclude: str = "", trusted: bool = True, **options: Unpack[ModelOptions]
) -> CheckResult:
    """Gives every sentence of `draft`, which is text, a verdict. No chat model has a say, so `model` is unused.

    `exclude` is the draft's own file, which must not vouch for itself when it lies among the sources.
    """
    settings, emit, confirm_download = resolve_options(options)
    text, models = strip_annotations(require_text(draft, "draft")), ModelRegistry(confirm_download, settings.checker)
    if not (sentences := split_claims(text)):
        raise Refused("The draft has no sentence to check.")
    with open_retriever(normalize_sources(sources), models, confirm_download, emit, trusted) as (retriever, warnings):
        excluded_path = os.path.realpath(exclude)

        def lookup_passages(claim: str) -> list[Passage]:
            return [passage for passage in retriever.lookup_passages(claim) if passage.source != excluded_path]

        checker, verdicts, conflicts = (
            ClaimVerifier(models, lookup_passages),
            dict[str, Claim](),
            list[tuple[Citation, Citation]](),
        )
        for done, sentence in enumerate(sentences, 1):
            if retriever.corpus.is_empty:
                verdicts[sentence] = Claim(
                    text=sentence, verdict="unchecked", reason=retriever.describe_unread(), reason_code="no_sources"
                )
            elif sentence not in verdicts:
                verdicts[sentence] = claim = checker.verify_claim(sentence, [])
                for cited, other in find_conflicts([claim], lookup_passages)[:1]:
                    reason = "another current source says otherwise"
                    verdicts[sentence] = Claim(
                        text=sentence,
                        verdict="unsupported",
                        reason=reason,
                        reason_code="sources_conflict",
                        citations=[other, cited],
                        contradicted=True,
                    )
                    conflicts.append((cited, other))
            emit({"kind": "progress", "what": "Checking sentences", "done": done, "total": len(sentences)})
        claims, report = (
            [verdicts[sentence] for sentence in sentences],
            MarkdownReport(resolve_sources(normalize_sources(sources))),
        )
        report.add_section("", text, claims)
        for cited, other in conflicts:
            report.add_conflict(cited, other)
        status = "complete" if all(claim.verdict == "supported" for claim in claims) else "partial"
        return CheckResult(
            status=status,
            claims=claims,
            warnings=warnings + retriever.warnings,
            text=report.render(),
            references=report.references,
        )


async def asearch(query: str, sources: Sources, k: int = 8, **options: Unpack[CommonOptions]) -> SearchResult:
    return await asyncio.to_thread(lambda: search(query, sources, k, **options))


async def acheck(draft: str, sources: Sources, **options: Unpack[ModelOptions]) -> CheckResult:
    return await asyncio.to_thread(lambda: check(draft, sources, **options))


@contextmanager
def open_retriever(
    sources: list[str], models: ModelRegistry, confirm_download: Callable[[str], bool], emit: Emit, trusted: bool
) -> Iterator[tuple[SourceRetriever, list[str]]]:
    if not sources:
        raise Refused("Name at least one source, with --source.")
    try:
        with closing(
            SourceRetriever(
                get_data_directory() / "indexes",
                resolve_sources(sources),
                models,
                emit,
                is_stored_result,
                trusted=trusted,
                ocr=OcrEngine(get_data_directory(), confirm_download),
            )
        ) as retriever:
            yield retriever, retriever.refresh(fetch=True)
    except (sqlite3.Error, OSError) as error:
        raise build_storage_error(error, get_data_directory()) from error
