"""Rich Text Format. Converters to plain text keep struck and hidden text, so the control words are parsed here."""

import codecs
import re
from dataclasses import dataclass, replace

from ...state.documents import DocumentParseError
from .builder import DocumentBuilder
from .grid import Row, repeat_merged_cell
from .images import add_picture
from .inline import decode_symbols, format_checkbox, mark_subscript, mark_superscript
from .text import read_plain_text

_TOKEN = re.compile(rb"\\([a-zA-Z]{1,32})(-?[0-9]{1,10})? ?|((?:\\'[0-9a-fA-F]{2}|[^\\{}])++)|\\(.)|([{}])", re.DOTALL)
_HEX_ESCAPE = re.compile(rb"\\'([0-9a-fA-F]{2})|[\r\n]")
_CHARACTERS = {
    **dict.fromkeys(["tab", "line", "emspace", "enspace", "~", "nestcell", "nestrow"], " "),
    **dict(zip("emdash endash bullet lquote rquote ldblquote rdblquote _ \\ { }".split(), "—–•‘’“”-\\{}", strict=True)),
}
_SKIPPED = frozenset("colortbl stylesheet info nonshppict objdata listtable pntxta pntxtb nonesttables".split())
_CAPTURED = frozenset(
    """fonttbl listtext pntext footnote annotation atnauthor pict fldinst shptxt header footer headerr footerr headerl
    footerl headerf footerf""".split()
)
_TRANSPARENT = frozenset(["shppict", "shpinst", "formfield"])
_CHARSET_CODE_PAGES = {128: 932, 129: 949, 134: 936, 136: 950, 161: 1253, 162: 1254, 163: 1258, 177: 1255, 178: 1256}
_CHARSET_CODE_PAGES |= {186: 1257, 204: 1251, 222: 874, 238: 1250}
_HIDDEN_KINDS = {"strike": "struck text", "striked": "struck text", "v": "hidden text", "deleted": "tracked deletions"}
_MAX_DEPTH = 1000


@dataclass(slots=True)
class _Group:
    output: list[str] | None
    """None discards the group's text."""
    destination: str = ""
    hidden_by: frozenset[str] = frozenset()
    script: str = ""
    font: int = 0
    fallback_length: int = 1
    """The bytes after a Unicode escape that stand in for it in older programs."""


