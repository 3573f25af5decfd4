"""PDF. PDFium supplies positioned characters, and `layout` recovers the structure."""

import pypdfium2 as pdfium
from pypdfium2 import raw

from ....state import limits
from ....state.documents import DocumentParseError
from ..builder import DocumentBuilder
from ..images import build_page
from ..layout.flow import add_pages
from ..layout.geometry import Page
from .annotations import add_form_values, read_annotations
from .graphics import Graphics, read_graphics, render_upright
from .text import PageText

_OCR_DPI = 250
_STAMP_CHARS = 300


def read_pdf(data: bytes, builder: DocumentBuilder) -> None:
    try:
        file = pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        if error.err_code == raw.FPDF_ERR_PASSWORD:
            raise DocumentParseError("password_protected", "it is password-protected") from error
        raise
    with file:
        if len(file) > limits.PAGES:
            raise DocumentParseError("too_large", f"it has more than {limits.PAGES:,} pages")
        if file.get_formtype() == raw.FORMTYPE_XFA_FULL:
            builder.add_warning("unsupported", "it is a dynamic XFA form; print it to a new PDF")
        file.init_forms()
        pages = [_read_page(file, index, builder) for index in range(len(file))]
    add_pages(pages, builder)
    builder.close_headings(0)
    if not builder.char_count and not builder.unread_scans:
        builder.add_warning("no_text_layer", "no text was found in it")


def _read_page(file: pdfium.PdfDocument, index: int, builder: DocumentBuilder) -> Page:
    source = file[index]
    text = PageText(source, index + 1)
    graphics, annotations = read_graphics(source, text.frame), read_annotations(source, text.frame)
    page = text.build_page(graphics.rules + annotations.strikeouts, builder.hidden_counts)
    page.comments = annotations.comments
    if _is_scanned(page, graphics):
        if builder.tesseract:
            page = _recognize_page(source, page, builder)
        else:
            builder.unread_scans.append(f"page {page.number}")
    add_form_values(page, annotations.values)
    source.close()
    return page


def _is_scanned(page: Page, graphics: Graphics) -> bool:
    """An image fills the page and its text is at most a stamp, or the page has drawings and no text."""
    char_count = sum(len(segment.text) for segment in page.segments)
    coverage = graphics.image_area / (page.width * page.height)
    if char_count < 20:
        return graphics.image_count > 0 or graphics.path_count > 200
    return coverage > 0.5 and char_count < _STAMP_CHARS


def _recognize_page(source: pdfium.PdfPage, page: Page, builder: DocumentBuilder) -> Page:
    """The OCR text of `source`. The segments of `page`, such as a stamp, replace their own OCR."""
    assert builder.tesseract
    pixels = render_upright(source, page, _OCR_DPI / 72)
    height, width = pixels.shape
    scale = width / page.width
    try:
        scan = builder.tesseract.recognize_image(b"P5\n%d %d\n255\n" % (width, height) + pixels.tobytes())[0]
    except DocumentParseError as error:
        builder.add_warning(error.code, str(error))
        return page
    recognized = build_page(scan, page.number, builder)
    for segment in recognized.segments:
        segment.left, segment.top, segment.right = segment.left / scale, segment.top / scale, segment.right / scale
        segment.bottom, segment.size = segment.bottom / scale, segment.size / scale
    recognized.width, recognized.height = scan.width / scale, scan.height / scale
    recognized.quarter_turns, recognized.comments = (page.quarter_turns + scan.quarter_turns) % 4, page.comments
    recognized.segments = page.segments + [
        segment
        for segment in recognized.segments
        if scan.quarter_turns
        or not any(own.is_on_line(segment) and own.left < segment.center < own.right for own in page.segments)
    ]
    return recognized
