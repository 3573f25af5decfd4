"""The real extractive reader and claim checker, with a scripted writer."""

import pytest

from folkmoot import api
from folkmoot.nlp.neural.registry import ModelRegistry

pytestmark = pytest.mark.real
ASIDE = "So far 43% of the objects have been photographed."


@pytest.fixture
def museum(write):
    return write("d/loans.md", f"# Objects\n\nAt present 37 objects are on loan to other museums. {ASIDE}").parent


def test_a_plain_question_needs_no_chat_call(museum):
    result = api.run("How many objects are on loan?", [museum], yes=True)
    assert (result.status, result.usage.calls) == ("complete", 0)
    assert result.text.startswith("At present 37 objects")


def test_a_true_sentence_on_something_else_is_not_complete(museum, ollama):
    ollama.default_responses["answer"] = {"type": "fact", "answer": "43%"}
    assert api.run("What share of the objects was stolen?", [museum], yes=True).status != "complete"


def test_a_sentence_is_supported_by_a_table_row(write):
    source = write("d/cleaning.csv", "Room,Day\nWeaving shed,Tuesday\nDye house,Friday\n")
    claims = api.check("The dye house day is Friday. The dye house day is Tuesday.", [source], yes=True).claims
    assert [claim.verdict for claim in claims] == ["supported", "unsupported"]


def test_the_reader_reads_past_its_first_window():
    reader = ModelRegistry(lambda _: True).load_extractive_reader()
    pieces = [*["The yard was swept </s> and the gate was shut."] * 45, "The key is held by Zoë Marsh."]
    spans, null_probability = reader.extract_answers("Who holds the key?", pieces)
    assert (spans[0].text, spans[0].piece) == ("Zoë Marsh", 45)
    assert null_probability < 0.5
