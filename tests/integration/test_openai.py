"""The gateway's guarantees, on a fake of each OpenAI-compatible dialect."""

import json
import sqlite3
import threading

import pytest
from fake_ollama import FakeModel, FakeResponse, get_prompt
from fake_openai import DIALECTS, FakeOpenAIServer, OpenAIHandler
from prose_runs import ask_for_prose

from folkmoot import api
from folkmoot.inference.backends import http

ANSWER, SKY = "The rent is 850 euros a month.", "Why is the sky blue?"
GOAL = "Should we migrate the database?"
all_dialects = pytest.mark.parametrize("server", DIALECTS, indirect=True)


def use_dialects(*dialects):
    return pytest.mark.parametrize("server", dialects, indirect=True)


@pytest.fixture
def server(request, monkeypatch, ollama):
    server = FakeOpenAIServer(getattr(request, "param", "generic"))
    monkeypatch.setenv("FOLKMOOT_OPENAI_URL", server.url)
    yield server
    server.stop()
    assert not ollama.headers


@all_dialects
def test_run_is_capped_counted_and_held_to_its_schemas(server, notes):
    result = ask_for_prose([notes], mode="orchestrator")
    assert (result.status, result.usage.calls, result.usage.estimated) == ("complete", 3, False)
    assert result.text.startswith(f"{ANSWER} [1]")
    assert all(0 < body["max_tokens"] <= 300 for body in server.chat_requests)
    assert "delegations" in server.chat_requests[0]["response_format"]["json_schema"]["schema"]["properties"]


@pytest.mark.parametrize(
    ("server", "expected"),
    [
        ("llamacpp", {"repeat_penalty": 1.0, "chat_template_kwargs": {"enable_thinking": False}}),
        ("vllm", {"repetition_penalty": 1.0, "chat_template_kwargs": {"enable_thinking": False}}),
        ("lmstudio", {"repeat_penalty": 1.0, "chat_template_kwargs": {"enable_thinking": False}}),
        ("ollama", {"reasoning_effort": "none"}),
        ("generic", {}),
    ],
    indirect=["server"],
)
def test_only_the_dialects_own_parameters_are_sent(server, notes, expected):
    server.models["tiny:latest"].capabilities.append("thinking")
    ask_for_prose([notes])
    standard = {"model", "messages", "stream", "stream_options", "max_tokens", "temperature", "seed"}
    assert {key: value for key, value in server.chat_requests[0].items() if key not in standard} == expected


@all_dialects
def test_reasoning_that_cannot_be_disabled_gets_an_allowance(server, notes):
    server.default_responses["writer"] = FakeResponse(ANSWER, thinking=600)
    result = ask_for_prose([notes])
    assert (result.status, result.usage.eval_tokens) == ("complete", 200 + 607)
    assert "hm" not in result.text


@all_dialects
def test_overlong_prompt_is_shortened_with_a_warning(server):
    server.chars_per_token = 2
    result = api.run("filler text " * 800 + "Reply in French.")
    assert result.status == "complete"
    assert any("left out" in warning for warning in result.warnings)
    prompt = get_prompt(server.get_requests("writer")[-1])
    assert len(prompt) / 2 < server.context_length
    assert "Reply in French." in prompt


@use_dialects("ollama")
def test_context_shorter_than_assumed_is_detected_once_the_model_is_loaded(server):
    server.context_length = 1024
    assert api.run("filler text " * 800).status == "complete"
    assert len(get_prompt(server.get_requests("researcher")[-1])) / 4 < 1024


@pytest.mark.parametrize(
    ("server", "expected"), [("llamacpp", "32,768"), ("vllm", "32,768"), ("generic", "6,000")], indirect=["server"]
)
def test_doctor_reports_the_server_and_its_context(server, cli, configure, expected):
    server.context_length = 32768
    configure(openai={"context_length": 6000})
    code, result, _ = cli("doctor", "--json")
    details = {check["name"]: check["detail"] for check in result["checks"]}
    assert (code, server.url in details["openai"], expected in details["models"]) == (0, True, True)
    server.stop()
    code, output, _ = cli("doctor")
    assert (code, "FOLKMOOT_OPENAI_URL" in output, "ollama serve" in output) == (1, True, False)


def test_settled_calls_are_replayed(server, tmp_path):
    first = api.run(SKY, thread="t")
    with sqlite3.connect(tmp_path / ".home/threads.db") as database:
        database.execute("DELETE FROM writes")
        kept = "SELECT checkpoint_id FROM checkpoints ORDER BY 1 LIMIT 3"
        database.execute(f"DELETE FROM checkpoints WHERE checkpoint_id NOT IN ({kept})")
    assert api.resume("t") == first
    assert len(server.chat_requests) == 3


def test_server_error_is_free_and_missing_usage_costs_the_reservation(server, notes):
    server.queue_responses("writer", FakeResponse(status=503), FakeResponse(ANSWER, usage={}))
    result = ask_for_prose([notes])
    assert (result.status, result.usage.eval_tokens, result.usage.estimated) == ("complete", 200, True)


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        (FakeResponse("The rent is", done=False), "broke off"),
        (FakeResponse(hold=threading.Event()), "openai.silence_timeout"),
        (FakeResponse("CUDA out of memory", status=500), "does not fit in memory"),
    ],
)
def test_fault_is_named_and_resumable(server, notes, configure, response, expected):
    configure(openai={"silence_timeout": "200ms"})
    server.default_responses["writer"] = response
    result = ask_for_prose([notes])
    assert (result.status, result.text) == ("failed", "")
    assert expected in result.stop_reason
    server.default_responses.clear()
    configure()
    assert api.resume(result.thread_id).status == "complete"


