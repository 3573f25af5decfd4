"""Writes checked text as Markdown, with references built by code, and takes those marks off again."""

import re
from pathlib import PurePath

from ..ingestion.output_marker import MARKER_COMMENT
from ..nlp.markup import CODE_BLOCK, format_code_block, map_prose, strip_citations, strip_markup
from ..nlp.tokens import collapse_whitespace
from ..state.evidence import Citation, Claim
from ..state.run_config import is_url

type TableCell = tuple[str, list[Claim], str]
"""Its text, the claims behind it, and why it is doubtful."""
SOURCES = "## Sources"
MARKS = {"unsupported": "**[unsupported]**", "unchecked": "**[unchecked]**"}
_NOTE = "> **Note:** "
_OWN_OPENINGS = "Incomplete: |The sources disagree|This text is unchecked|No draft was|Nothing in the sources|Left out as outdated: "
_OWN_NOTE = rf"^{re.escape(_NOTE)}(?:{_OWN_OPENINGS}).*\n?"
_OWN_REFERENCES = re.compile(rf"(?m)^{SOURCES}\n(?:\n[0-9]+\. [^“\n]*: “.*”)+")
_ACTIVE = re.compile(r"`(?=``)|~(?=~~)|\\(?=[\\<\[(:])|<(?=[A-Za-z/!?])|(?<=!)\[|(?<=\])[(:]")


def escape_markdown(text: str) -> str:
    """Keeps emphasis, lists and code blocks, but no HTML, image or link."""
    parts, offset = [], 0
    for block in CODE_BLOCK.finditer(text):
        # A longer fence, after a blank line, cannot be closed from within or read as anything but a fence.
        prose = _ACTIVE.sub(r"\\\g<0>", text[offset : block.start()]).rstrip()
        parts.append(f"{prose}\n\n{format_code_block(block[2])}")
        offset = block.end()
    return "".join([*parts, _ACTIVE.sub(r"\\\g<0>", text[offset:])])


def strip_annotations(text: str) -> str:
    """Only what `MarkdownReport` itself writes comes off. Anyone else's notes and sources are claims like the rest."""
    body = _OWN_REFERENCES.sub("", MARKER_COMMENT.sub("", text))
    body = re.sub(rf"(?m){_OWN_NOTE}| ?(?:{'|'.join(map(re.escape, MARKS.values()))})", "", body)
    return map_prose(strip_citations(body), lambda prose: re.sub(r"\\([\\<\[(:`~])", r"\1", prose)).strip()


def describe_unverified_claims(claims: list[Claim]) -> str:
    counts = {verdict: sum(claim.verdict == verdict for claim in claims) for verdict in MARKS}
    why = next((f" ({claim.reason})" for claim in claims if claim.verdict == "unchecked"), "")
    parts = [f"{n} of {len(claims)} sentences {v}{why * (v == 'unchecked')}" for v, n in counts.items() if n]
    return ", ".join(parts)


def shorten_path(source: str, roots: list[str]) -> str:
    """From the folder that the user named, so that a brief sent on does not show the whole path."""
    if is_url(source):
        return source
    root = next((PurePath(root) for root in roots if PurePath(source).is_relative_to(root)), PurePath(source))
    return PurePath(source).relative_to(root.parent).as_posix()


class MarkdownReport:
    def __init__(self, roots: list[str], grounded: bool = True) -> None:
        self._roots, self._grounded = roots, grounded
        self._blocks: list[str] = []
        self.references: list[Citation] = []
        self._numbers: dict[tuple[str, int | None, str], int] = {}

    def add_section(self, title: str, text: str, claims: list[Claim]) -> None:
        marked, offset = [], 0
        for claim in claims if self._grounded else []:
            end = text.index(claim.text, offset) + len(claim.text)
            mark = "".join(self._list_marks(claim))
            separator = "\n\n" if CODE_BLOCK.fullmatch(claim.text) else " "
            marked.append(escape_markdown(text[offset:end]) + separator + mark)
            offset = end
        self._blocks += [f"## {escape_markdown(title)}"] * bool(title) + [
            "".join([*marked, escape_markdown(text[offset:])]).lstrip("\n")
        ]

    def add_table(self, header: list[str], rows: list[list[TableCell]]) -> None:
        def format_cell(text: str, claims: list[Claim], issue: str) -> str:
            marks = "".join(dict.fromkeys(mark for claim in claims for mark in self._list_marks(claim)))
            parts = [escape_markdown(collapse_whitespace(text)), marks, escape_markdown(f"({issue})") * bool(issue)]
            return collapse_whitespace(" ".join(parts)).replace("|", "\\|")

        lines = [[format_cell(name, [], "") for name in header], ["---"] * len(header)]
        lines += [[format_cell(*cell) for cell in row] for row in rows]
        self._blocks.append("\n".join(f"| {' | '.join(line)} |" for line in lines))

    def add_note(self, text: str) -> None:
        self._blocks.append(_NOTE + escape_markdown(collapse_whitespace(text)))

    def add_conflict(self, first: Citation, second: Citation) -> None:
        a, b = (f"“{strip_markup(citation.quote)}” {self._register_citation(citation)}" for citation in (first, second))
        self.add_note(f"The sources disagree. One says {a}; another says {b}.")

    def render(self) -> str:
        if not self._grounded:
            self.add_note("This text is unchecked: it was checked against no source.")
        lines = [f"{n}. {self._format_reference(citation)}" for n, citation in enumerate(self.references, 1)]
        return "\n\n".join([*self._blocks, *([SOURCES, "\n".join(lines)] if lines else [])])

    def _list_marks(self, claim: Claim) -> list[str]:
        if claim.verdict != "supported":
            return [MARKS[claim.verdict]]
        return list(dict.fromkeys(map(self._register_citation, claim.citations)))

    def _register_citation(self, citation: Citation) -> str:
        key = citation.source, citation.page, citation.quote
        if key not in self._numbers:
            self.references.append(citation)
            self._numbers[key] = len(self.references)
        return f"[{self._numbers[key]}]"

    def _format_reference(self, citation: Citation) -> str:
        where = shorten_path(citation.source, self._roots) + (f", p. {citation.page}" if citation.page else "")
        where += f", under ‘{citation.section.replace('“', '‘')}’" if citation.section else ""
        return escape_markdown(
            f"{where}{' (outdated)' * citation.outdated}{' (OCR)' * citation.is_ocr}: “{collapse_whitespace(citation.quote)}”"
        )
