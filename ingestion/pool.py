"""Reads files on every core, in processes of their own, so that a crashing or slow file costs only itself."""

import gc
import os
import pickle
import queue
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import batched
from typing import TYPE_CHECKING

from ..state import limits
from ..state.documents import OCR_UNAVAILABLE, Document, ParseWarning
from .readers import READERS, build_failed_document, get_extension, read_bytes, read_file
from .tesseract import Tesseract

if TYPE_CHECKING:
    from .ocr import OcrEngine

Item = str | tuple[bytes, str]
"""A path, or fetched bytes and their kind."""

_INLINE_FILES, _INLINE_BYTES, _BATCH = 300, 300_000, 256
_INLINE_READERS = ("text.", "markdown.", "delimited.")


def read_documents(items: list[Item], ocr: OcrEngine | None = None) -> Iterator[Document]:
    """Yields a document for each of `items`, in order. `ocr` is asked for Tesseract when the first scan is met."""
    if len(items) <= _INLINE_FILES and all(map(_is_small_text, items)):
        yield from (read_file(item) for item in items if isinstance(item, str))
        return
    readers = [_Reader() for _ in range(min(os.cpu_count() or 1, 8))]
    idle = queue.LifoQueue[_Reader]()
    for reader in readers:
        idle.put(reader)
    executable = ocr.find_executable() if ocr else None

    def read_item(item: Item) -> Document:
        reader = idle.get()
        try:
            return reader.read_item(item, executable)
        finally:
            idle.put(reader)

    threads = ThreadPoolExecutor(len(readers))
    try:
        for batch in batched(items, _BATCH, strict=False):
            futures = deque(threads.submit(read_item, item) for item in batch)
            for item in batch:
                document = futures.popleft().result()
                if ocr and any(problem.code == OCR_UNAVAILABLE for problem in document.problems):
                    # Consent is asked on the caller's thread, where Ctrl-C can interrupt the prompt.
                    if executable := ocr.ensure_executable():
                        document = read_item(item)
                    elif ocr.failure:
                        document.problems.append(ParseWarning("notice", f"Tesseract is missing, and {ocr.failure}"))
                yield document
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        for reader in readers:
            reader.close()


def _is_small_text(item: Item) -> bool:
    if not isinstance(item, str) or not READERS.get(get_extension(item), "").startswith(_INLINE_READERS):
        return False
    return not os.path.exists(item) or os.path.getsize(item) < _INLINE_BYTES


class _Reader:
    """multiprocessing would import the user's main script again, and its pools die with one worker."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def read_item(self, item: Item, tesseract_executable: str | None) -> Document:
        process = self._process = self._process or subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        start_time = time.monotonic()
        try:
            request = pickle.dumps((item, tesseract_executable))
            while True:
                start_time = time.monotonic()
                # None reports progress with OCR, which starts the timeout again.
                if (document := _exchange_message(process, request)) is not None:
                    return document
                request = b""
        except EOFError, OSError, ValueError, pickle.UnpicklingError:
            self.close()
            if time.monotonic() - start_time >= limits.READ_SECONDS:
                return build_failed_document("timeout", f"reading it took more than {limits.READ_SECONDS} s")
            return build_failed_document("unreadable", "its reader crashed or was killed")

    def close(self) -> None:
        process, self._process = self._process, None
        if process:
            process.kill()
            process.wait()


def _exchange_message(process: subprocess.Popen[bytes], request: bytes) -> Document | None:
    """Sends `request` and returns the next reply. Kills `process` after `limits.READ_SECONDS`."""
    assert process.stdin and process.stdout
    timer = threading.Timer(limits.READ_SECONDS, process.kill)
    timer.daemon = True
    timer.start()
    try:
        process.stdin.write(request)
        process.stdin.flush()
        return pickle.load(process.stdout)
    finally:
        timer.cancel()


def _serve_requests() -> None:
    """Ends with EOFError when the parent process does."""
    # Readers allocate many small objects and few cycles, so frequent collections only cost time.
    gc.set_threshold(200_000)
    replies, sys.stdout = sys.stdout.buffer, sys.stderr

    def send_reply(document: Document | None = None) -> None:
        pickle.dump(document, replies)
        replies.flush()

    while True:
        item, executable = pickle.load(sys.stdin.buffer)
        tesseract = Tesseract(executable, send_reply) if executable else None
        send_reply(read_file(item, tesseract) if isinstance(item, str) else read_bytes(item[0], item[1], tesseract))


if __name__ == "__main__":
    _serve_requests()
