import threading
import time

import pytest
from fake_ollama import FakeModel, FakeResponse, get_prompt

from folkmoot import api
from folkmoot.inference.backends import http
from folkmoot.state import limits

GOAL = "Should we migrate the database?"


@pytest.fixture
def two_models(ollama, profile, configure):
    ollama.models["other:latest"] = FakeModel()
    configure(model="tiny")
    profile("critic", model="other")


def outcomes(result):
    return {expert.name: expert.error or expert.status for expert in result.experts}


def test_a_team_reports_without_tools_and_the_parent_sums_up(ollama, notes, profile):
    profile("critic", system_prompt="Doubt everything.", use_cases="audits", skills=["shell"], mcp_servers=["files"])
    ollama.queue_responses("synthesis", "They disagree.")
    result = api.consult("Is the rent too high?", [notes])
    assert outcomes(result) == dict.fromkeys(["architect", "critic", "verifier"], "complete")
    assert result.status == "complete"
    assert result.text.startswith("They disagree.")
    assert "not evidence" in result.text
    prompts = [get_prompt(body) for body in ollama.get_requests("expert")]
    assert len({prompt.partition("You are the ")[0] for prompt in prompts}) == 1
    assert "850" in prompts[0]
    assert sum("Doubt everything. Your field: audits" in prompt for prompt in prompts) == 1
    assert {(body["options"]["num_predict"], bool(body.get("tools"))) for body in ollama.get_requests("expert")} == {
        (768, False)
    }


def test_three_experts_at_once_give_three_reports_and_the_right_total(ollama, configure, large_machine):
    configure(ollama={"parallel": 4})
    together = threading.Barrier(3, timeout=20)
    ollama.default_responses["expert"] = lambda _: (together.wait(), "one two three four")[1]
    result = api.consult(GOAL)
    assert [expert.report for expert in result.experts] == ["one two three four"] * 3
    assert result.usage.eval_tokens == 3 * 4 + 3


def test_parallel_workers_pass_the_same_admission(ollama, notes, configure, large_machine):
    ollama.latency = 0.2
    configure(ollama={"parallel": 4}, experts={"max_concurrent_inference": 2})
    api.run("Write a brief covering rent, risks and schedule", [notes])
    assert ollama.peak == 2


def test_a_dry_run_explains_and_calls_nothing(ollama, profile):
    profile("broken", use_cases={"a": 1})
    result = api.consult(GOAL, strategy="swarm", dry_run=True)
    assert len(result.experts) == 5
    assert "Bottleneck" in result.text
    assert "broken" in result.warnings[0]
    assert not ollama.chat_requests
    assert not api.threads()


def test_an_unknown_expert_and_disabled_experts_are_refused(configure):
    with pytest.raises(api.Refused, match="architect, critic, explorer, generalist, verifier"):
        api.consult(GOAL, experts=["oracle"])
    configure(experts={"enabled": False})
    with pytest.raises(api.Refused, match="turned off"):
        api.consult(GOAL)


def test_partial_success_keeps_reports_and_hides_the_providers_words(ollama):
    ollama.default_responses["expert"] = lambda body: (
        FakeResponse("secret /srv/path", status=500) if "the critic" in get_prompt(body) else "Do it."
    )
    result = api.consult(GOAL)
    assert result.status == "partial"
    assert outcomes(result)["critic"] == "provider_error"
    assert "secret" not in result.model_dump_json()
    assert result.usage.eval_tokens == 2 + 2 + 3
    ollama.default_responses.clear()
    before = len(ollama.get_requests("expert"))
    assert api.resume(result.thread_id).status == "complete"
    assert len(ollama.get_requests("expert")) == before + 1


def test_the_timeout_starts_when_an_expert_does(ollama, configure):
    configure(experts={"timeout": "1s"})
    ollama.queue_responses(
        "expert",
        FakeResponse("Late.", delay=1.5),
        FakeResponse("In time.", delay=0.3),
        FakeResponse("In time.", delay=0.3),
    )
    result = api.consult(GOAL)
    assert sorted(outcomes(result).values()) == ["complete", "complete", "timeout"]
    assert "Late" not in api.show(result.thread_id).text
    assert result.usage.eval_tokens == 768 + 4 + 3


