"""The records on the blackboard: tasks, their results, and the draft."""

from collections.abc import Iterable

from .answers import Answer, Step
from .base import FrozenModel
from .evidence import Citation, Claim, Passage
from .migrations import ACCEPT_FORMAT_1_KEYS
from .results import ExtractedCell
from .run_config import ExpertRequest
from .stop import OptionalStopReason
from .tables import TableQuery

# Values of `Task.agent`, besides the four roles and users' workers.
CONSULT_EXPERTS, FINISH = "consult_experts", "finish"
QUERY_TABLE, EXTRACT, ANSWER_STEPS = "query table", "extract fields", "answer steps"
"""These have a space, so that no worker's name can equal them."""
PREVIOUS_ANSWER = "earlier"


class Task(FrozenModel):
    model_config = ACCEPT_FORMAT_1_KEYS

    name: str
    """The key of its result in `WorkflowState.entries`."""
    agent: str
    text: str = ""
    context_from: list[str] = []
    section: str = ""
    turn: int = 0
    previous_text: str = ""
    """For a revision: the section's current text."""
    unsupported_claims: list[Claim] = []
    """For a revision: the sentences to replace. If empty, all of `previous_text` is replaced."""
    is_retry: bool = False
    """A second search for a doubted answer, or the writing from what it found."""
    requested_by_user: bool = False
    searches_sources: bool = False
    experts: ExpertRequest | None = None
    """For a consultation: the strategy and names that the orchestrator chose."""


class TaskResult(FrozenModel):
    model_config = ACCEPT_FORMAT_1_KEYS

    task: Task
    error: str = ""
    is_outside_fault: bool = False
    """`error` is a failure of the model server, not an invalid reply."""
    is_reset: bool = False
    """A resume has cleared this failure, so it no longer counts as an attempt."""
    text: str = ""
    passages: list[Passage] = []
    incomplete_reason: OptionalStopReason = None
    is_full_document: bool = False
    """`passages` are a stretch of a document to be covered in full, not search results."""
    outdated_sources: list[str] = []
    """Files that a summary left out."""
    pending_table_question: str = ""
    """A question that `query_table` has yet to try on the tables near `passages`."""
    table_question: str = ""
    """The question, if code answered it from all rows of a table. `passages` are then the answer."""
    table_query: TableQuery | None = None
    """Set if the model wrote that query."""
    answer: Answer | None = None
    claims: list[Claim] = []
    """With `answer`: the parts of `text`, as code built them."""
    steps: list[Step] = []
    cells: dict[str, ExtractedCell] = {}
    """For an extraction: the answers for one document, by field name."""
    table_caveat: OptionalStopReason = None
    """Counts only if the answer cites a table."""


class Section(FrozenModel):
    title: str = ""
    text: str
    claims: list[Claim] = []
    context_from: list[str] = []
    answer: Answer | None = None
    """Set if code built `text` and `claims` from a typed answer."""

    @property
    def is_abstention(self) -> bool:
        return bool(self.answer and self.answer.kind == "none")

    @property
    def unsupported_claims(self) -> list[Claim]:
        return [claim for claim in self.claims if claim.verdict == "unsupported"]


class Draft(FrozenModel):
    model_config = ACCEPT_FORMAT_1_KEYS

    sections: list[Section] = []
    merged_task_names: list[str] = []
    """The writer's results that have been verified."""
    conflicts: list[tuple[Citation, Citation]] = []
    review_issue: OptionalStopReason = None
    validation_issue: OptionalStopReason = None
    """Why the answer may miss the question. It stands until the text is rewritten."""
    needs_evidence: bool = False
    """The answer is doubted, and the orchestrator has yet to search once more."""
    is_edited: bool = False
    """The text is the user's own, and is verified but never changed."""
    is_stalled: bool = False
    """The latest revision improved nothing, so another would only repeat it."""

    @property
    def claims(self) -> list[Claim]:
        return [claim for section in self.sections for claim in section.claims]


def collect_passages(results: Iterable[TaskResult]) -> list[Passage]:
    return list(dict.fromkeys(passage for result in results for passage in result.passages))
