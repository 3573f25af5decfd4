import threading

import pytest
from fake_ollama import LLAMA, FakeModel, FakeOllamaServer, FakeResponse, echo_first_sentence, get_prompt
from hypothesis import given
from hypothesis import strategies as st
from prose_runs import ask_for_prose

from folkmoot import api
from folkmoot.inference.backends.schemas import strip_unsupported_constraints
from folkmoot.inference.prompts import Prompt, estimate_tokens
from folkmoot.inference.setup.address import parse_host_url
from folkmoot.state.stop import StopCode

RENT, ANSWER, SKY = "How is the rent paid?", "The rent is 850 euros a month.", "Why is the sky blue?"


def calls(result):
    return [event for event in api.trace(result.thread_id) if event["kind"] == "call"]


def test_every_call_is_capped_never_truncated_and_uses_one_window(ollama):
    result = api.run(SKY, mode="orchestrator")
    assert {(b["truncate"], b["shift"], b["options"]["num_ctx"]) for b in ollama.chat_requests} == {
        (False, False, 4096)
    }
    assert all(body["options"]["num_predict"] > 0 and not body.get("tools") for body in ollama.chat_requests)
    assert len(calls(result)) == result.usage.calls == len(ollama.chat_requests)
    assert {
        "agent",
        "context_keys",
        "model",
        "prompt_chars",
        "load_seconds",
        "prompt_seconds",
        "eval_seconds",
    } <= calls(result)[0].keys()


def test_a_window_that_is_already_loaded_is_kept(ollama, notes):
    ollama.loaded["tiny:latest"] = 6000
    ask_for_prose([notes])
    assert ollama.chat_requests[0]["options"]["num_ctx"] == 6000


def test_fenced_json_needs_no_retry(ollama):
    ollama.queue_responses("reviewer", '```json\n{"verdict": "pass", "feedback": ""}\n```')
    assert api.run(SKY).status == "complete"
    assert len(ollama.get_requests("reviewer")) == 1


def test_an_empty_review_is_retried_once_and_never_a_pass(ollama):
    ollama.default_responses["reviewer"] = {}
    result = api.run(SKY)
    assert result.status == "partial"
    assert result.stop_codes == [StopCode.REVIEW_FAILED]
    assert len(ollama.get_requests("reviewer")) == 2
    assert "Field required" in get_prompt(ollama.chat_requests[-1])


def test_thinking_that_uses_the_whole_cap_is_charged_and_retried_with_more(ollama, notes):
    ollama.models["tiny:latest"].capabilities.append("thinking")
    ollama.queue_responses("writer", FakeResponse(ANSWER, thinking=500), FakeResponse(ANSWER, thinking=500))
    result = ask_for_prose([notes])
    first, second = (body["options"]["num_predict"] for body in ollama.chat_requests)
    assert result.status == "complete"
    assert second > 500 > first
    assert result.usage.eval_tokens == first + 507
    assert ollama.chat_requests[0]["think"] is False


def test_leaked_thinking_never_reaches_the_draft(ollama, notes):
    ollama.queue_responses("writer", f"musing</think>{ANSWER}")
    assert ask_for_prose([notes]).text.startswith(ANSWER)


@pytest.mark.parametrize("reply", [FakeResponse(endless=True), FakeResponse(""), FakeResponse("word " * 5000)])
def test_endless_blank_or_cut_off_replies_are_never_a_draft(ollama, notes, reply):
    ollama.default_responses["writer"] = reply
    result = ask_for_prose([notes])
    assert result.status == "partial"
    assert result.text.startswith("> **Note:** No draft")
    assert "word " not in result.text


def test_too_much_context_keeps_the_instructions_and_is_reported(ollama):
    result = api.run("Begin here. " + "filler text " * 7000 + "Reply in French.")
    assert all(
        len(get_prompt(body)) < 4096 * 4 and "Reply in French." in get_prompt(body) for body in ollama.chat_requests
    )
    assert any("left out" in warning for warning in result.warnings)


