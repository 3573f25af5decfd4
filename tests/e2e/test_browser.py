"""The web app's main jobs in headless Chromium, with the real graph and the fake Ollama."""

import io
import re
import threading

import openpyxl
import pytest
from fake_ollama import FakeModel, FakeResponse
from playwright.sync_api import expect
from sample_files import build_pdf, draw_text
from web_app import CHROMIUM, launch_browser, serve_app

from folkmoot import api
from folkmoot.nlp.neural.registry import NLI_MODEL, ModelRegistry

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
BRIEF, RENT = "Write a brief:\n- Rent\n- Risks", "The rent is 850 euros a month."
_TIMEOUT_MS = 60_000
_load_model = ModelRegistry.load_model
expect.set_options(timeout=_TIMEOUT_MS)


@pytest.fixture(scope="module")
def browser():
    with launch_browser() as browser:
        yield browser


@pytest.fixture
def page(browser, notes, fake_models):
    """Fails the test on a script error, a policy violation or a request to another origin."""
    problems = []
    with serve_app(notes) as server, browser.new_context() as context:
        context.set_default_timeout(_TIMEOUT_MS)
        context.on("weberror", lambda error: problems.append(error.error))
        context.on("console", lambda message: "Content Security" in message.text and problems.append(message.text))
        context.on("request", lambda request: request.url.startswith(server.origin) or problems.append(request.url))
        context.on("dialog", lambda dialog: dialog.accept())
        page = context.new_page()
        page.goto(server.url)
        yield page
    assert not problems


def click_button(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def submit_request(page, request, *options):
    page.get_by_label("Request").fill(request)
    page.get_by_text("Options").click()
    for option in options:
        page.get_by_label(option).check()
    click_button(page, "Ask")


def test_a_question_is_answered_proved_and_followed_up_by_keyboard(page, ollama):
    assert "token" not in page.url
    page.get_by_label("Request").fill("What is the rent?")
    page.keyboard.press("Enter")
    verdict = page.get_by_role("link", name=re.compile("^Supported"))
    verdict.press("Enter")
    expect(page.locator("#proof mark")).to_have_text(RENT)
    expect(page.locator("#proof")).to_contain_text("The deposit is 1,700 euros.")
    page.keyboard.press("Escape")
    expect(verdict).to_be_focused()
    page.get_by_label("Follow-up").fill("What is the main risk?")
    page.keyboard.press("Enter")
    expect(page.locator("#latest .answer")).to_contain_text("damp")
    assert page.url.endswith(f"/threads/{api.threads()[0].thread_id}")


def test_a_second_tab_catches_up_and_can_stop_and_resume(page, ollama):
    ollama.models["other:latest"] = FakeModel()
    ollama.queue_responses("writer", RENT, FakeResponse("Never sent.", hold=(hold := threading.Event())))
    page.get_by_label("Request").fill(BRIEF)
    page.get_by_text("Options").click()
    page.get_by_label("Model").select_option("other:latest")
    click_button(page, "Ask")
    expect(page.locator(".draft .unverified")).to_have_text(RENT)
    second_page = page.context.new_page()
    second_page.goto(page.url)
    page.close()
    expect(second_page.locator(".evidence").first).to_contain_text("notes/")
    expect(second_page.locator("#steps")).to_contain_text("other:latest")
    expect(second_page.locator("#status")).to_contain_text("of 8,000 tokens")
    click_button(second_page, "Stop")
    expect(second_page.locator(".badge")).to_contain_text("Stopped")
    hold.set()
    click_button(second_page, "Resume")
    expect(second_page.locator(".answer")).to_contain_text(RENT)


def test_an_outline_and_then_a_draft_are_revised_and_approved(page):
    submit_request(page, BRIEF, "review the draft", "outline")
    page.get_by_text("Revise with feedback").click()
    page.get_by_label("Feedback").fill("add the schedule")
    click_button(page, "Revise")
    expect(page.locator("ins")).to_contain_text("schedule", ignore_case=True)
    click_button(page, "Approve")
    expect(page.locator(".answer")).to_contain_text("4 March 2027")
    page.get_by_text("Revise with feedback").click()
    page.get_by_label("Feedback").fill("remove the risks")
    click_button(page, "Revise")
    expect(page.locator(".changes:has(del)")).to_contain_text("damp")
    click_button(page, "Approve")
    expect(page.locator(".badge")).to_contain_text("Complete")
    expect(page.locator(".answer")).not_to_contain_text("damp")


def test_on_a_phone_a_dropped_pdf_is_indexed_and_proves_a_pasted_text(page):
    page.set_viewport_size({"width": 360, "height": 700})
    page.get_by_role("link", name="Sources").click()
    files = {
        "hall.pdf": build_pdf(draw_text(72, 700, "The boiler was replaced in 2019.")),
        "bad.pdf": b"x",
        "a.doc": b"x",
    }
    drop = """files => { const dataTransfer = new DataTransfer();
        for (const [name, bytes] of files) dataTransfer.items.add(new File([Uint8Array.from(bytes)], name));
        dispatchEvent(new DragEvent("drop", { dataTransfer })); }"""
    page.wait_for_url("**/sources")
    page.evaluate(drop, [[name, list(content)] for name, content in files.items()])
    expect(page.get_by_role("alert")).to_contain_text(".doc files cannot be read")
    expect(page.locator(".source", has_text="Uploaded files")).to_contain_text(
        "bad.pdf was not read in full: it is damaged"
    )
    page.get_by_role("link", name="Fact-check").click()
    page.get_by_label("Text").fill("The boiler was replaced in 2019. The deposit is 2,500 euros.")
    click_button(page, "Check")
    page.locator(".claim.supported").click()
    expect(page.locator("#proof:modal .page rect")).to_be_in_viewport()
    click_button(page, "Close")
    page.get_by_role("link", name=re.compile("^Unsupported")).click()
    expect(page.locator("#proof .notice")).to_contain_text("2,500")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_refusal_keeps_the_text_and_a_download_waits_for_consent(page, monkeypatch):
    downloaded = []
    monkeypatch.setattr(ModelRegistry, "load_model", _load_model)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda repository, *_, **__: downloaded.append(repository))
    page.get_by_role("link", name="Fact-check").click()
    page.get_by_label("Text").fill("A month of rent is 850 euros.")
    page.get_by_label("notes").uncheck()
    click_button(page, "Check")
    expect(page.get_by_role("alert")).to_have_text("Select at least one source.")
    page.get_by_label("notes").check()
    click_button(page, "Check")
    expect(page.locator("#consent")).to_contain_text("Download the claim checker")
    assert not downloaded
    click_button(page, "Download")
    expect(page.locator(".answer")).to_be_visible()
    assert set(downloaded) == {NLI_MODEL.repository}


