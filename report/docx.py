"""A deliverable as a Word document."""

import io

import docx

from ..ingestion.output_marker import build_marker
from .markup import create_markdown_parser

_STYLES = {"bullet_list": "List Bullet", "ordered_list": "List", "blockquote": "Quote"}


def render_docx(title: str, markdown: str) -> bytes:
    document = docx.Document()
    document.core_properties.author, document.core_properties.comments = "", ""
    document.add_heading(title, 1)
    styles: list[str] = []
    number = ""
    for token in create_markdown_parser().parse(markdown):
        kind = token.type.rpartition("_")[0]
        if kind in _STYLES or kind == "heading":
            style = _STYLES.get(kind) or f"Heading {token.tag[1]}"
            styles = [*styles, style] if token.nesting > 0 else styles[:-1]
        elif token.type == "list_item_open":
            # Word's own numbering would run on from an earlier list, and no longer match the [n] in the text.
            number = f"{token.info}. " if token.info else ""
        elif token.type in ("fence", "code_block"):
            document.add_paragraph(token.content, "macro")
        elif token.type == "inline":
            paragraph, number = document.add_paragraph(number, styles[-1] if styles else None), ""
            depth = {"strong": 0, "em": 0}
            for child in token.children or []:
                if child.tag in depth:
                    depth[child.tag] += child.nesting
                else:
                    run = paragraph.add_run(" " if child.type.endswith("break") else child.content)
                    run.bold, run.italic = depth["strong"] > 0 or None, depth["em"] > 0 or None
    document.core_properties.identifier = build_marker(document.part.blob)
    buffer = io.BytesIO()
    document.save(buffer)
    return buffer.getvalue()
