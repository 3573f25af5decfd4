"""Finds Tesseract, or fetches it from conda-forge with the user's consent."""

import asyncio
import os
import shutil
import sys
import threading
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from filelock import FileLock

_CONSENT_PROMPT = "Scans need Tesseract for OCR. Download conda-forge's build (about 200 MB; 500 MB on disk)?"


class OcrEngine:
    def __init__(self, data_directory: Path, confirm_download: Callable[[str], bool]) -> None:
        self._data_directory, self._confirm_download = data_directory, confirm_download
        self._install_directory = data_directory / "tesseract"
        self._lock = threading.Lock()
        self._has_asked = False
        self.failure = ""
        """Why `ensure_executable` could not fetch Tesseract."""

    def find_executable(self) -> str | None:
        """The installed or previously fetched program. Never asks or downloads."""
        directories = os.pathsep.join(str(self._install_directory / name) for name in ("bin", "Library/bin"))
        is_fetched = (self._install_directory / "installed").exists()
        return shutil.which("tesseract") or (shutil.which("tesseract", path=directories) if is_fetched else None)

    def ensure_executable(self) -> str | None:
        """Like `find_executable`, but offers the download, at most once for this engine."""
        with self._lock:
            if not self.find_executable() and not self._has_asked:
                self._has_asked = True
                if not find_spec("rattler"):
                    self.failure = 'fetching it needs an extra; in a clone of Folkmoot: pip install ".[ocr]"'
                elif self._confirm_download(_CONSENT_PROMPT):
                    self._install_packages()
            return self.find_executable()

    def _install_packages(self) -> None:
        import rattler

        async def install_tesseract() -> None:
            platform = rattler.VirtualPackage.detect()
            records = await rattler.solve(["conda-forge"], ["tesseract >=5"], virtual_packages=platform)
            await rattler.install(records, self._install_directory, show_progress=sys.stderr.isatty())

        try:
            with FileLock(self._data_directory / "locks" / "install-tesseract"):
                asyncio.run(install_tesseract())
                # Written last, so that an interrupted install is repeated instead of being used.
                (self._install_directory / "installed").touch()
        except Exception as error:  # rattler's errors share no base class.
            self.failure = f"it could not be fetched from conda-forge: {error}"
