"""A graph for one run on a server."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import NamedTuple

from langgraph.graph.state import CompiledStateGraph

from ..api.graph_factory import GRAPH_BUILDERS, write_to_stream
from ..api.policy import ClientPolicy
from ..api.services import open_services
from ..config.settings import load_settings
from ..state.settings import Settings
from ..store.database import Database


class WorkerConfig(NamedTuple):
    settings: Settings
    database: Database


worker_config: WorkerConfig | None = None
"""Set by `folkmoot serve`. A server loads the graphs by path, so it cannot pass them an argument."""


@asynccontextmanager
async def open_served_graph(name: str) -> AsyncIterator[CompiledStateGraph]:
    """Its clients are held to the policy, and cannot agree to downloads."""
    settings, database = worker_config or (await asyncio.to_thread(load_settings), None)
    policy = await asyncio.to_thread(ClientPolicy, settings)
    async with open_services(settings, write_to_stream, lambda _: False, policy, database) as services:
        yield GRAPH_BUILDERS[name](services).compile(name=name)
