"""Decides how a run ended, and writes its deliverable."""

from collections.abc import Callable

from ..nlp.markup import format_source_sentence
from ..nlp.quantities import extract_quantities
from ..planner.view import WorkflowView
from ..state.base import JsonObject
from ..state.consultation import ConsultationState
from ..state.evidence import Claim
from ..state.experts import ExpertResult
from ..state.results import RunResult
from ..state.run_config import RunConfig
from ..state.stop import StopCode, StopReason, join_messages, list_codes
from ..state.tasks import CONSULT_EXPERTS, Section
from ..state.workflow import WorkflowState
from ..verification.sentences import extract_sentences
from .markdown import MarkdownReport, describe_unverified_claims, escape_markdown, shorten_path

_MIN_CLAIMS_PER_SECTION = 2
_ADVICE_LABEL = "> **Note:** This is advice from models. It is unchecked, and is not evidence."


def build_run_result(view: WorkflowView, config: RunConfig, describe_unread: Callable[[], str]) -> RunResult:
    """`describe_unread` says which sources could not be read; it is called only when there is no answer."""
    sections, report = view.draft.sections, MarkdownReport(config.sources, config.is_grounded)
    reasons = [r for r in (view.state.stop, *(result.incomplete_reason for result in view.entries.values())) if r]
    writer_errors = [result.error for result in view.get_results("writer") if result.error]
    reasons += [
        StopReason(code=StopCode.OUTSIDE_FAULT, message=f"the writer failed: {fault.error.rstrip('.')}")
        for fault in view.writer_faults
    ]
    status = "partial"
    is_abstention = bool(sections) and all(section.is_abstention for section in sections)
    if sections and not is_abstention:
        reasons += _list_draft_issues(view, config)
        status = "partial" if reasons else "complete"
    elif is_abstention and view.draft.validation_issue:
        reasons += [view.draft.validation_issue, StopReason(code=StopCode.NO_DRAFT, message="no draft was written")]
        report.add_note("No draft was written. This is the nearest passage in the sources, and may hold the answer.")
    elif reasons or writer_errors or not config.is_grounded or view.analysis.intent == "revise":
        sections = [] if view.analysis.intent == "revise" else _quote_nearest_sentences(view)
        messages = [
            *(f"the writer gave no usable draft ({error})" for error in writer_errors[-1:] if not view.writer_faults),
            "no draft was written",
        ]
        reasons += [StopReason(code=StopCode.NO_DRAFT, message=message) for message in messages]
        report.add_note("No draft was written." + " These are the nearest sentences in the sources." * bool(sections))
        if view.writer_faults:
            status, hint = "failed", f"go on with: folkmoot resume {view.state.thread_id}"
            reasons.append(StopReason(code=StopCode.OUTSIDE_FAULT, message=hint))
    elif unread := describe_unread():
        reasons = [
            StopReason(code=StopCode.UNREAD_SOURCES, message=f"no answer was found, but {unread}"),
            StopReason(code=StopCode.NO_DRAFT, message="no draft was written"),
        ]
        report.add_note(f"No draft was written. No answer was found, but {unread}.")
    else:
        status = "no_evidence"
        reasons = [StopReason(code=StopCode.NO_EVIDENCE, message="nothing in the sources answers the request")]
        report.add_note("Nothing in the sources answers this." + " This is the nearest passage." * bool(sections))
    if findings := _select_main_findings(view):
        report.add_section("", " ".join(claim.text for claim in findings), findings)
    for section in sections:
        if section.is_abstention and not is_abstention:
            section = section.model_copy(update={"text": f"Not in the sources. The nearest passage:\n\n{section.text}"})
        report.add_section(section.title, section.text, section.claims)
    for first, second in view.draft.conflicts:
        report.add_conflict(first, second)
    if outdated := [source for result in view.entries.values() for source in result.outdated_sources]:
        report.add_note(
            f"Left out as outdated: {', '.join(shorten_path(source, config.sources) for source in outdated)}."
        )
    if status == "partial" and view.draft.sections and not is_abstention:
        report.add_note(f"Incomplete: {join_messages(reasons)}.")
    if view.state.decision == "reject":
        status, reasons = "rejected", [StopReason(code=StopCode.REJECTED, message="a person rejected the draft")]
    return RunResult(
        thread_id=view.state.thread_id,
        status=status,
        stop_reason=join_messages(reasons),
        stop_codes=list_codes(reasons),
        text="\n\n".join([report.render(), *([] if view.draft.sections else _render_advice(view))]),
        claims=[claim for section in sections for claim in section.claims],
        references=report.references,
    )


