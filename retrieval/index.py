"""The SQLite file that holds each indexed file once. It is a cache: a damaged or foreign one is rebuilt."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ..state.documents import ParseWarning, Region, Table
from ..state.evidence import Citation, Passage
from .chunking import Chunk, Span

VERSION = 7
"""Raise it when readers, passages or terms change."""
PASSAGE_ID_SHIFT = 25
"""A passage's id is its file's id, shifted by this, plus its position in the file."""

# AUTOINCREMENT never reuses an id, so a process that holds the id of a replaced file finds nothing under it.
_SCHEMA = f"""
CREATE TABLE files (id INTEGER PRIMARY KEY AUTOINCREMENT, source TEXT UNIQUE, fingerprint TEXT, title TEXT,
    passage_count INT, restriction TEXT, has_outdated_notice INT, is_foreign INT, problems TEXT);
CREATE TABLE roots (source TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE passages (id INTEGER PRIMARY KEY, page INT, heading TEXT, text TEXT, verbatim TEXT, kind TEXT,
    lead_in TEXT, is_ocr INT, cells TEXT, spans TEXT, regions TEXT);
CREATE TABLE tables (id INTEGER PRIMARY KEY, header TEXT, content TEXT);
CREATE INDEX by_header ON tables (header);
CREATE TABLE postings (file_id INTEGER PRIMARY KEY, layout BLOB, keys BLOB);
CREATE TABLE vectors (file_id INT, model TEXT, data BLOB, PRIMARY KEY (file_id, model));
PRAGMA user_version = {VERSION};
"""
_IN_LIST = "IN (SELECT value FROM json_each(?))"


class StaleIndexError(Exception):
    """Another process replaced or removed a file that this one had listed."""


class IndexedFile(NamedTuple):
    id: int
    source: str
    fingerprint: str
    title: str
    passage_count: int
    restriction: str
    """Either "credentials" or "own_result" for a file that a search sees only if it names the file."""
    has_outdated_notice: bool
    is_foreign: bool
    """Its text is in a language other than English."""
    problems: str
    """JSON, decoded on demand since most files have none."""

    @property
    def first_passage_id(self) -> int:
        return self.id << PASSAGE_ID_SHIFT

    def list_problems(self) -> list[ParseWarning]:
        return [ParseWarning(*fields) for fields in json.loads(self.problems)] if self.problems else []


class PreparedFile(NamedTuple):
    """All that is stored for a file, computed outside any transaction. `file.id` is not yet assigned."""

    file: IndexedFile
    chunks: list[Chunk]
    keys: bytes
    layout: bytes


class StoredPassage(NamedTuple):
    passage: Passage
    spans: list[Span]


class Index:
    def __init__(self, path: Path | None) -> None:
        """With no `path`, the index is in memory. The caller serializes the opening of one `path`."""
        if path and not path.exists():
            path.touch(mode=0o600)
        self._db = sqlite3.connect(path or ":memory:", timeout=120, isolation_level=None, check_same_thread=False)
        try:
            self._db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON")
            version = self._db.execute("PRAGMA user_version").fetchone()[0]
            if not version:
                self._db.executescript(f"BEGIN; {_SCHEMA} COMMIT;")
            elif version != VERSION:
                raise sqlite3.DatabaseError(f"the index has version {version}, expected {VERSION}")
        except sqlite3.Error:
            self._db.close()
            raise

    def close(self) -> None:
        self._db.close()

    def list_files(self, roots: Iterable[str]) -> dict[str, IndexedFile]:
        """The files that are one of `roots`, or below one, by source."""
        query = "SELECT * FROM files WHERE source = :root OR (source >= :prefix || '/' AND source < :prefix || '0')"
        rows = (row for root in roots for row in self._db.execute(query, {"root": root, "prefix": root.rstrip("/")}))
        return {row[1]: IndexedFile(*row) for row in rows}

    def add_roots(self, roots: list[str]) -> None:
        if new_roots := set(roots) - {source for (source,) in self._db.execute("SELECT source FROM roots")}:
            with self._begin_write():
                self._db.executemany("INSERT OR IGNORE INTO roots VALUES (?)", [[root] for root in new_roots])

    def put_files(self, prepared_files: list[PreparedFile]) -> None:
        with self._begin_write():
            for file, chunks, keys, layout in prepared_files:
                if self._is_stored(file):
                    continue
                self._delete_file(file.source)
                cursor = self._db.execute("INSERT INTO files VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", file[1:])
                file_id = cursor.lastrowid or 0
                numbered = list(enumerate(chunks, file_id << PASSAGE_ID_SHIFT))
                self._db.executemany(
                    "INSERT INTO passages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                    (_encode_chunk(passage_id, chunk) for passage_id, chunk in numbered),
                )
                for passage_id, table in ((i, chunk.block.table) for i, chunk in numbered if chunk.block.table):
                    values = [passage_id, json.dumps(table.header).casefold(), json.dumps(table)]
                    self._db.execute("INSERT INTO tables VALUES (?, ?, ?)", values)
                self._db.execute("INSERT INTO postings VALUES (?, ?, ?)", [file_id, layout, keys])

    def remove_sources(self, sources: Iterable[str]) -> None:
        """Removes each of `sources` as a file and as a root."""
        with self._begin_write():
            for source in sources:
                self._delete_file(source)
                self._db.execute("DELETE FROM roots WHERE source = ?", [source])

    def purge_deleted(self) -> None:
        """Rewrites the file and empties its log: a page split leaves copies that `secure_delete` does not clear."""
        self._db.execute("VACUUM")
        if self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            raise sqlite3.OperationalError("another process keeps the index's write-ahead log in use")

    def get_postings(self, file_id: int) -> tuple[bytes, bytes]:
        """The file's layout and keys; see `encode_postings`."""
        if row := self._db.execute("SELECT layout, keys FROM postings WHERE file_id = ?", [file_id]).fetchone():
            return row
        raise StaleIndexError

    def get_vectors(self, file_id: int, model: str) -> bytes | None:
        row = self._db.execute("SELECT data FROM vectors WHERE file_id = ? AND model = ?", [file_id, model]).fetchone()
        return row and row[0]

    def put_vectors(self, model: str, vectors_by_file_id: dict[int, bytes]) -> None:
        with self._begin_write():
            self._db.executemany(
                "INSERT OR REPLACE INTO vectors SELECT id, ?, ? FROM files WHERE id = ?",
                [(model, vectors, file_id) for file_id, vectors in vectors_by_file_id.items()],
            )

    def list_texts(self, file: IndexedFile) -> list[tuple[str, str, str]]:
        """The heading, lead-in and text of each passage of `file`."""
        query = "SELECT heading, lead_in, text FROM passages WHERE id >= ? AND id < ?"
        rows = self._db.execute(query, [file.first_passage_id, file.first_passage_id + file.passage_count]).fetchall()
        if len(rows) != file.passage_count:
            raise StaleIndexError
        return rows

    def get_passage(self, passage_id: int, source: str, is_outdated: bool) -> StoredPassage:
        page, heading, text, verbatim, kind, lead_in, is_ocr, cells, spans = self._get_columns(
            passage_id, "page, heading, text, verbatim, kind, lead_in, is_ocr, cells, spans"
        )
        passage = Passage(
            source=source,
            page=page,
            heading=heading,
            text=text,
            verbatim=verbatim,
            outdated=is_outdated,
            kind=kind,
            lead_in=lead_in,
            cells=json.loads(cells) if cells else (),
            is_ocr=is_ocr,
        )
        default_span = Span(0, len(text), kind, "", lead_in)
        return StoredPassage(passage, [Span(*span) for span in json.loads(spans)] if spans else [default_span])

    def find_passage_id(self, file: IndexedFile, citation: Citation) -> int | None:
        """The passage of `file` that holds `citation.quote`; of several, the one in the cited position."""
        query = """SELECT id FROM passages WHERE id >= :first AND id < :end AND (instr(text, :quote) OR verbatim = :quote)
            ORDER BY page IS :page DESC, heading = :heading DESC, instr(text, :context) > 0 DESC, id LIMIT 1"""
        id_range = {"first": file.first_passage_id, "end": file.first_passage_id + file.passage_count}
        row = self._db.execute(query, dict(citation) | id_range).fetchone()
        return row and row[0]

    def get_regions(self, passage_id: int) -> list[Region]:
        """The rectangles that show the passage, with offsets into its whole text."""
        return [Region(*fields) for fields in json.loads(self._get_columns(passage_id, "regions")[0] or "[]")]

    def find_table_ids(self, file: IndexedFile, heading: str) -> list[int]:
        query = "SELECT id FROM tables t JOIN passages USING (id) WHERE t.id >= ? AND t.id < ? AND heading = ?"
        rows = self._db.execute(query, [file.first_passage_id, file.first_passage_id + file.passage_count, heading])
        return [passage_id for (passage_id,) in rows]

    def find_matching_table_ids(self, table_ids: list[int]) -> list[int]:
        """The tables, in any file of the index, that have the same columns as one of `table_ids`."""
        query = f"SELECT id FROM tables WHERE header IN (SELECT header FROM tables WHERE id {_IN_LIST})"
        return [passage_id for (passage_id,) in self._db.execute(query, [json.dumps(table_ids)])]

    def get_table(self, passage_id: int) -> Table:
        if not (row := self._db.execute("SELECT content FROM tables WHERE id = ?", [passage_id]).fetchone()):
            raise StaleIndexError
        table = Table(*json.loads(row[0]))
        return table._replace(hidden_rows=tuple(table.hidden_rows))

    def _is_stored(self, file: IndexedFile) -> bool:
        """Another process may have stored the same reading meanwhile, or the text that `file` withholds."""
        row = self._db.execute("SELECT * FROM files WHERE source = ?", [file.source]).fetchone()
        if not row or (stored := IndexedFile(*row)).fingerprint != file.fingerprint:
            return False
        return stored._replace(id=file.id) == file or bool(stored.restriction and not file.passage_count)

    def _get_columns(self, passage_id: int, columns: str) -> tuple:
        if row := self._db.execute(f"SELECT {columns} FROM passages WHERE id = ?", [passage_id]).fetchone():
            return row
        raise StaleIndexError

    def _delete_file(self, source: str) -> None:
        for (file_id,) in self._db.execute("DELETE FROM files WHERE source = ? RETURNING id", [source]).fetchall():
            id_range = [file_id << PASSAGE_ID_SHIFT, (file_id + 1) << PASSAGE_ID_SHIFT]
            for table in ("passages", "tables"):
                self._db.execute(f"DELETE FROM {table} WHERE id >= ? AND id < ?", id_range)
            for table in ("postings", "vectors"):
                self._db.execute(f"DELETE FROM {table} WHERE file_id = ?", [file_id])

    @contextmanager
    def _begin_write(self) -> Iterator[None]:
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield


def is_damage(error: sqlite3.DatabaseError) -> bool:
    """A locked or full database raises OperationalError, and rebuilding would not repair it."""
    return not isinstance(error, sqlite3.OperationalError) or "no such" in str(error)


def _encode_chunk(passage_id: int, chunk: Chunk) -> list[object]:
    block = chunk.block
    spans = chunk.spans if len(chunk.spans) > 1 or chunk.spans[0].number else ()
    lists = (json.dumps(value, ensure_ascii=False) if value else "" for value in (block.cells, spans, block.regions))
    return [
        passage_id,
        block.page,
        block.heading,
        block.text,
        block.verbatim,
        block.kind,
        block.lead_in,
        block.is_ocr,
        *lists,
    ]
