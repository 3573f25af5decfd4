"""The reviewer model looks for gaps in a draft. It has no say in any claim's verdict."""

from typing import Any, Literal

from pydantic import BaseModel

from ..inference.gateway import ModelRequest
from ..inference.prompts import Prompt
from ..inference.responses import build_object_schema
from ..planner.view import WorkflowView
from ..state.tasks import TaskResult
from .context import RunContext
from .notes import format_context

_MAX_SHORT_ANSWER_CLAIMS = 6
_SYSTEM = "You review a draft against the request and the notes. Reply in JSON."


class Review(BaseModel):
    verdict: Literal["pass", "revise"]
    section: str = ""
    feedback: str = ""


def needs_review(view: WorkflowView, is_grounded: bool, may_revise: bool) -> bool:
    """A review is not worth its time on a draft that has failed verification and cannot be revised."""
    draft = view.draft
    if all(section.answer for section in draft.sections):
        return False
    if draft.is_edited or (any(s.unsupported_claims for s in draft.sections) and not may_revise):
        return False
    # What the user asked to have cut is not a gap.
    may_have_gaps = not view.state.feedback and (
        len(draft.sections) > 1 or len(draft.claims) > _MAX_SHORT_ANSWER_CLAIMS
    )
    return may_have_gaps or not is_grounded


async def request_review(view: WorkflowView, context: RunContext) -> Review:
    results = {result.task.name: result for section in view.draft.sections for result in view.get_context(section)}
    fields: dict[str, Any] = {"verdict": {"type": "string", "enum": ["pass", "revise"]}}
    if titles := [section.title for section in view.draft.sections if section.title]:
        fields["section"] = {"type": "string", "enum": titles}
    fields["feedback"] = {"type": "string", "maxLength": 200}
    request = ModelRequest(
        "reviewer",
        f"review-{len(view.draft.merged_task_names)}",
        context.config.models["reviewer"],
        build_review_prompt(view, list(results.values())),
        max_tokens=200,
        schema=build_object_schema(**fields),
        parse=Review.model_validate,
        context_keys=list(results),
    )
    return (await context.gateway.generate(request)).value


def build_review_prompt(view: WorkflowView, results: list[TaskResult]) -> Prompt:
    """Cited evidence has been verified already, so only the first uncited passage of each of `results` is shown."""
    quotes = {citation.quote for claim in view.draft.claims for citation in claim.citations}
    uncited = [
        result.model_copy(update={"passages": [p for p in result.passages if not any(q in p.text for q in quotes)][:1]})
        for result in results
        if not result.is_full_document
    ]
    text = "\n\n".join(f"{section.title}\n{section.text}".strip() for section in view.draft.sections)
    task = (
        f"Request: {' Then: '.join([view.analysis.question, *view.state.feedback])}\n\nDraft:\n{text}\n\n"
        'The verdict is "pass", with empty feedback, if the draft answers the request. It is "revise" only if the draft '
        "contradicts the notes, is unclear, or leaves out something that was asked for; then say exactly what to change."
    )
    return Prompt(_SYSTEM, format_context(uncited), task)
