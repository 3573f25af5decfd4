from ..agents import steps
from ..agents.context import RunContext
from ..agents.execution import execute_task
from ..state.workflow import WorkerInput, WorkflowUpdate


async def answer_steps(assignment: WorkerInput, context: RunContext) -> WorkflowUpdate:
    """Plans the sub-questions of a doubted question, and retrieves, answers and verifies each."""
    return await execute_task(steps.answer_steps, assignment, context)
