from ...agents.context import RunContext
from ...agents.experts import find_missing_reports, format_reports
from ...state.consultation import ConsultationSubgraphOutput, ConsultationSubgraphState
from ...state.tasks import TaskResult


async def report_to_workflow(state: ConsultationSubgraphState, _: RunContext) -> ConsultationSubgraphOutput:
    """Puts the reports on the workflow's blackboard, for its writer to sum up."""
    reports, reason = format_reports(state.experts), find_missing_reports(state.experts)
    error = reason.message if reason and not reports else ""
    result = TaskResult(task=state.task, text="\n\n".join(reports), incomplete_reason=reason, error=error)
    return ConsultationSubgraphOutput(entries={state.task.name: result})
