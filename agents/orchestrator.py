"""The orchestrator only delegates. Its schema is built each turn from the actions that are allowed."""

import asyncio
from typing import Any, get_args

from pydantic import BaseModel, Field, ValidationError

from ..config.yamlfile import format_validation_error
from ..inference.errors import BudgetExceededError, InvalidResponseError, ModelCallError
from ..inference.gateway import ModelRequest
from ..inference.prompts import Prompt
from ..inference.responses import build_object_schema
from ..nlp.tokens import collapse_whitespace, extract_terms
from ..planner.actions import create_tasks
from ..planner.view import WorkflowView
from ..state.run_config import ExpertRequest, RunConfig
from ..state.settings import Strategy
from ..state.tasks import CONSULT_EXPERTS, FINISH, Task, TaskResult
from .context import RunContext
from .writer import RESERVED_WRITER_TOKENS

_PREVIEW_CHARS, _PREVIEW_COUNT = 600, 3
_SYSTEM = "You coordinate a team. You never do the work yourself: you choose who works next. Reply in JSON."
_DESCRIPTIONS = {
    "researcher": "finds facts; its task is the words to search for",
    "writer": "writes the answer from the results named in context_from",
    "reviewer": "checks the draft",
    CONSULT_EXPERTS: (
        'asks several experts for opinions, which is slow; strategy is "team" (a fixed panel), "swarm" (many different '
        'views) or "moe" (the best-matching specialists); experts may name them'
    ),
    FINISH: "gives up, because nothing more can be found",
}


class RepeatedDelegationError(InvalidResponseError):
    """Every delegation of a decision had already been carried out."""


class Delegation(BaseModel):
    agent: str
    task: str = ""
    context_from: list[str] = []
    strategy: Strategy = "team"
    experts: list[str] = []


class Decision(BaseModel):
    delegations: list[Delegation] = Field(min_length=1)


async def request_decision(view: WorkflowView, actions: list[str], context: RunContext) -> list[Task] | None:
    """Returns None if the model cannot be asked. An `InvalidResponseError` holds the correction to send back."""
    config = context.config
    profiles = (await asyncio.to_thread(context.load_profiles))[0] if CONSULT_EXPERTS in actions else []
    expert_names = [profile.name for profile in profiles]
    request = ModelRequest(
        "orchestrator",
        f"turn-{view.turn}",
        config.models["orchestrator"],
        build_decision_prompt(view, config, actions, expert_names),
        max_tokens=300,
        schema=build_decision_schema(view, actions, expert_names),
        retries=0,
        reserved_tokens=0 if view.has_text else RESERVED_WRITER_TOKENS * max(len(view.outline), 1),
        context_keys=list(view.entries),
    )
    try:
        decision = Decision.model_validate((await context.gateway.generate(request)).value)
    except ValidationError as error:
        raise InvalidResponseError(f"invalid decision: {format_validation_error(error)}") from error
    except BudgetExceededError:
        return None
    except ModelCallError as error:
        if error.is_server_down:
            raise
        await context.record_warnings(f"The orchestrator could not be asked, so code chose the next step. {error}")
        return None
    return _parse_decision(view, config, actions, decision, expert_names)


def build_decision_schema(view: WorkflowView, actions: list[str], expert_names: list[str]) -> dict[str, Any]:
    fields: dict[str, Any] = {"agent": {"type": "string", "enum": actions}}
    if actions != ["reviewer"]:
        fields["task"] = {"type": "string", "maxLength": 160}
        if view.usable_names:
            fields["context_from"] = {
                "type": "array",
                "items": {"type": "string", "enum": view.usable_names},
                "maxItems": 6,
            }
    item_schema = build_object_schema(**fields)
    if CONSULT_EXPERTS in actions:
        # Optional, so that other delegations spend no tokens on them.
        item_schema["properties"] |= {
            "strategy": {"type": "string", "enum": list(get_args(Strategy))},
            "experts": {"type": "array", "items": {"type": "string", "enum": expert_names}, "maxItems": 7},
        }
    max_items = 1 if actions in (["writer"], ["reviewer"], [CONSULT_EXPERTS]) else 4
    return build_object_schema(
        delegations={"type": "array", "items": item_schema, "minItems": 1, "maxItems": max_items}
    )


