"""Reads and validates what the pages send."""

from collections.abc import AsyncIterator
from typing import Annotated, Literal, get_origin
from urllib.parse import parse_qs

from pydantic import BaseModel, Field, ValidationError
from starlette.requests import Request

from ...config.yamlfile import format_validation_error
from ...state import limits
from ...state.errors import Refused
from ...state.settings import Strategy

# Percent-encoding triples the size of a text, and the browser may double its line ends.
_MAX_FORM_BYTES = 7 * limits.TEXT_BYTES
Index = Annotated[int, Field(ge=0, le=10**9)]


class ModelForm(BaseModel):
    text: str = ""
    model: str | None = None
    max_tokens: Annotated[int, Field(ge=1, le=10**9)] | None = None


class RequestForm(ModelForm):
    sources: list[str] = []
    review: bool = False
    review_outline: bool = False
    strategy: Strategy = "team"
    experts: list[str] = []
    dry_run: bool = False


class ResumeForm(ModelForm):
    decision: Literal["approve", "revise", "edit", "reject"] | None = None
    digest: str = ""
    """Of the text that the page showed for `decision`."""


class TextForm(BaseModel):
    text: str = ""
    is_allowed: bool = False


class PageQuery(BaseModel):
    query: str = ""
    offset: Index = 0
    source: str = ""
    run: Index | None = None
    claim: Index | None = None
    reference: Annotated[int, Field(ge=1)] = 1
    row: Index | None = None
    field: Index = 0
    feedback: str = ""
    format: str = ""


async def read_form[T: BaseModel](request: Request, form_type: type[T]) -> T:
    body = b"".join([chunk async for chunk in stream_body(request, _MAX_FORM_BYTES, "The form")])
    return _parse_fields(body.decode(errors="replace"), form_type)


def read_query(request: Request) -> PageQuery:
    return _parse_fields(request.url.query, PageQuery)


def parse_field_lines(text: str) -> dict[str, str]:
    """An extraction's questions by name, from lines of "NAME = QUESTION". A question alone is its own name."""
    fields: dict[str, str] = {}
    for line in filter(str.strip, text.splitlines()):
        name, separator, question = map(str.strip, line.partition("="))
        if name in fields:
            raise Refused(f"Two columns are named “{name}”.")
        fields[name] = question if separator else name
    return fields


async def stream_body(request: Request, max_bytes: int, label: str) -> AsyncIterator[bytes]:
    """Refuses a body of more than `max_bytes`, which `label` names in the error."""
    size = 0
    async for chunk in request.stream():
        if max(size := size + len(chunk), int(request.headers.get("content-length", 0))) > max_bytes:
            raise Refused(f"{label} is larger than {max_bytes / limits.MB:g} MB.")
        yield chunk


def _parse_fields[T: BaseModel](encoded: str, form_type: type[T]) -> T:
    """An empty field counts as absent."""
    fields = {
        name: values if get_origin(field.annotation) is list else values[-1].replace("\r\n", "\n")
        for name, values in parse_qs(encoded).items()
        if (field := form_type.model_fields.get(name))
    }
    try:
        return form_type.model_validate(fields)
    except ValidationError as error:
        raise Refused(f"A field is invalid: {format_validation_error(error)}.") from error
