"""Each form of answer, through the real graph with a scripted model."""

from decimal import Decimal

import pytest
from fake_ollama import get_prompt
from hypothesis import given
from hypothesis import strategies as st

from folkmoot import api
from folkmoot.nlp.formulas import evaluate_formula
from folkmoot.state.stop import StopCode

pytestmark = pytest.mark.usefixtures("fake_models")
ACCOUNTS = """# Accounts

Results (in £ thousands):

| | 2026 | 2025 |
|-|-|-|
| Ferry revenue | 480 | 400 |
| Total revenue | 960 | 900 |
| Net result | (12) | 8 |
| Cash at end of year | 70 | 65 |
"""


@pytest.fixture
def accounts(write):
    return write("d/accounts.md", ACCOUNTS)


@pytest.mark.parametrize(
    ("question", "opening", "calculation"),
    [
        ("What was ferry revenue in 2025?", "£400 thousand (Ferry revenue, 2025)", None),
        ("What was cash at the end of year 2026?", "£70 thousand", None),
        ("What was the net result in 2026?", "-£12 thousand", None),
        ("What was the change in the net result from 2025 to 2026?", "−£20 thousand", "(−12) − 8"),
        ("By what percentage did ferry revenue grow from 2025 to 2026?", "20%", "(480 − 400) / 400 × 100"),
        ("What is ferry revenue as a percentage of total revenue in 2026?", "50%", "480 / 960 × 100"),
        ("In which year was the net result higher?", "2025", "8 > -12"),
    ],
)
def test_named_cells_are_answered_without_a_model(accounts, question, opening, calculation):
    result = api.run(question, [accounts])
    assert result.text.startswith(opening), result.text
    assert (result.status, result.usage.calls, result.claims[0].calculation) == ("complete", 0, calculation)
    assert all(citation.quote in ACCOUNTS for citation in result.references)


@pytest.mark.parametrize(
    ("reply", "question", "reason"),
    [
        ({"type": "fact", "answer": "400"}, "How much did ferry revenue bring in 2026?", "“2026”"),
        ({"type": "fact", "answer": "960"}, "How much revenue did the ferry bring in 2026?", "ferry"),
        ({"type": "fact", "answer": "480"}, "What was the increase in ferry revenue in 2026?", "calculation"),
    ],
)
def test_a_cell_of_another_row_or_period_is_doubted(accounts, ollama, reply, question, reason):
    ollama.default_responses["answer"] = reply
    result = api.run(question, [accounts])
    assert result.stop_codes == [StopCode.ANSWER_DOUBTED]
    assert reason in result.stop_reason


def test_code_computes_from_the_operands_that_the_model_copies(write, ollama):
    source = write("staff.md", "Headcount was 40 in 2025. Headcount was 50 in 2026.")
    ollama.queue_responses("answer", {"type": "percent_change", "answer": "50; 40"})
    result = api.run("By what percentage did headcount grow?", [source])
    assert (result.status, result.claims[0].calculation) == ("complete", "(50 − 40) / 40 × 100")
    assert result.text.startswith("25% = ")
    assert len(result.references) == 2


@pytest.mark.parametrize("operands", ["40; 50", "50; 40"])
def test_a_change_runs_from_the_earlier_year_whatever_the_order_of_operands(write, ollama, operands):
    source = write("staff.md", "Headcount was 40 in 2025. Headcount was 50 in 2026.")
    ollama.queue_responses("answer", {"type": "difference", "answer": operands})
    assert api.run("What was the change in headcount?", [source]).text.startswith("10 = 50 − 40")


@pytest.mark.parametrize("period", ["between 2024 and 2026", "from 2024 to 2026", "2024-2026"])
def test_an_average_over_a_range_includes_the_years_within(write, period):
    source = write("a.md", "| | 2026 | 2025 | 2024 |\n|-|-|-|-|\n| Wages | 30 | 90 | 60 |\n| Fuel | 1 | 2 | 3 |")
    assert api.run(f"What were average wages {period}?", [source]).text.startswith("60 = (60 + 90 + 30) / 3")


def test_a_small_model_is_offered_no_yes_or_no_outside_english(write, ollama, model_profile):
    api.run("Wo liegt die Werft?", [write("a.md", "Die Werft liegt an der Elbe und ist alt.")])
    types = ollama.get_requests("answer")[0]["format"]["properties"]["type"]["enum"]
    assert ("yes" in types) == (model_profile == "capable")


