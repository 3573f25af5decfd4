import asyncio

from ..agents import analyst
from ..agents.context import RunContext
from ..agents.request_rules import find_question_for_each
from ..agents.tables import refresh_result
from ..state.analysis import RequestAnalysis
from ..state.tasks import PREVIOUS_ANSWER, Draft, Task, TaskResult
from ..state.workflow import WorkflowState, WorkflowUpdate


async def analyze_request(state: WorkflowState, context: RunContext) -> WorkflowUpdate:
    """Parses the request or the user's feedback, and keeps on the blackboard only what it builds on."""
    config, is_feedback = context.config, state.decision == "revise"
    if config.fields:
        return WorkflowUpdate(analysis=RequestAnalysis(question=config.request, fields=config.fields))
    profiles, _ = await asyncio.to_thread(context.load_profiles)
    request = analyst.AnalysisInput(
        text=state.feedback[-1] if is_feedback else config.request,
        stage="feedback" if is_feedback else "follow_up" if config.previous_request else "first",
        previous=state.analysis,
        previous_answer=" ".join(section.text for section in state.draft.sections)[:600],
        expert_names=tuple(profile.name for profile in profiles),
    )
    analysis = analyst.apply_writing_flags(await analyst.analyze_input(request, context), config.writing)
    if analysis.intent == "question" and config.sources and not config.review:
        documents = await asyncio.to_thread(context.retriever.list_documents)
        if question := find_question_for_each(analysis.question, documents):
            analysis = analysis.model_copy(update={"fields": {question: question}, "sections": []})
    await context.record_event({"kind": "analysis", "analysis": analysis.to_dict()})
    if is_feedback:
        return WorkflowUpdate(analysis=analysis)
    entries: dict[str, TaskResult | None] = dict.fromkeys(state.entries)
    if analysis.intent != "revise":
        if request.previous_answer:
            task = Task(name=PREVIOUS_ANSWER, agent=PREVIOUS_ANSWER, text=config.previous_request)
            entries[PREVIOUS_ANSWER] = TaskResult(task=task, text=request.previous_answer)
        return WorkflowUpdate(analysis=analysis, entries=entries, draft=Draft(), feedback=[])
    # The files may have changed since the draft was written, so its evidence and verdicts are renewed.
    for name in {name for section in state.draft.sections for name in section.context_from} & state.entries.keys():
        entries[name] = await asyncio.to_thread(refresh_result, state.entries[name], context.retriever)
    draft = Draft(sections=[section.model_copy(update={"claims": []}) for section in state.draft.sections])
    return WorkflowUpdate(
        analysis=analysis, entries=entries, draft=draft, feedback=[*state.feedback[-4:], config.request]
    )
