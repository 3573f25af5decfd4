"""The sources that the user has added, and the jobs that index them."""

import asyncio
import json
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from ...api.indexes import index_sources, list_indexed_files, remove_index
from ...config.paths import get_data_directory
from ...retrieval.corpus import resolve_sources
from ...state.errors import Refused
from ...state.run_config import is_url
from ...store.database import build_storage_error
from .jobs import Job, JobRegistry
from .uploads import get_upload_directory, list_uploads


class IndexSummary(NamedTuple):
    file_count: int
    problem_count: int
    warnings: list[str]


class SourceList:
    def __init__(self, jobs: JobRegistry, startup_sources: list[str]) -> None:
        """Sources added in the app are saved for the next start; `startup_sources` are not."""
        self._jobs, self._path = jobs, get_data_directory() / "web-sources.json"
        self._startup_sources, self._saved_sources = resolve_sources(startup_sources), self._load_sources()
        self._index_jobs: dict[str, Job] = {}
        self._lock = threading.RLock()

    def list_sources(self) -> list[str]:
        uploads = [str(get_upload_directory())] if list_uploads() else []
        return list(dict.fromkeys(self._startup_sources + self._saved_sources + uploads))

    def list_index_jobs(self) -> dict[str, Job]:
        """The latest job of each source. Its result is an `IndexSummary`."""
        return {source: job for source in self.list_sources() if (job := self._index_jobs.get(source))}

    def require_sources(self, sources: list[str]) -> list[str]:
        if unknown := set(sources).difference(self.list_sources()):
            raise Refused(f"{min(unknown)} is not among the sources. Add it under Sources.")
        return sources

    def add_source(self, location: str) -> None:
        (source,) = resolve_sources([location.strip().strip("\"'")])
        if not is_url(source) and Path(source).is_relative_to(get_data_directory()):
            raise Refused(f"{source} is Folkmoot's own data, and cannot be a source.")
        with self._lock:
            self._save_sources(list(dict.fromkeys([*self._saved_sources, source])))
            self.index_source(source)

    def remove_source(self, source: str) -> None:
        """Erases the indexed text of `source`. Only an uploaded file, which is a copy, is deleted itself."""
        directory = get_upload_directory()
        uploads = [directory / name for name in list_uploads() if source in (str(directory), str(directory / name))]
        with self._lock:
            if job := self._index_jobs.pop(str(directory) if uploads else self.require_sources([source])[0], None):
                job.stop()
                job.finished.wait()
            self._save_sources([other for other in self._saved_sources if other != source])
            self._startup_sources = [other for other in self._startup_sources if other != source]
            for path in uploads:
                path.unlink(missing_ok=True)
            with suppress(Refused):  # None of its files was indexed.
                remove_index([source])
            self.index_all()

    def index_all(self) -> None:
        for source in self.list_sources():
            self.index_source(source)

    def index_source(self, source: str) -> None:
        def build_index(options: dict[str, Any]) -> IndexSummary:
            if previous:
                previous.finished.wait()
            warnings, files = index_sources([source], **options), list_indexed_files(source)
            return IndexSummary(len(files), sum(bool(file.problems) for file in files), warnings)

        with self._lock:
            if previous := self._index_jobs.get(source):
                previous.stop()
            self._index_jobs[source] = self._jobs.start_job(
                source, [source], lambda options: asyncio.to_thread(build_index, options)
            )

    def _load_sources(self) -> list[str]:
        try:
            sources = json.loads(self._path.read_bytes()) if self._path.exists() else []
        except OSError, ValueError:
            sources = None
        if not isinstance(sources, list) or not all(isinstance(source, str) for source in sources):
            raise Refused(f"The list of sources in {self._path} cannot be read. Delete it, and add them again.")
        return sources

    def _save_sources(self, sources: list[str]) -> None:
        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            (temporary_path := self._path.with_suffix(".tmp")).touch(mode=0o600)
            temporary_path.write_text(json.dumps(sources))
            temporary_path.replace(self._path)
        except OSError as error:
            raise build_storage_error(error, self._path) from error
        self._saved_sources = sources
