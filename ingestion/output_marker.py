"""The marker in every exported file. It keeps the file out of the index, and shows whether it was edited since."""

import hashlib
import io
import re
import zipfile
from contextlib import suppress

_PREFIX = "Written by Folkmoot, and not read as a source. sha256:"
_MARKER = re.compile(re.escape(_PREFIX).encode() + rb"([0-9a-f]{16})")
_ZIP_SIGNATURE = b"PK\x03\x04"
_CONTENT_PARTS = ("word/document.xml", "xl/sharedStrings.xml", "xl/worksheets/sheet")
MARKER_COMMENT = re.compile(rf"<!-- {re.escape(_PREFIX)}[0-9a-f]{{16}} -->")


def build_marker(content: bytes) -> str:
    return _PREFIX + hashlib.sha256(content).hexdigest()[:16]


def append_marker(content: bytes) -> bytes:
    """For Markdown, text and HTML. DOCX and XLSX hold the marker in their core properties, and CSV in a header."""
    return content + f"\n<!-- {build_marker(content)} -->\n".encode()


def has_marker(data: bytes) -> bool:
    return bool(_MARKER.search(_read_metadata(data)))


def is_unmodified_output(data: bytes) -> bool:
    if not has_marker(data):
        return False
    if data.startswith(_ZIP_SIGNATURE):
        content = read_package_content(data)
    else:
        content = data[: -len(append_marker(b""))] if data.endswith(b" -->\n") else _MARKER.sub(b"", data, 1)
    return build_marker(content).encode() in _read_metadata(data)


def read_package_content(data: bytes) -> bytes:
    """The parts of a DOCX or XLSX file that the digest in its marker covers."""
    with zipfile.ZipFile(io.BytesIO(data)) as package:
        names = [name for name in sorted(package.namelist()) if name.startswith(_CONTENT_PARTS)]
        return b"".join(map(package.read, names))


def _read_metadata(data: bytes) -> bytes:
    """The bytes that may hold the marker."""
    if data.startswith(_ZIP_SIGNATURE):
        with suppress(KeyError, zipfile.BadZipFile), zipfile.ZipFile(io.BytesIO(data)) as package:
            return package.read("docProps/core.xml")
    return data
