"""Searches, renames, deletes and exports threads, and shows their traces."""

import asyncio
import tempfile
from pathlib import Path

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from .... import api
from ....api.exporting import FORMATS, GRID_FORMATS
from ....api.history import describe_thread, load_runs
from ....report.diagnosis import find_failure_modes
from ....state.errors import Refused
from ..context import get_context
from ..forms import TextForm, read_form, read_query
from ..rendering import redirect_form, render_page
from .threads import RUNS_PER_PAGE

_PAGE_SIZE = 50


def show_history(request: Request) -> Response:
    query = read_query(request)
    threads = api.threads(query.query, offset=query.offset, limit=_PAGE_SIZE + 1)
    return render_page("history.html", query=query, threads=threads, page_size=_PAGE_SIZE)


def show_trace(request: Request) -> Response:
    thread = describe_thread(request.path_params["thread"])
    runs = load_runs(thread.thread_id, read_query(request).run, RUNS_PER_PAGE)
    return render_page("trace.html", thread=thread, runs=runs, find_failure_modes=find_failure_modes)


async def rename_thread(request: Request) -> Response:
    await asyncio.to_thread(api.rename, request.path_params["thread"], (await read_form(request, TextForm)).text)
    return redirect_form(request.url.path.removesuffix("/rename"))


def delete_thread(request: Request) -> Response:
    api.delete(request.path_params["thread"])
    # Deleting a thread erases the index of its sources, which the proofs of other threads need.
    get_context(request).sources.index_all()
    return redirect_form("/history")


def export_thread(request: Request) -> Response:
    query, thread_id = read_query(request), describe_thread(request.path_params["thread"]).thread_id
    if f".{query.format}" not in FORMATS + GRID_FORMATS:
        raise Refused(f"A thread cannot be exported as {query.format!r}.")
    name = f"folkmoot-{thread_id[:8]}.{query.format}"
    with tempfile.TemporaryDirectory() as directory:
        content = api.export(thread_id, Path(directory, name), query.run).read_bytes()
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(content, headers=headers, media_type="application/octet-stream")


ROUTES = [
    Route("/history", show_history),
    Route("/threads/{thread}/trace", show_trace),
    Route("/threads/{thread}/export", export_thread),
    Route("/threads/{thread}/rename", rename_thread, methods=["POST"]),
    Route("/threads/{thread}/delete", delete_thread, methods=["POST"]),
]
