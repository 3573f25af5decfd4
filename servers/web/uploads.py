"""Stores dropped files in one directory, so that they are read under the same rules as any directory's files."""

import asyncio
import filecmp
import tempfile
from collections.abc import AsyncIterator
from itertools import count
from pathlib import Path

from ...config.paths import get_data_directory
from ...ingestion.credentials import has_credential_name
from ...ingestion.readers import READERS, get_extension
from ...state import limits
from ...state.errors import Refused
from ...state.text import sanitize_text
from ...store.database import build_storage_error

_MAX_NAME_BYTES = 200


def get_upload_directory() -> Path:
    return get_data_directory() / "uploads"


def list_uploads() -> list[str]:
    return sorted(path.name for path in get_upload_directory().glob("[!.]*"))


async def save_upload(name: str, chunks: AsyncIterator[bytes]) -> None:
    """Never replaces a file: different content under a taken `name` gets a numbered one."""
    _validate_name(name)
    if len(list_uploads()) >= limits.FILES:
        raise Refused(f"There are already {limits.FILES:,} uploaded files. Remove some first.")
    directory = get_upload_directory()
    try:
        directory.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        directory.mkdir(mode=0o700, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=directory, prefix=".", delete_on_close=False) as file:
            async for chunk in chunks:
                file.write(chunk)
            file.close()
            await asyncio.to_thread(_move_into_place, Path(file.name), directory / name)
    except OSError as error:
        raise build_storage_error(error, directory) from error


def _move_into_place(temporary_path: Path, requested_path: Path) -> None:
    for number in count(1):
        path = requested_path.with_stem(f"{requested_path.stem} ({number})") if number > 1 else requested_path
        if not path.exists():
            temporary_path.rename(path)
            return
        if filecmp.cmp(temporary_path, path, shallow=False):
            return


def _validate_name(name: str) -> None:
    if not name or sanitize_text(name) != name or len(name.encode()) > _MAX_NAME_BYTES or set(name) & set("/\\:\n\t"):
        raise Refused(f"The file name {name[:80]!a} cannot be used. Rename the file in plain characters.")
    if name.startswith((".", "~$")) or has_credential_name(name):
        raise Refused(f"{name} was not added: hidden files, private keys and credential files are not read.")
    if (extension := get_extension(name)) not in READERS:
        raise Refused(f"{name} was not added: .{extension} files cannot be read. Save it as PDF, DOCX or text.")