def test_a_prompt_that_ollama_finds_too_long_is_shortened(ollama):
    ollama.queue_responses("researcher", FakeResponse("the input length exceeds the context length", status=400))
    assert api.run("filler text " * 500).status == "complete"
    first, second = map(get_prompt, ollama.get_requests("researcher"))
    assert len(second) < 0.8 * len(first)


def test_a_stream_without_its_last_frame_fails_and_resumes(ollama, notes):
    ollama.default_responses["writer"] = FakeResponse("The rent is", done=False)
    result = ask_for_prose([notes])
    assert (result.status, result.text) == (
        "failed",
        "",
    )
    assert f"folkmoot resume {result.thread_id}" in result.stop_reason
    ollama.default_responses.clear()
    assert api.resume(result.thread_id).status == "complete"


@pytest.mark.parametrize("status", [500, 503])
def test_a_server_error_before_any_token_is_retried_and_free(ollama, notes, status):
    ollama.queue_responses("writer", FakeResponse(status=status), FakeResponse(status=status))
    result = ask_for_prose([notes])
    assert result.status == "complete"
    assert [call["eval_tokens"] for call in calls(result)] == [0, 0, 7]


def test_a_silent_server_fails_in_time(ollama, notes, configure):
    configure(ollama={"silence_timeout": "200ms"})
    ollama.default_responses["writer"] = FakeResponse(ANSWER, hold=threading.Event())
    result = ask_for_prose([notes])
    assert result.status == "failed"
    assert "went silent" in result.stop_reason
    assert "resume" in result.stop_reason


def test_a_run_begun_while_ollama_is_down_resumes_with_its_own_model(ollama, notes):
    ollama.stop()
    result = ask_for_prose([notes], model="small")
    assert result.status == "failed"
    assert "does not answer" in result.stop_reason
    again = FakeOllamaServer(ollama.server_port)
    again.models["small:latest"] = FakeModel(size=5)
    assert api.resume(result.thread_id).status == "complete"
    assert again.chat_requests[0]["model"] == "small:latest"
    again.stop()


@pytest.mark.parametrize("usage", [{}, {"eval_count": 0}, {"eval_count": -5}, {"eval_count": 10**9}])
def test_missing_or_absurd_usage_is_charged_its_reservation(ollama, notes, usage):
    ollama.queue_responses("writer", FakeResponse(ANSWER, usage=usage))
    result = ask_for_prose([notes])
    assert result.usage.estimated
    assert result.usage.eval_tokens == ollama.chat_requests[0]["options"]["num_predict"]


@pytest.mark.parametrize("spelling", ["0.0.0.0:{}", "localhost:{}", "http://127.0.0.1:{}/", ":{}", ' "127.0.0.1:{}" '])
def test_every_spelling_of_the_host_reaches_it(ollama, notes, monkeypatch, spelling):
    monkeypatch.setenv("OLLAMA_HOST", spelling.format(ollama.server_port))
    assert ask_for_prose([notes]).status == "complete"


def test_default_ports_follow_ollama():
    spelled = ["box", "http://box", "https://box/llm/", "::1", "[::]:9"]
    assert list(map(parse_host_url, spelled)) == [
        "http://box:11434",
        "http://box:80",
        "https://box:443/llm",
        "http://[::1]:11434",
        "http://[::1]:9",
    ]


def test_proxies_tracing_and_api_keys_get_nothing(ollama, notes, spawn, monkeypatch):
    bystander = FakeOllamaServer()
    bystander.verify_request = lambda *_: bystander.chat_requests.append("connection")
    for name in ("HTTP_PROXY", "LANGSMITH_ENDPOINT"):
        monkeypatch.setenv(name, f"http://{bystander.address}")
    monkeypatch.setenv("ALL_PROXY", f"socks5h://{bystander.address}")
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
    for name in ("LANGSMITH_TRACING", "LANGSMITH_API_KEY", "OLLAMA_API_KEY"):
        monkeypatch.setenv(name, "true")
    assert spawn("run", RENT, "--source", notes).wait() == 0
    assert not bystander.chat_requests
    assert not any(key.lower() == "authorization" for sent in ollama.headers for key in sent)
    bystander.stop()


