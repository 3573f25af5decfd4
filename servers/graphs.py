"""What langgraph.json names. Servers load this file by its path, so it alone imports absolutely."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from typing import Any

from langchain_core.runnables import RunnableConfig

from folkmoot.config.paths import get_data_directory  # pyright: ignore[reportMissingImports]
from folkmoot.servers.served_graph import open_served_graph  # pyright: ignore[reportMissingImports]
from folkmoot.store.checkpoints import open_checkpointer  # pyright: ignore[reportMissingImports]
from folkmoot.store.database import SqliteDatabase  # pyright: ignore[reportMissingImports]


@asynccontextmanager
async def workflow(config: RunnableConfig) -> AsyncIterator[Any]:
    """Aegra builds a graph for each run only if its factory takes an argument."""
    async with open_served_graph("workflow") as graph:
        yield graph


@asynccontextmanager
async def experts(config: RunnableConfig) -> AsyncIterator[Any]:
    async with open_served_graph("experts") as graph:
        yield graph


@asynccontextmanager
async def checkpoints() -> AsyncIterator[Any]:
    """The command's own SQLite file, so that a thread can move between the terminal and Studio."""
    with closing(await asyncio.to_thread(lambda: SqliteDatabase(get_data_directory()))) as database:
        async with open_checkpointer(database.path) as saver:
            yield saver
