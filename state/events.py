"""What a run reports while it works: dictionaries tagged by `kind`. docs/python.md describes the fields."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Literal, NotRequired, TypedDict

if TYPE_CHECKING:
    from .base import JsonObject
    from .evidence import Verdict
    from .results import RunResult, Status


class ThreadEvent(TypedDict):
    kind: Literal["thread"]
    thread_id: str


class MessageEvent(TypedDict):
    kind: Literal["status", "warning"]
    text: str


class ProgressEvent(TypedDict):
    kind: Literal["progress"]
    what: str
    done: int
    total: int


class BudgetEvent(TypedDict):
    kind: Literal["budget"]
    turns: int
    tokens: int


class AnalysisEvent(TypedDict):
    kind: Literal["analysis"]
    analysis: JsonObject


class OutlineEvent(TypedDict):
    kind: Literal["outline"]
    sections: list[str]


class DecisionEvent(TypedDict):
    kind: Literal["decision"]
    turn: int
    by: Literal["code", "model"]
    tasks: list[JsonObject]
    invalid: NotRequired[str]
    is_loop: NotRequired[bool]


class WorkingEvent(TypedDict):
    kind: Literal["working"]
    agent: str
    label: str
    section: str


class WorkedEvent(TypedDict):
    kind: Literal["worked"]
    agent: str
    label: str
    ok: bool


class EvidenceEvent(TypedDict):
    kind: Literal["evidence"]
    label: str
    passages: list[JsonObject]


class CallFields(TypedDict):
    agent: str
    label: str
    model: str
    host: str
    context_keys: list[str]
    num_ctx: int
    prompt_chars: int
    omitted_chars: int


class CallOutcome(TypedDict):
    outcome: str
    seconds: float
    estimated: bool
    prompt_tokens: NotRequired[int]
    reply_chars: NotRequired[int]
    reasoning_chars: NotRequired[int]
    is_reasoning_forced: NotRequired[bool]
    load_seconds: NotRequired[float]
    prompt_seconds: NotRequired[float]
    eval_seconds: NotRequired[float]


class CallingEvent(CallFields):
    kind: Literal["calling"]


class CallEvent(CallFields, CallOutcome):
    kind: Literal["call"]
    eval_tokens: int


class TokenEvent(TypedDict):
    kind: Literal["token"]
    label: str
    text: str


class ClaimEvent(TypedDict):
    kind: Literal["claim"]
    text: str
    verdict: Verdict


class ReviewEvent(TypedDict):
    kind: Literal["review"]
    version: int
    model_verdict: Literal["", "pass", "revise"]
    revising: bool
    claims: list[JsonObject]


class PlanEvent(TypedDict):
    kind: Literal["plan"]
    summary: list[str]


class ConsultationEvent(TypedDict):
    kind: Literal["consultation"]
    experts: list[JsonObject]
    summary: list[str]


class ApprovalEvent(TypedDict):
    kind: Literal["approval"]
    decision: str
    feedback: str
    step: int


class FinishedEvent(TypedDict):
    kind: Literal["finished"]
    status: Status
    stop_reason: str | None


class ResultEvent(TypedDict):
    kind: Literal["result"]
    result: RunResult


type Event = (
    ThreadEvent | MessageEvent | ProgressEvent | BudgetEvent | AnalysisEvent | OutlineEvent | DecisionEvent
    | WorkingEvent | WorkedEvent | CallingEvent | CallEvent | TokenEvent | ClaimEvent | ReviewEvent | PlanEvent
    | EvidenceEvent | ConsultationEvent | ApprovalEvent | FinishedEvent | ResultEvent
)  # fmt: skip
Emit = Callable[[Event], None]


def ignore_event(_: Event) -> None:
    """For callers that pass no `on_event`."""
