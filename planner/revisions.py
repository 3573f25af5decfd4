"""Plans revisions: those that verification calls for, and those that the user asked for."""

from ..state.evidence import DROPPED_QUALIFIER_CODES
from ..state.run_config import RunConfig
from ..state.tasks import ANSWER_STEPS, Draft, Section, Task
from .view import WorkflowView


def has_revisions_left(view: WorkflowView, config: RunConfig) -> bool:
    return not (view.state.stop or view.draft.is_edited) and view.state.revisions < config.budgets.max_revisions


def may_retrieve_again(view: WorkflowView, config: RunConfig) -> bool:
    """Once for a run, and only for the answer to a single question from retrieved text."""
    is_final = any(
        r.task.is_retry or r.table_question or (r.answer and r.task.agent != "writer") for r in view.entries.values()
    )
    return has_revisions_left(view, config) and [s.title for s in view.draft.sections] == [""] and not is_final


def plan_second_retrieval(view: WorkflowView, config: RunConfig) -> list[Task]:
    """For a doubted answer: a search or sub-questions, and then the writer if they found anything new."""
    (section,) = view.draft.sections
    if not (retry := next((r for r in view.entries.values() if r.task.is_retry and r.task.agent != "writer"), None)):
        task = Task(name="steps", agent=ANSWER_STEPS, context_from=section.context_from, is_retry=True)
        if config.mode == "orchestrator" or (config.mode == "auto" and config.model_profile.plans_steps):
            return [task]
        name, answer = (
            f"researcher-{len(view.get_results('researcher')) + 1}",
            section.answer.value if section.answer else section.text,
        )
        return [
            task.model_copy(
                update={"name": name, "agent": "researcher", "text": answer[:200], "searches_sources": True}
            )
        ]
    if not (retry.passages or retry.claims):
        return [Task(name="reviewer", agent="reviewer")]
    update = {"previous_text": "", "context_from": [*section.context_from, retry.task.name], "is_retry": True}
    return [view.create_revision_task(section).model_copy(update=update)]


def plan_corrections(view: WorkflowView, config: RunConfig, draft: Draft) -> list[Task]:
    """One writer task for each section of `draft` that has unsupported claims."""
    is_merely_unproven = [
        claim.contradicted or claim.reason_code in DROPPED_QUALIFIER_CODES for claim in draft.claims
    ] == [False]
    is_futile = draft.is_stalled or (is_merely_unproven and not config.model_profile.retries_unproven_answer)
    if is_futile or not has_revisions_left(view, config):
        return []
    sections = [section for section in draft.sections if section.unsupported_claims and not section.answer]
    return [
        view.create_revision_task(section, offset, unsupported_claims=section.unsupported_claims)
        for offset, section in enumerate(sections)
    ]


def plan_topic_research(view: WorkflowView) -> list[Task]:
    """One retrieval task for each topic that the user asked to add."""
    is_brief = any(section.title for section in view.draft.sections)
    return [
        Task(
            name=f"added-{view.state.round}-{number}",
            agent="researcher",
            text=topic,
            section=topic if is_brief else "",
            requested_by_user=True,
            searches_sources=True,
        )
        for number, topic in enumerate(view.analysis.add_topics, len(view.get_results("researcher")) + 1)
    ]


def plan_requested_changes(view: WorkflowView, added_context: dict[str, list[str]]) -> list[Task]:
    """The writer's tasks for the user's feedback. `added_context` has the result names for each added topic."""
    sections, added_context = [], dict(added_context)
    is_brief = any(section.title for section in view.draft.sections)
    for section in view.draft.sections:
        topics = [section.title] if is_brief else list(added_context)
        if view.analysis.needs_rewrite or any(topic in added_context for topic in topics):
            names = [name for topic in topics for name in added_context.pop(topic, [])]
            sections.append(section.model_copy(update={"context_from": section.context_from + names}))
    sections += [Section(title=topic, text="", context_from=names) for topic, names in added_context.items()]
    return [
        view.create_revision_task(section, offset, requested_by_user=True) for offset, section in enumerate(sections)
    ]
