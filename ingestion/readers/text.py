"""Plain text, code, JSON, XML and TeX. Blocks keep the file's own characters, apart from escapes and comments."""

import html
import json
import re
import unicodedata

import chardet

from ...state.documents import DocumentParseError
from .builder import DocumentBuilder
from .inline import resolve_checkboxes

_JSON_ESCAPES = re.compile(r'(?:\\u[0-9a-fA-F]{4}|\\["\\/bfnrt])+')
_XML_MARKUP = re.compile(r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)|(<!--.*?(?:-->|\Z))|&#?\w{1,32};", re.DOTALL)
_TEX_HIDDEN = re.compile(
    r"(?P<kept>\\begin\{(?P<environment>verbatim|lstlisting|minted)\}.*?(?:\\end\{(?P=environment)\}|\Z)"
    r"|\\(?:url|href)\{[^{}\n]*\}|\\[\\%])"
    r"|^[ \t]*%[^\n]*\n?|%[^\n]*|\\begin\{comment\}.*?(?:\\end\{comment\}|\Z)|\\iffalse\b.*?(?:\\fi\b|\\else\b|\Z)"
    r"|\\(?:sout|st|xout|deleted)\{(?:[^{}]|\{[^{}]*\})*+\}",
    re.DOTALL | re.MULTILINE,
)
_TEX_ACCENTS = dict(
    zip("\"'`^~=.cvuH", "\u0308\u0301\u0300\u0302\u0303\u0304\u0307\u0327\u030c\u0306\u030b", strict=True)
)
_TEX_ESCAPE = re.compile(r"""\\(["'`^~=.]|[cvuH](?=\{))(?:\{([A-Za-z])\}|([A-Za-z]))|\\([%&$#_])|\\ss\b(?:\{\})?""")
_TEX_SECTION = re.compile(r"^\\(chapter|section|subsection|subsubsection)\*?\{([^{}\n]*)\}", re.MULTILINE)


def decode_text(data: bytes) -> str:
    era = chardet.EncodingEra.MODERN_WEB
    encoding = chardet.detect(data, encoding_era=era, max_bytes=len(data) or 1, prefer_superset=True)["encoding"]
    if not encoding and b"\0" in data:
        raise DocumentParseError("unsupported", "it is not text")
    return data.decode(encoding or "utf-8", "replace").replace("\r\n", "\n").replace("\r", "\n").lstrip("\ufeff")


def split_paragraphs(text: str) -> list[str]:
    return re.split(r"\n\s*\n", text)


def add_paragraphs(text: str, builder: DocumentBuilder) -> None:
    for paragraph in split_paragraphs(text):
        # Each checkbox governs only its own line.
        if "\n" in paragraph and resolve_checkboxes(paragraph) != paragraph:
            for line in paragraph.split("\n"):
                builder.add_source_text(line)
        else:
            builder.add_source_text(paragraph)


def read_plain_text(data: bytes, builder: DocumentBuilder) -> None:
    add_paragraphs(decode_text(data), builder)


def read_code(data: bytes, builder: DocumentBuilder) -> None:
    for paragraph in split_paragraphs(decode_text(data)):
        builder.add_code(paragraph)


def read_json(data: bytes, builder: DocumentBuilder) -> None:
    """Escapes are decoded in place, so JSON Lines, comments and truncated files are read too."""
    add_paragraphs(_JSON_ESCAPES.sub(lambda match: json.loads(f'"{match[0]}"'), decode_text(data)), builder)


def read_xml(data: bytes, builder: DocumentBuilder) -> None:
    """Tags stay, because they name the values. Entities that a DTD declares are not expanded."""

    def decode_markup(match: re.Match[str]) -> str:
        builder.hidden_counts["XML comments"] += bool(match[2])
        return html.unescape(match[0]) if match[0][0] == "&" else match[1] or ""

    add_paragraphs(_XML_MARKUP.sub(decode_markup, decode_text(data)), builder)


def read_tex(data: bytes, builder: DocumentBuilder) -> None:
    def remove_hidden(match: re.Match[str]) -> str:
        builder.hidden_counts["TeX comments and struck text"] += not match["kept"]
        return match["kept"] or ""

    text = _TEX_ESCAPE.sub(_decode_tex_escape, _TEX_HIDDEN.sub(remove_hidden, decode_text(data)))
    preamble, *sections = _TEX_SECTION.split(text.partition("\\end{document}")[0])
    add_paragraphs(preamble, builder)
    for command, title, body in zip(sections[::3], sections[1::3], sections[2::3], strict=True):
        builder.add_heading(1 if command == "chapter" else 2 + command.count("sub"), title)
        add_paragraphs(body, builder)


def _decode_tex_escape(match: re.Match[str]) -> str:
    if match[1]:
        return unicodedata.normalize("NFC", (match[2] or match[3]) + _TEX_ACCENTS[match[1]])
    return match[4] or "ß"
