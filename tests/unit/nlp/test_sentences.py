from hypothesis import given
from hypothesis import strategies as st

from folkmoot.nlp.language import is_english
from folkmoot.nlp.sentences import split_sentences
from folkmoot.verification.claims import find_claim_spans

PROSE = st.text("aAb 1.?!\n#-*:“[]。", max_size=60)


def test_sentences_survive_abbreviations_and_wrapped_lines():
    text = "Dr. Lee paid $4.50 on Jan. 3 at the U.S. office, after a long wait in the\nLondon queue. Why? 很好。Yes"
    assert len(split_sentences(text)) == 4


@given(PROSE)
def test_splitting_loses_nothing_and_claims_never_overlap(text):
    assert "".join("".join(split_sentences(text)).split()) == "".join(text.split())
    edges = [edge for span in find_claim_spans(text) for edge in span]
    assert edges == sorted(edges)


def test_terse_notes_and_tables_are_english_and_short_foreign_sentences_are_not():
    english = [
        "Rent 850 euros per month",
        "Water audit: Irrigation used 96,000 cubic metres last season, licence allows more cubic metres.",
    ]
    foreign = [
        "Die Miete beträgt 850 Euro.",
        "Le loyer est de 850 euros.",
        "El alquiler cuesta 850 euros.",
        "Аренда стоит 850 евро.",
    ]
    assert all(map(is_english, english))
    assert not any(map(is_english, foreign))
