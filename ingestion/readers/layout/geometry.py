"""Positioned text. Coordinates start at the top left of the page, turned so that its text is upright."""

from dataclasses import dataclass, field
from typing import NamedTuple

from ....state.documents import Region


@dataclass(slots=True, eq=False)
class Segment:
    """Words on one line with no wide gap between them: a line of a paragraph, or a table cell."""

    text: str
    left: float
    top: float
    right: float
    bottom: float
    size: float
    """The height of a line in its font."""
    is_bold: bool = False
    is_rotated: bool = False
    is_ocr: bool = False

    @property
    def center(self) -> float:
        return (self.left + self.right) / 2

    def is_on_line(self, other: Segment) -> bool:
        return abs(self.top + self.bottom - other.top - other.bottom) < max(self.size, other.size)

    def absorb(self, other: Segment, separator: str = " ") -> None:
        """Appends the text of `other`, and grows to cover it."""
        self.size = self.size if len(self.text) >= len(other.text) else other.size
        self.is_bold = (self.is_bold or not any(map(str.isalpha, self.text))) and other.is_bold
        self.text += separator + other.text
        self.left, self.right = min(self.left, other.left), max(self.right, other.right)
        self.top, self.bottom = min(self.top, other.top), max(self.bottom, other.bottom)


class Rule(NamedTuple):
    """A horizontal line."""

    y: float
    left: float
    right: float


@dataclass
class Page:
    number: int
    width: float
    height: float
    quarter_turns: int = 0
    """Clockwise turns from these coordinates to the page as it is displayed."""
    segments: list[Segment] = field(default_factory=list)
    """In the order of drawing, which is usually the order of reading."""
    rules: list[Rule] = field(default_factory=list)
    comments: list[tuple[str, str]] = field(default_factory=list)
    """The text and the author of each."""

    def build_region(
        self, left: float, top: float, right: float, bottom: float, start: int = 0, end: int = 0
    ) -> Region:
        left, top, right, bottom = left / self.width, top / self.height, right / self.width, bottom / self.height
        for _ in range(self.quarter_turns):
            left, top, right, bottom = 1 - bottom, left, 1 - top, right
        if not (0 <= left <= right <= 1 and 0 <= top <= bottom <= 1):
            left, top, right, bottom = (min(max(fraction, 0.0), 1.0) for fraction in (left, top, right, bottom))
        return Region(start, end, self.number, left, top, right, bottom)


def group_lines(segments: list[Segment]) -> list[list[Segment]]:
    """The horizontal `segments`, from top to bottom and from left to right."""
    lines: list[list[Segment]] = []
    for segment in sorted(segments, key=lambda segment: segment.top + segment.bottom):
        if segment.is_rotated:
            continue
        if lines and lines[-1][0].is_on_line(segment):
            lines[-1].append(segment)
        else:
            lines.append([segment])
    for line in lines:
        if len(line) > 1:
            line.sort(key=lambda segment: segment.left)
    return lines