def build_decision_prompt(view: WorkflowView, config: RunConfig, actions: list[str], expert_names: list[str]) -> Prompt:
    descriptions = _DESCRIPTIONS | {worker.name: worker.description for worker in config.workers}
    results = list(view.entries.values())
    previews = [_format_preview(r, _PREVIEW_CHARS if r in results[-_PREVIEW_COUNT:] else 0) for r in results[-20:]]
    lines = ["Who should work next?", *(f"- {action}: {descriptions[action]}" for action in actions)]
    if expert_names:
        lines.append(f"The experts: {', '.join(expert_names)}.")
    if view.get_results("researcher") and view.unresearched_titles:
        lines.append(
            f"Nothing was found for: {'; '.join(view.unresearched_titles)}. The researcher could try other words."
        )
    lines += [f"Your last decision was refused ({correction})." for correction in view.state.corrections[-1:]]
    return Prompt(_SYSTEM, [f"Request: {view.analysis.question[:2000]}", *previews], "\n".join(lines))


def _parse_decision(
    view: WorkflowView, config: RunConfig, actions: list[str], decision: Decision, expert_names: list[str]
) -> list[Task]:
    def build_key(agent: str, text: str) -> tuple[str, ...]:
        return agent, *extract_terms(text or view.analysis.question)

    tasks: list[Task] = []
    finished_keys = {build_key(r.task.agent, r.task.text) for r in view.entries.values() if not r.error}
    for delegation in decision.delegations[:4]:
        agent, text = delegation.agent.strip().lower(), collapse_whitespace(delegation.task)[:400]
        if agent not in actions:
            raise InvalidResponseError(f"{agent[:40]!r} cannot be chosen now; choose from {', '.join(actions)}")
        if unknown := [name for name in delegation.context_from if name not in view.entries]:
            raise InvalidResponseError(f"there is no result named {unknown[0][:40]!r}")
        # These build on everything before them, so they never share a turn.
        if agent == CONSULT_EXPERTS and not tasks:
            (task,) = create_tasks(view, config, agent, text, delegation.context_from)
            return [task.model_copy(update={"experts": _parse_experts(view, delegation, expert_names)})]
        if agent in ("writer", "reviewer", FINISH, CONSULT_EXPERTS):
            return tasks or create_tasks(view, config, agent, text, delegation.context_from)
        key, offset = build_key(agent, text), sum(task.agent == agent for task in tasks)
        if key not in finished_keys and not (agent == "researcher" and offset and view.unresearched_titles):
            finished_keys.add(key)
            tasks += create_tasks(view, config, agent, text, delegation.context_from, offset)
    if not tasks:
        raise RepeatedDelegationError("loop: that was already done, so choose something else")
    return tasks


def _parse_experts(view: WorkflowView, delegation: Delegation, expert_names: list[str]) -> ExpertRequest:
    """The user's own names, and a strategy of theirs other than the default, override those in `delegation`."""
    known_names = {name.casefold() for name in expert_names}
    if unknown := [name for name in delegation.experts if name.strip().casefold() not in known_names]:
        raise InvalidResponseError(f"there is no expert named {unknown[0][:40]!r}")
    requested = view.analysis.experts or ExpertRequest()
    chosen = ExpertRequest(strategy=delegation.strategy, names=delegation.experts)
    return chosen.model_copy(update=requested.model_dump(exclude_defaults=True))


def _format_preview(result: TaskResult, max_chars: int) -> str:
    text = collapse_whitespace(result.text or " ".join(passage.text for passage in result.passages))
    preview = f"FAILED ({result.error[:200]})" if result.error else text[:max_chars] if text else "nothing found"
    return f"Result {result.task.name}: {preview or 'done'}"
