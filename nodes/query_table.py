from ..agents.context import RunContext
from ..agents.execution import execute_task
from ..agents.tables import query_tables
from ..state.workflow import WorkerInput, WorkflowUpdate


async def query_table(assignment: WorkerInput, context: RunContext) -> WorkflowUpdate:
    """Replaces the table rows in a retrieval result with the answer computed over all rows."""
    return await execute_task(query_tables, assignment, context)
