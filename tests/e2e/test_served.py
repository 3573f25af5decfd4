"""The graphs on LangGraph's dev server, over MCP, and inside another application."""

import asyncio
import json
import sys
import threading
from pathlib import Path
from typing import TypedDict

import pytest
from cluster import find_free_port
from fake_ollama import FakeResponse
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command
from langgraph_sdk import get_sync_client

from folkmoot import api
from folkmoot.api.policy import ClientPolicy
from folkmoot.servers.studio import build_server_config
from folkmoot.state.settings import Settings

RENT = "What is the rent?"
APPROVE = {"resume": {"decisions": [{"type": "approve"}]}}


@pytest.fixture
def studio(spawn, notes, configure, tmp_path):
    configure(budgets={"max_tokens": 100})
    port = find_free_port()
    process = spawn("studio", "--no-browser", "--port", port)
    assert "Studio" in process.stderr.readline(), (tmp_path / f".home/studio/{port}/server.log").read_text()
    return get_sync_client(url=f"http://127.0.0.1:{port}", api_key=None)


def test_the_dev_server(studio, ollama, notes, tmp_path, spawn):
    """One test, because the server takes seconds to start."""
    assert "stop any other" in spawn("studio", "--no-browser", "--port", find_free_port()).stderr.readline()
    schemas = studio.assistants.get_schemas(studio.assistants.search(graph_id="workflow")[0]["assistant_id"])
    assert set(schemas["input_schema"]["properties"]) == {"request", "sources", "review"}
    assert "max_tokens" in schemas["context_schema"]["properties"]

    def run(thread=None, graph="workflow", **given):
        return studio.runs.wait(thread or studio.threads.create()["thread_id"], graph, **given)

    thread, asked = (studio.threads.create()["thread_id"], {"request": RENT, "sources": ["notes"], "review": True})
    paused = run(thread, input=asked, context={"max_tokens": 10**6, "allow_cloud": ["x"]})
    assert "850" in paused["__interrupt__"][0]["value"]["action_requests"][0]["args"]["text"]
    assert ollama.get_requests("writer")[0]["options"]["num_predict"] <= 100
    assert "__interrupt__" in run(thread, command={"resume": {"decisions": [{"type": "shrug"}]}})
    done = run(thread, command=APPROVE)
    assert (done["status"], done["usage"]["calls"], done["text"]) == ("complete", 2, api.show(thread).text)

    thread = studio.threads.create()["thread_id"]
    run(thread, input=asked)
    assert api.resume(thread, reject=True).status == "rejected"

    thread = api.run(RENT, [notes], review=True).thread_id
    while not studio.threads.search(ids=[thread]):
        threading.Event().wait(0.2)
    assert run(thread, command=APPROVE)["status"] == "complete"
    earlier = next(state for state in studio.threads.get_history(thread, limit=50) if state["next"] == ["reviewer"])
    assert "__interrupt__" in run(thread, checkpoint=earlier["checkpoint"])

    thread = studio.threads.create()["thread_id"]
    run(thread, input={"request": "What is the rent, Ermintrude?", "sources": ["notes"]})
    api.delete(thread)
    kept = [path for path in (tmp_path / ".home" / "studio").rglob("*") if path.is_file()]
    assert kept
    assert not [path for path in kept if b"Ermintrude" in path.read_bytes()]

    assert run(graph="experts", input={"objective": "Should we move?"})["status"] == "complete"
    for sources, context, cause in (
        (["../"], {}, "outside"),
        (["http://x.example"], {}, "URL"),
        ([], {"web": True}, "web"),
        ([], {"model": "x:cloud"}, "CLOUD"),
    ):
        with pytest.raises(Exception, match=cause):
            run(input={"request": RENT, "sources": sources}, context=context)

    ollama.queue_responses("writer", FakeResponse("The rent is 850 euros a month.", hold=(hold := threading.Event())))
    thread, before = studio.threads.create()["thread_id"], len(ollama.get_requests("writer"))
    studio.runs.create(thread, "workflow", input=asked)
    ollama.wait_for_requests("writer", before + 1)
    with pytest.raises(api.Refused, match="busy"):
        api.resume(thread)
    hold.set()

    origins = {"https://smith.langchain.com": True, "http://localhost:3000": True, "https://localhost.example": False}
    for origin, admitted in origins.items():
        assert (
            "access-control-allow-origin" in studio.http.client.get("/ok", headers={"origin": origin}).headers
        ) == admitted


def test_langgraph_json_matches_what_studio_serves():
    assert json.loads((Path(__file__).parents[2] / "langgraph.json").read_text()) == build_server_config(
        "./servers/graphs.py"
    )


def test_clients_get_no_hidden_file_no_link_out_and_never_the_home_folder(notes, write, monkeypatch, tmp_path):
    (notes / "link").symlink_to(write("secret.md", "x"))
    policy = ClientPolicy(Settings(server={"roots": [notes]}))
    assert policy.authorize_sources(["lease.md"]) == [str(notes / "lease.md")]
    for source in ("link", "../secret.md", ".env", str(tmp_path)):
        with pytest.raises(api.Refused):
            policy.authorize_sources([source])
    monkeypatch.setenv("HOME", str(tmp_path))
    assert ClientPolicy(Settings()).roots == ClientPolicy(Settings(server={"roots": ["/"]})).roots == []


def test_mcp_with_the_sdks_client(notes):
    import os

    from mcp import Client, StdioServerParameters

    arguments = ["-c", "from folkmoot.cli.main import main; main()", "mcp", "--root", str(notes)]
    steps = []

    async def progress(*step):
        steps.append(step)

    async def session():
        async with Client(
            StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
        ) as client:
            assert {tool.name for tool in (await client.list_tools()).tools} == {
                "research",
                "check",
                "search",
                "consult_experts",
            }
            calls = {
                "research": {"request": RENT},
                "check": {"draft": "The rent is 5 euros."},
                "consult_experts": {"objective": "Move?"},
            }
            results = [await client.call_tool(name, given, progress_callback=progress) for name, given in calls.items()]
            assert [result.structured_content["status"] for result in results] == ["complete", "partial", "complete"]
            assert (await client.call_tool("search", {"query": "damp"})).structured_content["passages"]
            refused = await client.call_tool("search", {"query": "damp", "sources": [".."]})
            assert refused.is_error
            assert "outside" in refused.content[0].text

    asyncio.run(session())
    assert any("writer" in step[2] for step in steps)


def test_as_a_subgraph_with_the_applications_checkpointer(notes):
    class Ticket(TypedDict):
        request: str
        sources: list[str]
        review: bool
        text: str

    async def application():
        async with api.graph() as workflow:
            app = StateGraph(Ticket).add_node("answer", workflow).add_edge(START, "answer").compile(InMemorySaver())
            config = {"configurable": {"thread_id": "ticket-1"}}
            assert "__interrupt__" in await app.ainvoke(
                {"request": RENT, "sources": [str(notes)], "review": True}, config
            )
            return await app.ainvoke(Command(**APPROVE), config)

    assert asyncio.run(application())["text"].startswith("The rent is 850")


def test_inside_a_running_loop_and_as_a_stream(notes):
    async def notebook():
        return api.run(RENT, [notes]), [event async for event in api.stream(RENT, [notes])]

    result, events = asyncio.run(notebook())
    assert events[-1]["result"].text == result.text
    assert "".join(event["text"] for event in events if event["kind"] == "token") == result.claims[0].text
