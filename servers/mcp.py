"""Folkmoot's tools for other assistants, over stdio. The client is held to the same policy as a served graph's."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, cast

from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError

from ..api import documents
from ..api.policy import ClientPolicy
from ..api.run_configs import parse_run_request
from ..api.runner import start_run
from ..api.running import start_consultation
from ..api.services import open_services
from ..report.diagnosis import describe_event
from ..state.errors import FolkmootError
from ..state.events import Emit, Event
from ..state.results import CheckResult, ConsultResult, RunResult, SearchResult
from ..state.settings import Settings, Strategy


def serve_mcp(settings: Settings) -> None:
    policy, server = ClientPolicy(settings), MCPServer("folkmoot", log_level="WARNING")

    def authorize_sources(sources: list[str] | None) -> list[str]:
        return policy.authorize_sources(sources or [*map(str, policy.roots)] or ["."])

    @server.tool()
    async def research(request: str, ctx: Context, sources: list[str] | None = None, web: bool = False) -> RunResult:
        """Answers a request from the user's documents, with a verdict and quotes for every sentence. `sources` defaults to all."""

        async def run_tool(emit: Emit) -> RunResult:
            async with open_services(settings, emit, lambda _: False, policy) as services:
                run_request = parse_run_request({"request": request, "sources": authorize_sources(sources), "web": web})
                return cast(RunResult, await start_run(services, run_request, {}))

        return await _run_with_progress(ctx, run_tool)

    @server.tool()
    async def consult_experts(
        objective: str,
        ctx: Context,
        strategy: Strategy = "team",
        experts: list[str] | None = None,
        sources: list[str] | None = None,
    ) -> ConsultResult:
        """Gets independent advice from several local experts. It is opinion, not evidence."""

        async def run_tool(emit: Emit) -> ConsultResult:
            consultation = {"strategy": strategy, "names": experts or []}
            request = parse_run_request({"request": objective, "sources": sources or [], "consultation": consultation})
            async with open_services(settings, emit, lambda _: False, policy) as services:
                return await start_consultation(services, request)

        return await _run_with_progress(ctx, run_tool)

    @server.tool()
    async def check(draft: str, ctx: Context, sources: list[str] | None = None) -> CheckResult:
        """Fact-checks each sentence of a text against the user's documents."""
        return await _run_with_progress(
            ctx,
            lambda emit: asyncio.to_thread(
                documents.check, draft, authorize_sources(sources), trusted=False, on_event=emit
            ),
        )

    @server.tool()
    async def search(query: str, ctx: Context, sources: list[str] | None = None, k: int = 8) -> SearchResult:
        """Finds the passages in the user's documents that bear on a query."""
        return await _run_with_progress(
            ctx,
            lambda emit: asyncio.to_thread(
                documents.search, query, authorize_sources(sources), k, trusted=False, on_event=emit
            ),
        )

    server.run()


async def _run_with_progress[T](context: Any, run_tool: Callable[[Emit], Awaitable[T]]) -> T:
    loop, steps = asyncio.get_running_loop(), iter(range(1, 2**31))

    def emit_progress(event: Event) -> None:
        if event["kind"] in ("decision", "call", "review") or (
            event["kind"] == "progress" and event["done"] % 100 == 1
        ):
            message = event.get("what") or ": ".join(describe_event(event))
            asyncio.run_coroutine_threadsafe(context.report_progress(next(steps), None, message), loop)

    try:
        return await run_tool(emit_progress)
    except FolkmootError as error:
        raise ToolError(str(error)) from error
