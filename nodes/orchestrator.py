import asyncio

from ..agents.context import RunContext
from ..agents.orchestrator import RepeatedDelegationError, request_decision
from ..inference.errors import InvalidResponseError
from ..planner.actions import create_tasks, get_allowed_actions, needs_model_decision
from ..planner.extraction import list_pending_documents, plan_extraction
from ..planner.revisions import plan_requested_changes, plan_second_retrieval
from ..planner.view import WorkflowView
from ..state.run_config import RunConfig
from ..state.stop import StopCode, StopReason
from ..state.tasks import FINISH, QUERY_TABLE, Task
from ..state.workflow import WorkflowState, WorkflowUpdate

_MAX_CORRECTIONS = 2


async def choose_next_tasks(state: WorkflowState, context: RunContext) -> WorkflowUpdate:
    """Decides who works next. Each decision costs a turn; a step that merely continues the last one does not."""
    view, config = WorkflowView(state), context.config
    if state.analysis.fields:
        documents = await asyncio.to_thread(context.retriever.list_documents)
        pending = list_pending_documents(view, documents)
        done, total = len(documents) - len(pending), len(documents)
        context.emit({"kind": "progress", "what": "Extracting from documents", "done": done, "total": total})
        return WorkflowUpdate(tasks=plan_extraction([] if state.stop else pending))
    if not state.stop and (tasks := _plan_continuation(view, config)):
        return WorkflowUpdate(tasks=tasks)
    actions, stop = get_allowed_actions(view, config), state.stop
    if context.gateway.remaining_seconds <= 0:
        stop = (await context.gateway.build_budget_error()).reason
    elif not stop and view.turn > config.budgets.max_turns and actions != ["reviewer"]:
        stop = StopReason(
            code=StopCode.TURN_LIMIT, message=f"the limit of {config.budgets.max_turns} turns was reached"
        )
    if stop or view.turn > config.budgets.max_turns:
        # Whatever has been written is still verified.
        agent = "reviewer" if view.has_text else FINISH
        return WorkflowUpdate(tasks=[Task(name=agent, agent=agent)], stop=stop)

    if needs_model_decision(view, config, actions) and len(state.corrections) < _MAX_CORRECTIONS:
        try:
            tasks = await request_decision(view, actions, context)
        except InvalidResponseError as error:
            is_loop = isinstance(error, RepeatedDelegationError)
            await context.record_event(
                {
                    "kind": "decision",
                    "turn": view.turn,
                    "by": "model",
                    "tasks": [],
                    "invalid": str(error),
                    "is_loop": is_loop,
                }
            )
            return WorkflowUpdate(turns=view.turn, tasks=[], corrections=[*state.corrections, str(error)])
    elif state.corrections:
        await context.record_warnings("The orchestrator's decisions could not be used, so code chose the next step.")
    decided_by = "model" if tasks else "code"
    tasks = tasks or create_tasks(view, config, actions[0])
    summary = [task.model_dump(include={"name", "agent", "text", "section", "context_from"}) for task in tasks]
    await context.record_event({"kind": "decision", "turn": view.turn, "by": decided_by, "tasks": summary})
    return WorkflowUpdate(turns=view.turn, tasks=tasks, corrections=[])


def _plan_continuation(view: WorkflowView, config: RunConfig) -> list[Task]:
    """The table queries that retrieval calls for, a doubted answer's second try, or writing the topics that were added."""
    if names := [name for name, result in view.entries.items() if result.pending_table_question]:
        return [Task(name=name, agent=QUERY_TABLE, context_from=[name]) for name in names]
    if view.draft.needs_evidence:
        return plan_second_retrieval(view, config)
    if topic_tasks := [task for task in view.state.tasks if task.requested_by_user and task.agent == "researcher"]:
        added_context = {task.text: [task.name] for task in topic_tasks if view.entries[task.name].passages}
        return plan_requested_changes(view, added_context) or [Task(name="reviewer", agent="reviewer")]
    return []
