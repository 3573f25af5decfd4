"""Markdown. Blocks keep the file's own characters, apart from struck text and HTML, so quotes can be found in it."""

import re
from functools import cache
from itertools import pairwise

from markdown_it import MarkdownIt
from markdown_it.token import Token

from .builder import DocumentBuilder
from .grid import Row
from .inline import mark_superscript, resolve_scripts
from .text import add_paragraphs, decode_text

_FRONT_MATTER = re.compile(r"\A---\n(.{0,4000}?)\n---\n", re.DOTALL)
_INLINE_MARKUP = re.compile(
    r"(?P<code>`[^`]*`)|(?P<comment><!--(?:(?!<!--).)*?-->)|<sup>(?P<superscript>[^<]*)</sup>"
    r"|(?<![~\\])~~(?=[^\s~])(?:[^~]|~(?!~))*+(?<=\S)~~ ?|<(?P<tag>del|s|strike)>(?:(?!<(?P=tag)>).)*?</(?P=tag)> ?",
    re.DOTALL,
)
_HTML_TABLE_TAG = re.compile(r"<(/?)table\b", re.IGNORECASE)


def read_markdown(data: bytes, builder: DocumentBuilder) -> None:
    text = decode_text(data)
    front_matter = _FRONT_MATTER.match(text)
    add_markdown(text[front_matter.end() :] if front_matter else text, builder)
    if front_matter:
        # Parsed separately, so that the first heading remains the title.
        metadata = DocumentBuilder()
        add_paragraphs(front_matter[1], metadata)
        builder.document.blocks[:0] = metadata.document.blocks


@cache
def _get_parser() -> MarkdownIt:
    return MarkdownIt("commonmark").enable("table").disable("inline")


def add_markdown(text: str, builder: DocumentBuilder) -> None:
    lines = text.split("\n")
    rows: list[Row] = []
    depth, number, html_end = 0, "", 0
    for previous, token in pairwise([Token("", "", 0), *_get_parser().parse(text)]):
        if token.type in ("list_item_open", "list_item_close"):
            depth, number = depth + token.nesting, token.info and token.info + token.markup
        elif token.map and token.map[0] < html_end:
            continue
        elif token.type == "tr_open" and token.map:
            rows.append(
                Row([], line=_resolve_markup(lines[token.map[0]].strip(), DocumentBuilder()), is_header=not rows)
            )
        elif previous.type in ("th_open", "td_open") and rows:
            rows[-1].cells.append(re.sub(r"<br ?/?>", " ", _resolve_markup(token.content, builder)))
        elif token.type == "table_close" and rows:
            # Markdown requires a header row, so a label-value table often begins with its first pair.
            rows[0].is_header = len(rows[0].cells) != 2
            builder.add_table(rows, expects_header=True)
            rows = []
        elif previous.type == "heading_open":
            builder.add_heading(int(previous.tag[1]), _resolve_markup(token.content, builder))
        elif token.type == "inline" and token.map:
            source = "\n".join(lines[slice(*token.map)])
            source = source[max(source.find(token.content.partition("\n")[0]), 0) :]
            if content := _resolve_markup(source, builder).strip():
                builder.add_source_text(f"{number} {content}", depth, number)
            number = ""
        elif token.type in ("fence", "code_block"):
            builder.add_code(token.content)
        elif token.type == "html_block" and token.map:
            from .html import add_html

            html_end = _find_html_end(lines, *token.map)
            add_html("\n".join(lines[token.map[0] : html_end]), builder)


def _find_html_end(lines: list[str], start: int, end: int) -> int:
    """A blank line ends an HTML block in Markdown, but not the table that the block opened."""
    depth = 0
    for index in range(start, len(lines)):
        depth += sum(-1 if closing else 1 for closing in _HTML_TABLE_TAG.findall(lines[index]))
        if index >= end - 1 and depth <= 0:
            return index + 1
    return len(lines)


def _resolve_markup(text: str, builder: DocumentBuilder) -> str:
    def replace_markup(match: re.Match[str]) -> str:
        if match["superscript"] is not None:
            return mark_superscript(match["superscript"])
        builder.hidden_counts["struck text"] += not (match["code"] or match["comment"])
        return match["code"] or ""

    return resolve_scripts(_INLINE_MARKUP.sub(replace_markup, text)) if "<" in text or "~~" in text else text
