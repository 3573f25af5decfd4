"""A request is parsed once, and what is found decides the route."""

import asyncio

import pytest
from fake_ollama import FakeResponse, get_prompt
from langgraph.checkpoint.memory import InMemorySaver

from folkmoot import api

RENT = "What is the rent?"
BRIEF = "Write a brief on the flat, covering rent, risks and schedule"
TWO_SENTENCES = "The rent is 850 euros a month. The deposit is 1,700 euros."


def get_analysis(result):
    return [event["analysis"] for event in api.trace(result.thread_id) if event["kind"] == "analysis"][-1]


def list_titles(result):
    return [line[3:] for line in result.text.splitlines() if line.startswith("## ") and line != "## Sources"]


def test_how_to_question_is_answered_from_the_current_page(write, ollama):
    write("help/archive/pin.md", "To change your PIN, ring the help desk about the PIN change.")
    result = api.run("How can I change my PIN?", [write("help/pin.md", "To change your PIN, open Settings.").parent])
    assert "Settings" in result.text
    assert "help desk" not in get_prompt(ollama.chat_requests[0])


@pytest.mark.parametrize(
    "request_text", ["Who chaired the expert panel?", "Did the swarm of experts agree on the rent?"]
)
def test_plain_question_costs_no_analysis_call_and_consults_nobody(notes, ollama, request_text):
    assert get_analysis(api.run(request_text, [notes]))["experts"] is None
    assert ollama.get_requests("analyst") == []


@pytest.mark.parametrize("mode", ["auto", "pipeline"])
def test_feedback_removes_a_section_without_rewriting_the_rest(notes, ollama, mode):
    api.run(BRIEF, [notes], thread="t", review=True, mode=mode)
    result = api.resume("t", revise="Do not mention the risks")
    assert list_titles(result) == ["Rent", "Schedule"]
    assert len(ollama.get_requests("writer")) == 3
    assert api.resume("t", approve=True).status == "complete"
    assert len(ollama.get_requests("analyst")) == {"auto": 2, "pipeline": 0}[mode]


def test_removed_topic_stays_out_until_it_is_added_again(notes, ollama):
    ollama.default_responses["writer"] = TWO_SENTENCES
    api.run(RENT, [notes], thread="t")
    assert "deposit" not in api.run("Leave out the deposit", thread="t").text
    assert "deposit" not in api.run("rephrase", thread="t").text
    assert "deposit" in api.run("add the deposit", thread="t").text


def test_removing_everything_is_not_no_evidence(notes):
    api.run(RENT, [notes], thread="t")
    assert api.run("Remove the rent", thread="t").status == "partial"


def test_only_a_capable_model_may_call_a_follow_up_an_edit(notes, ollama, model_profile):
    ollama.default_responses["writer"] = TWO_SENTENCES
    api.run(RENT, [notes], thread="t")
    ollama.queue_responses("analyst", {"intent": "edit", "remove": ["deposit", "rent"]})
    result = api.run("Nobody cares about the deposit", thread="t")
    assert get_analysis(result)["intent"] == {"capable": "revise", "small": "question"}[model_profile]
    assert ("deposit" in result.text) == (model_profile == "small")
    assert "850" in result.text


def test_follow_up_is_searched_as_its_standalone_question(notes, ollama):
    api.run(RENT, [notes], thread="t")
    ollama.queue_responses("analyst", {"intent": "question", "question": "When is the move to the flat?"})
    assert "4 March 2027" in api.run("and the move", thread="t").text
    assert "Question: When is the move to the flat?" in get_prompt(ollama.chat_requests[-1])


@pytest.mark.parametrize("question", [RENT, "What is the weather?", "What is known about the cellar in Oslo?", ""])
def test_rewrite_that_loses_the_message_is_ignored(notes, ollama, question):
    api.run(RENT, [notes], thread="t")
    ollama.queue_responses("analyst", {"intent": "question", "question": question})
    result = api.run("Tell me more about the cellar", thread="t")
    assert (get_analysis(result)["intent"], get_analysis(result)["question"]) == (
        "question",
        "Tell me more about the cellar",
    )
    assert "damp" in result.text


@pytest.mark.parametrize("reply", ["not JSON", {"intent": "dance"}, FakeResponse(status=500)])
def test_failed_analysis_falls_back_to_the_rules(notes, ollama, reply):
    ollama.default_responses["analyst"] = reply
    result = api.run(BRIEF, [notes])
    assert get_analysis(result)["analyzed_by"] == "rules"
    assert list_titles(result) == ["Rent", "Risks", "Schedule"]


def test_flags_win_over_the_request(notes):
    analysis = get_analysis(api.run(f"{BRIEF}, in 300 words", [notes], outline=["Deposit"], words=40, language="Welsh"))
    assert (analysis["sections"], analysis["word_count"], analysis["language"]) == (["Deposit"], 40, "Welsh")


def test_named_experts_are_consulted(ollama):
    api.run("Ask the explorer and the critic whether to move")
    assert sorted("You are the critic" in get_prompt(body) for body in ollama.get_requests("expert")) == [False, True]


def test_follow_up_through_the_graph_keeps_the_sources(notes):
    async def ask_twice():
        config = {"configurable": {"thread_id": "t"}}
        async with api.graph(checkpointer=InMemorySaver()) as graph:
            await graph.ainvoke({"request": RENT, "sources": [str(notes)]}, config)
            return await graph.ainvoke({"request": "What is the main risk?"}, config)

    assert asyncio.run(ask_twice())["claims"][0]["verdict"] == "supported"
