from ..agents.context import RunContext
from ..agents.custom_worker import run_custom_worker
from ..agents.execution import Agent, execute_task
from ..agents.researcher import recall_facts, search_sources
from ..agents.writer import write_section
from ..state.workflow import WorkerInput, WorkflowUpdate


async def run_worker(assignment: WorkerInput, context: RunContext) -> WorkflowUpdate:
    """Runs a user's worker or, with no sources, the researcher model."""
    # Checkpoints in store format 1 also hold searches and drafts that were sent to this node.
    agents: dict[str, Agent] = {
        "researcher": search_sources if context.config.is_grounded else recall_facts,
        "writer": write_section,
    }
    return await execute_task(agents.get(assignment.task.agent, run_custom_worker), assignment, context)