@pytest.mark.parametrize(
    ("frame", "expected"),
    [
        ({"error": {"code": 500, "message": "Context size has been exceeded."}}, "has been exceeded"),
        ({"choices": [{"delta": {}, "finish_reason": "abort"}]}, "broke off"),
        ([1, 2], "broke off"),
    ],
)
def test_stream_that_ends_badly_is_no_draft(server, notes, monkeypatch, frame, expected):
    def stream_completion(handler, *_):
        handler.send_response(200)
        handler.end_headers()
        handler.send_event({"choices": [{"delta": {"content": ANSWER}}]})
        handler.send_event(frame)

    monkeypatch.setattr(OpenAIHandler, "stream_completion", stream_completion)
    result = ask_for_prose([notes])
    assert (result.status, result.text, result.usage.eval_tokens) == ("failed", "", 4 * 200)
    assert expected in result.stop_reason


@use_dialects("lmstudio")
def test_json_in_the_reasoning_field_is_the_reply(server, monkeypatch):
    send_event = OpenAIHandler.send_event

    def move_to_reasoning(handler, value):
        is_review = "response_format" in server.chat_requests[-1]
        text = json.dumps(value).replace('"content"', '"reasoning_content"' if is_review else '"content"')
        send_event(handler, json.loads(text))

    monkeypatch.setattr(OpenAIHandler, "send_event", move_to_reasoning)
    assert api.run(SKY).status == "complete"
    assert len(server.get_requests("reviewer")) == 1


@use_dialects("generic", "ollama")
def test_only_folkmoots_key_is_sent_and_it_is_never_stored(server, notes, monkeypatch, tmp_path):
    bystander = FakeOpenAIServer("generic")
    for name in ("OPENAI_BASE_URL", "OPENAI_API_BASE", "OPENAI_PROXY", "HTTP_PROXY"):
        monkeypatch.setenv(name, bystander.url)
    monkeypatch.setenv("OPENAI_API_KEY", "another-key")
    server.api_key = "secret-key"
    assert "FOLKMOOT_OPENAI_API_KEY" in ask_for_prose([notes]).stop_reason
    monkeypatch.setenv("FOLKMOOT_OPENAI_API_KEY", "secret-key")
    server.queue_responses("writer", FakeResponse("secret-key is over its quota", status=402))
    result = ask_for_prose([notes])
    assert "*** is over its quota" in result.stop_reason
    assert api.resume(result.thread_id).status == "complete"
    bystander.stop()
    assert not bystander.headers
    assert "another-key" not in str(server.headers)
    assert not any(b"secret-key" in path.read_bytes() for path in (tmp_path / ".home").rglob("*") if path.is_file())


@pytest.mark.parametrize("url", ["localhost:1234", "ftp://127.0.0.1/v1"])
def test_invalid_url_is_refused_by_name(monkeypatch, url):
    monkeypatch.setenv("FOLKMOOT_OPENAI_URL", url)
    with pytest.raises(api.Refused, match=r"openai\.url"):
        api.run(SKY)


def test_local_settings_file_cannot_choose_the_server(server, write):
    write("folkmoot.yaml", f"openai: {{url: '{server.url}'}}")
    with pytest.raises(api.Refused, match="may not set openai"):
        api.run(SKY)


def test_model_keeps_its_exact_name_and_a_missing_one_is_refused(server, notes, monkeypatch):
    monkeypatch.setenv("FOLKMOOT_OPENAI_URL", server.url.removesuffix("v1"))
    server.models = {"Qwen/Qwen3-8B": FakeModel()}
    ask_for_prose([notes], model="qwen/qwen3-8b")
    assert server.chat_requests[0]["model"] == "Qwen/Qwen3-8B"
    with pytest.raises(api.Refused, match=r"not served.*Qwen/Qwen3-8B"):
        ask_for_prose([notes], model="other")
    server.models = {}
    with pytest.raises(api.Refused, match="no local chat model"):
        ask_for_prose([notes], yes=True)


@use_dialects("ollama")
def test_forwarded_model_needs_consent(server, notes):
    server.models["innocent:latest"] = FakeModel(remote_host="https://elsewhere.example")
    with pytest.raises(api.Refused, match="--allow-cloud innocent:latest"):
        ask_for_prose([notes], model="innocent")
    assert not server.chat_requests


def test_another_machine_is_labelled_remote(server, monkeypatch):
    monkeypatch.setattr(http, "is_loopback", lambda _: False)
    result = api.consult(GOAL)
    assert (result.status, result.experts[0].location, result.plan.concurrency) == ("complete", "remote", 1)
    assert "REMOTE" in result.text


@pytest.mark.parametrize(
    ("server", "declared", "expected"),
    [("generic", None, 1), ("vllm", None, 1), ("vllm", 2, 2), ("llamacpp", None, 3), ("lmstudio", None, 3)],
    indirect=["server"],
)
def test_experts_are_serial_unless_the_capacity_is_known(server, configure, large_machine, declared, expected):
    server.slots, server.latency, server.loaded = 3, 0.3, {"tiny:latest": 4096}
    configure(openai={"parallel": declared})
    assert api.consult(GOAL, strategy="swarm").status == "complete"
    assert server.peak == expected


@use_dialects("lmstudio")
def test_lm_studio_skips_embedding_models_and_unloads_the_experts_own(server, profile):
    server.models |= {"vectors": FakeModel(size=10**7, capabilities=["embedding"]), "other": FakeModel(size=10)}
    server.models["other"].details = {"params_string": "135M"}
    profile("critic", model="other")
    assert api.consult(GOAL).status == "complete"
    assert ({body["model"] for body in server.chat_requests}, server.unloads) == ({"tiny:latest", "other"}, ["other"])
