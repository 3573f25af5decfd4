"""Names, as runs of capitalised words and identifiers."""

import re

from .tokens import STOP_WORDS

_CAPITALISED = r"(?:[A-ZÀ-ÞĀ-ŽА-Я][\w'’&-]*|[a-z]+[A-Z]\w*)"
_NAME = re.compile(
    rf"(?<![\w]){_CAPITALISED}(?:(?:\.? | (?:of|the|de|von|van|and|in|for)(?: the)? ){_CAPITALISED}){{0,6}}"
)
_SIMPLE = re.compile(rf"(?<![\w]){_CAPITALISED}(?: {_CAPITALISED}){{0,5}}")


def extract_entity_candidates(sentence: str) -> list[str]:
    """Both "Bank of England" and its parts, since "of" may or may not belong to the name."""
    candidates = [match[0] for pattern in (_NAME, _SIMPLE) for match in pattern.finditer(sentence)]
    return [name for name in dict.fromkeys(candidates) if name.lower() not in STOP_WORDS]


def strip_qualifier(title: str) -> str:
    """Without what follows in brackets or after a comma: "Mercury (planet)" is "Mercury"."""
    return re.split(r" \(|, ", title)[0]


def extract_entities(sentence: str) -> list[str]:
    """A lone capital that opens a sentence or follows a colon proves nothing."""
    return [
        match[0]
        for match in _NAME.finditer(sentence)
        if " " in match[0] or sentence[: match.start()].rstrip(" *_\"“'(")[-1:] not in ":.!?;"
    ]