def test_english_prose_for_a_question_in_another_language_is_doubted(write, ollama):
    ollama.default_responses["writer"] = "The Werft is on the Elbe."
    result = api.run("Wo liegt die Werft?", [write("a.md", "Die Werft liegt an der Elbe und ist alt.")])
    assert "is in English" in result.stop_reason


def test_the_reader_does_not_answer_a_comparison(fake_models, write, ollama):
    fake_models.reader.answer = "The mast"
    api.run(
        "Which is taller, the mast or the tower?", [write("a.md", "The mast is taller than 9 m. The tower is 30 m.")]
    )
    assert ollama.get_requests("answer")


def test_an_invented_operand_is_never_used(accounts, ollama):
    ollama.queue_responses("answer", {"type": "difference", "answer": "480; 333"})
    result = api.run("How did the ferry business change?", [accounts])
    assert not any(claim.calculation for claim in result.claims)


def test_dates_are_compared_by_code(write, ollama):
    source = write("a.md", "Harbour Mill opened on 4 March 1974. Town Dock opened on 20 May 1921.")
    ollama.queue_responses("answer", {"type": "lowest", "answer": "4 March 1974; 20 May 1921"})
    result = api.run("Which opened first, Harbour Mill or Town Dock?", [source])
    assert result.text.startswith("Town Dock, since 20 May 1921 < 4 March 1974")


@pytest.mark.parametrize(("discount", "approver"), [(4, "Sales rep"), (15, "Team lead"), (35, "Director")])
def test_a_value_is_placed_in_its_band(write, discount, approver):
    rows = "| Up to 10% | Sales rep |\n| Over 10% up to 20% | Team lead |\n| Over 20% | Director |"
    source = write("discounts.md", f"# Discounts\n\n| Discount | Approver |\n|-|-|\n{rows}\n")
    result = api.run(f"I want to give a {discount}% discount. Who approves it?", [source])
    assert result.text.startswith(approver)
    assert result.status == "complete"


def test_a_confident_reader_answers_without_a_model(fake_models, write):
    sentence = "After two years of talks with the landlord and the council, the rent was fixed at 850 euros a month."
    fake_models.reader.answer = "850 euros"
    result = api.run("What is the rent?", [write("lease.md", sentence)])
    assert (result.status, result.usage.calls) == ("complete", 0)
    assert result.text.startswith(f"850 euros. {sentence} [1]")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# Gym\n\n## Myths\n\nThe joining fee is 20 euros.", "**[unsupported]**"),
        ("The joining fee is 20 euros. This applies only to students.", "This applies only to students. [1]"),
    ],
)
def test_a_quote_keeps_or_fails_on_its_context(write, ollama, text, expected):
    ollama.default_responses["answer"] = {"type": "fact", "answer": "20 euros"}
    assert expected in api.run("What is the joining fee?", [write("gym.md", text)]).text.partition("\n")[0]


@pytest.mark.parametrize(("word", "status"), [("no", "complete"), ("yes", "partial")])
def test_yes_or_no_opens_with_the_word_that_the_source_bears_out(write, ollama, word, status):
    ollama.default_responses["answer"] = {"type": word}
    result = api.run("Are dogs allowed on deck?", [write("rules.md", "Dogs are not allowed on deck unless caged.")])
    assert result.text.startswith("No. Dogs are not allowed on deck unless caged. [1]")
    assert result.status == status


def test_an_abstention_gives_the_nearest_passage(write, ollama, model_profile):
    ollama.default_responses["answer"] = {"type": "none", "answer": ""}
    result = api.run("Why did the northern office close?", [write("a.md", "The northern office opened in 2019.")])
    assert result.status == {"capable": "no_evidence", "small": "partial"}[model_profile]
    assert "The northern office opened in 2019. [1]" in result.text


def test_a_sentence_that_introduces_a_table_brings_its_rows(write, ollama):
    table = "| Item | Price |\n|-|-|\n| Oars | 41 |\n| Sail | 97 |"
    source = write("a.md", f"# Club\n\nWe met in May. Damaged equipment is charged as follows:\n\n{table}\n")
    api.run("What is charged for damaged equipment?", [source])
    assert "Sail|97" in get_prompt(ollama.get_requests("answer")[0])


