"""Shows a claim with its sources. The client names a claim of a stored result, and never a file."""

import time
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from ....api.history import load_runs
from ....api.proof import locate_citations
from ..forms import read_query
from ..rendering import render_page
from .jobs import get_job

_MAX_LOCATED = 8
"""A claim's further citations are only quoted."""


def show_thread_proof(request: Request) -> Response:
    (run,) = load_runs(request.path_params["thread"], read_query(request).run)
    return _render_proof(request, run.result, run.config.sources, run.events[0]["at"] if run.events else time.time())


def show_job_proof(request: Request) -> Response:
    job = get_job(request)
    return _render_proof(request, job.result, job.sources, job.progress.started_at)


def _render_proof(request: Request, result: Any, sources: list[str], cited_at: float) -> Response:
    query, doubt = read_query(request), None
    try:
        if query.row is not None:
            cell = list(result.rows[query.row].cells.values())[query.field]
            claims, doubt = cell.claims, cell.stop_reason
        else:
            claims = [] if query.claim is None else [result.claims[query.claim]]
        subjects = [(claim, claim.citations) for claim in claims] or [(None, [result.references[query.reference - 1]])]
    except (AttributeError, IndexError) as error:
        raise HTTPException(404, "This sentence is no longer in the result. Reload the page.") from error
    sections = [
        (
            claim,
            locate_citations(citations[:_MAX_LOCATED], claim.text if claim else "", cited_at),
            citations[_MAX_LOCATED:],
        )
        for claim, citations in subjects
    ]
    return render_page("proof.html", sections=sections, doubt=doubt, roots=sources)


ROUTES = [Route("/threads/{thread}/proof", show_thread_proof), Route("/jobs/{job}/proof", show_job_proof)]
