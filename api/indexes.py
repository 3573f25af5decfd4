"""Builds, lists and removes indexed text."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple, Unpack

from ..config.paths import get_data_directory
from ..retrieval.index import Index
from ..retrieval.index_files import list_indexed_sources, open_index, remove_indexed_sources
from ..state.errors import Refused
from ..state.results import IndexedSource
from ..state.run_config import is_url
from ..store.database import build_storage_error
from .options import CommonOptions, Sources, normalize_sources, resolve_options

_RESTRICTIONS = {"credentials": "it holds a private key or a password", "own_result": "Folkmoot wrote it"}


class FileStatus(NamedTuple):
    source: str
    passage_count: int
    problems: list[str]
    """Why the file is not searched in full."""


def index_sources(sources: Sources, **options: Unpack[CommonOptions]) -> list[str]:
    """Reads the new and changed files of `sources` ahead of a request. Returns the warnings."""
    from ..nlp.neural.registry import ModelRegistry
    from .documents import open_retriever

    _, emit, confirm_download = resolve_options(options)
    with open_retriever(normalize_sources(sources), ModelRegistry(), confirm_download, emit, True) as (_, warnings):
        return warnings


def list_indexed_files(source: str) -> list[FileStatus]:
    """The indexed files within `source`, a resolved path or a URL. Those with problems come first."""
    with open_shared_index() as index:
        files = index.list_files([source]).values()
    statuses = []
    for file in files:
        problems = [problem.message for problem in file.list_problems() if not problem.is_informational]
        if file.restriction and file.source != source:
            problems.append(_RESTRICTIONS[file.restriction])
        statuses.append(FileStatus(file.source, file.passage_count, problems))
    return sorted(statuses, key=lambda status: (not status.problems, status.source))


@contextmanager
def open_shared_index() -> Iterator[Index]:
    """The index of the data directory, or an empty one if nothing was ever indexed."""
    directory = get_data_directory() / "indexes"
    try:
        with closing(open_index(directory) if directory.is_dir() else Index(None)) as index:
            yield index
    except (sqlite3.Error, OSError) as error:
        raise build_storage_error(error, get_data_directory()) from error


def list_index() -> list[IndexedSource]:
    """The sources whose text is indexed, whether or not they still exist."""
    return list_indexed_sources(get_data_directory() / "indexes")


def remove_index(sources: Sources | None) -> int:
    """Erases the indexed text of the files within `sources`, or of all files for None. Returns the file count."""
    paths = None
    if sources is not None:
        paths = [
            path if is_url(path) else os.path.realpath(os.path.expanduser(path)) for path in normalize_sources(sources)
        ]
    try:
        removed_files = remove_indexed_sources(get_data_directory() / "indexes", paths)
    except OSError as error:
        raise build_storage_error(error, get_data_directory()) from error
    if paths and not removed_files:
        raise Refused(f"Nothing is indexed within {', '.join(paths)}. See: folkmoot index list")
    return len(removed_files)
