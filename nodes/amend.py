from ..agents.context import RunContext
from ..agents.editor import remove_topics_from_draft
from ..nlp.tokens import mentions_any_topic
from ..planner.revisions import plan_requested_changes, plan_topic_research
from ..planner.view import WorkflowView
from ..state.workflow import WorkflowState, WorkflowUpdate


async def plan_revision(state: WorkflowState, context: RunContext) -> WorkflowUpdate:
    """Removes the topics that the user named, and plans the research and writing for the other changes."""
    analysis, draft = state.analysis, remove_topics_from_draft(state.draft, state.analysis.remove_topics)
    new_topics = [topic for topic in analysis.remove_topics if mentions_any_topic(state.feedback[-1], [topic])]
    if any(remove_topics_from_draft(state.draft, [topic]) == state.draft for topic in new_topics):
        # The draft has that topic in other words, if at all, which only the writer can tell.
        analysis = analysis.model_copy(update={"needs_rewrite": True})
    if not draft.sections and analysis.add_topics and not state.draft.sections[0].title:
        draft = draft.model_copy(
            update={"sections": [state.draft.sections[0].model_copy(update={"text": "", "claims": []})]}
        )
    view = WorkflowView(state.model_copy(update={"draft": draft, "analysis": analysis}))
    if context.config.is_grounded and analysis.add_topics:
        tasks = plan_topic_research(view)
    else:
        tasks = plan_requested_changes(view, {topic: [] for topic in analysis.add_topics})
    return WorkflowUpdate(analysis=analysis, draft=draft, tasks=tasks, stop=None, decision="")
