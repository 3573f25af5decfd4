"""What a reader makes of one file or page."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

BlockKind = Literal["paragraph", "list_item", "code", "table", "table_row", "comment"]
"""A "table" block holds the `Table` and a sentence on its size. One "table_row" block follows for each visible row."""

INFORMATIONAL_CODES = frozenset(["hidden_content", "notice"])
"""`ParseWarning` codes with which a file still counts as read in full."""
OCR_UNAVAILABLE = "ocr_unavailable"
CHECKED, UNCHECKED = "[checked]", "[not checked]"
"""How the text of every format spells the state of a checkbox."""


class Cell(NamedTuple):
    column_header: str
    text: str


class Region(NamedTuple):
    """The rectangle that shows `Block.text[start:end]`, in fractions of the page from its top left corner."""

    start: int
    end: int
    page: int
    left: float
    top: float
    right: float
    bottom: float


class Table(NamedTuple):
    header: list[str]
    rows: list[list[str]]
    """As wide as the header, and without a last row of totals. A spreadsheet's numbers are unrounded here."""
    lines: list[str]
    """Each row as the source spells it."""
    has_totals: bool
    hidden_rows: tuple[int, ...] = ()
    """Indexes into `rows` of those that a spreadsheet hides."""


@dataclass(frozen=True, slots=True)
class Block:
    """One unit of a document, in reading order."""

    text: str
    heading: str = ""
    """The headings above it, outermost first, joined by " > "."""
    page: int | None = None
    verbatim: str | None = None
    """The source's own characters, where `text` restates them: a table row under its headers."""
    table: Table | None = None
    kind: BlockKind = "paragraph"
    number: str = ""
    """The number of a clause or list item, such as "2.2". `text` begins with it."""
    lead_in: str = ""
    """The sentence that introduces a list item or code block; for a table and its rows, the caption and units."""
    cells: tuple[Cell, ...] = ()
    """For a table row: one for each column. The first is the row's header."""
    regions: tuple[Region, ...] = ()
    is_ocr: bool = False


@dataclass(frozen=True, slots=True)
class ParseWarning:
    code: str
    """Such as password_protected, no_text_layer, corrupt, too_large or unsupported."""
    message: str
    """For the user, without the file's name."""

    @property
    def is_informational(self) -> bool:
        return self.code in INFORMATIONAL_CODES


@dataclass(slots=True)
class Document:
    title: str = ""
    blocks: list[Block] = field(default_factory=list)
    problems: list[ParseWarning] = field(default_factory=list)
    has_output_marker: bool = False


class DocumentParseError(Exception):
    """Raised by a reader that knows why it cannot go on."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
