"""A thread as one HTML file that loads nothing and runs no script. Of the sources it holds only the cited quotes."""

import re
from collections.abc import Callable
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from ..state.base import JsonObject
from ..state.results import ConsultResult, RunResult
from .diagnosis import describe_event, format_call_cost
from .markdown import SOURCES, shorten_path
from .markup import create_markdown_parser

TEMPLATE_DIRECTORY = Path(__file__).with_name("templates")


def create_environment(*directories: Path) -> Environment:
    """Finds templates in `directories`, and the export's own, which the web app shares."""
    loader = FileSystemLoader([*directories, TEMPLATE_DIRECTORY])
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.globals.update(describe_event=describe_event, format_call_cost=format_call_cost)
    environment.filters.update(shorten_path=shorten_path)
    return environment


def render_html(title: str, result: RunResult | ConsultResult, events: list[JsonObject], roots: list[str]) -> str:
    """`events` is the run's trace. Paths are shown relative to `roots`."""
    references, claims = (result.references, result.claims) if isinstance(result, RunResult) else ([], [])
    body = render_markdown(
        strip_references(result.text, len(references)),
        len(references),
        '<button popovertarget="quote-{0}">[{0}]</button>'.format,
        has_table=isinstance(result, RunResult) and bool(result.rows),
    )
    return (
        create_environment()
        .get_template("report.html")
        .render(
            title=title,
            status=result.status,
            body=Markup(re.sub(r"<strong>(\[(unsupported|unchecked)\])", r'<strong class="\2">\1', body)),
            references=references,
            claims=claims,
            experts=[expert for event in events if event["kind"] == "consultation" for expert in event["experts"]],
            warnings=[shorten_paths(warning, roots) for warning in result.warnings],
            calls=[event for event in events if event["kind"] == "call"],
            roots=roots,
        )
    )


def strip_references(text: str, reference_count: int) -> str:
    """A result's `text` without the list of its `reference_count` sources."""
    return text.rpartition(SOURCES)[0] if reference_count else text


def render_markdown(
    markdown: str, reference_count: int = 0, render_reference: Callable[[int], str] = str, has_table: bool = False
) -> Markup:
    """Outside code, each [n] up to `reference_count` is replaced by the HTML that `render_reference` gives for n."""

    def replace_reference(match: re.Match[str]) -> str:
        return render_reference(int(match[1])) if match[1] and 0 < int(match[1]) <= reference_count else match[0]

    # Only a table that code wrote is parsed as one: in any other, a verdict after a row's last cell would be dropped.
    html = create_markdown_parser().enable(["table"] * has_table).render(markdown)
    return Markup(re.sub(r"(?s)<code.*?</code>|\[([0-9]{1,6})\]", replace_reference, html))


def shorten_paths(text: str, roots: list[str]) -> str:
    for root in roots:
        text = text.replace(root, shorten_path(root, roots))
    return text
