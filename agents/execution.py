"""Runs one task. An agent keeps nothing between tasks, and its failure is a result like any other."""

from collections.abc import Awaitable, Callable

from ..inference.errors import BudgetExceededError, InvalidResponseError, ModelCallError
from ..state.stop import StopReason
from ..state.tasks import EXTRACT, QUERY_TABLE, TaskResult
from ..state.workflow import WorkerInput, WorkflowUpdate
from .context import RunContext

Agent = Callable[[WorkerInput, RunContext], Awaitable[list[TaskResult]]]


async def execute_task(agent: Agent, assignment: WorkerInput, context: RunContext) -> WorkflowUpdate:
    task = assignment.task
    context.emit({"kind": "working", "agent": task.agent, "label": task.name, "section": task.section})
    try:
        results = await agent(assignment, context)
    except BudgetExceededError as error:
        if task.agent in ("writer", QUERY_TABLE, EXTRACT):
            return WorkflowUpdate(stop=error.reason)
        reason = StopReason(code=error.reason.code, message=f"the {task.agent} could not work: {error}")
        results = [TaskResult(task=task, error=str(error), incomplete_reason=reason)]
    except (InvalidResponseError, ModelCallError) as error:
        if isinstance(error, ModelCallError) and (error.is_unreachable or _is_only_route(assignment)):
            raise  # A resume repeats this step.
        results = [TaskResult(task=task, error=str(error), is_outside_fault=isinstance(error, ModelCallError))]
        await context.record_warnings(f"The {task.agent} failed: {error}")
    if passages := results[0].passages:
        context.emit({"kind": "evidence", "label": task.name, "passages": [p.to_dict() for p in passages]})
    context.emit({"kind": "worked", "agent": task.agent, "label": task.name, "ok": not results[0].error})
    return WorkflowUpdate(entries={result.task.name: result for result in results})


def _is_only_route(assignment: WorkerInput) -> bool:
    """Whether the request cannot be met without this task: a whole first draft, or a change that the user asked for."""
    task = assignment.task
    is_whole_draft = assignment.parallel_task_count == 1 and not (task.previous_text or task.section or task.is_retry)
    return task.agent == QUERY_TABLE or (task.agent == "writer" and (is_whole_draft or task.requested_by_user))