@pytest.mark.parametrize(("budget", "reports"), [(2, 2), (400, 3)])
def test_the_parents_remainder_caps_the_consultation(ollama, budget, reports):
    ollama.default_responses["expert"] = "word " * 2000
    result = api.consult(GOAL, max_tokens=budget)
    assert sum(bool(expert.report) for expert in result.experts) == reports
    assert result.usage.eval_tokens <= budget
    assert len(ollama.get_requests("synthesis")) == (budget == 400)


def test_reports_have_a_byte_limit_each_and_together(ollama):
    ollama.default_responses["expert"] = "é" * 30_000
    assert len(api.consult(GOAL, experts=["critic"]).experts[0].report.encode()) == limits.REPORT_BYTES
    swarm = api.consult(GOAL, strategy="swarm")
    assert sum(len(expert.report.encode()) for expert in swarm.experts) <= limits.CONSULTATION_BYTES


def test_what_does_not_fit_is_dropped_in_order_or_fails_before_any_call(ollama, two_models):
    ollama.models["other:latest"].size = 10**15
    assert list(outcomes(api.consult(GOAL)).values()) == ["complete", "not_admitted", "not_admitted"]
    result = api.consult(GOAL, experts=["critic"])
    assert result.status == "failed"
    assert "memory" in result.stop_reason
    assert result.usage.calls == 0


def test_a_missing_model_is_a_local_rejection_that_costs_nothing(profile):
    profile("critic", model="absent")
    result = api.consult(GOAL, experts=["critic"])
    assert (result.experts[0].error, result.experts[0].location, result.usage.eval_tokens) == (
        "model_missing",
        "unknown",
        0,
    )


def test_a_cloud_expert_needs_consent_and_carries_a_notice(ollama, profile):
    profile("critic", model="big:cloud")
    with pytest.raises(api.Refused, match="--allow-cloud big:cloud"):
        api.consult(GOAL)
    assert not ollama.chat_requests
    assert api.run("Ask a team of experts whether to move").status == "partial"
    assert "big:cloud" not in {body["model"] for body in ollama.chat_requests}
    result = api.consult(GOAL, allow_cloud=["big:cloud"])
    assert result.experts[1].location == "cloud"
    assert "CLOUD" in result.text


def test_another_machines_ollama_is_remote_and_not_planned_with_this_memory(ollama, monkeypatch):
    monkeypatch.setattr(http, "is_loopback", lambda _: False)
    ollama.models["tiny:latest"].size = 10**15
    result = api.consult(GOAL)
    assert result.status == "complete"
    assert result.experts[0].notice.startswith("REMOTE")
    assert result.plan.concurrency == 1


def test_calls_are_grouped_by_model_and_only_the_experts_own_is_unloaded(ollama, two_models, configure):
    configure(model="tiny", experts={"max_concurrent_inference": 1})
    ollama.latency = 0.1
    api.consult(GOAL)
    order = [body["model"] for body in ollama.get_requests("expert")]
    assert order[0] != order[2]
    assert ollama.unloads == ["other:latest"]


def test_an_earlier_resident_and_shared_weights_stay_loaded(ollama, two_models):
    ollama.loaded["other:latest"] = 4096
    api.consult(GOAL)
    ollama.loaded.clear()
    ollama.models["other:latest"].weights = ollama.models["tiny:latest"].weights = "same"
    api.consult(GOAL, experts=["critic"])
    assert ollama.unloads == []


