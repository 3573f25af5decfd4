"""The ASGI application: its routes, static files and error pages."""

from pathlib import Path

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from ...report.html import TEMPLATE_DIRECTORY
from ...state.errors import FolkmootError, Refused
from .context import AppContext
from .rendering import render_error
from .routes import history, jobs, proofs, requests, sources, threads
from .security import Credentials, SecurityMiddleware


def create_app(context: AppContext, credentials: Credentials) -> ASGIApp:
    routes = [
        *(route for module in (requests, threads, jobs, proofs, history, sources) for route in module.ROUTES),
        Route("/static/theme.css", lambda _: FileResponse(TEMPLATE_DIRECTORY / "report.theme.css")),
        Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
    ]
    handlers = dict.fromkeys([FolkmootError, HTTPException, ClientDisconnect, Exception], _handle_error)
    app = Starlette(routes=routes, exception_handlers=handlers)
    app.state.context = context
    # Outside Starlette's own middleware, so that the page for an unexpected error has the security headers too.
    return SecurityMiddleware(app, credentials, render_error)


def _handle_error(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return render_error(request, error.detail, error.status_code)
    if isinstance(error, FolkmootError):
        return render_error(request, str(error), 400 if isinstance(error, Refused) else 503)
    return render_error(
        request, f"Folkmoot failed unexpectedly ({type(error).__name__}). The terminal has the details.", 500
    )
