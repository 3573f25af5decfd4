"""A real Ollama with a tiny model, and the real checker and ranker. All are fetched on first use."""

import time
from pathlib import Path

import psutil
import pytest
from huggingface_hub import hf_hub_download
from ollama import Client
from tokenizers import Tokenizer

from folkmoot import api
from folkmoot.inference.setup import server
from folkmoot.inference.setup.models import import_model
from folkmoot.nlp.neural.registry import ModelRegistry
from folkmoot.state.events import ignore_event

pytestmark = pytest.mark.real
TINY = "HuggingFaceTB/SmolLM2-135M-Instruct"
EXAMPLE = Path(__file__).parents[2] / "examples" / "library-move"
CACHE = Path(__file__).parents[2] / ".venv" / "real-ollama"


@pytest.fixture(scope="module")
def program():
    (CACHE / "locks").mkdir(parents=True, exist_ok=True)
    return server.find_executable(CACHE) or server.install_ollama(CACHE, lambda _: True)


@pytest.fixture(scope="module")
def real_url(program):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OLLAMA_MODELS", str(CACHE / "models"))
        process, url = server.start_server(program, CACHE / "log", 1)
    if not (CACHE / "models/manifests/registry.ollama.ai/library/tiny").exists():
        import_model(url, "tiny", TINY, ignore_event)
    yield url
    server.stop_process(process)


@pytest.fixture
def real(real_url, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", real_url)


def test_a_real_model_decides_under_the_schema_and_its_usage_is_counted(real, notes):
    result = api.run("What is the rent?", [notes], mode="orchestrator", max_tokens=1500, yes=True)
    events = api.trace(result.thread_id)
    assert result.status in ("complete", "partial")
    assert 0 < result.usage.eval_tokens <= 1500
    assert any(event["kind"] == "decision" and event["by"] == "model" and event["tasks"] for event in events)
    assert all(event["prompt_tokens"] > 0 for event in events if event["kind"] == "call" and event["outcome"] == "ok")


def test_an_imported_model_reads_the_tokens_that_it_was_trained_on(real_url):
    text = "Notes:\nIt's \"Salé\" (1,462 ft), and they don't owe $3.50.\n\nQuestion: Why?"
    theirs = Tokenizer.from_file(hf_hub_download(TINY, "tokenizer.json")).compile().encode(text).ids
    reply = Client(real_url, trust_env=False).generate("tiny", text, raw=True, options={"num_predict": 1})
    assert reply.prompt_eval_count == len(theirs)


def test_ollama_refuses_a_prompt_that_was_underestimated_and_it_is_shortened(real, configure):
    configure(ollama={"num_ctx": 512})
    result = api.consult("q;z]" * 400, experts=["critic"], max_tokens=20)
    outcomes = [event["outcome"] for event in api.trace(result.thread_id) if event["kind"] == "call"]
    assert outcomes[0] == "too_long"
    assert outcomes[-1] in ("ok", "cut_off")


def test_a_private_ollama_dies_with_a_killed_run(real_url, program, spawn, monkeypatch):
    import subprocess
    import sys

    monkeypatch.setenv("OLLAMA_MODELS", str(CACHE / "models"))
    script = f"from folkmoot.inference.setup.server import *; kept = start_server({program!r}, Path('log'), 1); print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as owner:
        owner.stdout.readline()
        children = psutil.Process(owner.pid).children(recursive=True)
        owner.kill()
    assert len(children) >= 2
    deadline = time.monotonic() + 10
    while any(child.is_running() and child.status() != psutil.STATUS_ZOMBIE for child in children):
        assert time.monotonic() < deadline
        time.sleep(0.1)


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        ("Veltra raised 85 million dollars in 2024.", "supported"),
        ("Veltra, which is based in Ghent, makes heat pumps.", "supported"),
        ("Veltra broke even in 2027.", "unsupported"),
        ("Veltra raised $12M in 2024.", "unsupported"),
        ("Veltra raised $85M in 2024, earlier than it raised $12M in 2021.", "unsupported"),
        ("Veltra does not make heat pumps.", "unsupported"),
        ("Veltra is the best maker of heat pumps.", "unsupported"),
    ],
)
def test_true_figures_joined_into_a_false_claim_do_not_pass(write, claim, verdict):
    write("d/a.md", "Veltra raised $12M in 2021. Veltra raised $85M in 2024. It aims to break even in 2027.")
    directory = write("d/b.md", "Veltra makes heat pumps.\n\n# Offices\n\nVeltra is based in Ghent.").parent
    assert api.check(claim, [directory], yes=True).claims[0].verdict == verdict


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        ("The Harbour Mill, which opened in 1974, is older.", "unsupported"),
        ("Acme's quote of £9,400 for the roof is cheaper.", "unsupported"),
        ("Acme gave the cheaper quote for the roof, £9,400.", "unsupported"),
        ("The Town Dock is cheaper than the Harbour Mill.", "supported"),
    ],
)
def test_an_order_passes_only_where_a_source_gives_it(write, claim, verdict):
    write("d/a.md", "The Harbour Mill opened in 1974, after a long dispute. The Town Dock opened in 1921.")
    write("d/b.md", "To rent, the Town Dock is much cheaper than the Harbour Mill.")
    directory = write("d/c.md", "Acme quoted £9,400 for the roof. Brown quoted £7,100 for the roof.").parent
    assert api.check(claim, [directory], yes=True).claims[0].verdict == verdict


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        ("The cooperative was the first in the valley to grow hops on raised terraces.", "unsupported"),
        ("The cooperative was the first in the valley to grow hops, and raised terraces drain well.", "supported"),
        ("The cooperative was the first in the valley to grow hops, which are picked in autumn.", "supported"),
    ],
)
def test_unrelated_files_do_not_add_up_to_one_fact(write, claim, verdict):
    write("d/a.md", "The cooperative was the first in the valley to grow hops.")
    write("d/b.md", "Raised terraces drain well, so crops are often planted on them.")
    directory = write("d/c.md", "Hops are picked in autumn.").parent
    assert api.check(claim, [directory], yes=True).claims[0].verdict == verdict


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        ("The main risk is the loss of the mail contract, with an exposure of £275,000 a year.", "unsupported"),
        (
            "The board also agreed that the main risk is the loss of the mail contract, with an estimated £275,000 "
            "annual exposure and a response of bidding early.",
            "unsupported",
        ),
        ("The main risk is the failure of the north pier, with an exposure of £40,000.", "supported"),
    ],
)
def test_a_rank_does_not_move_to_another_subject(write, claim, verdict):
    minutes = "The board agreed that the main risk is the north pier, which has an estimated 6 years of life left."
    write("d/minutes.md", f"# Board minutes\n\n{minutes}")
    rows = 'Failure of the north pier,£40000,Survey it\nLoss of the mail contract,"£275,000 a year",Bid early\n'
    directory = write("d/risks.csv", f"Risk,Exposure,Response\n{rows}").parent
    assert api.check(claim, [directory], yes=True).claims[0].verdict == verdict


