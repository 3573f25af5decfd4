"""Removes Markdown and citation marks from a sentence."""

import html
import re
from collections.abc import Callable

from ..state.text import sanitize_text
from .tokens import collapse_whitespace

CODE_BLOCK = re.compile(r"(?ms)^(`{3,})[^`\n]*\n(.*?)\n\1`*$")
_CITATION = re.compile(r" ?\[\^?[0-9]{1,3}(?:[,–-] ?[0-9]{1,3})*\](?!\()")


def strip_citations(text: str) -> str:
    """References come from code; one that a writer typed proves nothing."""
    return map_prose(text, lambda prose: _CITATION.sub("", prose))


def map_prose(text: str, function: Callable[[str], str]) -> str:
    """`text` with `function` applied to everything outside its fenced code blocks."""
    parts, offset = [], 0
    for block in CODE_BLOCK.finditer(text) if "```" in text else []:
        parts += [function(text[offset : block.start()]), block[0]]
        offset = block.end()
    return "".join([*parts, function(text[offset:])])


def strip_markup(sentence: str) -> str:
    """Without emphasis, escapes or typographic quotes."""
    bare = re.sub(r"[*`\\]|(?<!\w)_|_(?!\w)|^#+ ", "", html.unescape(strip_citations(sentence)))
    return collapse_whitespace(sanitize_text(bare).translate(str.maketrans("“”‘’", "\"\"''")))


def format_source_sentence(source_text: str) -> str:
    """`source_text` as a sentence of a draft: without markup or a list marker, and with final punctuation."""
    sentence = re.sub(r"^(?:[-*+•>]|[0-9]{1,2}[.)])\s+", "", strip_markup(source_text))
    return sentence if re.search(r"[.!?。:][\"')]?$", sentence) else sentence + "."


def format_code_block(code: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}\n{code}\n{fence}"
