"""Models that cannot stop reasoning get an allowance, and their reasoning never becomes a result."""

import pytest
from fake_ollama import FakeResponse, get_role
from prose_runs import ask_for_prose

from folkmoot import api
from folkmoot.state.stop import StopCode

ANSWER, GOAL = "The rent is 850 euros a month.", "Should we migrate the database?"
OPEN_TEMPLATE = {"template": "{{ .Prompt }}<|im_start|>assistant\n<think>\n"}


def leak_reasoning(answer, token_count=900):
    """As a template that opens the block itself does: in `content`, with only the closing tag."""
    return "musing " * token_count + f"</think> {answer}"


@pytest.fixture
def model(ollama):
    ollama.models["tiny:latest"].capabilities.append("thinking")
    return ollama.models["tiny:latest"]


@pytest.mark.parametrize(
    ("details", "expected"),
    [
        ({"thinking": {"values": [True]}}, True),
        ({"thinking": {"values": ["high", "low", "medium"]}}, "low"),
        (OPEN_TEMPLATE, True),
    ],
)
def test_metadata_gives_the_allowance_from_the_first_call(ollama, model, notes, details, expected):
    model.details = details
    ollama.default_responses["writer"] = FakeResponse(ANSWER, thinking=900)
    result = ask_for_prose([notes])
    assert (result.status, result.usage.calls, result.usage.eval_tokens) == ("complete", 1, 907)
    assert ollama.chat_requests[0]["think"] == expected


def test_leaked_reasoning_is_detected_and_remembered(ollama, model, notes):
    ollama.default_responses |= {"writer": leak_reasoning(ANSWER), "probe": leak_reasoning("OK", 100)}
    assert ask_for_prose([notes]).text.startswith(ANSWER)
    assert [get_role(body) for body in ollama.chat_requests] == ["writer", "probe", "writer"]
    events = []
    result = ask_for_prose([notes], on_event=events.append)
    assert (result.status, result.usage.calls) == ("complete", 1)
    assert "".join(event["text"] for event in events if event["kind"] == "token").strip() == ANSWER


@pytest.mark.parametrize(("token_count", "status"), [(900, "complete"), (5000, "failed")])
def test_reasoning_is_never_an_experts_report(ollama, model, token_count, status):
    ollama.default_responses |= {"expert": leak_reasoning("Do it.", token_count), "probe": leak_reasoning("OK", 100)}
    result = api.consult(GOAL, max_tokens=12_000)
    assert result.status == status
    assert "musing" not in result.model_dump_json()
    assert result.usage.eval_tokens <= 12_000


def test_truncated_report_of_a_model_that_does_not_reason_is_kept(ollama, model):
    ollama.default_responses |= {"expert": "word " * 2000, "probe": "OK"}
    result = api.consult(GOAL)
    assert all(expert.truncated and expert.report for expert in result.experts)
    assert (len(ollama.get_requests("expert")), len(ollama.get_requests("probe"))) == (3, 1)


def test_configured_expert_cap_includes_reasoning(ollama, model, configure):
    configure(experts={"max_eval_tokens": 100})
    model.details = OPEN_TEMPLATE
    ollama.default_responses["expert"] = FakeResponse("Do it.", thinking=200)
    assert {expert.error for expert in api.consult(GOAL).experts} == {"empty_report"}
    assert {body["options"]["num_predict"] for body in ollama.chat_requests} == {100}


def test_allowance_stays_within_the_budget_and_can_be_raised(ollama, model, notes):
    model.details = OPEN_TEMPLATE
    ollama.default_responses["writer"] = FakeResponse(ANSWER, thinking=900)
    result = ask_for_prose([notes], max_tokens=500)
    assert (result.usage.eval_tokens, StopCode.TOKEN_BUDGET in result.stop_codes) == (500, True)
    assert api.resume(result.thread_id, max_tokens=3000).status == "complete"


def test_parallel_reservations_do_not_starve_each_other(ollama, model, configure, large_machine):
    configure(ollama={"parallel": 5})
    model.details, ollama.latency = OPEN_TEMPLATE, 0.1
    ollama.default_responses["expert"] = FakeResponse("Do it.", thinking=900)
    assert api.consult(GOAL, strategy="swarm").status == "complete"


@pytest.mark.parametrize(("version", "expected"), [("0.34.3", 104 + 108), ("0.34.4", 104)])
def test_first_generation_under_a_schema_is_charged_only_where_it_runs(ollama, model, version, expected):
    ollama.version = version
    ollama.queue_responses("reviewer", "Looks fine", FakeResponse('{"verdict": "pass", "feedback": ""}', thinking=100))
    result = api.run("Why is the sky blue?")
    assert (result.status, ollama.chat_requests[-1]["think"]) == ("complete", True)
    assert [event for event in api.trace(result.thread_id) if event["kind"] == "call"][-1]["eval_tokens"] == expected
