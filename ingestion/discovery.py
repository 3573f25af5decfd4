"""Lists the files under a source, and what was passed over."""

import mimetypes
import os
import stat
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from ..state import limits
from ..state.errors import Refused
from ..state.text import sanitize_text
from .credentials import has_credential_name
from .readers import READERS

_NOT_DOCUMENTS = frozenset(
    ["node_modules", "__pycache__", "site-packages", "venv", "bower_components", "__MACOSX", "CVS", "vendor.bundle"]
)


@dataclass
class FileListing:
    fingerprints: dict[str, str] = field(default_factory=dict)
    """Path to a value that changes whenever the file does."""
    warnings: list[str] = field(default_factory=list)
    credential_paths: list[str] = field(default_factory=list)
    unread_count: int = 0
    """Files and directories that may hold text and were not listed."""

    def add_unread(self, warning: str, count: int = 1) -> None:
        self.warnings.append(warning)
        self.unread_count += count


def discover_files(roots: list[str], skip: str = "") -> FileListing:
    """`roots` are resolved paths. `skip` is Folkmoot's own folder, which may lie under one."""
    listing, other, link_paths = FileListing(), Counter[str](), list[str]()
    for root in roots:
        if not os.path.isdir(root):
            listing.fingerprints[root] = _compute_fingerprint(os.stat(root))
            continue
        directories = [root]
        while directories:
            directory = directories.pop()
            try:
                entries = list(os.scandir(directory))
            except OSError as error:
                listing.add_unread(f"{directory} was not read: {error.strerror}.")
                continue
            if directory != root and any(entry.name in ("pyvenv.cfg", "conda-meta") for entry in entries):
                continue
            for entry in entries:
                if entry.name.startswith((".", "~$")) or entry.name in _NOT_DOCUMENTS or entry.path == skip:
                    continue
                try:
                    status = entry.stat(follow_symlinks=False)
                except OSError as error:
                    listing.add_unread(f"{entry.path} was not read: {error.strerror}.")
                    continue
                kind = os.path.splitext(entry.name)[1][1:].lower()
                if sanitize_text(entry.name) != entry.name:
                    listing.add_unread(f"{entry.path!a} was not read: rename it in plain characters.")
                elif stat.S_ISDIR(status.st_mode):
                    directories.append(entry.path)
                elif stat.S_ISLNK(status.st_mode):
                    link_paths.append(entry.path)
                elif has_credential_name(entry.path):
                    listing.credential_paths += [entry.path] * (entry.path not in roots)
                elif stat.S_ISREG(status.st_mode) and kind in READERS:
                    listing.fingerprints[entry.path] = _compute_fingerprint(status)
                elif stat.S_ISREG(status.st_mode):
                    other[kind] += 1
            if len(listing.fingerprints) > limits.FILES:
                raise Refused(f"{root} holds more than {limits.FILES:,} files. Name a smaller folder.")
    if other:
        kinds = ", ".join(f"{count} .{kind}" for kind, count in other.most_common())
        document_count = sum(count for kind, count in other.items() if _may_hold_text(kind))
        listing.add_unread(f"Files in formats that Folkmoot cannot read were skipped: {kinds}.", document_count)
    # A link into the sources leads to a file that is listed anyway.
    if links := sorted(p for p in link_paths if not any(map(Path(os.path.realpath(p)).is_relative_to, roots))):
        names = ", ".join(links[:20]) + f" and {len(links) - 20:,} more" * (len(links) > 20)
        listing.add_unread(f"Links are not followed; name their targets as sources: {names}.", len(links))
    return listing


def _may_hold_text(extension: str) -> bool:
    media_type = mimetypes.guess_file_type(f"file.{extension}")[0] or ""
    return not media_type.startswith(("audio/", "video/", "font/", "application/octet-stream"))


def _compute_fingerprint(status: os.stat_result) -> str:
    # The change time catches an edit that restored the size and the modification time.
    return f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
