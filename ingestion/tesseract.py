"""Runs the Tesseract program on one image."""

import os
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from ..state import limits
from ..state.documents import DocumentParseError

_IMAGE_SIGNATURES = (b"\x89PNG", b"\xff\xd8\xff", b"II*\0", b"MM\0*", b"GIF8", b"BM", b"P5\n")
_RELIABLE_CONFIDENCE = 70


class OcrWord(NamedTuple):
    text: str
    left: int
    top: int
    right: int
    bottom: int
    confidence: float
    """From 0 to 100."""


class OcrPage(NamedTuple):
    width: int
    height: int
    lines: list[list[OcrWord]]
    quarter_turns: int = 0
    """Clockwise turns from these coordinates, in which the text is upright, to those of the image."""


def is_supported_image(data: bytes) -> bool:
    return data.startswith(_IMAGE_SIGNATURES) or (data[:4], data[8:12]) == (b"RIFF", b"WEBP")


@dataclass(frozen=True)
class Tesseract:
    executable: str
    report_progress: Callable[[], None] = lambda: None
    """Called before each run, so that the timeout for reading a file starts again."""

    def recognize_image(self, image: bytes) -> list[OcrPage]:
        """One page for each frame of `image`."""
        # Tesseract takes any other input for a list of paths and URLs to open.
        if not is_supported_image(image):
            raise DocumentParseError("corrupt", "it is not a PNG, JPEG, TIFF, GIF, BMP or WebP image")
        pages = self._run_program(image, "3")
        if 0 < (confidence := _compute_confidence(pages)) < _RELIABLE_CONFIDENCE:
            # Mode 1 also detects a rotated page, at about twice the cost.
            rotated = self._run_program(image, "1")
            return rotated if _compute_confidence(rotated) > confidence else pages
        return pages

    def _run_program(self, image: bytes, segmentation_mode: str) -> list[OcrPage]:
        self.report_progress()
        languages = os.environ.get("FOLKMOOT_OCR_LANGUAGES") or "eng"
        options = ["-l", languages, "--psm", segmentation_mode, "-c", "tessedit_create_tsv=1"]
        try:
            result = subprocess.run(
                [self.executable, "stdin", "stdout", *options],
                input=image,
                capture_output=True,
                timeout=limits.OCR_PAGE_SECONDS,
                # The pool already runs one reader on each core.
                env={**os.environ, "OMP_THREAD_LIMIT": "1"},
            )
        except subprocess.TimeoutExpired:
            raise DocumentParseError(
                "timeout", f"OCR of one image took more than {limits.OCR_PAGE_SECONDS} s"
            ) from None
        except OSError as error:
            raise DocumentParseError("unreadable", f"Tesseract could not start: {error.strerror}") from error
        if b"Failed loading language" in result.stderr:
            raise DocumentParseError("unreadable", f"Tesseract lacks data for FOLKMOOT_OCR_LANGUAGES={languages}")
        pages = _parse_tsv(result.stdout.decode(errors="replace"))
        if result.returncode or not pages:
            raise DocumentParseError("corrupt", "Tesseract could not decode an image in it")
        return pages


def _parse_tsv(output: str) -> list[OcrPage]:
    pages: list[OcrPage] = []
    for fields in (line.split("\t") for line in output.splitlines()):
        if len(fields) < 12 or not fields[0].isdigit():
            continue
        level, (left, top, width, height), text = fields[0], map(int, fields[6:10]), fields[11].strip()
        if level == "1":
            pages.append(OcrPage(width, height, []))
        elif level == "4":
            pages[-1].lines.append([])
        elif level == "5" and text:
            pages[-1].lines[-1].append(OcrWord(text, left, top, left + width, top + height, float(fields[10])))
    return [_turn_upright(page) for page in pages]


def _turn_upright(page: OcrPage) -> OcrPage:
    """Tesseract reports the words of a rotated page in reading order, but in the coordinates of the image."""
    steps = [(line[-1].left - line[0].left, line[-1].top - line[0].top) for line in page.lines if len(line) > 1]
    across, down = sum(x for x, _ in steps), sum(y for _, y in steps)
    is_right_to_left = any("\u0590" <= word.text[0] <= "\u08ff" for line in page.lines for word in line)
    turns = (1 if down > 0 else 3) if abs(down) > abs(across) else 2 * (across < 0 and not is_right_to_left)
    for _ in range(turns):
        lines = [
            [OcrWord(w.text, w.top, page.width - w.right, w.bottom, page.width - w.left, w.confidence) for w in line]
            for line in page.lines
        ]
        page = OcrPage(page.height, page.width, lines, turns)
    return page


def _compute_confidence(pages: list[OcrPage]) -> float:
    return fmean([word.confidence for page in pages for line in page.lines for word in line] or [0])
