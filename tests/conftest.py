import json
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest
from fake_models import FakeEmbedder, FakeExtractiveReader, FakeNliClassifier, FakeReranker
from fake_ollama import LLAMA, FakeOllamaServer
from hypothesis import settings

from folkmoot.cli.main import execute_command
from folkmoot.inference import catalog, gateway
from folkmoot.nlp.neural import registry
from folkmoot.state.machine import Machine

settings.register_profile("quick", derandomize=True, max_examples=100, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def isolated(request, tmp_path, monkeypatch):
    """No test reads the user's settings or threads, or reaches an Ollama that it did not start."""
    for name in [name for name in os.environ if name.startswith(("FOLKMOOT", "OLLAMA", "LANGSMITH"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("FOLKMOOT_HOME", str(tmp_path / ".home"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / ".config"))
    monkeypatch.setenv("LOCAL_AGENT_AGENTS_DIR", str(tmp_path / ".agents"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(gateway, "_RETRY_DELAYS", (0.01, 0.01, 0.01))
    if not request.node.get_closest_marker("real"):
        monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / ".hub"))
        monkeypatch.setattr(registry, "get_snapshot_directory", lambda spec: tmp_path / ".hub" / spec.revision)


@pytest.fixture(autouse=True)
def ollama(isolated, monkeypatch):
    server = FakeOllamaServer()
    monkeypatch.setenv("OLLAMA_HOST", server.address)
    yield server
    server.stop()


@pytest.fixture(params=["small", "capable"])
def model_profile(request, monkeypatch):
    monkeypatch.setitem(LLAMA, "general.parameter_count", {"small": 10**9, "capable": 8 * 10**9}[request.param])
    return request.param


@pytest.fixture
def large_machine(monkeypatch):
    machine = Machine(cpus=32, total_memory=64 * 2**30, available_memory=60 * 2**30)
    monkeypatch.setattr(catalog, "probe_machine", lambda **_: machine)


@pytest.fixture
def fake_models(monkeypatch):
    models = SimpleNamespace(nli=FakeNliClassifier(), reranker=FakeReranker(), reader=FakeExtractiveReader())
    models.embedder, models.multilingual_embedder = FakeEmbedder("english"), FakeEmbedder("multilingual")
    by_spec = {
        registry.EMBEDDER_MODEL: models.embedder,
        registry.MULTILINGUAL_EMBEDDER_MODEL: models.multilingual_embedder,
        registry.NLI_MODEL: models.nli,
        registry.MULTILINGUAL_NLI_MODEL: models.nli,
        registry.RERANKER_MODEL: models.reranker,
        registry.EXTRACTIVE_READER_MODEL: models.reader,
    }
    monkeypatch.setattr(registry.ModelRegistry, "load_model", lambda _, spec: by_spec.get(spec))
    return models


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def notes(write):
    write("notes/lease.md", "# Lease\n\nThe rent is 850 euros a month. The deposit is 1,700 euros.\n")
    write("notes/risks.md", "# Survey\n\nThe main risk is damp in the cellar.\n")
    return write("notes/dates.txt", "The schedule puts the move on 4 March 2027.\n").parent


@pytest.fixture
def configure(write):
    return lambda **values: write(".config/folkmoot/config.yaml", json.dumps(values))


@pytest.fixture
def profile(write):
    return lambda name, **values: write(f".agents/agents/{name}/agent.yaml", json.dumps(values))


@pytest.fixture
def cli(capsys):
    def cli(*args):
        code = execute_command([str(arg) for arg in args])
        out, err = capsys.readouterr()
        return code, json.loads(out) if "--json" in args else out, err

    return cli


@pytest.fixture
def spawn():
    """The command in a process of its own."""
    started = []

    def spawn(*args, **options):
        command = [sys.executable, "-c", "from folkmoot.cli.main import main; main()", *map(str, args)]
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        started.append(subprocess.Popen(command, text=True, **pipes | options))
        return started[-1]

    yield spawn
    for process in started:
        process.kill()
        process.wait()
