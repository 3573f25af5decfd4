"""Decides whether a hyphen at the end of a line belongs to the word."""

import re
from functools import cached_property

from .geometry import Page

_COMPOUND_STARTS = frozenset(
    """self non well long short full half high low third first second two three four five six seven eight nine twenty
    thirty forty fifty sixty seventy eighty ninety year cross cost tax""".split()
)
_COMPOUND_ENDS = frozenset("based term related owned free specific scale level party effective friendly wide".split())
_PUNCTUATION = ".,;:!?()[]\"'“”‘’"


class HyphenResolver:
    """Uses the document's own words as its dictionary."""

    def __init__(self, pages: list[Page]) -> None:
        self._pages = pages

    @cached_property
    def _text(self) -> str:
        return "\n".join(segment.text for page in self._pages for segment in page.segments).lower()

    @cached_property
    def _words(self) -> set[str]:
        whole = re.sub(r"-\n\S*", "\0", self._text)
        return {word.strip(_PUNCTUATION) for word in set(whole.split())}

    @cached_property
    def _uses_hyphenation(self) -> bool:
        """False for a long document in which no word is known to be split."""
        pairs = zip(parts := self._text.split("-\n"), parts[1:], strict=False)
        joined = ("".join([*before[-40:].split()[-1:], *after[:40].split()[:1]]) for before, after in pairs)
        return len(self._text) < 20_000 or any(word.strip(_PUNCTUATION) in self._words for word in joined)

    def is_part_of_word(self, line: str, next_line: str) -> bool:
        """`line` ends with the hyphen."""
        before = line[:-1].rpartition(" ")[2].strip(_PUNCTUATION)
        after = next_line.partition(" ")[0].strip(_PUNCTUATION)
        start, end = before.lower(), after.lower()
        if f"{start}-{end}" in self._words:
            return True
        if start + end in self._words:
            return False
        if not (before[-1:].islower() and after[:1].islower()) or "-" in before + after:
            return True
        are_words = min(len(start), len(end)) > 3 and start in self._words and end in self._words
        return are_words or start in _COMPOUND_STARTS or end in _COMPOUND_ENDS or not self._uses_hyphenation
