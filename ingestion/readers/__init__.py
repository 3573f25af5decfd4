"""Turns one file into blocks of text. A format's library is imported only when that format is met."""

import io
import zipfile
from importlib import import_module
from pathlib import Path

from ...state import limits
from ...state.documents import Document, DocumentParseError, ParseWarning
from ..output_marker import has_marker
from ..tesseract import Tesseract
from .builder import DocumentBuilder

READER_VERSION = 2
"""Increase it when a reader's output changes, so that indexed files are read again."""

_EXTENSIONS = {
    "text.read_plain_text": "txt text pem env rst org adoc log",
    "text.read_code": "py js jsx ts tsx java kt go rs c h cc cpp hpp cs rb php swift scala sh sql r lua pl yaml yml toml ini cfg",
    "text.read_json": "json jsonl",
    "text.read_xml": "xml",
    "text.read_tex": "tex",
    "markdown.read_markdown": "md markdown",
    "notebook.read_notebook": "ipynb",
    "subtitles.read_subtitles": "vtt srt",
    "delimited.read_delimited": "csv tsv",
    "xlsx.read_xlsx": "xlsx xlsm",
    "xls.read_xls": "xls",
    "html.read_html": "html htm xhtml",
    "html.read_epub": "epub",
    "pdf.read_pdf": "pdf",
    "word.read_docx": "docx docm",
    "slides.read_pptx": "pptx pptm ppsx",
    "opendocument.read_opendocument": "odt ods odp",
    "rtf.read_rtf": "rtf",
    "mail.read_eml": "eml",
    "mail.read_mbox": "mbox",
    "images.read_image": "png jpg jpeg tif tiff bmp webp",
}
READERS = {"": "text.read_plain_text"} | {
    extension: reader for reader, extensions in _EXTENSIONS.items() for extension in extensions.split()
}
"""By file extension: the module and the function, which takes the file's bytes and a `DocumentBuilder`."""
_OLE = b"\xd0\xcf\x11\xe0"


def get_extension(path: str) -> str:
    return Path(path).suffix[1:].lower()


def build_failed_document(code: str, message: str) -> Document:
    return Document(problems=[ParseWarning(code, message)])


def read_file(path: str, tesseract: Tesseract | None = None) -> Document:
    try:
        if Path(path).stat().st_size > limits.FILE_BYTES:
            return build_failed_document("too_large", f"it is larger than {limits.FILE_BYTES // limits.MB} MB")
        return read_bytes(Path(path).read_bytes(), get_extension(path), tesseract)
    except OSError as error:
        return build_failed_document("unreadable", error.strerror or "it cannot be opened")


def read_bytes(data: bytes, kind: str, tesseract: Tesseract | None = None, attachment_depth: int = 0) -> Document:
    if kind not in READERS:
        return build_failed_document("unsupported", f".{kind} files cannot be read; save it as PDF, DOCX or text")
    module, function = READERS[kind].split(".")
    reader = getattr(import_module(f".{module}", __name__), function)
    try:
        _check_container(data, kind)
        builder = DocumentBuilder(tesseract)
        builder.attachment_depth = attachment_depth
        reader(data, builder)
        document = builder.build_document()
        document.has_output_marker = has_marker(data)
    except DocumentParseError as problem:
        return build_failed_document(problem.code, str(problem))
    except (MemoryError, ImportError) as error:
        return build_failed_document("unreadable", f"its reader could not run ({type(error).__name__})")
    except Exception as error:  # Each parser has its own ways to fail, and none may end the run.
        return build_failed_document("corrupt", f"it is damaged or not really a .{kind} file ({type(error).__name__})")
    return document


def _check_container(data: bytes, kind: str) -> None:
    # Office wraps an encrypted package in its old container format.
    if READERS[kind].startswith(("word.", "slides.", "xlsx.")) and data.startswith(_OLE):
        raise DocumentParseError("password_protected", "it is password-protected, or in an old Office format")
    if data.startswith(b"PK\x03\x04"):
        unpacked = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist())
        if unpacked > limits.UNPACKED_BYTES:
            raise DocumentParseError("too_large", f"it unpacks to more than {limits.UNPACKED_BYTES // limits.MB} MB")