@pytest.mark.parametrize("ending", [".", ", which could delay its restoration."])
def test_the_rest_of_a_page_does_not_carry_an_invented_subject_through(ending):
    claim = f"The biggest risk facing the museum is the lift's failure to pass inspection in November 2026{ending}"
    assert api.check(claim, [EXAMPLE], yes=True).claims[0].verdict == "unsupported"


def test_a_paraphrase_is_found_and_another_subject_is_not(notes, write):
    write("notes/staff.md", "Employees receive 28 days of annual leave.")
    assert "28 days" in api.search("How much vacation do workers get?", [notes], yes=True).passages[0].text
    assert api.search("How much tax is due on inherited shares?", [notes], yes=True).passages == []


def test_a_section_finds_the_table_named_for_it(notes, write, ollama):
    write("notes/budget.csv", "Item,Paid from,Amount\nShelving,Reserves,58000\n")
    assert "58000" in api.run("Write a brief", [notes], outline=["Budget", "Rent"], yes=True).text


def test_each_section_leads_with_the_file_that_bears_its_title(write, ollama):
    for number in range(1000, 1012):
        directory = write(
            f"units/{number}.md", f"# Unit {number}\n\nThe rent of unit {number} is {number + 4000} euros."
        ).parent
    result = api.run("Write a brief", [directory], outline=["Unit 1002", "Unit 1003"], yes=True)
    assert all(f"## Unit {number}\n\nThe rent of unit {number}" in result.text for number in (1002, 1003))


@pytest.mark.parametrize(("said", "calls"), [("The rent is a bargain.", 1), ("The rent is 5 euros.", 2)])
def test_a_small_model_is_asked_again_only_when_it_can_be_told_what_is_wrong(notes, ollama, said, calls):
    ollama.default_responses["writer"] = said
    result = api.run("Is the rent high?", [notes], yes=True)
    assert (result.status, len(ollama.get_requests("writer"))) == ("partial", calls)


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        ("Die Miete liegt bei 640 Euro im Monat.", "supported"),
        ("Haustiere sind erlaubt.", "unsupported"),
        ("The rent is 640 euros a month.", "supported"),
        ("The rent of 640 euros is paid once a year.", "unsupported"),
    ],
)
def test_other_languages_are_verified(write, claim, verdict):
    source = write("vertrag.md", "Die Miete beträgt 640 Euro pro Monat. Haustiere sind nicht erlaubt.")
    assert api.check(claim, [source], yes=True).claims[0].verdict == verdict


def test_nli_forward_pass_gives_its_recorded_probabilities():
    classifier = ModelRegistry(lambda _: True).load_nli_classifier()
    entailment, contradiction = classifier.predict(
        "Retries: For a 503 response, use a retry library instead.",
        "To retry on a 503 response, use the retries option.",
    )
    assert (entailment, contradiction) == pytest.approx((0.9907, 0.0016), abs=5e-4)
