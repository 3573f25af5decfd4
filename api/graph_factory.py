"""The graphs, for a user's own LangGraph application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any, Literal, Unpack

from langgraph.config import get_stream_writer
from langgraph.graph.state import CompiledStateGraph

from ..graphs.experts import build_experts_graph
from ..graphs.workflow import build_workflow_graph
from ..state.events import Event
from .options import RunOptions, resolve_options
from .services import open_services

GRAPH_BUILDERS = {"workflow": build_workflow_graph, "experts": build_experts_graph}


@asynccontextmanager
async def graph(
    name: Literal["workflow", "experts"] = "workflow", checkpointer: Any = None, **options: Unpack[RunOptions]
) -> AsyncIterator[CompiledStateGraph]:
    """A compiled graph, usable while the block lasts. As a subgraph it takes its parent's checkpointer."""
    settings, _, confirm_download = resolve_options(options)
    async with open_services(settings, options.get("on_event") or write_to_stream, confirm_download) as services:
        yield GRAPH_BUILDERS[name](services).compile(checkpointer, name=name)


def write_to_stream(event: Event) -> None:
    """Events reach whoever streams the graph in "custom" mode."""
    with suppress(RuntimeError):
        get_stream_writer()(event)
