"""A set of sources, kept indexed and searchable. Safe to share between threads and processes."""

import os
import sqlite3
import threading
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

from ..ingestion.discovery import FileListing, discover_files
from ..ingestion.ocr import OcrEngine
from ..ingestion.versions import find_outdated_paths
from ..nlp.neural.registry import ModelRegistry
from ..nlp.tokens import extract_terms
from ..state.errors import OutsideFault, Refused
from ..state.evidence import Passage
from ..state.run_config import is_url
from ..state.text import sanitize_text
from .chunking import split_by_lead_in
from .context_selection import select_context
from .fusion import DEFAULT_WEIGHTS, Weights, fuse_scores
from .index import Index, IndexedFile, StaleIndexError, is_damage
from .index_files import INDEX_FILE, create_file_lock, delete_index_file, get_legacy_index_path, open_index
from .indexing import Indexer, Pages
from .protocols import ContextQuery
from .query import parse_query
from .search import SearchPipeline
from .tables.answer import MAX_TABLES, LocatedTable
from .tables.typed_table import TypedTable
from .view import IndexView

Progress = Callable[[str, int, int], None]
"""Called with the name of a step, and its completed and total counts."""
_MAX_LISTED, _MAX_ATTEMPTS = 20, 4


def resolve_sources(sources: list[str]) -> list[str]:
    """Absolute paths, so that a thread can be resumed from any folder."""
    resolved = []
    for source in sources:
        if not is_url(source):
            path = os.path.realpath(os.path.expanduser(source)) if source and "\0" not in source else ""
            if not (os.path.isfile(path) or os.path.isdir(path)):
                raise Refused(f"The source {source!r} is not a file or folder. Check the path.")
            source = path
        if sanitize_text(source) != source:
            raise Refused(f"The source path {source!a} is not printable UTF-8 text. Rename it.")
        resolved.append(source)
    return list(dict.fromkeys(resolved))


