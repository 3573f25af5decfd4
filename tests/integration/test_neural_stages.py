"""The steps that use a neural model, with fakes in their place."""

import pytest

from folkmoot import api
from folkmoot.state.stop import StopCode

RENT = "What is the rent?"


@pytest.mark.parametrize(
    ("sentence", "verdict"),
    [("Monthly rent comes to 850 euros.", "supported"), ("The rent is not 850 euros a month.", "unsupported")],
)
def test_nli_classifier_decides_on_a_paraphrase(fake_models, notes, sentence, verdict):
    assert api.check(sentence, [notes]).claims[0].verdict == verdict


def test_reranker_finds_a_passage_in_other_words(fake_models, notes):
    assert api.search("moisture basement", [notes]).passages == []
    fake_models.reranker.synonyms = {"moisture": "damp", "basement": "cellar"}
    assert "damp" in api.search("moisture basement", [notes]).passages[0].text


def test_only_the_capable_profile_retries_an_unproven_answer(fake_models, notes, ollama, model_profile):
    ollama.default_responses["writer"] = "The rent is a generous bargain."
    result = api.run(RENT, [notes])
    assert result.stop_codes == [StopCode.UNVERIFIED_CLAIMS]
    assert len(ollama.get_requests("writer")) == {"small": 1, "capable": 2}[model_profile]