def test_a_grid_cell_opens_its_proof_and_the_grid_is_downloaded(page):
    page.get_by_role("link", name="Extract").click()
    page.get_by_label("Fields").fill("Rent = What is the rent?\nRent = What is the main risk?")
    click_button(page, "Extract")
    expect(page.get_by_role("alert")).to_have_text("Two columns are named “Rent”.")
    page.get_by_label("Fields").fill("What is the main risk?\n\nRent = What is the rent?")
    click_button(page, "Extract")
    expect(page.get_by_role("row", name="dates.txt")).to_contain_text("Not found")
    page.get_by_role("row", name="lease.md").get_by_role("link", name="850").click()
    expect(page.locator("#proof mark")).to_have_text(RENT)
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    assert RENT in download.value.path().read_text()
    with page.expect_download() as download:
        page.get_by_role("link", name="Excel").click()
    rows = list(openpyxl.load_workbook(io.BytesIO(download.value.path().read_bytes())).active.values)
    assert [row[0] for row in rows[1:]] == ["notes/dates.txt", "notes/lease.md", "notes/risks.md"]


def test_a_consultation_is_shown_traced_renamed_found_exported_and_deleted(page, ollama):
    ollama.default_responses["expert"] = "Fix the damp first."
    page.get_by_role("link", name="Consult").click()
    page.get_by_label("Objective").fill("Should we move?")
    click_button(page, "Consult")
    expect(page.locator(".card", has_text="critic")).to_contain_text("Fix the damp first.")
    expect(page.locator(".plan")).to_contain_text("selected experts are admitted")
    with page.expect_download() as download:
        page.get_by_role("link", name="Markdown").click()
    assert "Fix the damp first." in download.value.path().read_text()
    click_button(page, "Rename")
    page.get_by_label("Title").fill("Relocation")
    click_button(page, "Save")
    expect(page).to_have_title(re.compile("^Relocation"))
    page.get_by_role("link", name="Timeline").click()
    expect(page.locator(".timeline")).to_contain_text("tokens read / written")
    page.get_by_role("link", name="History").click()
    page.get_by_role("searchbox").fill("damp")
    click_button(page, "Search")
    page.wait_for_url("**/history?query=damp")
    page.get_by_role("link", name="Relocation").click()
    page.wait_for_url("**/threads/*")
    click_button(page, "Delete")
    expect(page.locator(".empty")).to_have_text("There are no threads yet.")
