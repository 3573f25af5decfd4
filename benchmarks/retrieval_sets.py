"""The retrieval questions of the public sets, their split, and the rule for a hit."""

import re
import zlib
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import data

from folkmoot.state.evidence import Passage

DOCUMENT_SETS = ["financebench", "mmlongbench", "conditionalqa", "mtrag", "cuad"]
_MAX_PASSAGES, _MAX_CHARS, _MIN_OVERLAP = 5, 5000, 0.6
TEXT_MODALITIES = {"Pure-text (Plain-text)", "Table"}


class Question(NamedTuple):
    text: str
    source: Path
    is_hit: Callable[[list[Passage]], bool]


def is_tuning_document(source: str) -> bool:
    """The translations of one xquad article fall on the same side."""
    return zlib.crc32(Path(source).name.encode()) % 2 == 0


def load_questions(directory: Path, name: str, is_tuning: bool) -> list[Question]:
    questions = []
    for row in data.load_rows(directory, name):
        modalities = set(row["metadata"].get("modalities", TEXT_MODALITIES))
        if not (row["evidence"] and modalities and modalities <= TEXT_MODALITIES):
            continue
        if is_tuning_document(document := row["sources"][0]) == is_tuning:
            source = directory / (str(Path(document).parent) if name in ("conditionalqa", "xquad") else document)
            source = directory / row["metadata"]["corpus"] if name == "mtrag" else source
            questions.append(Question(row["question"], source, _create_judge(row["evidence"])))
    return questions


def load_cross_language_questions(directory: Path, is_tuning: bool, asks_in_english: bool) -> list[Question]:
    """xquad's English questions over each other language's documents, or the reverse."""
    rows = [row for row in data.load_rows(directory, "xquad") if is_tuning_document(row["sources"][0]) == is_tuning]
    english = {row["metadata"]["parallel_id"]: row for row in rows if row["metadata"]["language"] == "en"}
    pairs = [(english.get(row["metadata"]["parallel_id"]), row) for row in rows if row["metadata"]["language"] != "en"]
    return [
        Question(asked["question"], (directory / searched["sources"][0]).parent, _create_judge(searched["evidence"]))
        for asked, searched in (pair if asks_in_english else pair[::-1] for pair in pairs if pair[0])
    ]


def load_two_hop_questions(directory: Path, name: str, output_directory: Path, is_tuning: bool) -> list[Question]:
    rows = data.load_rows(directory, name)
    titles = data.write_passages(rows, output_directory) if not output_directory.exists() else None
    titles = titles or {
        str(p): p.read_text("utf-8").partition("\n")[0][2:] for p in output_directory.resolve().iterdir()
    }

    def create_judge(row: data.Row) -> Callable[[list[Passage]], bool]:
        expected = {passage["title"] for passage in row["passages"] if passage["supporting"]}
        return lambda passages: expected <= {titles[passage.source] for passage in passages[:4]}

    return [
        Question(row["question"], output_directory, create_judge(row)) for row in data.select_split(rows, is_tuning)
    ]


def _create_judge(evidence: list[data.Row]) -> Callable[[list[Passage]], bool]:
    pages = {(Path(item["source"]).name, item["page"]) for item in evidence if item["page"]}
    labelled = [_list_word_pairs(item["text"]) for item in evidence if item["text"]]

    def is_hit(passages: list[Passage]) -> bool:
        remaining_chars = _MAX_CHARS
        for passage in passages[:_MAX_PASSAGES]:
            # `search` returns each passage under its heading, which counts towards the characters.
            text = f"{passage.heading}\n{passage.text}"[:remaining_chars]
            pairs = _list_word_pairs(text)
            overlaps = (len(pairs & other) / (min(len(pairs), len(other)) or 1) for other in labelled)
            if text and (
                (Path(passage.source).name, passage.page) in pages or max(overlaps, default=0) >= _MIN_OVERLAP
            ):
                return True
            remaining_chars -= len(text)
        return False

    return is_hit


def _list_word_pairs(text: str) -> set[tuple[str, str]]:
    # Each character of a script without spaces counts as a word.
    return set(pairwise(re.findall(r"[\u0e00-\u0e7f\u3400-\u9fff]|[^\W\u0e00-\u0e7f\u3400-\u9fff]+", text.lower())))
