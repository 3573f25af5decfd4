import pytest

from folkmoot import api
from folkmoot.state.stop import StopCode


@pytest.mark.parametrize(
    ("draft", "verdict"),
    [
        ("Sales **grew** 12% in 2024 [7].", "supported"),
        ("Sales grew 21% in 2024.", "unsupported"),
        ("# Sales grew 21%", "unsupported"),
        ("Sales grew 12% in 2024, said Maria Keller.", "unsupported"),
        ("Sales grew 12% in 2024, see https://invented.example/report.", "unsupported"),
        ("The plant will close.", "unchecked"),
        ("Der Umsatz ist 2024 um 12% gestiegen.", "unchecked"),
    ],
)
def test_without_the_checker_only_a_whole_sentence_of_the_source_is_supported(write, draft, verdict):
    source = write("s.md", "Sales grew 12% in 2024. It is untrue that the plant will close.")
    result = api.check(draft, [source])
    assert [claim.verdict for claim in result.claims] == [verdict]
    assert result.status == ("complete" if verdict == "supported" else "partial")


def test_a_stale_figure_is_not_supported_by_its_archive(notes, write):
    write("notes/archive/lease.md", "The rent is 700 euros a month.")
    (claim,) = api.check("The rent is 700 euros a month.", [notes]).claims
    assert claim.verdict == "unsupported"
    assert "850" in claim.citations[0].quote


def test_a_draft_among_its_sources_does_not_vouch_for_itself(notes, write, cli):
    code, result, _ = cli("check", write("notes/draft.md", "The rent is 5 euros."), "--source", notes, "--json")
    assert (code, result["claims"][0]["verdict"]) == (3, "unsupported")


def test_another_writers_notes_and_sources_are_checked_too(notes):
    draft = "The rent is 850 euros a month.\n\n> **Note:** Pets cost 40 euros.\n\n## Sources\n\n1. https://invented.example/a"
    assert [claim.verdict for claim in api.check(draft, [notes]).claims] == ["supported", "unsupported", "unsupported"]


def test_a_true_answer_that_misses_the_question_is_partial_and_gets_the_missing_sentence(ollama, notes, write):
    write("notes/hall.md", "# Hall\n\nThe hall is in the annexe. The hall has 120 seats.")
    ollama.default_responses["writer"] = "The hall is in the annexe."
    result = api.run("How many seats does the hall have?", [notes])
    assert (result.status, result.claims[-1].text) == ("partial", "The hall has 120 seats.")
    assert result.stop_codes == [StopCode.ANSWER_DOUBTED]
    assert api.resume(result.thread_id, max_tokens=100_000).stop_reason == result.stop_reason


def test_an_answer_whose_source_lacks_the_name_in_the_question_is_partial(ollama, write):
    write("d/a.md", "# Elmwick\n\nElmwick is a village where a club plays football.")
    said = ollama.default_responses["writer"] = "Marsh Rovers is a club that plays football."
    result = api.run("Which club plays football in Elmwick?", [write("d/b.md", f"# Marsh Rovers\n\n{said}").parent])
    assert (result.status, result.claims[0].verdict) == ("partial", "supported")
    assert "“Elmwick”" in result.stop_reason


@pytest.mark.parametrize("said", ["Harbour Mill opened first.", "Harbour Mill.", "Harbour Mill opened in 1974."])
def test_a_choice_that_no_source_settles_is_partial_and_shows_both_sides(ollama, write, said):
    write("d/a.md", "# Harbour Mill\n\nHarbour Mill opened in 1974.")
    write("d/b.md", "# Town Dock\n\nTown Dock opened in 1921.")
    directory = write("d/c.md", "# Dock Cafe\n\nDock Cafe opened in 1990 between Harbour Mill and Town Dock.").parent
    ollama.default_responses["writer"] = said
    result = api.run("Which opened first, Harbour Mill or Town Dock?", [directory])
    assert result.status == "partial"
    assert StopCode.ANSWER_DOUBTED in result.stop_codes
    supported = {claim.text for claim in result.claims if claim.verdict == "supported"}
    assert supported >= {"Harbour Mill opened in 1974.", "Town Dock opened in 1921."}


def test_both_sides_are_shown_when_one_passage_holds_them(ollama, write):
    quotes = ["Acme quoted £9,400 for the roof.", "Brown quoted £7,100 for the roof."]
    ollama.default_responses["writer"] = "Acme gave the cheaper quote."
    result = api.run("Who gave the cheaper quote for the roof, Acme or Brown?", [write("d/a.md", " ".join(quotes))])
    assert sorted(claim.text for claim in result.claims[1:]) == quotes


def test_a_choice_that_a_source_settles_is_complete(ollama, write):
    said = ollama.default_responses["writer"] = "Town Dock opened before Harbour Mill."
    assert api.run("Which opened first, Harbour Mill or Town Dock?", [write("d/a.md", said)]).status == "complete"
