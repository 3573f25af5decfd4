"""Brings the shared index up to date for one set of sources, and decides which of its files that set may see."""

import hashlib
import json
import logging
import os
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path

from ..ingestion.credentials import contains_credentials, has_credential_name
from ..ingestion.ocr import OcrEngine
from ..ingestion.pool import Item, read_documents
from ..ingestion.readers import READER_VERSION
from ..ingestion.versions import has_outdated_notice
from ..nlp.language import is_foreign
from ..state.documents import OCR_UNAVAILABLE, Document
from ..state.run_config import is_url
from .chunking import chunk_document, infer_title
from .index import Index, IndexedFile, PreparedFile
from .postings import encode_postings

Progress = Callable[[int, int], None]
Pages = dict[str, tuple[bytes, str]]
"""The fetched bytes and their kind, by URL."""

_logger = logging.getLogger(__name__)
_COMMIT_SECONDS = 1.0
_TIMEOUT_RETRY_SECONDS = 3600
_VERSION_SUFFIX = f":reader{READER_VERSION}"
_TEXT_SUFFIXES = (".md", ".markdown", ".txt")


class Indexer:
    def __init__(
        self, sources: list[str], is_trusted: bool, is_stored_result: Callable[[str], bool], ocr: OcrEngine | None
    ) -> None:
        self._ocr = ocr
        self._sources, self._is_trusted, self._is_stored_result = set(sources), is_trusted, is_stored_result
        # The local user may fetch from a private network, so a client never reuses that user's copy of a page.
        self._page_prefix = "user:" if is_trusted else "client:"

    def can_access(self, source: str, restriction: str) -> bool:
        is_named = source in self._sources
        return not restriction or (is_named and (self._is_trusted or restriction != "credentials"))

    def list_stored_pages(self, index: Index) -> dict[str, IndexedFile]:
        urls = set(filter(is_url, self._sources))
        stored = index.list_files(urls).items()
        return {url: file for url, file in stored if url in urls and file.fingerprint.startswith(self._page_prefix)}

    def update_index(
        self,
        index: Index,
        fingerprints: dict[str, str],
        roots: list[str],
        pages: Pages | None,
        lock: AbstractContextManager[object],
        progress: Progress,
    ) -> list[IndexedFile]:
        """Reads what is new or changed, and returns the files of `fingerprints` and `pages` in order of source.

        With `pages` None, the stored copies of the named URLs are used. `lock` keeps two processes that have the
        same sources from both parsing them; it is taken only if there is something to parse."""
        fingerprints = {path: fingerprint + _VERSION_SUFFIX for path, fingerprint in fingerprints.items()}
        if pages is None:
            expected = fingerprints | {url: file.fingerprint for url, file in self.list_stored_pages(index).items()}
        else:
            digests = {url: hashlib.sha256(content).hexdigest() for url, (content, _) in pages.items()}
            expected = fingerprints | {
                url: self._page_prefix + digest + _VERSION_SUFFIX for url, digest in digests.items()
            }
        locations = [*roots, *filter(is_url, expected)]
        stored = index.list_files(locations)
        # A file that exists and is not listed, such as a hidden one, belongs to another set of sources.
        if deleted := [source for source in stored.keys() - expected.keys() if _is_deleted(source)]:
            index.remove_sources(deleted)
        index.add_roots(list(self._sources))
        if self._list_changed(expected, stored, pages):
            with lock:
                changed = self._list_changed(expected, index.list_files(locations), pages)
                _logger.debug("index: %d sources, %d changed, %d deleted", len(expected), len(changed), len(deleted))
                self._read_files(index, {source: expected[source] for source in changed}, pages or {}, progress)
            stored = index.list_files(locations)
        files = [stored[source] for source in sorted(expected.keys() & stored.keys())]
        return [file for file in files if not is_url(file.source) or file.fingerprint.startswith(self._page_prefix)]

    def _list_changed(self, expected: dict[str, str], stored: dict[str, IndexedFile], pages: Pages | None) -> list[str]:
        timeout_suffix = _get_timeout_suffix()

        def is_current(source: str) -> bool:
            if not (file := stored.get(source)) or file.fingerprint.removesuffix(timeout_suffix) != expected[source]:
                return False
            has_unread_scan = file.problems and any(p.code == OCR_UNAVAILABLE for p in file.list_problems())
            if has_unread_scan and self._ocr and self._ocr.ensure_executable():
                return False
            # A restricted file is stored without its text until somebody who may read it names it.
            return bool(not file.restriction or file.passage_count or not self.can_access(source, file.restriction))

        return sorted(s for s in expected if not is_current(s) and (pages is not None or not is_url(s)))

    def _read_files(self, index: Index, fingerprints: dict[str, str], pages: Pages, progress: Progress) -> None:
        items: list[Item] = [pages.get(source, source) for source in fingerprints]
        batch, deadline = list[PreparedFile](), time.monotonic() + _COMMIT_SECONDS
        for done, (source, document) in enumerate(zip(fingerprints, read_documents(items, self._ocr), strict=True), 1):
            batch.append(self._prepare_file(source, fingerprints[source], document))
            if done == len(items) or time.monotonic() > deadline:
                index.put_files(batch)
                batch, deadline = [], time.monotonic() + _COMMIT_SECONDS
            progress(done, len(items))

    def _prepare_file(self, source: str, fingerprint: str, document: Document) -> PreparedFile:
        codes = {problem.code for problem in document.problems}
        if "unreadable" in codes:
            fingerprint = self._page_prefix if is_url(source) else ""
        elif "timeout" in codes:
            fingerprint += _get_timeout_suffix()
        restriction = self._find_restriction(source, document)
        if not self.can_access(source, restriction):
            document = Document()
        chunks = chunk_document(source, document)
        problems = [[problem.code, problem.message] for problem in document.problems]
        sample = " ".join(chunk.block.text[:500] for chunk in chunks[len(chunks) // 8 :: len(chunks) // 4 + 1])
        file = IndexedFile(
            id=0,
            source=source,
            fingerprint=fingerprint,
            title=infer_title(source, document),
            passage_count=len(chunks),
            restriction=restriction,
            has_outdated_notice=has_outdated_notice(document),
            is_foreign=is_foreign(sample),
            problems=json.dumps(problems) if problems else "",
        )
        return PreparedFile(file, chunks, *encode_postings(source, chunks))

    def _find_restriction(self, source: str, document: Document) -> str:
        """Independent of who asks, since the next search may reach the same file through a directory."""
        if is_url(source):
            return ""
        text = "\n".join(block.verbatim or block.text for block in document.blocks)
        if has_credential_name(source) or contains_credentials(source, text):
            return "credentials"
        return "own_result" if document.has_output_marker or self._is_redirected_output(source, text) else ""

    def _is_redirected_output(self, source: str, text: str) -> bool:
        """Standard output has no marker, so a text file with a citation is compared with the stored results."""
        if not ("[1]" in text or "**Note:**" in text) or not source.lower().endswith(_TEXT_SUFFIXES):
            return False
        try:
            return self._is_stored_result(Path(source).read_text("utf-8-sig", "replace").strip())
        except OSError:
            return False


def _is_deleted(source: str) -> bool:
    return not is_url(source) and not os.path.exists(source)


def _get_timeout_suffix() -> str:
    """Appended to the fingerprint of a read that timed out, which is then retried in the next period."""
    return f":timeout:{time.time() // _TIMEOUT_RETRY_SECONDS}"
