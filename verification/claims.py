"""Finds the claims in Markdown text."""

import re

from ..nlp.markup import CODE_BLOCK
from ..nlp.sentences import find_sentence_spans

_MARKER = re.compile(r"(?:[-*+•>]|[0-9]{1,2}[.)])\s+")
_LAYOUT = re.compile(r"#{1,6} [^0-9]*|```\w*|[\W_]*|[0-9]{1,2}[.)]|\*\*[^*.!0-9]{1,60}\*\*:?|[^.!?0-9]{1,80}:\**")
_BARE_ANSWER = re.compile(r"(?:yes|no)[.!]", re.IGNORECASE)


def find_claim_spans(text: str) -> list[tuple[int, int]]:
    """Each fenced code block, and every sentence but headings without figures, rules, and lead-ins ending in a colon."""
    claim_spans, offset = list[tuple[int, int]](), 0
    for start, end in [*(block.span() for block in CODE_BLOCK.finditer(text)), (len(text), len(text))]:
        claim_spans += [(offset + a, offset + b) for a, b in _find_sentence_claims(text[offset:start])]
        claim_spans += [(start, end)] * (start < end)
        offset = end
    return claim_spans


def split_claims(text: str) -> list[str]:
    return [text[start:end] for start, end in find_claim_spans(text)]


def _find_sentence_claims(text: str) -> list[tuple[int, int]]:
    claim_spans: list[tuple[int, int]] = []
    for line in re.finditer(r"^#.*|(?:^(?!#).+\n?)+", text, re.MULTILINE):
        for start, end in find_sentence_spans(line[0]):
            start, end = start + line.start(), end + line.start()
            if marker := _MARKER.match(text, start, end):
                start = marker.end()
            if claim_spans and _BARE_ANSWER.fullmatch(text, *claim_spans[-1]):
                claim_spans[-1] = claim_spans[-1][0], end
            elif not _LAYOUT.fullmatch(text, start, end):
                claim_spans.append((start, end))
    return claim_spans
