"""Reading and printing that the commands share. Standard output gets the result alone."""

import json
import os
import sys
import textwrap
from contextlib import nullcontext
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TextIO

from ..state import limits
from ..state.errors import Refused
from ..state.text import sanitize_text

EXIT_CODES = {"complete": 0, "failed": 1, "partial": 3, "no_evidence": 3, "rejected": 3, "awaiting_approval": 4}


def print_stdout(text: str) -> None:
    print(_wrap_for_terminal(text, sys.stdout))


def print_stderr(text: str) -> None:
    print(_wrap_for_terminal(text, sys.stderr), file=sys.stderr, flush=True)


def _wrap_for_terminal(text: str, stream: TextIO) -> str:
    """On a terminal, lines break between words. A pipe gets the text as it is."""
    if not stream.isatty() or not (width := os.get_terminal_size(stream.fileno()).columns):
        return sanitize_text(text)
    wrap_options: dict[str, Any] = {"break_long_words": False, "break_on_hyphens": False}
    return "\n".join(textwrap.fill(line, width, **wrap_options) for line in sanitize_text(text).split("\n"))


def print_json(value: Any) -> None:
    print(json.dumps(value))


def print_warnings(warnings: list[str]) -> None:
    for warning in warnings:
        print_stderr(f"warning: {warning}")


def is_interactive() -> bool:
    return not sys.stdin.closed and sys.stdin.isatty() and sys.stderr.isatty()


def prompt_user(question: str) -> str:
    print(question, end=" ", file=sys.stderr, flush=True)
    if not (line := sys.stdin.readline()):
        raise EOFError
    return line.strip()


def read_text(name: str) -> str:
    """A file in any format that can be a source, or standard input for "-"."""
    from ..ingestion.readers import READERS, get_extension, read_file
    from ..ingestion.readers.text import decode_text
    from ..state.documents import DocumentParseError

    try:
        if name != "-" and not READERS.get(get_extension(name), "text.").startswith(("text.", "markdown.")):
            document = read_file(name)
            if problem := next((problem for problem in document.problems if not problem.is_informational), None):
                raise DocumentParseError(problem.code, problem.message)
            return "\n\n".join(block.text for block in document.blocks if block.kind not in ("table", "comment"))
        with nullcontext(sys.stdin.buffer) if name == "-" else Path(name).open("rb") as file:
            data = file.read(limits.TEXT_BYTES + 1)
        if len(data) > limits.TEXT_BYTES:
            raise DocumentParseError("too_large", f"it is larger than {limits.TEXT_BYTES // limits.MB} MB")
        return decode_text(data) if data else ""
    except (OSError, DocumentParseError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise Refused(f"{'Standard input' if name == '-' else name} cannot be read: {cause}.") from error


def require_extra(module: str, extra: str) -> None:
    if not find_spec(module):
        raise Refused(f'This command needs an extra. In a clone of Folkmoot, run: pip install ".[{extra}]"')


def require_port(host: str, port: int, advice: str = "Choose another with --port.") -> None:
    import socket

    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except (OSError, OverflowError) as error:
        raise Refused(f"Port {port} on {host} cannot be used. {advice}") from error
