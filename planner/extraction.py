"""Plans the fan-out over documents. Each batch is checkpointed, so a resume repeats only unfinished documents."""

import hashlib

from ..state.tasks import EXTRACT, FINISH, Task
from .view import WorkflowView

_BATCH_SIZE = 8


def get_task_name(source: str) -> str:
    return f"document-{hashlib.sha256(source.encode()).hexdigest()[:12]}"


def list_pending_documents(view: WorkflowView, documents: list[str]) -> list[str]:
    finished = {result.task.text for result in view.get_results(EXTRACT) if not result.is_reset}
    return [source for source in documents if source not in finished]


def plan_extraction(pending_documents: list[str]) -> list[Task]:
    tasks = [Task(name=get_task_name(source), agent=EXTRACT, text=source) for source in pending_documents[:_BATCH_SIZE]]
    return tasks or [Task(name=FINISH, agent=FINISH)]
