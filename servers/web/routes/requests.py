"""The forms that start work: a question or follow-up, a fact-check, an extraction and a consultation."""

import asyncio

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from ....api.documents import acheck
from ....api.extracting import aextract
from ....api.history import describe_thread, threads
from ....api.models import list_model_names
from ....api.running import aconsult, arun
from ....config.profiles import load_profiles
from ....state.text import require_text
from ..context import get_context
from ..forms import RequestForm, parse_field_lines, read_form
from ..preview import add_evidence_preview
from ..rendering import render_page
from .jobs import submit_job

_RECENT_THREAD_COUNT = 5


def show_form(request: Request) -> Response:
    context, name = get_context(request), request.url.path.strip("/") or "ask"
    return render_page(
        f"{name}.html",
        sources=context.sources.list_sources(),
        settings=context.settings,
        threads=threads(limit=_RECENT_THREAD_COUNT) if name == "ask" else [],
        profiles=load_profiles(context.settings.agents.dir)[0] if name == "consult" else [],
    )


async def list_models(request: Request) -> Response:
    return JSONResponse(await list_model_names(get_context(request).jobs.config))


async def start_run(request: Request) -> Response:
    form, thread = await _read_request(request, "request"), request.path_params.get("thread")
    thread_id = thread and (await asyncio.to_thread(describe_thread, thread)).thread_id
    arguments = form.model_dump(include={"model", "max_tokens", "review", "review_outline"}) | {"thread": thread_id}
    operation = add_evidence_preview(
        lambda options: arun(form.text, form.sources, **arguments, **options), form.text, form.sources
    )
    return await submit_job(request, form.text, form.sources, operation)


async def start_check(request: Request) -> Response:
    form = await _read_request(request, "text")
    return await submit_job(
        request, "Fact-check", form.sources, lambda options: acheck(form.text, form.sources, **options)
    )


async def start_extraction(request: Request) -> Response:
    form = await _read_request(request, "list of fields")
    fields, arguments = parse_field_lines(form.text), form.model_dump(include={"model", "max_tokens"})
    return await submit_job(
        request, "Extract", form.sources, lambda options: aextract(fields, form.sources, **arguments, **options)
    )


async def start_consultation(request: Request) -> Response:
    form = await _read_request(request, "objective")
    arguments = form.model_dump(include={"model", "max_tokens", "strategy", "experts", "dry_run"})
    return await submit_job(
        request, form.text, form.sources, lambda options: aconsult(form.text, form.sources, **arguments, **options)
    )


async def _read_request(request: Request, label: str) -> RequestForm:
    """`label` names the form's text in an error."""
    form = await read_form(request, RequestForm)
    require_text(form.text, label)
    get_context(request).sources.require_sources(form.sources)
    return form


ROUTES = [
    *(Route(path, show_form) for path in ("/", "/check", "/extract", "/consult")),
    Route("/models", list_models),
    Route("/threads", start_run, methods=["POST"]),
    Route("/threads/{thread}/follow-up", start_run, methods=["POST"]),
    Route("/check", start_check, methods=["POST"]),
    Route("/extract", start_extraction, methods=["POST"]),
    Route("/consult", start_consultation, methods=["POST"]),
]