class Corpus:
    def __init__(
        self,
        directory: Path | None,
        sources: list[str],
        models: ModelRegistry,
        trusted: bool = True,
        is_stored_result: Callable[[str], bool] = lambda _: False,
        weights: Weights = DEFAULT_WEIGHTS,
        ocr: OcrEngine | None = None,
    ) -> None:
        """With no `directory`, the index is in memory. Only a `trusted` user may name a credential file."""
        self._directory, self._sources, self._models, self._weights = directory, sources, models, weights
        self._indexer = Indexer(sources, trusted, is_stored_result, ocr)
        self.unread_count = 0
        """Files that the last `refresh` could not read in full."""
        if directory:
            directory.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            directory.mkdir(mode=0o700, exist_ok=True)
        self._lock = threading.RLock()
        self._index: Index | None = None
        self._pipeline: SearchPipeline | None = None
        self._listing, self._files = FileListing(), list[IndexedFile]()
        self._pages: Pages | None = None
        self._progress: Progress = lambda *_: None

    def close(self) -> None:
        with self._lock:
            if self._index:
                self._index.close()
            self._index = self._pipeline = None

    def refresh(self, progress: Progress = lambda *_: None, pages: Pages | None = None) -> list[str]:
        """Brings the index up to date with the files, and with `pages` if given. Returns the warnings."""
        with self._lock:
            self._pages, self._progress, self._pipeline = pages, progress, None
            outdated_paths = self.list_outdated()
            listing, files = self._listing, self._files
        skipped = {"credentials": list(listing.credential_paths), "own_result": []}
        unread, notices = list[str](), list[str]()
        for file in files:
            if not self._indexer.can_access(file.source, file.restriction):
                skipped[file.restriction].append(file.source)
                continue
            for problem in file.list_problems():
                if problem.is_informational:
                    notices.append(f"{file.source}: {problem.message}.")
                else:
                    unread.append(f"{file.source} was not read in full: {problem.message}.")
        self.unread_count = listing.unread_count + len(unread)
        paths_by_reason = {
            "Private keys and credential files were skipped": sorted(skipped["credentials"]),
            "Results that Folkmoot wrote were skipped": skipped["own_result"],
            "Set aside as outdated, unless nothing current matches or the past is asked for": outdated_paths,
        }
        return [
            *listing.warnings,
            *(f"{reason}: {', '.join(paths)}." for reason, paths in paths_by_reason.items() if paths),
            *_truncate_warnings(unread, "more files were not read in full."),
            *_truncate_warnings(notices, "more notices about files are not shown."),
        ]

    @property
    def is_empty(self) -> bool:
        return not self._run_operation(lambda pipeline: pipeline.view.passage_count)

    def list_outdated(self) -> list[str]:
        """The outdated files. Past 20, a directory stands for its files if all of them are outdated."""
        view = self._run_operation(lambda pipeline: pipeline.view)
        if len(paths := sorted(view.outdated_sources)) <= _MAX_LISTED:
            return paths
        current_sources = [*(view.file_numbers.keys() - view.outdated_sources), *self._sources]
        current = {parent for source in current_sources for parent in Path(source).parents}
        return sorted({str(next((p for p in reversed(Path(s).parents) if p not in current), s)) for s in paths})

    def lacks_sources(self, sources: list[str]) -> bool:
        return bool(sources) and not self._run_operation(lambda p: all(s in p.view.file_numbers for s in sources))

    def search_passages(self, text: str, k: int, include_outdated: bool = False) -> list[Passage]:
        """The best `k` whole passages, with their scores."""

        def operation(pipeline: SearchPipeline) -> list[Passage]:
            candidates = pipeline.search(parse_query(text, pipeline.view, None, include_outdated), k)
            return [c.passage.model_copy(update={"score": round(c.score, 4)}) for c in candidates[:k]]

        return self._run_operation(operation)

    def retrieve_context(self, query: ContextQuery) -> list[Passage]:
        def operation(pipeline: SearchPipeline) -> list[Passage]:
            parsed = parse_query(query.text, pipeline.view, query.topic, query.include_outdated)
            parsed = replace(parsed, source=query.source)
            if query.source and query.source not in pipeline.view.file_numbers:
                return []
            if not (candidates := pipeline.search(parsed)):
                return []
            # A list of results gains from different pages, whereas an answer may need several rows of one page.
            candidates = fuse_scores(candidates, {**self._weights, "redundancy": self._weights["redundancy"] / 4})
            stages = candidates[0].stage_scores.keys() & {"embedding", "cross_language"}
            embedder = pipeline.load_embedder(parsed, "cross_language" in stages) if stages else None
            return select_context(parsed, candidates, pipeline.view, embedder, query.max_chars, query.is_focused)

        return self._run_operation(operation)

    def lookup_passages(self, claim: str, k: int = 6) -> list[Passage]:
        """The whole passages nearest to `claim`, outdated ones included, without the reranker or a second hop."""

        def operation(pipeline: SearchPipeline) -> list[Passage]:
            candidates = pipeline.lookup(parse_query(claim, pipeline.view, include_outdated=True), k)
            return [part for c in candidates for part in split_by_lead_in(c.passage, c.spans)]

        return self._run_operation(operation)

    def find_tables(self, near: list[Passage]) -> list[LocatedTable]:
        """The tables that the rows in `near` are from, and others with the same columns."""
        tables = self._run_operation(lambda pipeline: pipeline.view.find_tables(near, MAX_TABLES))
        return [LocatedTable(head, TypedTable(table)) for head, table in tables]

    def list_current_sources(self) -> list[str]:
        """Those that could not be read are included."""
        view = self._run_operation(lambda pipeline: pipeline.view)
        sources = {file.source for file in self._files if self._indexer.can_access(file.source, file.restriction)}
        return sorted(sources - view.outdated_sources)

    def is_fully_read(self, source: str) -> bool:
        files = self._run_operation(lambda _: [file for file in self._files if file.source == source])
        return bool(files) and all(problem.is_informational for problem in files[0].list_problems())

    def find_document_pair(self, text: str) -> list[str]:
        """The files that `text` names or, if there are only two files, those. An outdated one comes first."""

        def operation(pipeline: SearchPipeline) -> list[str]:
            view = pipeline.view
            numbers = range(2) if len(view.files) == 2 else pipeline.scoper.find_named_files(text)
            sources = [view.files[number].source for number in numbers]
            return sorted(sources, key=lambda source: (source not in view.outdated_sources, source))

        return self._run_operation(operation)

    def list_source_passages(self, source: str, limit: int) -> tuple[list[Passage], int]:
        """Up to `limit` passages of `source` in order, and how many it has."""

        def operation(pipeline: SearchPipeline) -> tuple[list[Passage], int]:
            number = pipeline.view.file_numbers.get(source)
            return _read_passages(pipeline.view, [] if number is None else [number], limit)

        return self._run_operation(operation)

    def get_source_text(self, source: str) -> str:
        def operation(pipeline: SearchPipeline) -> str:
            view = pipeline.view
            number = view.file_numbers.get(source)
            return "" if number is None else "\n".join(text for *_, text in view.index.list_texts(view.files[number]))

        return self._run_operation(operation)

    def list_passages(self, text: str, limit: int) -> tuple[list[Passage], int]:
        """Up to `limit` passages, in order, of the documents that `text` is about, and how many there are."""

        def operation(pipeline: SearchPipeline) -> tuple[list[Passage], int]:
            view = pipeline.view
            current = {number for source, number in view.file_numbers.items() if source not in view.outdated_sources}
            numbers = current.intersection(pipeline.scoper.find_named_files(text))
            if not numbers and len(current) > 1 and not _WHOLE_CORPUS_TERMS.issuperset(extract_terms(text)):
                candidates = pipeline.search(parse_query(text, view))
                numbers = {view.file_of[c.position] for c in candidates[:30] if c.score >= 0.7 * candidates[0].score}
            else:
                numbers = numbers or current
            return _read_passages(view, sorted(numbers), limit)

        return self._run_operation(operation)

    def _run_operation[T](self, operation: Callable[[SearchPipeline], T]) -> T:
        """Updates the index and tries again if it is damaged, or if another process changed a file in it."""
        with self._lock:
            for attempt in range(_MAX_ATTEMPTS):
                try:
                    self._pipeline = self._pipeline or self._create_pipeline()
                    return operation(self._pipeline)
                except StaleIndexError:
                    self._pipeline = None
                except sqlite3.DatabaseError as error:
                    if not self._directory or not is_damage(error) or attempt == _MAX_ATTEMPTS - 1:
                        raise
                    self.close()
                    with create_file_lock(self._directory / INDEX_FILE):
                        delete_index_file(self._directory / INDEX_FILE)
        raise OutsideFault("The sources kept changing during the search. Try again when they are no longer written to.")

    def _create_pipeline(self) -> SearchPipeline:
        directory, lock = self._directory, nullcontext()
        index = self._index = self._index or (open_index(directory) if directory else Index(None))
        if directory:
            legacy_path = get_legacy_index_path(directory, self._sources)
            delete_index_file(legacy_path)
            lock = create_file_lock(legacy_path)
        roots = resolve_sources([source for source in self._sources if not is_url(source)])
        self._listing = discover_files(roots, skip=str(directory.parent) if directory else "")
        fingerprints, progress = self._listing.fingerprints, partial(self._progress, "Reading files")
        self._files = self._indexer.update_index(index, fingerprints, roots, self._pages, lock, progress)
        files = [file for file in self._files if self._indexer.can_access(file.source, file.restriction)]
        outdated = find_outdated_paths(list(fingerprints), roots) | {f.source for f in files if f.has_outdated_notice}
        view = IndexView(index, files, outdated, partial(self._progress, "Embedding passages"))
        return SearchPipeline(view, self._models, self._weights)


def _read_passages(view: IndexView, file_numbers: list[int], limit: int) -> tuple[list[Passage], int]:
    positions = view.list_positions(file_numbers)
    return [view.get_passage(position).passage for position in positions[:limit]], len(positions)


def _truncate_warnings(warnings: list[str], summary: str) -> list[str]:
    return warnings[:_MAX_LISTED] + [f"{len(warnings) - _MAX_LISTED} {summary}"] * (len(warnings) > _MAX_LISTED)


_WHOLE_CORPUS_TERMS = frozenset(
    extract_terms(
        "please write give summarise summarize summary overview list everything whole entire folder documents "
        "files notes sources main key points short brief"
    )
)
