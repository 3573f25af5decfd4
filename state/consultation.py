"""The state of a consultation. As in `workflow`, field names are stored channel names."""

import operator
from typing import Annotated, NotRequired, TypedDict

from .analysis import RequestAnalysis
from .base import FrozenModel
from .experts import ExpertResult, ExpertSelection
from .results import ConsultResult, Status
from .settings import Strategy
from .tasks import CONSULT_EXPERTS, Task, TaskResult


class ConsultationInput(TypedDict):
    """JSON from a client, validated when the run is created."""

    objective: str
    strategy: NotRequired[Strategy]
    names: NotRequired[list[str]]
    sources: NotRequired[list[str]]


class ConsultationState(ConsultResult):
    """Also a node's result, of which only the fields that were set are written."""

    thread_id: str | None = None
    status: Status = "running"
    round: int = 0
    objective: str = ""
    strategy: Strategy = "team"
    names: list[str] = []
    sources: list[str] = []
    briefing: list[str] = []
    picks: list[ExpertSelection] = []
    receipts: Annotated[dict[str, ExpertResult], operator.or_] = {}
    """Each expert's result by name, as the parallel branches deliver them."""
    expert: str = ""
    """In a branch: the name of its expert."""


class ConsultationSubgraphOutput(FrozenModel):
    entries: dict[str, TaskResult] = {}


class ConsultationSubgraphState(ConsultationState, ConsultationSubgraphOutput):
    """A consultation inside the workflow, which starts from a `WorkerInput`."""

    task: Task = Task.model_construct(name=f"{CONSULT_EXPERTS}-1", agent=CONSULT_EXPERTS)
    context: dict[str, TaskResult] = {}
    analysis: RequestAnalysis = RequestAnalysis.model_construct()