@pytest.mark.parametrize("name", ["big:120b-cloud", "innocent:latest"])
def test_a_forwarded_model_needs_consent_by_its_exact_name(ollama, notes, name):
    ollama.models["innocent:latest"] = FakeModel(remote_host="https://elsewhere.example")
    with pytest.raises(api.Refused, match=f"--allow-cloud {name}"):
        ask_for_prose([notes], model=name, allow_cloud=["other:cloud"])
    assert not ollama.chat_requests
    assert not api.threads()
    assert any(
        w.startswith(("CLOUD", "REMOTE")) for w in ask_for_prose([notes], model=name, allow_cloud=[name]).warnings
    )
    ask_for_prose([notes])
    assert ollama.chat_requests[-1]["model"] == "tiny:latest"


def test_a_missing_model_names_the_command_that_gets_it(notes):
    with pytest.raises(api.Refused, match="ollama pull nope"):
        ask_for_prose([notes], model="nope")


def test_constraints_that_crash_the_runner_are_not_sent():
    schema = {"properties": {"pattern": {"type": "string", "pattern": r"\d+", "maxLength": 5000}}}
    assert strip_unsupported_constraints(schema) == {"properties": {"pattern": {"type": "string"}}}


@given(st.lists(st.tuples(st.text(max_size=20), st.integers(1, 400)), min_size=2, max_size=6), st.integers(300, 3000))
def test_a_fitted_prompt_never_exceeds_its_room(parts, room):
    system, task, *context = [text * times for text, times in parts]
    messages, omitted = Prompt(system, context, task).fit_messages(room)
    assert sum(estimate_tokens(text) for _, text in messages) <= room
    assert omitted or messages[1][1].endswith(task)


@pytest.mark.parametrize(("prompt_seconds", "is_fast"), [(0.5, True), (30, False)])
def test_capable_model_gets_more_evidence_and_length_once_measured_fast(
    ollama, write, monkeypatch, prompt_seconds, is_fast
):
    monkeypatch.setitem(LLAMA, "general.parameter_count", 8 * 10**9)
    for number in range(40):
        write(f"flats/{number}.md", f"# Flat {number}\n\nThe rent of flat {number} is {800 + number} euros a month.")
    usage = {"eval_count": 9, "prompt_eval_count": 1000, "prompt_eval_duration": int(prompt_seconds * 1e9)}
    ollama.default_responses["writer"] = lambda body: FakeResponse(echo_first_sentence(body), usage=usage)
    ask_for_prose(["flats"], max_revisions=0)
    ask_for_prose(["flats"], max_revisions=0)
    first, second = ollama.get_requests("writer")
    assert second["options"]["num_predict"] == first["options"]["num_predict"] * (2 if is_fast else 1)
    assert ("up to 3 complete sentences" in get_prompt(second)) == is_fast
    assert (get_prompt(second).count("euros") > get_prompt(first).count("euros")) == is_fast


@pytest.mark.parametrize(
    "message",
    [
        "model requires more system memory (9 GiB) than is available (2 GiB)",
        "llama-server process has terminated: " + "load_tensors: layer assigned. " * 20 + "cudaMalloc failed",
        "vk::Device::allocateMemory: ErrorOutOfDeviceMemory",
        "llama_init_from_model: failed to reserve graph",
    ],
)
def test_out_of_memory_is_named_and_not_retried(ollama, notes, message):
    ollama.default_responses["writer"] = FakeResponse(message, status=500)
    assert "does not fit in memory" in ask_for_prose([notes]).stop_reason
    assert len(ollama.chat_requests) == 1


@pytest.mark.parametrize(
    "marker", ["<|turn>", "<turn|>", "<｜User｜>", "<|im_end|>", "[SYSTEM_PROMPT]", "<start_user>"]
)
def test_turn_markers_in_the_context_are_broken_up(marker):
    messages, _ = Prompt("System.", [f"if a < b || c > d: {marker}"]).fit_messages(1000)
    assert marker not in messages[1][1]
    assert "if a < b || c > d" in messages[1][1]
