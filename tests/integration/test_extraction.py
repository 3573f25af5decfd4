"""The same questions, asked of each document."""

import csv
import re

import openpyxl
import pytest
from fake_ollama import FakeResponse, get_prompt

from folkmoot import api

pytestmark = pytest.mark.usefixtures("fake_models")
FIELDS = {"fee": "What is the monthly fee?", "renewal": "Does the contract renew automatically?"}


def answer_from_notes(body):
    notes = get_prompt(body).rpartition("Notes:")[2]
    if "answer" not in body["format"]["properties"]:
        return {"type": "yes"}
    return {"type": "fact", "answer": re.search(r"fee is (\S+ euros)", notes)[1]}


@pytest.fixture
def contracts(write, ollama):
    ollama.default_responses["answer"] = answer_from_notes
    write("contracts/ash.md", "The monthly fee is 40 euros. The contract renews automatically.")
    return write("contracts/=birch.md", "The monthly fee is =75 euros.").parent


def test_each_cell_cites_its_own_document(contracts):
    result = api.extract(FIELDS, [contracts])
    birch, ash = result.rows
    assert result.status == "complete"
    assert [cell.text for cell in ash.cells.values()] == ["40 euros", "Yes. The contract renews automatically."]
    assert birch.cells["renewal"].status == "no_evidence"
    assert birch.cells["fee"].claims[0].citations[0].source == birch.source
    assert api.show(result.thread_id) == result


def test_a_document_that_was_not_read_is_never_said_to_lack_a_field(contracts, write):
    write("contracts/cedar.pdf", b"%PDF-1.4 damaged")
    result = api.extract(FIELDS, [contracts])
    assert result.status == "partial"
    assert {cell.status for cell in result.rows[-1].cells.values()} == {"partial"}


def test_a_resume_repeats_only_the_document_that_failed(contracts, ollama):
    ollama.default_responses["answer"] = lambda body: (
        FakeResponse(status=500) if "=75" in get_prompt(body) else answer_from_notes(body)
    )
    result = api.extract(FIELDS, [contracts])
    assert (result.status, result.rows[0].cells["fee"].status) == ("partial", "failed")
    ollama.default_responses["answer"], request_count = answer_from_notes, len(ollama.chat_requests)
    assert api.resume(result.thread_id).status == "complete"
    assert len(ollama.chat_requests) == request_count + 1


@pytest.mark.parametrize("name", ["grid.csv", "grid.xlsx"])
def test_a_grid_holds_text_and_is_not_read_back_as_a_source(cli, contracts, name):
    path = contracts / name
    for _ in range(2):
        code, result, _ = cli("extract", "--field", f"fee={FIELDS['fee']}", "--source", contracts, "-o", path, "--json")
        assert (code, len(result["rows"])) == (0, 2)
    if name.endswith(".csv"):
        assert list(csv.reader(path.read_text("utf-8-sig").splitlines()))[1][1] == "'=75 euros"
    else:
        cell = openpyxl.load_workbook(path).active["B2"]
        assert (cell.value, cell.data_type) == ("=75 euros", "s")


@pytest.mark.parametrize("fields", [[], ["fee"], ["fee="], ["a=What?", "a=Who?"]])
def test_bad_fields_are_refused(cli, contracts, fields):
    assert cli("extract", *(f"--field={field}" for field in fields), "--source", contracts)[0] == 2


def test_which_of_these_asks_each_document(contracts):
    result = api.run("Which of these contracts renew automatically?", [contracts])
    assert [cell.status for row in result.rows for cell in row.cells.values()] == ["no_evidence", "complete"]
    assert "| contracts/ash.md | Yes. The contract renews automatically. [1] |" in result.text
