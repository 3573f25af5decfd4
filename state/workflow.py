"""The workflow's blackboard. Nodes get and return these models; checkpoints hold their JSON.

Field names are LangGraph's channel names, which stored checkpoints use as keys: renaming one loses its value.
"""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, NotRequired, TypedDict

from langgraph.channels import DeltaChannel

from .analysis import RequestAnalysis
from .base import FrozenModel, JsonObject
from .migrations import ACCEPT_FORMAT_1_KEYS
from .results import RunResult, Status
from .stop import OptionalStopReason
from .tasks import Draft, Task, TaskResult

UserDecision = Literal["", "approve", "edit", "revise", "reject"]


def merge_entries(entries: JsonObject | None, writes: Sequence[JsonObject]) -> JsonObject:
    """Merges `writes` into `entries` by key. A value of None removes its key."""
    merged = {**(entries or {}), **{name: entry for write in writes for name, entry in write.items()}}
    return {name: entry for name, entry in merged.items() if entry is not None}


def keep_latest[T](_: T, new_value: T) -> T:
    """Lets parallel tasks write the same channel."""
    return new_value


class WorkflowInput(TypedDict):
    """JSON from a client, validated when the run is created."""

    request: str
    sources: NotRequired[list[str]]
    review: NotRequired[bool]


class _WorkflowFields(RunResult):
    thread_id: str | None = None
    status: Status = "running"
    # A client's input, which is validated when the run is created.
    request: Any = ""
    sources: Any = []
    review: Any = False
    round: int = 0
    """The number of this run within its thread."""
    analysis: RequestAnalysis = RequestAnalysis.model_construct()
    outline: list[str] = []
    tasks: list[Task] = []
    """Those that the next step runs."""
    turns: int = 0
    revisions: int = 0
    corrections: list[str] = []
    """What was wrong with the orchestrator's latest decisions."""
    draft: Draft = Draft.model_construct()
    feedback: list[str] = []
    """Every change to the draft that the user has asked for."""
    stop: Annotated[OptionalStopReason, keep_latest] = None
    """The budget that ran out."""
    decision: UserDecision = ""


class WorkflowState(_WorkflowFields):
    # A delta channel stores each result once, not again in every later checkpoint.
    entries: Annotated[dict[str, TaskResult], DeltaChannel(merge_entries)] = {}


class WorkflowUpdate(_WorkflowFields):
    """A node's result. Only the fields that were set are written."""

    entries: dict[str, TaskResult | None] = {}


class WorkerInput(FrozenModel):
    """All that the node of one task is given."""

    model_config = ACCEPT_FORMAT_1_KEYS

    thread_id: str | None
    round: int
    task: Task
    context: dict[str, TaskResult]
    """The results named in `task.context_from`."""
    analysis: RequestAnalysis = RequestAnalysis.model_construct()
    feedback: list[str] = []
    parallel_task_count: int = 1
