"""The questions of the answer suite, their split, and the rule for a correct answer."""

import ast
import random
import re
from collections.abc import Callable
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path
from typing import NamedTuple

import data
from retrieval_sets import TEXT_MODALITIES, is_tuning_document

_MAX_SHORT_ANSWER_WORDS = 5
_NUMBER = re.compile(r"[0-9]+(?:,[0-9]{3})*(?:\.[0-9]+)?")


class Question(NamedTuple):
    id: str
    kind: str
    text: str
    source: Path
    answers: list[str]
    """Empty for an unanswerable question."""


def _is_short(row: data.Row) -> bool:
    return row["answer_type"] in ("span", "number") and len(row["answers"][0].split()) <= _MAX_SHORT_ANSWER_WORDS


def _is_text_or_table(row: data.Row) -> bool:
    return set() < set(row["metadata"]["modalities"]) <= TEXT_MODALITIES


KINDS: dict[str, tuple[str, Callable[[data.Row], bool]]] = {
    "long_pdf": ("mmlongbench", lambda row: _is_short(row) and _is_text_or_table(row)),
    "lookup": ("tatqa", lambda row: row["answer_type"] == "span"),
    "arithmetic": ("tatqa", lambda row: row["answer_type"] == "arithmetic"),
    "spreadsheet": ("wikitablequestions", lambda row: row["answer_type"] != "list"),
    "yes_no": ("conditionalqa", lambda row: row["answer_type"] == "yes_no"),
    "other_language": ("xquad", lambda row: row["metadata"]["language"] in ("de", "es")),
    "unanswerable": ("squad2", lambda row: row["answer_type"] == "unanswerable"),
}
EXTRA_KINDS = {"answerable": ("squad2", lambda row: row["answer_type"] == "span")}
"""Not in the suite. It shows what abstaining costs on the same documents."""


def load_questions(directory: Path, kind: str, is_tuning: bool, count: int) -> list[Question]:
    """A seeded sample. A smaller `count` gives the first questions of a larger one."""
    name, is_of_kind = (KINDS | EXTRA_KINDS)[kind]
    questions = []
    for row in filter(is_of_kind, data.load_rows(directory, name)):
        document, answers = directory / row["sources"][0], _list_answers(row)
        if is_tuning_document(document.name) == is_tuning and (
            kind == "yes_no" or not data.contains_answer(row["question"], answers)
        ):
            source = document.parent if name in ("conditionalqa", "xquad") else document
            questions.append(Question(str(row["id"]), kind, row["question"], source, answers))
    random.Random(1).shuffle(questions)
    return questions[:count]


def load_two_hop_questions(directory: Path, output_directory: Path, is_tuning: bool, count: int) -> list[Question]:
    """HotpotQA over the pooled passages of all its rows."""
    rows = data.load_rows(directory, "qa-hotpot")
    if not output_directory.exists():
        data.write_passages(rows, output_directory)
    rows = [row for row in data.select_split(rows, is_tuning) if data.is_scorable(row)][:count]
    return [Question(str(r["id"]), "two_hop", r["question"], output_directory, r["answers"]) for r in rows]


def is_correct(question: Question, status: str, text: str) -> bool:
    if not question.answers or status == "no_evidence":
        return not question.answers and status == "no_evidence"
    opening = " ".join(re.sub(r" ?\[[0-9]+\]", "", text.partition("\n\n")[0]).split()[:60])
    if question.kind == "yes_no":
        return data.normalize_text(opening).split()[:1] == question.answers[:1]
    return any(_holds_answer(opening, answer) for answer in question.answers)


def _holds_answer(text: str, answer: str) -> bool:
    """A number matches by absolute value, after rounding to the precision of `answer`."""
    if not _NUMBER.fullmatch(digits := answer.strip(" $%()-")):
        return data.contains_answer(text, [answer])
    expected = Decimal(digits.replace(",", ""))
    values = [Decimal(number.replace(",", "")) for number in _NUMBER.findall(text) if len(number) < 20]
    return expected in (values if "." not in digits else [v.quantize(expected, ROUND_HALF_UP) for v in values])


def _list_answers(row: data.Row) -> list[str]:
    """MMLongBench-Doc spells some single answers as a Python list."""
    return [ast.literal_eval(a)[0] if a.startswith("['") else a for a in row["answers"]]
