"""A real llama-server from conda-forge, with a tiny model that Folkmoot converts. Both are fetched on first use."""

import asyncio
import os
import socket
import time
from contextlib import suppress
from pathlib import Path

import httpx
import pytest
import rattler

from folkmoot import api
from folkmoot.inference.setup.models import build_gguf
from folkmoot.inference.setup.server import start_supervised_process, stop_process
from folkmoot.state.events import ignore_event

pytestmark = pytest.mark.real
CACHE = Path(__file__).parents[2] / ".venv" / "real-llama"


async def install_llama_cpp():
    records = await rattler.solve(
        ["conda-forge"], ["llama.cpp * cpu*"], virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, CACHE, show_progress=False)


def is_ready(url):
    with suppress(httpx.HTTPError):
        return httpx.get(f"{url}/health", trust_env=False).is_success
    return False


@pytest.fixture(scope="module")
def server_url():
    if not (CACHE / "installed").exists():
        asyncio.run(install_llama_cpp())
        build_gguf("HuggingFaceTB/SmolLM2-135M-Instruct", CACHE / "tiny.gguf", ignore_event)
        (CACHE / "installed").touch()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    arguments = f"--model tiny.gguf --host 127.0.0.1 --port {port} --ctx-size 1024 --parallel 1 --threads 1".split()
    process = start_supervised_process(
        [str(CACHE / "bin/llama-server"), *arguments], dict(os.environ), CACHE / "log", CACHE
    )
    url, deadline = f"http://127.0.0.1:{port}", time.monotonic() + 60
    try:
        while not is_ready(url):
            assert process.poll() is None and time.monotonic() < deadline, (CACHE / "log").read_text()
            time.sleep(0.1)
        yield url
    finally:
        stop_process(process)


@pytest.fixture(autouse=True)
def use_server(server_url, monkeypatch, isolated):
    monkeypatch.setenv("FOLKMOOT_OPENAI_URL", f"{server_url}/v1")


def list_calls(result):
    return [event for event in api.trace(result.thread_id) if event["kind"] == "call"]


def test_question_is_answered_with_counted_usage(notes):
    result = api.run("What is the rent?", [notes], max_revisions=0, words=10)
    assert "850" in result.text
    assert 0 < result.usage.eval_tokens <= 200
    assert not result.usage.estimated
    assert (list_calls(result)[0]["num_ctx"], list_calls(result)[0]["prompt_seconds"] > 0) == (1024, True)


def test_schema_is_enforced(notes):
    result = api.run("What is the rent?", [notes], mode="orchestrator", max_turns=3, max_revisions=0)
    assert any(e["kind"] == "decision" and e["by"] == "model" and e["tasks"] for e in api.trace(result.thread_id))


def test_underestimated_prompt_is_refused_and_shortened():
    result = api.consult("q;z]" * 800, experts=["critic"], max_tokens=20)
    outcomes = [call["outcome"] for call in list_calls(result)]
    assert (outcomes[0], outcomes[-1] in ("ok", "cut_off")) == ("too_long", True)
    assert result.usage.eval_tokens <= 20
