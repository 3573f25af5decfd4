"""A failed step is returned as data, with the best text kept, and a resume repeats it."""

import pytest
from fake_ollama import FakeModel, FakeResponse, echo_first_sentence, get_prompt

from folkmoot import api
from folkmoot.state.stop import StopCode

RENT, SKY = "What is the rent?", "Why is the sky blue?"
BRIEF = "Write a brief on the flat, covering rent, risks and schedule"
CRASH = FakeResponse("runner crashed", status=500)


def test_reviewer_failure_keeps_the_draft_and_resume_repeats_only_the_review(ollama, notes):
    ollama.default_responses["reviewer"] = CRASH
    result = api.run(BRIEF, [notes])
    assert (result.status, result.stop_codes) == ("partial", [StopCode.REVIEW_FAILED])
    assert "850" in result.text
    ollama.default_responses.clear()
    assert api.resume(result.thread_id).status == "complete"
    assert len(ollama.get_requests("writer")) == 3


def test_outline_failure_gives_a_brief_of_one_section(ollama, notes):
    ollama.default_responses["outline"] = CRASH
    result = api.run("Write a brief on the lease", [notes])
    assert result.status == "complete"
    assert any("no outline" in warning and "runner crashed" in warning for warning in result.warnings)


def test_section_failure_keeps_the_other_sections_and_resume_writes_it(ollama, notes):
    ollama.default_responses["writer"] = lambda body: CRASH if "damp" in get_prompt(body) else echo_first_sentence(body)
    result = api.run(BRIEF, [notes])
    assert (result.status, result.stop_codes) == ("partial", [StopCode.OUTSIDE_FAULT, StopCode.MISSING_SECTION])
    assert "850" in result.text
    ollama.default_responses.clear()
    resumed = api.resume(result.thread_id)
    assert resumed.status == "complete"
    assert "damp" in resumed.text


def test_failure_of_every_section_is_failed_and_resumable(ollama, notes):
    ollama.default_responses["writer"] = CRASH
    result = api.run(BRIEF, [notes])
    assert result.status == "failed"
    assert f"folkmoot resume {result.thread_id}" in result.stop_reason
    ollama.default_responses.clear()
    assert api.resume(result.thread_id).status == "complete"


def test_correction_failure_keeps_the_first_draft(ollama, notes):
    ollama.queue_responses("writer", "The rent is 850 euros a month. Pets cost 40 euros.")
    ollama.default_responses["writer"] = CRASH
    result = api.run(RENT, [notes])
    assert result.status == "partial"
    assert StopCode.OUTSIDE_FAULT in result.stop_codes
    assert [claim.verdict for claim in result.claims] == ["supported", "unsupported"]


def test_unreachable_server_fails_with_the_verified_draft(ollama):
    ollama.queue_responses("writer", lambda _: ollama.stop() or "Air scatters blue light.")
    result = api.run(SKY)
    assert result.status == "failed"
    assert result.text.startswith("Air scatters blue light.")
    assert api.show(result.thread_id).claims == result.claims != []


def test_synthesis_failure_keeps_the_reports(ollama):
    ollama.default_responses |= {"expert": "Migrate in stages.", "synthesis": CRASH}
    result = api.consult("Should we migrate?")
    assert (result.status, result.stop_codes) == ("partial", [StopCode.SYNTHESIS_FAILED])
    assert result.text.count("Migrate in stages.") == 3
    ollama.default_responses.clear()
    assert api.resume(result.thread_id).status == "complete"
    assert len(ollama.get_requests("expert")) == 3


@pytest.mark.parametrize(("response", "status"), [(CRASH, "failed"), ("", "partial")])
def test_writer_failure_after_a_consultation_keeps_the_reports(ollama, response, status):
    ollama.default_responses |= {"expert": "Migrate in stages.", "writer": response}
    result = api.run("Ask a team of experts whether to migrate")
    assert result.status == status
    assert result.text.count("Migrate in stages.") == 3
    assert "not evidence" in result.text


@pytest.mark.parametrize("response", [FakeResponse("out of memory", status=500), ""])
def test_resume_with_another_model(ollama, notes, cli, response):
    ollama.models["other:latest"] = FakeModel()
    ollama.default_responses["writer"] = lambda body: (
        response if body["model"] == "tiny:latest" else echo_first_sentence(body)
    )
    assert api.run(RENT, [notes], model="tiny", thread="t").status != "complete"
    assert cli("resume", "t", "--model", "absent")[0] == 2
    assert cli("resume", "t", "--model", "big:cloud")[0] == 2
    code, result, _ = cli("resume", "t", "--model", "other", "--json")
    assert (code, result["status"], ollama.chat_requests[-1]["model"]) == (0, "complete", "other:latest")
