"""The typed answer to one question. The model chooses its kind; code locates, computes and copies the rest."""

from typing import Literal

from .base import FrozenModel

Operation = Literal["percent_change", "percent_of", "ratio", "difference", "average", "sum", "highest", "lowest"]
AnswerKind = Literal[
    "prose", "quote", "cell", "yes", "no", "calculation", "table_query", "procedure", "comparison", "steps", "none"
]
""""none" says that the sources do not answer the question."""


class Answer(FrozenModel):
    kind: AnswerKind
    value: str = ""
    """The fact or result alone."""
    basis: str = ""
    """The labels, headings and sentences that say what `value` or its operands stand for."""
    operation: Operation | None = None
    issue: str = ""
    """A doubt that arose while the answer was built."""


class Step(FrozenModel):
    question: str
    """"#1" stands for the answer to the first step."""
    depends_on: list[int] = []
    """The indexes of the steps that `question` refers to."""
    answer: str = ""
