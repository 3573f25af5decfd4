"""Binds a node function to its run's services, and converts between its typed models and the checkpoints' JSON.

The services come from whoever built the graph, never from the state.
"""

import logging
import time
import uuid
from collections.abc import Awaitable, Callable
from typing import Any, Protocol

from langgraph.config import get_config
from langgraph.graph import StateGraph
from langgraph.runtime import Runtime
from pydantic import BaseModel

from ..agents.analyst import apply_writing_flags
from ..agents.context import RunContext
from ..agents.request_rules import analyze_feedback, analyze_text
from ..state.base import JsonObject
from ..state.settings import ClientOptions
from ..state.workflow import WorkerInput, WorkflowState

type Graph = StateGraph[Any, Any, Any, Any]
type NodeFunction[T] = Callable[[T, RunContext], Awaitable[BaseModel]]
_logger = logging.getLogger(__name__)


class RunServices(Protocol):
    async def open_run(self, thread_id: str, task_id: str, graph_input: JsonObject, options: JsonObject) -> int:
        """Finds or creates the run for `graph_input`, and returns its number."""
        ...

    async def get_context(self, thread_id: str, run_number: int) -> RunContext: ...


def bind_node[T: BaseModel](services: RunServices, function: NodeFunction[T], input_type: type[T]) -> Any:
    async def run_node(payload: Any) -> JsonObject:
        state: Any = input_type.model_validate(payload)
        context = await services.get_context(_get_thread_id() or state.thread_id, state.round)
        return await _call_node(function, _add_missing_analysis(state, context), context)

    return run_node


def bind_entry_node(services: RunServices, function: NodeFunction[Any], get_input: Callable[[Any], JsonObject]) -> Any:
    """A graph's first node, which also opens the run for the input that `get_input` takes from the state."""

    async def run_node(state: Any, runtime: Runtime[ClientOptions]) -> JsonObject:
        thread_id = _get_thread_id() or str(uuid.uuid4())
        task_id = runtime.execution_info.task_id if runtime.execution_info else ""
        options = runtime.context.model_dump(exclude_none=True) if isinstance(runtime.context, ClientOptions) else {}
        run_number = await services.open_run(thread_id, task_id, get_input(state), options)
        update = await _call_node(function, state, await services.get_context(thread_id, run_number))
        return {**update, "thread_id": thread_id, "round": run_number}

    return run_node


async def _call_node[T](function: NodeFunction[T], state: T, context: RunContext) -> JsonObject:
    start_time = time.monotonic()
    update = await function(state, context)
    _logger.debug("%s took %.3f s in thread %s", function.__name__, time.monotonic() - start_time, context.thread_id)
    return update.model_dump(mode="json", include=update.model_fields_set)


def _add_missing_analysis[T](state: T, context: RunContext) -> T:
    """An unfinished run in store format 1 has no analysis, and gets the one that the rules give."""
    if not isinstance(state, WorkflowState | WorkerInput) or state.analysis.question:
        return state
    config = context.config
    analysis = analyze_text(config.previous_request if config.request in state.feedback else config.request)
    for feedback in state.feedback:
        analysis = analyze_feedback(feedback, analysis)
    return state.model_copy(update={"analysis": apply_writing_flags(analysis, config.writing)})


def _get_thread_id() -> str:
    return str(get_config().get("configurable", {}).get("thread_id") or "")
