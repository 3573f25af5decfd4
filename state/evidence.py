"""Passages from sources, and the claims that rest on them."""

from typing import Literal

from .base import FrozenModel
from .documents import BlockKind, Cell

Verdict = Literal["supported", "unsupported", "unchecked"]
ReasonCode = Literal[
    "not_found", "missing_quantity", "missing_entity", "missing_list_item", "other_subject", "unstated_comparison",
    "dropped_condition", "dropped_bound", "dropped_measure",
    "dropped_attribution", "plan_as_fact", "denied_in_context",
    "joined_alternatives", "contradicted", "not_entailed", "sources_conflict", "no_verifier", "no_sources",
]  # fmt: skip
DROPPED_QUALIFIER_CODES = (
    "dropped_condition",
    "dropped_bound",
    "dropped_measure",
    "dropped_attribution",
    "plan_as_fact",
)
"""Their reason quotes what a claim must add."""


class Passage(FrozenModel):
    source: str
    """The file's path, or the URL."""
    page: int | None = None
    text: str
    """The source's own sentences. A blank line stands between those that were not neighbours."""
    heading: str = ""
    """The document's title and the headings above the text, joined by " > "."""
    verbatim: str | None = None
    """What to quote instead, where `text` restates a table row under its headers."""
    outdated: bool = False
    """The source is archived or superseded."""
    kind: BlockKind = "paragraph"
    lead_in: str = ""
    """See `Block.lead_in`."""
    cells: tuple[Cell, ...] = ()
    is_ocr: bool = False
    calculation: str | None = None
    """Set if `text` is the result of a table query: that query in words."""
    score: float = 0
    """Set by a search: higher is more relevant. Scores are comparable only within one result."""

    def __hash__(self) -> int:
        return hash((self.source, self.page, self.text))


class Citation(FrozenModel):
    source: str
    page: int | None = None
    quote: str
    context: str = ""
    """The text around the quote; for a table row, the row under its headers."""
    heading: str = ""
    outdated: bool = False
    is_ocr: bool = False

    @property
    def section(self) -> str:
        """The nearest heading below the document's title, if there is one."""
        return self.heading.rpartition(" > ")[2] if " > " in self.heading else ""

    @property
    def is_row(self) -> bool:
        return self.quote not in self.context


class Claim(FrozenModel):
    text: str
    verdict: Verdict
    citations: list[Citation] = []
    """What supports it; for a failing claim, the nearest thing that the sources do say."""
    reason: str = ""
    """Why it is not supported, in words for the writer and the user."""
    reason_code: ReasonCode | None = None
    contradicted: bool = False
    """The cited text says otherwise, as opposed to saying nothing."""
    calculation: str | None = None
    """The formula or table query, if code computed the claim. `citations` are then its operands."""