def test_a_doubt_searches_once_more_with_the_first_answer(write, ollama):
    write("d/a.md", "# Calder Mill\n\nThe builder of the wool works at Calder Mill is holt.")
    directory = write("d/b.md", "In all, holt had 3 sons.").parent
    ollama.queue_responses("answer", {"type": "fact", "answer": "holt"}, {"type": "fact", "answer": "3 sons"})
    result = api.run("How many sons had the builder of the wool works at Calder Mill?", [directory])
    assert result.text.startswith("In all, holt had 3 sons. [1]")
    assert ["3 sons" in get_prompt(body) for body in ollama.chat_requests] == [False, True]


def test_a_later_step_uses_the_answer_to_an_earlier_one(write, ollama):
    write("d/a.md", "The builder of the wool works at Calder Mill is holt.")
    directory = write("d/b.md", "In all, holt had 3 sons.").parent
    ollama.queue_responses("answer", *({"type": "fact", "answer": value} for value in ("holt", "holt", "3 sons")))
    ollama.queue_responses("steps", {"steps": ["Who is the builder of Calder Mill?", "How many sons had #1?"]})
    question = "How many sons had the builder of the wool works at Calder Mill?"
    result = api.run(question, [directory], mode="orchestrator")
    assert get_prompt(ollama.get_requests("answer")[-1]).endswith("How many sons had holt?")
    assert result.text.startswith("In all, holt had 3 sons. [1] The builder of the wool works")
    assert result.status == "complete"


def test_code_is_copied_whole_with_no_marker_inside_its_fence(write):
    code = "# seconds\ntimeout = pier.Timeout(10, connect=60)\nitems[1] = <none>"
    source = write("docs.md", f"# Timeouts\n\nSet a connect timeout like this:\n\n```python\n{code}\n```\n")
    result = api.run("How do I set a connect timeout? Show the code.", [source])
    assert result.text.startswith(f"Set a connect timeout like this: [1]\n\n```\n{code}\n```\n\n[2]")
    assert (result.status, result.usage.calls) == ("complete", 0)


def test_code_that_a_model_invents_is_unsupported(write):
    source = write("docs.md", "Dock like this:\n\n```\npier.dock(wait=2)\n```\n")
    claims = api.check("```\npier.dock(wait=2)\n```\n\n```\npier.dock(wait=3)\n```", [source]).claims
    assert [claim.verdict for claim in claims] == ["supported", "unsupported"]


def test_steps_are_copied_in_order(write):
    steps = "1. Open the valve.\n2. Wait for the gauge to settle.\n3. Close the valve."
    result = api.run("How do I bleed the boiler?", [write("a.md", f"# Bleed the boiler\n\n{steps}\n")])
    assert result.text.startswith("1. Open the valve. [1]\n2. Wait for the gauge to settle. [2]\n3. Close the valve.")


@pytest.mark.parametrize("template", ["<ul>{}</ul>", "{}"])
def test_an_item_with_no_marker_is_quoted_with_its_lead_in(write, ollama, template):
    ollama.default_responses["answer"] = {"type": "fact", "answer": "12 metres"}
    source = write(
        "a.html", "<p>You may not moor:</p>" + template.format("<li>rafts</li><li>boats longer than 12 metres</li>")
    )
    assert "You may not moor: boats longer" in api.run("Boats longer than what?", [source]).text


def test_what_changed_cites_both_sides_of_each_difference(write):
    sheet = "# Kettle\n\nIt boils water. It is red. The warranty lasts {} years.\n\n| Model | Price |\n|-|-|\n| A | 20 |\n| B | {} |\n"
    write("d/kettle_v1.md", sheet.format(2, 30))
    directory = write("d/kettle_v2.md", sheet.format(3, 35) + "\nShipping is free.\n").parent
    result = api.run("What changed between them?", [directory])
    assert (result.status, result.usage.calls) == ("complete", 0)
    assert [len(claim.citations) for claim in result.claims] == [2, 2, 1]
    assert "kettle_v1.md has “Price: 30”, and kettle_v2.md has “Price: 35”" in result.text


@given(st.integers(-999, 999), st.integers(1, 999))
def test_a_formula_is_evaluated_exactly(a, b):
    assert evaluate_formula(f"({a}.1 − {b}) × 10") == (Decimal(f"{a}.1") - b) * 10


@pytest.mark.parametrize("formula", ["1 / 0", "9 ** 9 ** 9", "__import__('os')", "1 +", "", "..."])
def test_anything_else_is_not_evaluated(formula):
    assert evaluate_formula(formula) is None
