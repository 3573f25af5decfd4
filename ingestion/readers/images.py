"""Image files and scans, through OCR."""

from statistics import fmean, median

from ...state.documents import DocumentParseError
from ..tesseract import OcrPage, OcrWord, is_supported_image
from .builder import DocumentBuilder, clean_text
from .layout.flow import add_pages
from .layout.geometry import Page, Segment

_MIN_CONFIDENCE = 45


def read_image(data: bytes, builder: DocumentBuilder) -> None:
    if not is_supported_image(data):
        raise DocumentParseError("corrupt", "it is not a PNG, JPEG, TIFF, BMP or WebP image")
    if not builder.tesseract:
        builder.unread_scans.append("the image")
        return
    scans = builder.tesseract.recognize_image(data)
    add_pages([build_page(scan, number, builder) for number, scan in enumerate(scans, 1)], builder)
    builder.close_headings(0)
    if not builder.char_count:
        builder.add_warning("notice", "OCR found no text in it")


def add_picture(data: bytes, builder: DocumentBuilder) -> None:
    """Adds the text of a picture that is embedded in another format, where it may be a scanned page."""
    if not is_supported_image(data):
        builder.add_warning("notice", "a picture in it is in a format that OCR cannot read")
    elif not builder.tesseract:
        builder.unread_scans.append(f"picture {len(builder.unread_scans) + 1}")
    else:
        try:
            scans = builder.tesseract.recognize_image(data)
        except DocumentParseError as error:
            builder.add_warning(error.code, str(error))
            return
        with builder.nest_headings():
            add_pages([build_page(scan, 0, builder) for scan in scans], builder)
        if not builder.char_count:
            builder.add_warning("notice", "OCR found no text in it")


def build_page(scan: OcrPage, number: int, builder: DocumentBuilder) -> Page:
    """`number` is 0 for a picture that is not a page. Lines that Tesseract is unsure of are left out."""
    page, illegible_count = Page(number, scan.width, scan.height, scan.quarter_turns), 0
    for words in filter(None, scan.lines):
        if fmean(word.confidence for word in words) >= _MIN_CONFIDENCE:
            page.segments += _split_line(words)
        else:
            illegible_count += sum(len(word.text) > 3 for word in words)
    # The texture of a photograph yields a few doubtful words too.
    if illegible_count > 20:
        builder.add_warning("illegible", f"OCR could not read part of {f'page {number}' if number else 'a picture'}")
    return page


def _split_line(words: list[OcrWord]) -> list[Segment]:
    size = 1.5 * median(word.bottom - word.top for word in words) or 1
    segments: list[Segment] = []
    for word in words:
        if (text := clean_text(word.text)) in ("", "|"):
            continue
        middle = (word.top + word.bottom) / 2
        segment = Segment(text, word.left, middle - size / 2, word.right, middle + size / 2, size, is_ocr=True)
        if segments and max(word.left - segments[-1].right, segments[-1].left - word.right) < size:
            segments[-1].absorb(segment)
        else:
            segments.append(segment)
    return segments