def render_interim_result(values: JsonObject, config: RunConfig) -> JsonObject:
    """The result fields for the work in `values`, the state of a graph that a fault has stopped."""
    if config.consultation:
        state = ConsultationState.model_validate(values)
        experts = [result for result in state.receipts.values() if result.report]
        return {"text": render_consultation("", experts), "experts": experts, "plan": state.plan} if experts else {}
    view = WorkflowView(WorkflowState.model_validate(values))
    if not (view.draft.claims or _render_advice(view)):
        return {}
    result = build_run_result(view, config, lambda: "")
    return {"text": result.text, "claims": result.claims, "references": result.references}


def render_consultation(summary: str, results: list[ExpertResult]) -> str:
    """The reports follow `summary` in full, so that no disagreement depends on the summary keeping it."""
    blocks = [summary]
    for result in results:
        report = result.report + " […]" * result.truncated if result.report else f"No report: {result.error}."
        blocks += [f"## {result.name} ({result.model})", result.notice, report]
    return "\n\n".join([*map(escape_markdown, filter(None, blocks)), _ADVICE_LABEL])


def _render_advice(view: WorkflowView) -> list[str]:
    """The experts' reports, for a run whose writer did not sum them up."""
    reports = [escape_markdown(result.text) for result in view.get_results(CONSULT_EXPERTS) if result.text]
    return [*reports, _ADVICE_LABEL] if reports else []


def _select_main_findings(view: WorkflowView) -> list[Claim]:
    """For the opening of a brief: each section's first supported sentence, preferring one with a figure."""
    sections = view.draft.sections
    is_long = len(sections) > 1 and len(view.draft.claims) >= _MIN_CLAIMS_PER_SECTION * len(sections)
    if not is_long or view.analysis.answer_form != "brief" or view.analysis.word_count:
        return []
    supported = ([c for c in section.claims if c.verdict == "supported" and "\n" not in c.text] for section in sections)
    return [max(claims[:3], key=lambda claim: bool(extract_quantities(claim.text))) for claims in supported if claims]


def _list_draft_issues(view: WorkflowView, config: RunConfig) -> list[StopReason]:
    draft = view.draft
    cites_table = any(citation.is_row for claim in draft.claims for citation in claim.citations)
    caveats = [result.table_caveat for result in view.entries.values() if cites_table]
    reasons = [reason for reason in (*caveats, draft.review_issue, draft.validation_issue) if reason]
    if config.is_grounded and (message := describe_unverified_claims(draft.claims)):
        reasons.append(StopReason(code=StopCode.UNVERIFIED_CLAIMS, message=message))
    if draft.conflicts:
        reasons.append(StopReason(code=StopCode.SOURCES_CONFLICT, message="the sources disagree"))
    written_titles = {section.title for section in draft.sections if not section.is_abstention}
    for title in [] if draft.is_edited else view.outline or view.researched_titles:
        if title and title not in written_titles:
            cause = (
                "was written on"
                if title in view.researched_titles and not title.endswith("?")
                else "in the sources bears on"
            )
            reasons.append(StopReason(code=StopCode.MISSING_SECTION, message=f"nothing {cause} “{title}”"))
    return reasons


def _quote_nearest_sentences(view: WorkflowView) -> list[Section]:
    passages = [passage for result in view.entries.values() for passage in result.passages[:2]]
    sentences = [sentence for passage in passages for sentence in extract_sentences(passage)[:2]][:6]
    claims = [
        Claim(text=format_source_sentence(s.text), verdict="supported", citations=[s.to_citation()]) for s in sentences
    ]
    return [Section(text="\n".join(f"- {claim.text}" for claim in claims), claims=claims)] if claims else []
