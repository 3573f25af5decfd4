"""Renders PDF pages as PNG images, in a process of its own: PDFium is not thread-safe, and a file may crash it."""

import base64
import json
import struct
import subprocess
import sys
import zlib
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import pypdfium2 as pdfium

type Box = tuple[float, float, float, float]
"""Left, top, right and bottom, in fractions of the displayed page."""
_LONGEST_SIDE_PIXELS, _TIMEOUT_SECONDS = 1800, 20


class LineSelection(NamedTuple):
    """The characters of one printed line from the fraction `start` to the fraction `end` of their count."""

    page: int
    box: Box
    start: float
    end: float


class PageImage(NamedTuple):
    number: int
    width: int
    height: int
    png_base64: str
    highlights: list[Box]


def render_pages(path: str, page_numbers: list[int], lines: list[LineSelection]) -> tuple[PageImage, ...]:
    """The pages of the PDF at `path`, with a box for each of `lines`. Empty if they cannot be rendered."""
    try:
        process = subprocess.run(
            [sys.executable, "-P", "-m", __name__],
            input=json.dumps([path, page_numbers, lines]).encode(),
            capture_output=True,
            timeout=_TIMEOUT_SECONDS,
            check=True,
        )
    except subprocess.SubprocessError:
        return ()
    return tuple(PageImage(*fields) for fields in json.loads(process.stdout))


def _render_page(page: pdfium.PdfPage, number: int, lines: list[LineSelection]) -> PageImage:
    scale = _LONGEST_SIDE_PIXELS / max(page.get_size())
    bitmap = page.render(scale, rev_byteorder=True)  # pyright: ignore[reportArgumentType]
    converter, text, glyphs = bitmap.get_posconv(page), page.get_textpage(), list[Box]()
    for index in range(text.count_chars()):
        if text.get_text_range(index, 1).strip():
            left, bottom, right, top = text.get_charbox(index, loose=True)
            xs, ys = map(sorted, zip(converter.to_bitmap(left, top), converter.to_bitmap(right, bottom), strict=True))
            glyphs.append((xs[0] / bitmap.width, ys[0] / bitmap.height, xs[1] / bitmap.width, ys[1] / bitmap.height))
    highlights = [_find_highlight(line, glyphs) for line in lines if line.page == number]
    return PageImage(number, bitmap.width, bitmap.height, base64.b64encode(_encode_png(bitmap)).decode(), highlights)


def _find_highlight(line: LineSelection, glyphs: list[Box]) -> Box:
    """The bounds of the selected `glyphs`. A scan has none, and gets the whole line."""
    left, top, right, bottom = line.box
    inside = [
        box for box in glyphs if left <= (box[0] + box[2]) / 2 <= right and top <= (box[1] + box[3]) / 2 <= bottom
    ]
    if not (selected := inside[round(line.start * len(inside)) : round(line.end * len(inside))]):
        return line.box
    lefts, tops, rights, bottoms = zip(*selected, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def _encode_png(bitmap: pdfium.PdfBitmap) -> bytes:
    """For an RGB or RGBA `bitmap`. Pillow is not a dependency."""

    def build_chunk(kind: bytes, data: bytes) -> bytes:
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    pixels, row_bytes = bytes(bitmap.buffer), bitmap.width * bitmap.n_channels
    rows = b"".join(b"\0" + pixels[start : start + row_bytes] for start in range(0, len(pixels), bitmap.stride))
    header = struct.pack(">IIBBBBB", bitmap.width, bitmap.height, 8, 2 if bitmap.n_channels == 3 else 6, 0, 0, 0)
    chunks = (b"IHDR", header), (b"IDAT", zlib.compress(rows, 3)), (b"IEND", b"")
    return b"\x89PNG\r\n\x1a\n" + b"".join(build_chunk(*chunk) for chunk in chunks)


def _serve_request() -> None:
    import pypdfium2 as pdfium

    path, page_numbers, lines = json.load(sys.stdin)
    with pdfium.PdfDocument(path) as document:
        document.init_forms()
        selections = [LineSelection(*line) for line in lines]
        json.dump([_render_page(document[number - 1], number, selections) for number in page_numbers], sys.stdout)


if __name__ == "__main__":
    _serve_request()
