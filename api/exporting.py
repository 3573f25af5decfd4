"""Writes a thread to a file."""

import os
import tempfile
from contextlib import closing
from pathlib import Path

from ..config.paths import get_data_directory
from ..ingestion.output_marker import append_marker, is_unmodified_output
from ..state import limits
from ..state.errors import OutsideFault, Refused
from ..state.results import RunResult
from ..state.run_config import is_url
from ..store.database import SqliteDatabase
from ..store.threads import ThreadRepository
from .history import is_stored_result, list_thread_sources, show, trace

FORMATS = (".md", ".markdown", ".txt", ".html", ".htm", ".docx")
GRID_FORMATS = (".csv", ".xlsx")


def resolve_output_path(file: str | Path, sources: list[str], is_grid: bool = False) -> Path:
    """Resolves `file`, and refuses it if it cannot be written or if writing it would destroy one of `sources`."""
    path = Path(file).expanduser().resolve()
    if path.suffix.lower() not in FORMATS + GRID_FORMATS * is_grid:
        raise Refused(f"{file} must end in {'.csv, .xlsx, ' * is_grid}.md, .html or .docx.")
    if path.is_dir() or not os.access(path.parent, os.W_OK):
        raise Refused(f"{file} cannot be written. Check that its folder exists and is writable.")
    if path.exists():
        roots = [Path(source).expanduser() for source in sources if not is_url(source)]
        # Both a link inside a source directory and a link that points into one lead to the user's document.
        link_directory = Path(file).expanduser().parent.resolve()
        ancestors = {*path.parents, link_directory, *link_directory.parents}
        if any(root.exists() and root.samefile(path) for root in roots) or (
            any(root.exists() and root.samefile(ancestor) for root in roots for ancestor in ancestors)
            and not _is_replaceable_output(path)
        ):
            raise Refused(f"{file} is one of the sources, and would be lost. Write the result to another file.")
    return path


def is_extraction(thread: str) -> bool:
    with closing(SqliteDatabase(get_data_directory())) as database:
        threads = ThreadRepository(database)
        stored = threads.get_run(threads.get_thread(thread).id)
    return bool(stored and stored.config.fields)


def _is_replaceable_output(path: Path) -> bool:
    try:
        data = path.read_bytes() if path.stat().st_size <= limits.FILE_BYTES else b""
    except OSError:
        return False
    return is_unmodified_output(data) or (
        bool(data.strip()) and is_stored_result(data.decode(errors="replace").strip())
    )


def export(thread: str, file: str | Path, version: int | None = None) -> Path:
    """The file's ending chooses the format. An existing file is replaced in one step, or not at all."""
    result = show(thread, version)
    rows = result.rows if isinstance(result, RunResult) else []
    path = resolve_output_path(file, list_thread_sources(thread), bool(rows))
    if not result.text:
        raise Refused(f"Thread {thread} has no text yet. Go on with: folkmoot resume {thread}")
    with closing(SqliteDatabase(get_data_directory())) as database:
        stored = ThreadRepository(database).get_run(result.thread_id or "", version)
    assert stored
    events, config = trace(thread, stored.number), stored.config
    questions = [event["analysis"]["question"] for event in events if event["kind"] == "analysis"]
    title = " ".join((questions[-1] if questions else config.previous_request or config.request).split())[:300]
    if path.suffix.lower() in GRID_FORMATS:
        from ..report.spreadsheet import render_csv, render_xlsx

        data = (render_csv if path.suffix.lower() == ".csv" else render_xlsx)(rows, config.sources)
    elif path.suffix.lower() == ".docx":
        from ..report.docx import render_docx

        data = render_docx(title, result.text)
    elif path.suffix.lower() in (".html", ".htm"):
        from ..report.html import render_html

        data = append_marker(render_html(title, result, events, config.sources).encode())
    else:
        data = append_marker(f"{result.text}\n".encode())
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as directory:
            temporary_path = Path(directory, path.name)
            temporary_path.write_bytes(data)
            if path.exists():
                temporary_path.chmod(path.stat().st_mode)
            temporary_path.replace(path)
    except OSError as error:
        raise OutsideFault(
            f"{file} could not be written: {error.strerror}. Try again with: folkmoot export {thread} -o FILE"
        ) from error
    return path
