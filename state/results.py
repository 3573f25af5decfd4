"""What the commands and the Python functions return."""

from typing import Literal

from .base import FrozenModel
from .evidence import Citation, Claim, Passage
from .experts import ConsultationPlan, ExpertResult
from .stop import StopCode

Status = Literal[
    "complete", "partial", "no_evidence", "rejected", "awaiting_approval", "failed", "interrupted", "running"
]


class Usage(FrozenModel):
    calls: int = 0
    prompt_tokens: int = 0
    eval_tokens: int = 0
    estimated: bool = False
    """Some call reported no usage that could be trusted, and was charged its reservation."""


class ThreadResult(FrozenModel):
    thread_id: str | None
    status: Status
    stop_reason: str | None = None
    stop_codes: list[StopCode] = []
    """One for each kind of cause in `stop_reason`."""
    text: str = ""
    usage: Usage = Usage()
    warnings: list[str] = []


class ExtractedCell(FrozenModel):
    status: Literal["complete", "partial", "no_evidence", "failed"]
    text: str = ""
    claims: list[Claim] = []
    stop_reason: str | None = None


class ExtractedRow(FrozenModel):
    source: str
    cells: dict[str, ExtractedCell]
    """By field name."""


class RunResult(ThreadResult):
    claims: list[Claim] = []
    references: list[Citation] = []
    """What [1], [2] and so on in the text stand for."""
    rows: list[ExtractedRow] = []
    """One for each document, if each was asked separately."""


class ConsultResult(ThreadResult):
    plan: ConsultationPlan | None = None
    experts: list[ExpertResult] = []


class CheckResult(FrozenModel):
    status: Status
    claims: list[Claim]
    warnings: list[str] = []
    text: str = ""
    """The draft, with its citations and marks."""
    references: list[Citation] = []


class SearchResult(FrozenModel):
    passages: list[Passage]
    warnings: list[str] = []


class ThreadInfo(FrozenModel):
    thread_id: str
    name: str | None
    status: str
    request: str
    updated: str
    title: str | None = None
    """Set by `rename`. Unlike `name`, it does not identify the thread."""


class IndexedSource(FrozenModel):
    source: str
    file_count: int
