"""Opens, lists and erases the index of a data directory, and the per-source-set indexes of earlier releases."""

import hashlib
import os
import sqlite3
from collections.abc import Container
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from ..state.results import IndexedSource
from .index import Index, is_damage

if TYPE_CHECKING:
    from filelock import BaseFileLock

INDEX_FILE = "index.db"


def get_legacy_index_path(directory: Path, sources: list[str]) -> Path:
    return directory / (hashlib.sha256("\n".join(sorted(sources)).encode()).hexdigest()[:24] + ".db")


def create_file_lock(path: Path) -> BaseFileLock:
    from filelock import FileLock

    return FileLock(f"{path}.lock")


def open_index(directory: Path) -> Index:
    """Replaces an index that is damaged or has another version."""
    path = directory / INDEX_FILE
    with create_file_lock(path):
        try:
            return Index(path)
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
            delete_index_file(path)
            return Index(path)


def delete_index_file(path: Path) -> None:
    for suffix in ("", "-wal", "-shm"):
        Path(f"{path}{suffix}").unlink(missing_ok=True)


def list_indexed_sources(directory: Path) -> list[IndexedSource]:
    """One entry for each outermost named source that has a file in an index under `directory`."""
    files_by_root: dict[str, set[str]] = {}
    for path in directory.glob("*.db"):
        roots = set(_list_sources(path, "roots") or [])
        for file in _list_sources(path, "files") or []:
            files_by_root.setdefault(find_root(file, roots) or os.path.dirname(file), set()).add(file)  # noqa: PTH120
    return [IndexedSource(source=root, file_count=len(files)) for root, files in sorted(files_by_root.items())]


def remove_indexed_sources(directory: Path, sources: list[str] | None) -> set[str]:
    """Erases the files within `sources`, or all for None, from the bytes of every index. Returns those files.

    An index that cannot be read may hold any text, so it is deleted."""
    targets = {source.rstrip("/") for source in sources or []}
    removed_files: set[str] = set()
    for path in directory.glob("*.db"):
        with create_file_lock(path):
            files, roots = _list_sources(path, "files"), _list_sources(path, "roots") or []
            matches = {s for s in [*(files or []), *roots] if sources is None or find_root(s, targets) is not None}
            removed_files |= matches.intersection(files or [])
            if path.name == INDEX_FILE and files is not None:
                if matches or sources is None:
                    _erase_sources(path, matches)
            elif matches or not files:
                delete_index_file(path)
    return removed_files


def find_root(source: str, roots: Container[str]) -> str | None:
    """The outermost of `roots` that is `source` or a directory above it."""
    prefixes = [source[:offset] for offset, character in enumerate(source) if character == "/"]
    return next((prefix for prefix in [*prefixes, source] if prefix in roots), None)


def _erase_sources(path: Path, sources: set[str]) -> None:
    try:
        with closing(Index(path)) as index:
            index.remove_sources(sources)
            index.purge_deleted()
    except sqlite3.DatabaseError:
        # This includes a disk too full for the rewrite. The index is a cache, and the text must not remain.
        delete_index_file(path)


def _list_sources(path: Path, table: str) -> list[str] | None:
    try:
        with closing(sqlite3.connect(path, timeout=60)) as connection:
            return [source for (source,) in connection.execute(f"SELECT source FROM {table}")]
    except sqlite3.DatabaseError:
        return None
