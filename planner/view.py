"""Read-only questions about the blackboard."""

from functools import cached_property

from ..nlp.tokens import mentions_any_topic
from ..state.evidence import Claim, Passage
from ..state.tasks import Section, Task, TaskResult, collect_passages
from ..state.workflow import WorkflowState

MAX_ATTEMPTS = 2
"""Turns that one agent may be given in a run."""


class WorkflowView:
    def __init__(self, state: WorkflowState) -> None:
        self.state, self.entries, self.draft, self.analysis = state, state.entries, state.draft, state.analysis
        self.turn = state.turns + 1
        self.outline = self._drop_removed(state.outline)

    def get_results(self, agent: str) -> list[TaskResult]:
        return [result for result in self.entries.values() if result.task.agent == agent]

    def has_attempts_left(self, agent: str) -> bool:
        return self.count_attempts(agent) < MAX_ATTEMPTS

    def count_attempts(self, agent: str) -> int:
        return len({result.task.turn for result in self.get_results(agent) if not result.is_reset})

    def get_context(self, section: Section) -> list[TaskResult]:
        return [self.entries[name] for name in section.context_from if name in self.entries]

    def get_evidence(self, section: Section) -> list[Passage]:
        return collect_passages(self.get_context(section))

    @cached_property
    def usable_names(self) -> list[str]:
        """The names of the results that a writer could work from."""
        return [
            name
            for name, result in self.entries.items()
            if result.task.agent != "writer" and not result.error and (result.text or result.passages)
        ]

    @cached_property
    def researched_titles(self) -> list[str]:
        """The sections that there is material for. A plain answer is one section with the title ""."""
        researched = [self.entries[name].task.section for name in self.usable_names]
        titles = self.outline or self._drop_removed(list(dict.fromkeys(filter(None, researched))))
        return [title for title in titles if title in researched] or [""]

    @property
    def unresearched_titles(self) -> list[str]:
        return [title for title in self.outline if title not in self.researched_titles]

    @property
    def unwritten_titles(self) -> list[str]:
        written = {result.task.section for result in self.get_results("writer") if not result.error}
        written |= {section.title for section in self.draft.sections}
        return [title for title in self.researched_titles if title not in written]

    @property
    def has_text(self) -> bool:
        return bool(self.draft.sections) or len(self.unwritten_titles) < len(self.researched_titles)

    @property
    def unmerged_results(self) -> list[TaskResult]:
        return [result for result in self.get_results("writer") if result.task.name not in self.draft.merged_task_names]

    @property
    def has_unverified_text(self) -> bool:
        return bool(self.unmerged_results) or not all(section.claims for section in self.draft.sections)

    @property
    def needs_writer_retry(self) -> bool:
        """The writer failed on a section of the first draft, and may try once more."""
        is_first_draft = not (self.state.feedback or self.state.revisions or self.draft.is_edited)
        return (
            is_first_draft and not self.state.stop and bool(self.unwritten_titles) and self.has_attempts_left("writer")
        )

    @property
    def writer_faults(self) -> list[TaskResult]:
        """The latest writer result of each section where that result is an outside fault."""
        latest = {result.task.section: result for result in self.get_results("writer")}
        return [result for result in latest.values() if result.is_outside_fault and not result.is_reset]

    @property
    def has_recent_failure(self) -> bool:
        return any(result.error and result.task.turn == self.turn - 1 for result in self.entries.values())

    def create_revision_task(
        self,
        section: Section,
        offset: int = 0,
        *,
        text: str = "",
        unsupported_claims: list[Claim] | None = None,
        requested_by_user: bool = False,
    ) -> Task:
        """A writer task that revises `section`. `offset` counts the tasks already created for the same step."""
        return Task(
            name=f"writer-{len(self.get_results('writer')) + offset + 1}",
            agent="writer",
            text=text,
            context_from=section.context_from,
            section=section.title,
            turn=self.turn,
            previous_text=section.text,
            unsupported_claims=unsupported_claims or [],
            requested_by_user=requested_by_user,
        )

    def _drop_removed(self, titles: list[str]) -> list[str]:
        return [title for title in titles if not mentions_any_topic(title, self.analysis.remove_topics)]
