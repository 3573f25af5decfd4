"""The result of asking every document: rows of cited cells, and their Markdown."""

from ..planner.view import WorkflowView
from ..state.results import ExtractedCell, ExtractedRow, RunResult
from ..state.run_config import RunConfig
from ..state.stop import StopCode, StopReason, join_messages, list_codes
from ..state.tasks import EXTRACT
from .markdown import MarkdownReport, TableCell, shorten_path

ABSENT_TEXT = "Not found"


def build_extraction_result(view: WorkflowView, config: RunConfig, documents: list[str]) -> RunResult:
    results, fields = {result.task.text: result for result in view.get_results(EXTRACT)}, view.analysis.fields
    rows, reasons = [], [view.state.stop] if view.state.stop else []
    for source in sorted({*documents, *results}):
        result = results.get(source)
        error = result.error if result else "this document was not reached"
        missing = ExtractedCell(status="failed" if result else "partial", stop_reason=error)
        rows.append(
            ExtractedRow(source=source, cells={n: result.cells.get(n, missing) if result else missing for n in fields})
        )
        if result and result.error:
            reasons.append(StopReason(code=StopCode.OUTSIDE_FAULT, message=f"the writer failed: {error.rstrip('.')}"))
    statuses = [cell.status for row in rows for cell in row.cells.values()]
    if count := statuses.count("partial"):
        message = f"{count:,} of {len(statuses):,} answers are doubtful or missing"
        reasons.append(StopReason(code=StopCode.ANSWER_DOUBTED, message=message))
    status = "partial" if reasons or not rows else "complete" if "complete" in statuses else "no_evidence"
    if not rows:
        reasons.append(StopReason(code=StopCode.UNREAD_SOURCES, message="the sources hold no readable document"))
    elif status == "no_evidence":
        reasons.append(StopReason(code=StopCode.NO_EVIDENCE, message="no document answers the request"))
    report = MarkdownReport(config.sources)
    lines = [
        [(shorten_path(row.source, config.sources), [], ""), *map(_describe_cell, row.cells.values())] for row in rows
    ]
    report.add_table(["Document", *fields], lines)
    if reasons:
        report.add_note(f"Incomplete: {join_messages(reasons)}.")
    return RunResult(
        thread_id=view.state.thread_id,
        status=status,
        stop_reason=join_messages(reasons),
        stop_codes=list_codes(reasons),
        text=report.render(),
        claims=[claim for row in rows for cell in row.cells.values() for claim in cell.claims],
        references=report.references,
        rows=rows,
    )


def _describe_cell(cell: ExtractedCell) -> TableCell:
    return cell.text or ABSENT_TEXT * (cell.status == "no_evidence"), cell.claims, cell.stop_reason or ""
