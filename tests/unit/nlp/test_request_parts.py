import pytest

from folkmoot.nlp.language import is_english
from folkmoot.nlp.questions import format_statement, split_request
from folkmoot.nlp.tokens import extract_terms


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "I rent a flat. Who pays for repairs? answer briefly",
            ("I rent a flat.", ["Who pays for repairs?"], "answer briefly"),
        ),
        ("What is the margin?Round it.", ("", ["What is the margin?"], "Round it.")),
        ("the rent of the flat", ("", ["the rent of the flat"], "")),
        ("Explain /search?q=rent to me", ("", ["Explain /search?q=rent to me"], "")),
    ],
)
def test_a_request_splits_around_its_questions(text, expected):
    assert split_request(text) == expected


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("I rent a flat. Can I sublet my room?", "you can sublet your room."),
        ("Am I covered in the US?", "you are covered in the US."),
        ("Does the lease allow pets?", "the lease allow pets."),
        ("Is the lift safe?", "Is the lift safe?"),
    ],
)
def test_a_polar_question_becomes_a_statement(question, expected):
    assert format_statement(question) == expected


def test_a_fiscal_year_matches_its_year():
    assert extract_terms("FY2031 and FY 2032") == ["2031", "2032"]


@pytest.mark.parametrize("question", ["¿Cuántas barcas vendió Ana?", "«Où dort Marie?»"])
def test_punctuation_does_not_hide_the_language_of_a_word(question):
    assert not is_english(question)
