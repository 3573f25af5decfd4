import pytest
from hypothesis import given
from hypothesis import strategies as st

from folkmoot.agents import text_edits
from folkmoot.agents.text_edits import find_omitted_quantities
from folkmoot.state.evidence import Citation, Claim, Passage
from folkmoot.state.tasks import Section
from folkmoot.verification.claims import find_claim_spans, split_claims

WORD = st.text("bcdfgkz", min_size=3, max_size=8)


@given(st.lists(WORD, min_size=1, max_size=8, unique=True), st.data())
def test_removing_a_sentence_leaves_the_others_as_they_were(words, data):
    sentences = [f"The {word} was sold." for word in words]
    text, gone = " ".join(sentences), data.draw(st.integers(0, len(words) - 1))
    assert len(find_claim_spans(text)) == len(words)
    assert split_claims(text_edits.replace_claims(text, {gone: ""})) == sentences[:gone] + sentences[gone + 1 :]


@pytest.mark.parametrize(
    ("second", "dropped"),
    [("The survey also revealed damp in the basement.", [1]), ("The maps will stay in the county store.", [])],
)
def test_a_quote_told_again_in_other_words_is_dropped_but_its_other_half_is_not(second, dropped):
    quote = Citation(
        source="a.md", quote="The survey found damp in the basement, so the maps stay in the county store."
    )
    said = ["The survey found damp in the basement.", second]
    claims = [Claim(text=text, verdict="supported", citations=[quote]) for text in said]
    assert (
        text_edits.find_repeated_claims(Section(title="", text=" ".join(said), context_from=[], claims=claims), [])
        == dropped
    )


def test_rows_are_appended_to_a_section_only_if_it_has_no_prose():
    prose = Passage(source="a.md", text="The yard launched 14 boats during the spring.")
    row = Passage(source="a.md", text="Season: spring; Boats repaired: 31", verbatim="spring,31")
    assert find_omitted_quantities([row, prose], "") == [prose.text]
    assert find_omitted_quantities([row], "") == [f"{row.text}."]
