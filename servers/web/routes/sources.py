"""Adds, lists and removes sources, and follows their indexing."""

import asyncio

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from ....api.indexes import list_indexed_files
from ....state import limits
from ....state.text import require_text
from ..context import get_context
from ..forms import TextForm, read_form, read_query, stream_body
from ..rendering import Update, redirect_form, render_macro, render_page, stream_updates
from ..uploads import get_upload_directory, save_upload
from .jobs import render_consent

_PAGE_SIZE = 100


def show_sources(request: Request) -> Response:
    jobs = get_context(request).sources.list_index_jobs()
    is_indexing = not all(job.finished.is_set() for job in jobs.values())
    return render_page(
        "sources.html",
        jobs=jobs,
        is_indexing=is_indexing,
        upload_directory=str(get_upload_directory()),
        max_file_bytes=limits.FILE_BYTES,
    )


def stream_sources(request: Request) -> Response:
    context = get_context(request)

    def get_update() -> Update:
        jobs = context.sources.list_index_jobs()
        is_indexing = not all(job.finished.is_set() for job in jobs.values())
        regions = {f"index-{job.id}": render_macro("live.html", "render_index", job) for job in jobs.values()}
        # The last update is sent before the stream ends with no address, so that a half-typed path is kept.
        if not is_indexing and regions == previous_regions:
            return ""
        previous_regions.clear()
        previous_regions.update(regions)
        return render_consent(context) | regions

    previous_regions: dict[str, str] = {}
    return stream_updates(request, get_update)


def show_files(request: Request) -> Response:
    query = read_query(request)
    (source,) = get_context(request).sources.require_sources([query.source])
    files = [file for file in list_indexed_files(source) if query.query.casefold() in file.source.casefold()]
    return render_page(
        "files.html",
        query=query,
        files=files[query.offset :][: _PAGE_SIZE + 1],
        page_size=_PAGE_SIZE,
        is_upload=source == str(get_upload_directory()),
    )


async def add_source(request: Request) -> Response:
    location = require_text((await read_form(request, TextForm)).text, "path")
    await asyncio.to_thread(get_context(request).sources.add_source, location)
    return redirect_form("/sources")


async def upload_file(request: Request) -> Response:
    name = request.query_params.get("name", "")
    await save_upload(name, stream_body(request, limits.FILE_BYTES, name))
    await asyncio.to_thread(get_context(request).sources.index_source, str(get_upload_directory()))
    return redirect_form("/sources")


async def remove_source(request: Request) -> Response:
    await asyncio.to_thread(get_context(request).sources.remove_source, (await read_form(request, TextForm)).text)
    return redirect_form("/sources")


def refresh_sources(request: Request) -> Response:
    get_context(request).sources.index_all()
    return redirect_form("/sources")


ROUTES = [
    Route("/sources", show_sources),
    Route("/sources", add_source, methods=["POST"]),
    Route("/sources/events", stream_sources),
    Route("/sources/files", show_files),
    Route("/sources/upload", upload_file, methods=["POST"]),
    Route("/sources/remove", remove_source, methods=["POST"]),
    Route("/sources/refresh", refresh_sources, methods=["POST"]),
]
