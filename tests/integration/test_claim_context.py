"""A sentence's context and qualifiers decide its verdict, even where a lenient NLI model would pass it."""

import pytest
from fake_ollama import get_prompt

from folkmoot import api

PLANS = "| | Basic | Plus |\n|---|---|---|\n| Storage | 50 GB | 200 GB |\n| Users | 2 | 10 |"
ACCOUNTS = "Figures in millions of dollars:\n\n| Item | 2026 |\n|---|---|\n| Revenue | 512 |\n| Income | (75) |"


@pytest.mark.parametrize(
    ("source", "claim", "reason_code", "quoted"),
    [
        (
            "Guests may swim only if a warden is present.",
            "Guests may swim.",
            "dropped_condition",
            "if a warden is present",
        ),
        (
            "Unless it rains:\n\n- The fair is outdoors.\n- The band plays.",
            "The band plays.",
            "dropped_condition",
            "Unless it rains",
        ),
        ("# Tips\n\n## Myths\n\nSalt boils water faster.", "Salt boils water faster.", "denied_in_context", "Myths"),
        ("The shop closes in June. That is false.", "The shop closes in June.", "denied_in_context", "That is false"),
        ("The club hopes to buy the field.", "The club bought the field.", "plan_as_fact", "hopes to"),
        ("The union alleges that Brant hid the defects.", "Brant hid the defects.", "dropped_attribution", "alleges"),
        ("The fine is up to £900.", "The fine is £900.", "dropped_bound", "up to £900"),
        (
            "Profit was £31 in 2026.\n\nWest Fife had 7 shops in 2026.",
            "Profit in West Fife was £31 in 2026.",
            "other_subject",
            "West Fife",
        ),
        (
            "- [ ] The gas was tested.\n- [x] The keys were cut.",
            "The gas was tested.",
            "denied_in_context",
            "not checked",
        ),
        ("Damp found in the loft: No\n\nRoof renewed: Yes", "Damp was found in the loft.", "denied_in_context", ": No"),
        (
            "| Check | Result |\n|---|---|\n| Damp found | No |\n| Roof renewed | Yes |",
            "Damp was found.",
            "denied_in_context",
            ": No",
        ),
        (PLANS, "Plus storage is 50 GB.", "missing_quantity", "50 GB"),
        (ACCOUNTS, "Revenue was $512 in 2026.", "missing_quantity", "$512"),
        (ACCOUNTS, "Income was $75 million in 2026.", "missing_quantity", "$75 million"),
    ],
)
def test_claim_is_refused_and_the_reason_quotes_the_cause(fake_models, write, source, claim, reason_code, quoted):
    (result,) = api.check(claim, [write("notes.md", source)]).claims
    assert (result.verdict, result.reason_code) == ("unsupported", reason_code)
    assert quoted in result.reason


@pytest.mark.parametrize(
    ("source", "claim"),
    [
        ("Guests may swim only if a warden is present.", "If a warden is present, guests may swim."),
        ("Unless it rains:\n\n- The band plays.\n\nThe bar is open.", "The bar is open."),
        ("The club hopes to buy the field. The club bought the field.", "The club bought the field."),
        ("- [ ] The gas was tested.\n- [x] The keys were cut.", "The keys were cut."),
        (PLANS, "Plus storage is 200 GB."),
        (ACCOUNTS, "Revenue was $512 million in 2026."),
    ],
)
def test_claim_that_keeps_its_context_is_supported(fake_models, write, source, claim):
    assert api.check(claim, [write("notes.md", source)]).claims[0].verdict == "supported"


def test_writer_is_told_the_dropped_condition(write, ollama, model_profile):
    source = "The deposit is returned if the flat is clean."
    ollama.queue_responses("writer", "The deposit is returned.", source)
    assert api.run("Is the deposit returned?", [write("lease.md", source)]).status == "complete"
    assert "leaves out “if the flat is clean”" in get_prompt(ollama.get_requests("writer")[1])


def test_citation_shows_its_heading(write):
    result = api.check("The rent is low.", [write("lease.md", "# Lease\n\n## Costs\n\nThe rent is low.")])
    assert result.claims[0].citations[0].heading == "Lease > Costs"
    assert "under ‘Costs’" in result.text


def test_checker_of_another_architecture_is_named(notes, write, configure, monkeypatch):
    monkeypatch.setattr(
        "folkmoot.nlp.neural.registry.get_snapshot_directory", lambda spec: notes.parent / spec.repository
    )
    for name in ("config.json", "tokenizer.json", "model.safetensors"):
        write(f"bert/{name}", '{"model_type": "bert"}')
    configure(checker={"model": "bert"})
    result = api.check("Monthly rent comes to 850 euros.", [notes])
    assert result.claims[0].verdict == "unchecked"
    assert any("not a DeBERTa-v3" in warning for warning in result.warnings)
