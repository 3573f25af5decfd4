"""A thread's page, its live updates, and the decisions on it."""

import asyncio

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from ....api import review
from ....api.history import describe_thread, load_runs
from ....api.resuming import aresume
from ....state.errors import Refused
from ..context import get_context
from ..forms import ResumeForm, read_form, read_query
from ..progress import RunProgress
from ..rendering import Update, compute_digest, render_page, stream_updates
from .jobs import render_job_progress, render_progress, submit_job

RUNS_PER_PAGE = 10


def show_thread(request: Request) -> Response:
    context, query = get_context(request), read_query(request)
    thread = describe_thread(request.path_params["thread"])
    # The job is inspected before the runs are loaded, so that one that ends meanwhile is still followed.
    job = context.jobs.find_thread_job(thread.thread_id)
    active_job = job if job and not job.finished.is_set() else None
    runs = load_runs(thread.thread_id, query.run, RUNS_PER_PAGE)
    outline, revised_outline, feedback_error = review.get_paused_outline(runs[-1]), [], ""
    if outline and query.feedback:
        try:
            revised_outline = review.revise_outline(outline, query.feedback)
        except Refused as refusal:
            feedback_error = str(refusal)
    return render_page(
        "thread.html",
        thread=thread,
        runs=runs,
        query=query,
        active_job=active_job,
        job_error=job.error if job else "",
        outline=outline,
        revised_outline=revised_outline,
        feedback_error=feedback_error,
        previous_draft=review.get_previous_draft(runs[-1]) if thread.status == "awaiting_approval" else [],
        sources=[source for source in context.sources.list_sources() if source not in runs[-1].config.sources],
        settings=context.settings,
    )


def stream_thread(request: Request) -> Response:
    context, thread_id = get_context(request), describe_thread(request.path_params["thread"]).thread_id

    def get_update() -> Update:
        if (job := context.jobs.find_thread_job(thread_id)) and not job.finished.is_set():
            return render_job_progress(context, job)
        (run,) = load_runs(thread_id)
        if run.result.status != "running":
            return f"/threads/{thread_id}"
        # Another process runs it, so the ledger is all that there is to show.
        progress = RunProgress(started_at=run.events[0]["at"]) if run.events else RunProgress()
        progress.apply_stored_events(run.events, run.token_cap)
        return render_progress(progress, run.config.sources)

    return stream_updates(request, get_update)


async def resume_thread(request: Request) -> Response:
    form = await read_form(request, ResumeForm)
    (run,) = await asyncio.to_thread(load_runs, request.path_params["thread"])
    if form.decision and form.digest != compute_digest(run.result.text):
        raise Refused("The draft has changed since this page was loaded. Reload it to see the current one.")
    arguments, thread_id = form.model_dump(include={"model", "max_tokens"}), run.result.thread_id or ""
    if form.decision:
        arguments[form.decision] = form.text if form.decision in ("revise", "edit") else True
    return await submit_job(
        request, run.config.request, run.config.sources, lambda options: aresume(thread_id, **arguments, **options)
    )


ROUTES = [
    Route("/threads/{thread}", show_thread),
    Route("/threads/{thread}/events", stream_thread),
    Route("/threads/{thread}/resume", resume_thread, methods=["POST"]),
]
