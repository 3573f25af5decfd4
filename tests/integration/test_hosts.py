"""Several hosts, the hardware that a model is chosen for, and which models stay loaded."""

import threading

import pytest
from fake_ollama import LLAMA, FakeModel, FakeOllamaServer, FakeResponse
from prose_runs import ask_for_prose

from folkmoot import api
from folkmoot.inference import catalog
from folkmoot.inference.backends import http
from folkmoot.state.machine import Machine

SKY, GOAL = "Why is the sky blue?", "Should we move?"
GIB = 2**30


@pytest.fixture
def second_host(monkeypatch):
    monkeypatch.delenv("OLLAMA_HOST")
    server = FakeOllamaServer()
    yield server
    server.stop()


@pytest.fixture
def two_families(ollama):
    ollama.models["other:latest"] = FakeModel(size=10**6 - 1, family="qwen2")


def test_calls_move_to_another_host_when_one_dies(ollama, second_host, configure):
    configure(ollama={"hosts": [{"url": second_host.address}, {"url": ollama.address}]})
    ollama.loaded["tiny:latest"] = 4096
    ollama.queue_responses("researcher", lambda _: ollama.stop() or "A fact.")
    assert api.run(SKY).status == "complete"
    assert (len(ollama.chat_requests), len(second_host.chat_requests)) == (1, 2)


@pytest.mark.parametrize(
    ("family", "version", "expected"), [("llama", "0.24.0", 2), ("qwen35", "0.40.14", 1), ("qwen35", "0.40.15", 2)]
)
def test_hosts_are_used_up_to_their_slots(ollama, second_host, configure, large_machine, family, version, expected):
    for host in (ollama, second_host):
        host.latency, host.models["tiny:latest"].family, host.version = 0.3, family, version
    configure(ollama={"hosts": [{"url": host.address, "parallel": 2} for host in (ollama, second_host)]})
    assert api.consult(GOAL, strategy="swarm").status == "complete"
    assert (ollama.peak, second_host.peak) == (expected, expected)


def test_consultation_holds_the_local_host_and_leaves_the_remote_one_free(ollama, second_host, notes, configure, spawn):
    hold = threading.Event()
    hosts = [{"url": ollama.address, "parallel": 2}, {"url": second_host.address, "remote": True}]
    configure(ollama={"hosts": hosts, "queue_timeout": "5s"}, resources={"threads": 1})
    ollama.queue_responses("expert", FakeResponse("Wait.", hold=hold))
    spawn("consult", GOAL, "--expert", "critic")
    ollama.wait_for_requests("expert")
    assert ask_for_prose([notes]).status == "complete"
    (request,) = second_host.chat_requests
    assert "num_thread" not in request["options"]
    hold.set()


def test_local_host_among_several_is_admitted_and_cleaned_up(ollama, second_host, configure, profile):
    ollama.models |= {"huge:latest": FakeModel(size=10**15), "other:latest": FakeModel()}
    configure(model="tiny", ollama={"hosts": [{"url": ollama.address}, {"url": second_host.address, "remote": True}]})
    profile("critic", model="other")
    profile("verifier", model="huge")
    assert [expert.error for expert in api.consult(GOAL).experts] == [None, None, "not_admitted"]
    assert ollama.unloads == ["other:latest"]
    second_host.models["huge:latest"] = FakeModel(size=10**15)
    result = api.consult(GOAL)
    assert (result.status, result.experts[2].location) == ("complete", "remote")
    assert "huge:latest" in second_host.loads
    assert "huge:latest" not in ollama.loads


@pytest.mark.parametrize(("declared", "expected"), [(None, 1), (2, 2)])
def test_remote_host_runs_no_more_calls_than_declared(ollama, monkeypatch, configure, profile, declared, expected):
    monkeypatch.setattr(http, "is_loopback", lambda _: False)
    for name in ("architect", "critic", "verifier"):
        ollama.models[f"{name}:latest"] = FakeModel()
        profile(name, model=name)
    ollama.latency = 0.3
    configure(ollama={"parallel": declared})
    assert api.consult(GOAL).status == "complete"
    assert ollama.peak == expected


@pytest.mark.parametrize(
    ("vram_gib", "is_remote", "expected_model", "expected_context"),
    [(0, False, "8b", 8192), (2, False, "8b", 8192), (24, False, "30b", 16384), (80, False, "70b", 16384)]
    + [(vram_gib, True, "30b", 8192) for vram_gib in (0, 80)],
)
def test_model_and_context_suit_the_servers_hardware(
    ollama, notes, monkeypatch, vram_gib, is_remote, expected_model, expected_context
):
    machine = Machine(cpus=8, total_memory=64 * GIB, available_memory=60 * GIB, free_vram=vram_gib * GIB)
    monkeypatch.setattr(catalog, "probe_machine", lambda **_: machine)
    monkeypatch.setattr(http, "is_loopback", lambda _: not is_remote)
    ollama.models = {
        f"m:{billions}b": FakeModel(
            size=billions * 6 * 10**8,
            details={
                "model_info": LLAMA | {"general.parameter_count": billions * 10**9, "llama.context_length": 10**5}
            },
        )
        for billions in (8, 30, 70)
    }
    ask_for_prose([notes])
    (request,) = ollama.chat_requests
    assert (request["model"], request["options"]["num_ctx"]) == (f"m:{expected_model}", expected_context)
    assert request["options"]["num_predict"] == (400 if expected_context == 16384 else 200)


def test_eviction_is_detected_and_the_reviewer_moves_to_the_writers_model(ollama, two_families):
    ollama.max_loaded_models = 1
    ollama.default_responses["reviewer"] = {"verdict": "revise", "feedback": "Say more."}
    result = api.run(SKY)
    assert ollama.loads == ["tiny:latest", "other:latest", "tiny:latest"]
    assert any("unload tiny:latest" in warning for warning in result.warnings)
    assert not api.run(SKY).warnings
    assert len(ollama.loads) == 3


def test_requested_reviewer_is_kept_despite_swaps(ollama, two_families, configure):
    configure(models={"writer": "tiny", "reviewer": "other"})
    ollama.max_loaded_models = 1
    ollama.default_responses["reviewer"] = {"verdict": "revise", "feedback": "Say more."}
    assert any("OLLAMA_MAX_LOADED_MODELS" in warning for warning in api.run(SKY).warnings)
    assert {body["model"] for body in ollama.get_requests("reviewer")} == {"other:latest"}


def test_known_model_limit_avoids_a_second_model(ollama, two_families, monkeypatch):
    monkeypatch.setenv("OLLAMA_MAX_LOADED_MODELS", "1")
    api.run(SKY)
    assert ollama.loads == ["tiny:latest"]


@pytest.mark.parametrize(("keep_alive", "load_count", "is_held"), [(0, 2, True), (20, 1, True), (300, 1, False)])
def test_short_keep_alive_is_overridden_until_the_run_ends(ollama, keep_alive, load_count, is_held):
    ollama.keep_alive = keep_alive
    assert api.run(SKY, mode="orchestrator").usage.calls == 5
    assert len(ollama.loads) == load_count
    assert any("keep_alive" in body for body in ollama.chat_requests) == is_held
    assert bool(ollama.loaded) != is_held
