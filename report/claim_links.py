"""A result's text as HTML in which each claim is an element of its own, followed by a link to its proof."""

import re
from collections.abc import Callable, Iterator

from markupsafe import Markup

from ..nlp.markup import CODE_BLOCK, format_code_block
from ..state.evidence import Claim
from .html import render_markdown
from .markdown import MARKS, escape_markdown

# Stored text is sanitized, so it never has these control characters.
_START, _END, _CLOSE = "\x01", "\x02", "\x03"
_BLOCK_PREFIX = re.compile(r"#{1,6} |```.*\n")
_MARK = re.compile(rf"(\s*)(?:((?:\[[0-9]+\])+)|{'|'.join(map(re.escape, MARKS.values()))})")
_TOKEN = re.compile(rf"(<[^>]*>|[{_START}{_END}][0-9]+{_CLOSE})")


def render_linked_claims(
    text: str,
    claims: list[Claim],
    reference_count: int,
    render_verdict: Callable[[int, list[str]], str],
    render_reference: Callable[[int], str],
) -> Markup:
    """`render_verdict` gives the HTML that replaces a claim's mark, from its index and its reference numbers."""
    parts, reference_numbers, offset = [], {}, 0
    for start, index, mark in sorted(_find_marked_claims(text, claims), key=lambda found: found[0]):
        if start >= offset:
            space = mark[1].replace(" ", "\N{NO-BREAK SPACE}")
            parts += [text[offset:start], f"{_START}{index}{_CLOSE}", text[start : mark.start()], space]
            parts.append(f"{_END}{index}{_CLOSE}")
            reference_numbers[index], offset = re.findall("[0-9]+", mark[2] or ""), mark.end()
    html, open_index = [], None
    # Each run of text gets its own span, since emphasis may begin in one claim and end in the next.
    for token in _TOKEN.split(
        str(render_markdown("".join([*parts, text[offset:]]), reference_count, render_reference))
    ):
        if token.startswith(_START):
            open_index = int(token[1:-1])
        elif token.startswith(_END):
            index, open_index = int(token[1:-1]), None
            html.append(render_verdict(index, reference_numbers[index]))
        elif open_index is None or token.startswith("<") or not token.strip():
            html.append(token)
        else:
            html.append(f'<span class="claim {claims[open_index].verdict}" data-claim="{open_index}">{token}</span>')
    return Markup("".join(html))


def _find_marked_claims(text: str, claims: list[Claim]) -> Iterator[tuple[int, int, re.Match[str]]]:
    """The offset, claim index and mark of every occurrence, since a brief's opening repeats some of its claims."""
    for claim_text, index in {claim.text: index for index, claim in enumerate(claims)}.items():
        block = CODE_BLOCK.fullmatch(claim_text)
        escaped, start = format_code_block(block[2]) if block else escape_markdown(claim_text), -1
        prefix = _BLOCK_PREFIX.match(escaped)
        while (start := text.find(escaped, start + 1)) >= 0:
            if mark := _MARK.match(text, start + len(escaped)):
                yield start + (prefix.end() if prefix else 0), index, mark