def read_rtf(data: bytes, builder: DocumentBuilder) -> None:
    if data[:100].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{\\rtf"):
        _RtfReader(builder).add_document(_escape_utf8(data[data.index(b"{") :]))
    else:
        read_plain_text(data, builder)


def _escape_utf8(data: bytes) -> bytes:
    """RTF is ASCII, but scripts and text editors write UTF-8 into it."""
    try:
        return re.sub(r"[^\x00-\x7f]+", _format_unicode_escapes, data.decode()).encode()
    except UnicodeDecodeError:
        return data


def _format_unicode_escapes(match: re.Match[str]) -> str:
    return "{\\uc0" + "".join(f"\\u{unit}" for unit in memoryview(match[0].encode("utf-16"))[2:].cast("H")) + "}"


class _RtfReader:
    def __init__(self, builder: DocumentBuilder) -> None:
        self._builder = builder
        self._parts: list[str] = []
        self._groups = [_Group(self._parts)]
        self._code_page, self._skip_count = 1252, 0
        self._font_code_pages: dict[int, int] = {}
        self._font_names: dict[int, str] = {}
        self._paragraph: dict[str, int] = {}
        self._field: dict[str, int] = {}
        self._label: str | None = None
        self._author = ""
        self._notes: list[tuple[str, str, str]] = []
        """The destination, text and author of footnotes, comments, headers and text boxes."""
        self._note_count = 0
        self._pictures: list[str] = []
        self._rows: list[Row] = []
        self._cells: list[str] = []
        self._cell_merges = [""]

    def add_document(self, data: bytes) -> None:
        position, is_optional = 0, False
        while match := _TOKEN.search(data, position):
            position = match.end()
            word, argument, text, symbol, brace = match.groups()
            if brace == b"{":
                if len(self._groups) > _MAX_DEPTH:
                    raise DocumentParseError("too_large", f"its groups are nested more than {_MAX_DEPTH:,} levels deep")
                self._groups.append(replace(self._groups[-1]))
            elif brace:
                self._close_group()
                if len(self._groups) == 1:
                    break
            elif text:
                self._add_bytes(_HEX_ESCAPE.sub(lambda escape: bytes.fromhex((escape[1] or b"").decode()), text))
            elif word == b"bin":
                position += max(int(argument or 0), 0)
            elif symbol != b"*":
                self._apply_control((word or symbol).decode("latin-1"), int(argument or 1), is_optional)
            is_optional = symbol == b"*"
        else:
            self._builder.add_warning("corrupt", "it ends before its last closing brace")
        self._paragraph = {}
        self._end_paragraph()
        for picture in self._pictures if self._builder.char_count < 200 else ():
            add_picture(
                bytes.fromhex(picture) if re.fullmatch(r"(?:\s*+[0-9a-fA-F]{2})*+\s*", picture) else b"", self._builder
            )

    def _apply_control(self, word: str, value: int, is_optional: bool) -> None:
        group = self._groups[-1]
        if group.output is None:
            return
        if word in _CAPTURED:
            group.output, group.destination, group.script = [], word, ""
        elif word in _SKIPPED or (is_optional and word not in _TRANSPARENT):
            group.output = None
        elif word in _CHARACTERS:
            self._add_text(_CHARACTERS[word])
        elif word in _HIDDEN_KINDS:
            group.hidden_by = group.hidden_by | {word} if value else group.hidden_by - {word}
        elif word in ("par", "sect", "page", "\n", "\r"):
            if group.output is self._parts and "intbl" not in self._paragraph:
                self._end_paragraph()
            else:
                self._add_text(" ")
        else:
            self._apply_formatting(group, word, value)

    def _apply_formatting(self, group: _Group, word: str, value: int) -> None:
        match word:
            case "u":
                self._add_text(chr(value % 65_536))
                self._skip_count = group.fallback_length
            case "uc":
                group.fallback_length = max(value, 0)
            case "ansicpg":
                self._code_page = value
            case "f":
                group.font = value
            case "fcharset" if value in _CHARSET_CODE_PAGES:
                self._font_code_pages[group.font] = _CHARSET_CODE_PAGES[value]
            case "super" | "sub" | "nosupersub" | "up":
                group.script = word if value else ""
            case "plain":
                group.hidden_by, group.script = frozenset(), ""
            case "chftn" if group.destination != "footnote":
                self._add_text(
                    mark_superscript(str(self._note_count + 1)) if not group.script else str(self._note_count + 1)
                )
            case "ffres" | "ffdefres":
                self._field[word] = value
            case _ if group.output is self._parts:
                self._apply_layout(word, value)

    def _apply_layout(self, word: str, value: int) -> None:
        match word:
            case "pard":
                self._paragraph = {}
            case "intbl" | "outlinelevel" | "ilvl":
                self._paragraph[word] = min(max(value, 0), 9)
            case "trowd":
                self._cell_merges, self._paragraph["intbl"] = [""], 1
            case "clmrg" | "clvmrg":
                self._cell_merges[-1] = word
            case "cellx":
                self._cell_merges.append("")
            case "cell":
                self._cells.append(f"{self._label or ''} {self._take_text()}".strip())
                self._label = None
            case "row":
                above = dict(enumerate(self._rows[-1].cells)) if self._rows else {}
                merges = dict(enumerate(self._cell_merges[: len(self._cells)]))
                cells = [
                    {"clmrg": None, "clvmrg": repeat_merged_cell(above.get(i, ""), i)}.get(merges.get(i, ""), text)
                    for i, text in enumerate(self._cells)
                ]
                self._rows.append(Row.from_merged_cells(cells))
                self._cells, self._paragraph = [], {}

    def _add_bytes(self, data: bytes) -> None:
        group = self._groups[-1]
        data, self._skip_count = data[self._skip_count :], max(self._skip_count - len(data), 0)
        try:
            text = codecs.decode(data, f"cp{self._font_code_pages.get(group.font, self._code_page)}", "replace")
        except LookupError:
            text = data.decode("cp1252", "replace")
        if group.destination == "fonttbl":
            if group.output is not None and text.strip("; "):
                self._font_names[group.font] = text.strip("; ")
        else:
            self._add_text(text)

    def _add_text(self, text: str) -> None:
        group = self._groups[-1]
        if group.output is None or not text:
            return
        if group.hidden_by and group.destination not in ("annotation", "atnauthor"):
            self._builder.hidden_counts[_HIDDEN_KINDS[min(group.hidden_by)]] += bool(text.strip())
            return
        text = decode_symbols(text, self._font_names.get(group.font, ""))
        group.output.append(
            {"super": mark_superscript, "up": mark_superscript, "sub": mark_subscript}.get(group.script, str)(text)
        )

    def _close_group(self) -> None:
        group, self._skip_count = self._groups.pop(), 0
        if group.output is None or group.output is self._groups[-1].output:
            return
        text = _join_parts(group.output)
        match group.destination:
            case "listtext" | "pntext":
                self._label = text.strip() if re.search(r"\w\W|\d", text.strip()) else ""
            case "atnauthor":
                self._author = text
            case "pict":
                self._pictures.append(text)
            case "fldinst":
                # A result of 25 means that the box still has its default state.
                if "FORMCHECKBOX" in text:
                    result = self._field.get("ffres", 25)
                    self._add_text(format_checkbox(bool(self._field.get("ffdefres", 0) if result == 25 else result)))
                self._field = {}
            case "footnote":
                self._note_count += 1
                self._notes.append(("footnote", f"^{self._note_count} {text}", ""))
            case destination if destination != "fonttbl":
                self._notes.append((destination, text, self._author))

    def _take_text(self) -> str:
        text = _join_parts(self._parts)
        self._parts.clear()
        return text

    def _end_paragraph(self) -> None:
        builder, text = self._builder, self._take_text()
        builder.add_table([*self._rows, Row(self._cells)])
        if (level := self._paragraph.get("outlinelevel", 9)) < 9:
            builder.add_heading(level + 1, f"{self._label or ''} {text}")
        else:
            builder.add_text(text, 0 if self._label is None else self._paragraph.get("ilvl", 0) + 1, self._label or "")
        for destination, note, author in self._notes:
            if destination == "annotation":
                builder.add_comment(note, author, text)
            else:
                builder.add_text(note)
        self._rows, self._cells, self._notes, self._label = [], [], [], None


def _join_parts(parts: list[str]) -> str:
    """Unicode escapes are UTF-16 code units, so surrogate pairs are combined here."""
    return "".join(parts).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
