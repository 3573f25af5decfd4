"""Which actions the orchestrator may take now, and the tasks that an action becomes."""

from ..state.run_config import RunConfig
from ..state.tasks import CONSULT_EXPERTS, FINISH, PREVIOUS_ANSWER, Task
from .view import WorkflowView

_MAX_PEER_RESULTS = 3


def get_allowed_actions(view: WorkflowView, config: RunConfig) -> list[str]:
    """The action that code would choose comes first."""
    may_write = view.unwritten_titles and view.has_attempts_left("writer")
    if view.has_text and not may_write:
        return ["reviewer"]
    workers = [worker.name for worker in config.workers if view.has_attempts_left(worker.name)]
    research = ["researcher"] if view.has_attempts_left("researcher") else []
    has_searched = config.is_grounded and view.get_results("researcher")
    experts = [CONSULT_EXPERTS] if config.experts.enabled and not view.get_results(CONSULT_EXPERTS) else []
    if experts and view.analysis.experts and (has_searched or not config.is_grounded):
        return [*experts, *workers]
    if not has_evidence(view, config):
        # Advice is not evidence, so it cannot make up for sources that say nothing.
        return [*([FINISH] if has_searched else []), *research, *workers, *([] if config.is_grounded else experts)]
    if not may_write:
        return [FINISH]
    # The last turns are kept for the draft and its retry.
    return ["writer"] if view.turn >= config.budgets.max_turns - 1 else ["writer", *workers, *research, *experts]


def has_evidence(view: WorkflowView, config: RunConfig) -> bool:
    if config.is_grounded:
        has_advice = any(result.text for result in view.get_results(CONSULT_EXPERTS))
        return has_advice or any(result.passages or result.claims for result in view.entries.values())
    return bool(set(view.usable_names) - {PREVIOUS_ANSWER}) or not view.has_attempts_left("researcher")


def needs_model_decision(view: WorkflowView, config: RunConfig, actions: list[str]) -> bool:
    required_turns = (not has_evidence(view, config)) + (not view.has_text)
    if config.mode == "pipeline" or actions == [FINISH] or config.budgets.max_turns - view.turn < required_turns:
        return False
    if config.mode == "orchestrator":
        return True
    # An empty section is worth another query. For a plain question the search has already tried related words.
    has_empty_section = config.is_grounded and view.count_attempts("researcher") == 1 and view.unresearched_titles
    is_open = config.workers or view.has_recent_failure or (has_empty_section and not view.get_results("writer"))
    return len(actions) > 1 and bool(is_open)


def create_tasks(
    view: WorkflowView,
    config: RunConfig,
    agent: str,
    text: str = "",
    context_from: list[str] | None = None,
    offset: int = 0,
) -> list[Task]:
    """One task for each section that still needs `agent`. `offset` counts its tasks already created this turn."""
    titles = [""]
    if agent == "writer":
        titles = view.unwritten_titles
    elif agent == "researcher" and view.unresearched_titles:
        # A section is first searched by its own title. `text` is for the second attempt.
        titles, text = view.unresearched_titles, text if view.get_results(agent) else ""
    names = context_from or _select_default_context(view, config, agent)
    return [
        Task(
            name=f"{agent}-{number}",
            agent=agent,
            text=text,
            context_from=_select_writer_context(view, title, names) if agent == "writer" else names,
            section=title,
            turn=view.turn,
            searches_sources=agent == "researcher" and config.is_grounded,
        )
        for number, title in enumerate(titles, len(view.get_results(agent)) + offset + 1)
    ]


def _select_default_context(view: WorkflowView, config: RunConfig, agent: str) -> list[str]:
    """A user's worker gets only the latest results of other workers, which bounds prompts and checkpoints."""
    if agent == "researcher":
        return []
    workers = {worker.name for worker in config.workers}
    peer_names = [name for name in view.usable_names if view.entries[name].task.agent in workers]
    excluded = peer_names[:-_MAX_PEER_RESULTS] if agent in workers else []
    return [name for name in view.usable_names if name not in excluded]


def _select_writer_context(view: WorkflowView, title: str, requested_names: list[str]) -> list[str]:
    """The section's own research and the experts' advice are included whether requested or not."""
    tasks = {name: view.entries[name].task for name in view.usable_names}
    required = [
        name for name, task in tasks.items() if (title and task.section == title) or task.agent == CONSULT_EXPERTS
    ]
    general = [name for name in requested_names if name in tasks and not tasks[name].section]
    names = list(dict.fromkeys(required + general))
    if not any(view.entries[name].passages for name in names):
        names += [name for name in tasks if view.entries[name].passages]
    return names
