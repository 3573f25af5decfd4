"""A consultation: select, admit, one expert for each selection in parallel, gather."""

from langgraph.graph import END, START, StateGraph
from langgraph.types import Send

from ..nodes.experts.admit import admit_experts
from ..nodes.experts.expert import run_expert
from ..nodes.experts.gather import gather_reports
from ..nodes.experts.intake import initialize_consultation
from ..nodes.experts.prepare import prepare_consultation
from ..nodes.experts.report import report_to_workflow
from ..nodes.experts.select import select_experts
from ..nodes.experts.synthesise import synthesize_reports
from ..state.base import JsonObject
from ..state.consultation import (
    ConsultationInput,
    ConsultationState,
    ConsultationSubgraphOutput,
    ConsultationSubgraphState,
)
from ..state.results import ConsultResult
from ..state.settings import ClientOptions
from .binding import Graph, RunServices, bind_entry_node, bind_node


def build_experts_graph(services: RunServices) -> Graph:
    """A consultation as a thread of its own."""
    graph = StateGraph(ConsultationState, ClientOptions, input_schema=ConsultationInput, output_schema=ConsultResult)
    graph.add_node("intake", bind_entry_node(services, initialize_consultation, _get_input))
    graph.add_node("synthesise", bind_node(services, synthesize_reports, ConsultationState))
    return _add_shared_steps(graph, services, "intake", "synthesise")


def build_consultation_subgraph(services: RunServices) -> Graph:
    """A consultation as a step of the workflow."""
    graph = StateGraph(ConsultationSubgraphState, output_schema=ConsultationSubgraphOutput)
    graph.add_node("prepare", bind_node(services, prepare_consultation, ConsultationSubgraphState))
    graph.add_node("report", bind_node(services, report_to_workflow, ConsultationSubgraphState))
    return _add_shared_steps(graph, services, "prepare", "report")


def _add_shared_steps(graph: Graph, services: RunServices, first: str, last: str) -> Graph:
    steps = {"select": select_experts, "admit": admit_experts, "expert": run_expert, "gather": gather_reports}
    for name, function in steps.items():
        graph.add_node(name, bind_node(services, function, ConsultationState))
    graph.add_edge(START, first).add_edge(first, "select").add_edge("select", "admit")
    graph.add_conditional_edges("admit", _send_to_experts, ["expert"])
    return graph.add_edge("expert", "gather").add_edge("gather", last).add_edge(last, END)


def _send_to_experts(state: ConsultationState) -> list[Send]:
    shared = state.model_dump(mode="json", include={"thread_id", "round", "objective", "strategy", "briefing", "picks"})
    return [Send("expert", {**shared, "expert": selection.profile.name}) for selection in state.picks]


def _get_input(state: ConsultationState) -> JsonObject:
    consultation = {"strategy": state.strategy, "names": state.names}
    return {"request": state.objective, "sources": state.sources, "consultation": consultation}