def test_another_process_waits_behind_the_lease_and_keeps_its_model(ollama, two_models, notes, spawn):
    hold = threading.Event()
    ollama.queue_responses("expert", FakeResponse("Advice.", hold=hold))
    consulting = spawn("consult", GOAL, "--expert", "critic")
    ollama.wait_for_requests("expert")
    running = spawn("run", "What is the rent?", "--source", notes, "--model", "other")
    assert any("writer" in line for line in running.stderr)
    time.sleep(1)
    assert not ollama.get_requests("writer")
    hold.set()
    assert (consulting.wait(), running.wait(), ollama.unloads) == (0, 0, [])


def test_the_wait_behind_a_lease_has_a_deadline(ollama, notes, spawn, configure):
    configure(ollama={"queue_timeout": "300ms"})
    ollama.queue_responses("expert", FakeResponse(hold=threading.Event()))
    spawn("consult", GOAL)
    ollama.wait_for_requests("expert")
    assert "for a consultation to end" in api.run("What is the rent?", [notes]).stop_reason


def test_a_failed_clean_up_is_only_a_warning(ollama, two_models):
    ollama.unload_fails = True
    result = api.consult(GOAL)
    assert result.status == "complete"
    assert "could not be unloaded" in result.warnings[0]


@pytest.mark.parametrize("stop", [9, 2])
def test_after_a_stop_no_queued_expert_starts_and_a_resume_runs_only_the_rest(ollama, two_models, profile, spawn, stop):
    for name in ("architect", "verifier"):
        profile(name, model="other")
    ollama.queue_responses("expert", "First.", FakeResponse(hold=threading.Event()))
    process = spawn("consult", GOAL)
    ollama.wait_for_requests("expert", 2)
    process.send_signal(stop)
    process.wait()
    assert len(ollama.chat_requests) == 2
    result = api.resume(api.threads()[0].thread_id)
    assert result.status == "complete"
    assert len(ollama.get_requests("expert")) == 4
    assert "other:latest" not in ollama.loaded


@pytest.mark.parametrize("mode", ["auto", "pipeline", "orchestrator"])
def test_a_request_for_experts_consults_once_and_advice_is_not_evidence(ollama, notes, mode):
    ollama.default_responses |= {"expert": "Offer 600 euros.", "writer": "Offer 600 euros."}
    result = api.run("Ask a swarm of experts about the rent", [notes], mode=mode)
    assert len(ollama.get_requests("expert")) == 5
    assert "Offer 600" in get_prompt(ollama.get_requests("writer")[0])
    assert all("600" not in claim.text for claim in result.claims if claim.verdict == "supported")


def test_disabled_experts_are_not_among_the_moves(ollama, configure):
    configure(experts={"enabled": False})
    api.run("Ask a team of experts whether to move", mode="orchestrator")
    assert "consult_experts" not in str(ollama.chat_requests)
    assert not ollama.get_requests("expert")


def test_orchestrator_chooses_the_consultation_and_its_experts_once(ollama, notes):
    def consult(*names):
        return {"delegations": [{"agent": "consult_experts", "task": "Is it fair?", "experts": list(names)}]}

    ollama.queue_responses(
        "orchestrator", {"delegations": [{"agent": "researcher"}]}, consult("oracle"), consult("explorer"), consult()
    )
    assert api.run("What is the rent?", [notes], mode="orchestrator").status == "complete"
    (request,) = ollama.get_requests("expert")
    assert all(text in get_prompt(request) for text in ("You are the explorer", "Is it fair?", "850"))
    prompts = [get_prompt(body) for body in ollama.get_requests("orchestrator")]
    assert "no expert named 'oracle'" in prompts[2]
    assert "'consult_experts' cannot be chosen" in prompts[4]


@pytest.mark.parametrize(
    ("request_text", "expert_count"), [("Why is the sky blue?", 5), ("Ask the critic about it", 1)]
)
def test_orchestrator_chooses_the_strategy_but_not_over_the_users_names(ollama, request_text, expert_count):
    ollama.queue_responses("orchestrator", {"delegations": [{"agent": "consult_experts", "strategy": "swarm"}]})
    api.run(request_text, mode="orchestrator")
    assert len(ollama.get_requests("expert")) == expert_count
