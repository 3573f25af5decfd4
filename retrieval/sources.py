"""Everything that one request may draw on: files, URLs that the user named, and the web if it was allowed."""

import threading
from collections.abc import Callable
from pathlib import Path

from ..ingestion.ocr import OcrEngine
from ..nlp.neural.registry import ModelRegistry
from ..nlp.tokens import collapse_whitespace
from ..state.errors import OutsideFault
from ..state.events import Emit
from ..state.evidence import Passage
from ..state.run_config import is_url
from ..state.settings import WebSettings
from .context_selection import split_passage
from .corpus import Corpus
from .protocols import ContextQuery, Retriever


class SourceRetriever(Retriever):
    def __init__(
        self,
        directory: Path,
        sources: list[str],
        models: ModelRegistry,
        emit: Emit,
        is_stored_result: Callable[[str], bool],
        web: WebSettings | None = None,
        trusted: bool = True,
        ocr: OcrEngine | None = None,
    ) -> None:
        """`trusted` URLs were typed by the machine's own user, and may be on a private network."""
        self._sources, self._models, self._emit, self._web, self._trusted = (sources, models, emit, web, trusted)
        self._corpus = Corpus(directory if sources else None, sources, models, trusted, is_stored_result, ocr=ocr)
        self._unfetched_count = 0
        self._web_corpus = Corpus(None, [], models)
        self._pages: dict[str, tuple[bytes, str]] = {}
        self._searched: set[str] = set()
        self._warnings: list[str] = []
        self._lock = threading.RLock()
        self._fresh = self._closed = False
        self.web_error = ""

    @property
    def warnings(self) -> list[str]:
        return self._warnings + self._models.warnings

    @property
    def corpus(self) -> Corpus:
        """A resumed run has not been through `refresh`, and the files may have changed since."""
        with self._lock:
            if not self._fresh:
                # Another worker's index, or a rebuilt one, does not have the pages that were fetched at the start.
                self._warnings += self.refresh(fetch=self._corpus.lacks_sources(list(filter(is_url, self._sources))))
        return self._corpus

    def refresh(self, fetch: bool) -> list[str]:
        """Returns what could not be read."""
        pages: dict[str, tuple[bytes, str]] = {}
        problems = []
        for url in filter(is_url, self._sources if fetch else []):
            from .web.fetch import FetchError, fetch_page

            try:
                pages[url] = fetch_page(url, WebSettings(), self._trusted)
            except FetchError as failure:
                problems.append(f"{url} was not read: {failure}.")
        if problems and len(problems) == len(self._sources):
            raise OutsideFault(" ".join(problems))
        self._unfetched_count = len(problems)
        problems += self._corpus.refresh(self._report_progress, pages if fetch else None)
        self._fresh = True
        return problems

    def describe_unread(self) -> str:
        """Why a search that finds nothing says nothing about the sources, or "" if all of them were read."""
        if unread_count := self.corpus.unread_count + self._unfetched_count:
            return f"{unread_count:,} file(s) or link(s) in the sources could not be read in full"
        return "the sources hold no readable text" if self._sources and self.corpus.is_empty else ""

    def list_documents(self) -> list[str]:
        """Every current source. Outdated ones are named in the warnings."""
        return self.corpus.list_current_sources()

    def retrieve_context(self, query: ContextQuery) -> list[Passage]:
        passages = self.corpus.retrieve_context(query)
        if self._web:
            self._search_web(collapse_whitespace(query.web_text)[:300], self._web)
            passages += self._web_corpus.retrieve_context(query) if self._pages else []
        return passages

    def lookup_passages(self, claim: str) -> list[Passage]:
        return self.corpus.lookup_passages(claim) + (self._web_corpus.lookup_passages(claim) if self._pages else [])

    def filter_current_passages(self, passages: list[Passage]) -> list[Passage]:
        def is_there(passage: Passage) -> bool:
            text = self.corpus.get_source_text(passage.source)
            return is_url(passage.source) or all(sentence in text for sentence in split_passage(passage))

        return list(filter(is_there, passages))

    def close(self) -> None:
        self._closed = True
        self._corpus.close()
        self._web_corpus.close()

    def _report_progress(self, step: str, done: int, total: int) -> None:
        if self._closed:
            raise InterruptedError
        self._emit({"kind": "progress", "what": step, "done": done, "total": total})

    def _search_web(self, query: str, rules: WebSettings) -> None:
        from .web.search import WebSearchError, find_pages, get_engine_name

        with self._lock:
            if query in self._searched:
                return
            self._searched.add(query)
            self._warnings.append(f"Sent to {get_engine_name(rules)}: “{query}”")
            try:
                pages, problems = find_pages(query, rules)
            except WebSearchError as failure:
                self.web_error = f"the web search failed ({failure})"
                return
            self._pages |= pages
            self._warnings += problems + self._web_corpus.refresh(pages=self._pages)
            if problems and not self._pages:
                self.web_error = "none of the pages that the web search found could be fetched"
