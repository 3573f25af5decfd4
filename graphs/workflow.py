"""The workflow's wiring and routers: one graph for every mode."""

from typing import Literal

from langgraph.graph import END, START, StateGraph
from langgraph.types import Send

from ..nodes.amend import plan_revision
from ..nodes.analyze_request import analyze_request
from ..nodes.answer_steps import answer_steps
from ..nodes.approval import approve_draft
from ..nodes.extract_document import extract_document
from ..nodes.finish import finalize_run
from ..nodes.intake import initialize_run
from ..nodes.orchestrator import choose_next_tasks
from ..nodes.outline import create_outline
from ..nodes.outline_approval import approve_outline
from ..nodes.query_table import query_table
from ..nodes.retrieve import retrieve_evidence
from ..nodes.reviewer import review_draft
from ..nodes.validate_answer import validate_answer
from ..nodes.verify_claims import verify_claims
from ..nodes.worker import run_worker
from ..nodes.writer import write_draft
from ..planner.view import WorkflowView
from ..state.base import JsonObject
from ..state.results import RunResult
from ..state.settings import ClientOptions
from ..state.tasks import ANSWER_STEPS, CONSULT_EXPERTS, EXTRACT, FINISH, QUERY_TABLE, Task
from ..state.workflow import WorkerInput, WorkflowInput, WorkflowState
from .binding import Graph, RunServices, bind_entry_node, bind_node
from .experts import build_consultation_subgraph

_STATE_NODES = {
    "analyze_request": analyze_request,
    "outline": create_outline,
    "outline_approval": approve_outline,
    "amend": plan_revision,
    "orchestrator": choose_next_tasks,
    "verify_claims": verify_claims,
    "validate_answer": validate_answer,
    "reviewer": review_draft,
    "approval": approve_draft,
    "finish": finalize_run,
}
_TASK_NODES = {
    "retrieve": retrieve_evidence,
    "query_table": query_table,
    "extract_document": extract_document,
    "answer_steps": answer_steps,
    "worker": run_worker,
    "writer": write_draft,
}
_NODE_BY_AGENT = {
    "writer": "writer",
    QUERY_TABLE: "query_table",
    EXTRACT: "extract_document",
    ANSWER_STEPS: "answer_steps",
    CONSULT_EXPERTS: "consult_experts",
}


def build_workflow_graph(services: RunServices) -> Graph:
    graph = StateGraph(WorkflowState, ClientOptions, input_schema=WorkflowInput, output_schema=RunResult)
    graph.add_node("intake", bind_entry_node(services, initialize_run, _get_input))
    for name, state_function in _STATE_NODES.items():
        graph.add_node(name, bind_node(services, state_function, WorkflowState))
    for name, task_function in _TASK_NODES.items():
        graph.add_node(name, bind_node(services, task_function, WorkerInput))
    graph.add_node("consult_experts", build_consultation_subgraph(services).compile(name="consult_experts"))

    graph.add_edge(START, "intake").add_edge("intake", "analyze_request")
    graph.add_conditional_edges("analyze_request", route_after_analysis)
    graph.add_edge("outline", "outline_approval")
    graph.add_conditional_edges("outline_approval", route_after_outline_approval)
    graph.add_conditional_edges("amend", route_after_amendment, ["retrieve", "writer", "verify_claims"])
    destinations = [*_TASK_NODES, "consult_experts", "verify_claims", "orchestrator", "finish"]
    graph.add_conditional_edges("orchestrator", route_after_decision, destinations)
    for name in ("retrieve", "query_table", "extract_document", "answer_steps", "worker", "consult_experts"):
        graph.add_edge(name, "orchestrator")
    graph.add_edge("writer", "verify_claims")
    graph.add_conditional_edges("verify_claims", route_after_verification)
    graph.add_edge("validate_answer", "reviewer")
    graph.add_conditional_edges("reviewer", route_after_review, ["writer", "orchestrator", "approval"])
    graph.add_conditional_edges("approval", route_after_approval)
    return graph.add_edge("finish", END)


def route_after_analysis(state: WorkflowState) -> Literal["amend", "outline"]:
    return "amend" if state.analysis.intent == "revise" else "outline"


def route_after_outline_approval(state: WorkflowState) -> Literal["orchestrator", "finish"]:
    return "finish" if state.decision == "reject" else "orchestrator"


def route_after_amendment(state: WorkflowState) -> list[Send] | str:
    return _send_tasks(state) or "verify_claims"


def route_after_decision(state: WorkflowState) -> list[Send] | str:
    """With no tasks the decision was invalid, and the orchestrator is asked again."""
    if not state.tasks:
        return "orchestrator"
    return {"reviewer": "verify_claims", FINISH: "finish"}.get(state.tasks[0].agent) or _send_tasks(state)


def route_after_verification(state: WorkflowState) -> Literal["orchestrator", "validate_answer"]:
    return "orchestrator" if WorkflowView(state).needs_writer_retry else "validate_answer"


def route_after_review(state: WorkflowState) -> list[Send] | str:
    is_unfinished = state.draft.needs_evidence or WorkflowView(state).has_unverified_text
    return _send_tasks(state) or ("orchestrator" if is_unfinished else "approval")


def route_after_approval(state: WorkflowState) -> Literal["analyze_request", "verify_claims", "finish"]:
    if state.decision == "revise":
        return "analyze_request"
    return "verify_claims" if WorkflowView(state).has_unverified_text else "finish"


def _send_tasks(state: WorkflowState) -> list[Send]:
    return [Send(_get_task_node(task), _build_worker_input(state, task).to_dict()) for task in state.tasks]


def _get_task_node(task: Task) -> str:
    return "retrieve" if task.searches_sources else _NODE_BY_AGENT.get(task.agent, "worker")


def _build_worker_input(state: WorkflowState, task: Task) -> WorkerInput:
    return WorkerInput(
        thread_id=state.thread_id,
        round=state.round,
        task=task,
        context={name: state.entries[name] for name in task.context_from if name in state.entries},
        analysis=state.analysis,
        feedback=state.feedback,
        parallel_task_count=len(state.tasks),
    )


def _get_input(state: WorkflowState) -> JsonObject:
    return {"request": state.request, "sources": state.sources, "review": state.review}
