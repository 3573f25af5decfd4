"""The templates' environment and filters, and the kinds of response."""

import asyncio
import difflib
import hashlib
import json
import re
from collections.abc import AsyncIterator, Callable
from pathlib import Path, PurePath
from typing import Any

from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response, StreamingResponse

from ...report.claim_links import render_linked_claims
from ...report.html import create_environment, render_markdown, shorten_paths, strip_references
from ...report.markdown import escape_markdown, strip_annotations
from ...state.results import CheckResult, ConsultResult, RunResult
from ...state.run_config import is_url
from ...state.text import sanitize_text
from .context import get_context
from .messages import reword_hints
from .uploads import get_upload_directory

type Update = dict[str, str] | str
"""The HTML of each live region by its element id; or, at the end, the address to load."""
_UPDATE_SECONDS = 0.15
_INCOMPLETE_NOTE = re.compile(r"(?m)^> \*\*Note:\*\* Incomplete: .*")


def render_page(template: str, status_code: int = 200, **values: Any) -> HTMLResponse:
    return HTMLResponse(sanitize_text(_TEMPLATES.get_template(template).render(values)), status_code)


def render_macro(template: str, macro: str, *arguments: Any) -> str:
    return getattr(_TEMPLATES.get_template(template).module, macro)(*arguments)


def render_error(request: Request, message: str, status_code: int) -> Response:
    """A page for a navigation, and plain text for the script, which shows it beside the form."""
    if "text/html" in request.headers.get("accept", ""):
        return render_page("error.html", status_code, message=message)
    return PlainTextResponse(sanitize_text(reword_hints(message)), status_code)


def redirect_form(location: str) -> Response:
    """The script loads `location`. A 303 would make its `fetch` render that page a second time."""
    return Response(status_code=204, headers={"Location": location})


def stream_updates(request: Request, get_update: Callable[[], Update]) -> StreamingResponse:
    """Server-sent events: first every region that `get_update` gives, then each as it changes."""

    async def generate_events() -> AsyncIterator[str]:
        sent: dict[str, str] = {}
        while not get_context(request).closing.is_set():
            if isinstance(update := await asyncio.to_thread(get_update), str):
                yield f"event: done\ndata: {json.dumps(update)}\n\n"
                return
            if changes := {region: sanitize_text(html) for region, html in update.items() if sent.get(region) != html}:
                yield f"data: {json.dumps(changes)}\n\n"
            sent = update
            await asyncio.sleep(_UPDATE_SECONDS)

    return StreamingResponse(generate_events(), media_type="text/event-stream")


def compute_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _render_answer(result: RunResult | CheckResult, proof_url: str) -> Markup:
    def link_verdict(index: int, numbers: list[str]) -> str:
        return render_macro("results.html", "link_verdict", result.claims[index], index, numbers, proof_url)

    text = strip_references(result.text, len(result.references))
    # The page gives the stop reason above the answer.
    text = _INCOMPLETE_NOTE.sub("", text)
    return render_linked_claims(
        text,
        result.claims,
        len(result.references),
        link_verdict,
        lambda number: render_macro("results.html", "link_reference", number, proof_url),
    )


def _extract_synthesis(result: ConsultResult) -> str:
    """The text before the first expert's report."""
    return result.text.partition(escape_markdown(f"## {result.experts[0].name} ("))[0] if result.experts else ""


def _diff_words(old_lines: list[str], new_lines: list[str]) -> list[tuple[str, str]]:
    """The removed and added text of each change, in order. Unchanged text is the same in both."""
    old, new = (re.findall(r"\S+|\n", "\n".join(lines)) for lines in (old_lines, new_lines))
    opcodes = difflib.SequenceMatcher(None, old, new).get_opcodes()
    return [(" ".join(old[a:b]), " ".join(new[c:d])) for _, a, b, c, d in opcodes]


def _get_source_name(source: str) -> str:
    if source == str(get_upload_directory()):
        return "Uploaded files"
    return source if is_url(source) else PurePath(source).name or source


_TEMPLATES = create_environment(Path(__file__).with_name("templates"))
_TEMPLATES.filters.update(
    digest=compute_digest,
    markdown=render_markdown,
    reword_hints=reword_hints,
    shorten_paths=shorten_paths,
    source_name=_get_source_name,
    strip_annotations=strip_annotations,
    thousands="{:,}".format,
)
_TEMPLATES.globals.update(
    diff_words=_diff_words,
    extract_synthesis=_extract_synthesis,
    render_answer=_render_answer,
    reword_hints=reword_hints,
)
