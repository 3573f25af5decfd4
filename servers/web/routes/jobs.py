"""Follows a job, stops it and answers its questions. A job that has a thread is shown on the thread's page."""

import asyncio
import time

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from ....state.errors import Refused
from ..context import AppContext, get_context
from ..forms import TextForm, read_form
from ..jobs import Job, Operation
from ..progress import RunProgress
from ..rendering import Update, redirect_form, render_macro, render_page, stream_updates

_START_SECONDS = 1.0


async def submit_job(request: Request, title: str, sources: list[str], operation: Operation) -> Response:
    """Starts a job and waits briefly, so that a refusal appears beside the form, which still has the user's text."""
    job, deadline = get_context(request).jobs.start_job(title, sources, operation), time.monotonic() + _START_SECONDS
    while not (job.thread_id or job.finished.is_set() or job.questions) and time.monotonic() < deadline:
        await asyncio.sleep(0.02)
    if job.error:
        raise Refused(job.error)
    return redirect_form(_get_job_url(job))


def render_consent(context: AppContext) -> dict[str, str]:
    """Every job's questions, since one job may be waiting for a download that another asked about."""
    questions = [(job.id, question) for job in context.jobs.list_jobs() for question in list(job.questions)]
    return {"consent": render_macro("live.html", "render_consent", questions)}


def render_progress(progress: RunProgress, sources: list[str], activity: str = "Working") -> dict[str, str]:
    return {
        "status": render_macro(
            "live.html", "render_status", progress, activity, int(time.time() - progress.started_at)
        ),
        "evidence": render_macro("live.html", "render_evidence", progress.list_best_evidence(), sources),
        "steps": render_macro("live.html", "render_steps", progress),
        "draft": render_macro("live.html", "render_drafts", progress.split_drafts()),
    }


def render_job_progress(context: AppContext, job: Job) -> dict[str, str]:
    with job.progress_lock:
        activity = "Stopping" if job.is_stopped else "Waiting for your answer" if job.questions else "Working"
        return render_consent(context) | render_progress(job.progress, job.sources, activity)


def get_job(request: Request) -> Job:
    if job := get_context(request).jobs.find_job(request.path_params["job"]):
        return job
    raise HTTPException(404, "This result is no longer kept. Fact-checks and plans last until Folkmoot is restarted.")


def show_job(request: Request) -> Response:
    job = get_job(request)
    return RedirectResponse(_get_job_url(job), 303) if job.thread_id else render_page("job.html", job=job)


def stream_job(request: Request) -> Response:
    job = get_job(request)

    def get_update() -> Update:
        is_over = job.thread_id or job.finished.is_set()
        return _get_job_url(job) if is_over else render_job_progress(get_context(request), job)

    return stream_updates(request, get_update)


def stop_job(request: Request) -> Response:
    get_job(request).stop()
    return Response(status_code=204)


async def answer_question(request: Request) -> Response:
    form = await read_form(request, TextForm)
    get_job(request).answer_question(form.text, form.is_allowed)
    return Response(status_code=204)


def _get_job_url(job: Job) -> str:
    return f"/threads/{job.thread_id}" if job.thread_id else f"/jobs/{job.id}"


ROUTES = [
    Route("/jobs/{job}", show_job),
    Route("/jobs/{job}/events", stream_job),
    Route("/jobs/{job}/stop", stop_job, methods=["POST"]),
    Route("/jobs/{job}/consent", answer_question, methods=["POST"]),
]
