"""The part of the shared index that one set of sources may see, as arrays over its passages."""

import sqlite3
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from ..nlp.protocols import Embedder
from ..state.documents import Table
from ..state.errors import Refused
from ..state.evidence import Passage
from .index import PASSAGE_ID_SHIFT, Index, IndexedFile, StoredPassage
from .postings import LAYOUT, MAX_PASSAGES, POSITION_SHIFT, Positions, Postings, find_postings

VECTOR_SCALE = 127
"""A unit vector is stored as 8-bit integers, multiplied by this."""
_EMBEDDING_BATCH = 2000


@dataclass
class _LoadedArrays:
    postings: tuple[NDArray[np.uint64], np.ndarray] | None = None
    vectors: dict[str, NDArray[np.int8]] = field(default_factory=dict)
    """By the embedder's name."""


@lru_cache(maxsize=1)
def _get_loaded_arrays(files: tuple[IndexedFile, ...]) -> _LoadedArrays:
    """A server opens a view for each request, and loading takes longer than searching. The arrays hold no text."""
    return _LoadedArrays()


class IndexView:
    """A passage is addressed by its position: files in order of source, and passages in reading order.

    Every statistic is computed over `files` alone, so whatever else is indexed cannot affect a score."""

    def __init__(
        self, index: Index, files: list[IndexedFile], outdated_sources: set[str], progress: Callable[[int, int], None]
    ) -> None:
        """`progress` is called with the numbers of passages embedded and to embed."""
        self.index, self._progress = index, progress
        self.files = [file for file in files if file.passage_count]
        self.outdated_sources = outdated_sources
        self.file_numbers = {file.source: number for number, file in enumerate(self.files)}
        counts = np.array([file.passage_count for file in self.files], np.intp)
        self.file_starts: Positions = np.concatenate([[0], counts.cumsum()])
        self.passage_count = int(self.file_starts[-1])
        if self.passage_count > MAX_PASSAGES:
            raise Refused(f"The sources hold more than {MAX_PASSAGES:,} passages. Name fewer of them.")
        self.file_of: Positions = np.arange(len(counts)).repeat(counts)
        """The number of each passage's file."""
        self.is_outdated = np.array([file.source in outdated_sources for file in self.files], bool).repeat(counts)
        self.is_foreign = np.array([file.is_foreign for file in self.files], bool).repeat(counts)
        self._loaded = _get_loaded_arrays(tuple(self.files)) if self.files else _LoadedArrays()

    @property
    def _arrays(self) -> tuple[NDArray[np.uint64], np.ndarray]:
        """The sorted postings, and the `LAYOUT` records."""
        self._loaded.postings = self._loaded.postings or self._load_postings()
        return self._loaded.postings

    def _load_postings(self) -> tuple[NDArray[np.uint64], np.ndarray]:
        keys, layout, key_counts = bytearray(), bytearray(), []
        for file in self.files:
            file_layout, file_keys = self.index.get_postings(file.id)
            if len(file_layout) != file.passage_count * LAYOUT.itemsize or len(file_keys) % 8:
                raise sqlite3.DatabaseError(f"the postings of {file.source} have the wrong size")
            keys += file_keys
            layout += file_layout
            key_counts.append(len(file_keys) // 8)
        merged = np.frombuffer(keys, np.uint64)
        merged += (self.file_starts[:-1].astype(np.uint32) << POSITION_SHIFT).repeat(key_counts)
        merged.sort()
        return merged, np.frombuffer(layout, LAYOUT)

    @cached_property
    def lengths(self) -> NDArray[np.float32]:
        """The number of terms in each passage."""
        return self._arrays[1]["length"].astype(np.float32)

    @property
    def subject_lengths(self) -> NDArray[np.uint8]:
        """The number of terms in each passage's nearest heading."""
        return self._arrays[1]["subject_length"]

    @cached_property
    def section_of(self) -> Positions:
        """The number of each passage's page or, in a file without pages, of its section."""
        return self._arrays[1]["starts_section"].cumsum() - 1

    def get_postings(self, term: str) -> Postings:
        return find_postings(self._arrays[0], term)

    def get_passage(self, position: int) -> StoredPassage:
        source = self.files[self.file_of[position]].source
        return self.index.get_passage(self.get_passage_id(position), source, source in self.outdated_sources)

    def get_passage_id(self, position: int) -> int:
        number = self.file_of[position]
        return self.files[number].first_passage_id + int(position - self.file_starts[number])

    def list_positions(self, file_numbers: Iterable[int]) -> list[int]:
        return [p for number in file_numbers for p in range(self.file_starts[number], self.file_starts[number + 1])]

    def get_vectors(self, embedder: Embedder) -> NDArray[np.int8]:
        """One row for each passage. Files that `embedder` has not yet embedded are embedded and stored."""
        if embedder.name not in self._loaded.vectors:
            vectors, missing = np.empty((self.passage_count, embedder.dimensions), np.int8), []
            for number, file in enumerate(self.files):
                rows = vectors[self.file_starts[number] : self.file_starts[number + 1]]
                if (data := self.index.get_vectors(file.id, embedder.name)) and len(data) == rows.size:
                    rows[:] = np.frombuffer(data, np.int8).reshape(rows.shape)
                else:
                    missing.append((file, rows))
            self._embed_files(embedder, missing)
            self._loaded.vectors[embedder.name] = vectors
        return self._loaded.vectors[embedder.name]

    def find_tables(self, near: list[Passage], limit: int) -> list[tuple[Passage, Table]]:
        """The tables under these passages' headings, then the current ones elsewhere that have the same columns."""
        locations = {(self.file_numbers[p.source], p.heading) for p in near if p.source in self.file_numbers}
        near_ids = {i for number, heading in locations for i in self.index.find_table_ids(self.files[number], heading)}
        sources = {file.id: file.source for file in self.files}
        tables = sorted(
            (table_id not in near_ids, source, table_id)
            for table_id in self.index.find_matching_table_ids(list(near_ids))
            if (source := sources.get(table_id >> PASSAGE_ID_SHIFT))
            and (table_id in near_ids or source not in self.outdated_sources)
        )
        return [
            (self.index.get_passage(i, source, source in self.outdated_sources).passage, self.index.get_table(i))
            for _, source, i in tables[:limit]
        ]

    def _embed_files(self, embedder: Embedder, missing: list[tuple[IndexedFile, NDArray[np.int8]]]) -> None:
        total, done, stored_count, batch = sum(file.passage_count for file, _ in missing), 0, 0, {}
        for file, rows in missing:
            texts = [" ".join(fields) for fields in self.index.list_texts(file)]
            for start in range(0, len(texts), _EMBEDDING_BATCH):
                embeddings = embedder.embed_texts(texts[start : start + _EMBEDDING_BATCH])
                rows[start : start + len(embeddings)] = np.rint(embeddings * VECTOR_SCALE)
                done += len(embeddings)
                self._progress(done, total)
            batch[file.id] = rows.tobytes()
            if done == total or done - stored_count >= _EMBEDDING_BATCH:
                self.index.put_vectors(embedder.name, batch)
                batch, stored_count = {}, done
