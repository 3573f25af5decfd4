"""The web app over HTTP, with the real graph and the fake Ollama. tests/e2e/test_browser.py drives its pages."""

import base64
import io
import json
import shutil
import signal
import threading
from contextlib import contextmanager
from pathlib import Path

import httpx
import lxml.html
import numpy as np
import pytest
from fake_ollama import FakeModel, FakeResponse
from PIL import Image
from sample_files import build_pdf, draw_text
from web_app import serve_app, wait_for_jobs, wait_until

from folkmoot import api
from folkmoot.config.paths import get_data_directory
from folkmoot.servers.web.messages import reword_hints
from folkmoot.state import limits

RENT, BRIEF = "What is the rent?", "Write a brief:\n- Rent\n- Risks"
HOSTILE = "<img src=x onerror=alert(1)> [a](javascript:alert(1)) <script>alert(1)</script>"


class AppClient(httpx.Client):
    def __init__(self, server):
        super().__init__(base_url=server.origin, headers={"Origin": server.origin}, trust_env=False, timeout=60)
        self.server = server
        self.get(server.url).raise_for_status()

    def get_page(self, path, **params):
        response = self.get(path, params=params or None, follow_redirects=True).raise_for_status()
        return lxml.html.fromstring(response.text)

    def get_text(self, path, **params):
        return " ".join(self.get_page(path, **params).text_content().split())

    def submit_form(self, path, **fields):
        """Waits for the work that it starts, and returns the path of the page with the result."""
        location = self.post(path, data=fields).raise_for_status().headers["Location"]
        wait_for_jobs(self.server)
        return self.get(location, follow_redirects=True).url.path

    def get_proof(self, sentence, source):
        return self.get_page(f"{self.submit_form('/check', text=sentence, sources=str(source))}/proof", claim=0)

    def upload_file(self, name, content):
        response = self.post("/sources/upload", params={"name": name}, content=content)
        wait_for_jobs(self.server)
        return response

    def wait_for_region(self, path, region, expected):
        with self.stream("GET", path) as response:
            for line in response.iter_lines():
                if line.startswith("data: {") and expected in (html := json.loads(line[6:]).get(region, "")):
                    return html
        raise AssertionError(f"the stream ended before {region} held {expected!r}")


@contextmanager
def open_client(*sources):
    with serve_app(*sources) as server:
        client = AppClient(server)
        yield client
        client.close()


@pytest.fixture
def client(notes, fake_models):
    with open_client(notes) as client:
        yield client


def get_digest(client, path):
    return client.get_page(path).xpath("//input[@name='digest']/@value")[0]


def test_the_command_prints_its_url_first_and_stops_on_an_interrupt(spawn, notes):
    process = spawn("ui", "--source", notes, "--port", 0, "--no-browser")
    url = process.stdout.readline().strip()
    assert url.startswith("http://127.0.0.1:")
    assert "notes" in httpx.get(url, trust_env=False, timeout=60).raise_for_status().text
    process.send_signal(signal.SIGINT)
    assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == 130


def test_a_missing_source_and_a_taken_port_are_refused(cli, client):
    assert cli("ui", "--source", "absent")[0] == 2
    code, _, err = cli("ui", "--port", client.base_url.port)
    assert (code, "cannot be used" in err) == (2, True)


def test_every_page_needs_the_token_and_the_launch_token_works_once(client):
    def get_status(url):
        return httpx.get(url, trust_env=False).status_code

    origin, launch_url = client.server.origin, client.server.launch_url
    assert {get_status(origin + path) for path in ("/", "/history", "/sources/events", "/?token=é", "/?token=")} == {
        403
    }
    assert [get_status(launch_url), get_status(launch_url)] == [200, 403]
    assert "HttpOnly; SameSite=Strict" in client.get(client.server.url).headers["Set-Cookie"]


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.test", "Origin": "http://example.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "image"},
    ],
)
def test_another_site_is_refused_even_with_the_token(client, ollama, headers):
    assert client.get(client.server.url, headers=headers).status_code == 403
    assert client.post("/threads", data={"text": RENT}, headers=headers).status_code == 403
    assert not api.threads()


def test_a_change_needs_an_origin_and_every_response_has_the_policy(client):
    del client.headers["Origin"]
    responses = [client.post("/sources/refresh"), client.get("/"), client.get("/absent"), client.get("/static/app.js")]
    assert [response.status_code for response in responses] == [403, 200, 404, 200]
    for response in responses:
        assert response.headers["Content-Security-Policy"].startswith(
            "default-src 'none'; script-src 'self'; style-src 'self';"
        )


def test_a_client_can_name_only_the_added_sources(client, write):
    other = str(write("other/plan.md", "The plan is secret.").parent)
    api.search("plan", [other])
    for response in (
        client.post("/check", data={"text": "The plan is secret.", "sources": other}),
        client.get("/sources/files", params={"source": other}),
        client.post("/sources/remove", data={"text": other}),
    ):
        assert (response.status_code, "not among the sources" in response.text) == (400, True)


def test_documents_file_names_titles_and_model_output_stay_text(client, notes, ollama, write):
    write("notes/<img src=x>.md", f"The rent is high {HOSTILE}.")
    write("notes/<img src=y>.pdf", "damaged")
    ollama.default_responses["writer"] = ollama.default_responses["expert"] = f"The rent is high {HOSTILE}."
    thread = client.submit_form("/threads", text=f"{BRIEF} {HOSTILE}", sources=str(notes), review="on")
    client.submit_form(f"{thread}/rename", text=HOSTILE)
    client.submit_form("/sources/refresh")
    paths = [thread, f"{thread}/trace", f"{thread}/proof?claim=0", "/history", "/sources"]
    for path in [*paths, f"/sources/files?source={notes}", client.submit_form("/consult", text=HOSTILE)]:
        (main,) = client.get_page(path).xpath("//main")
        assert not main.xpath(".//img | .//script | .//a[starts-with(@href, 'javascript')]"), path
        assert "<img src=" in main.text_content(), path


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("../lease.md", "cannot be used"),
        ("a\0.md", "cannot be used"),
        (".env", "hidden files"),
        ("id_rsa", "private keys"),
        ("old.doc", ".doc files cannot be read"),
        ("large.txt", "large.txt is larger than"),
    ],
)
def test_a_bad_upload_is_refused_with_its_cause_and_leaves_nothing(client, monkeypatch, name, cause):
    monkeypatch.setattr(limits, "FILE_BYTES", 10)
    response = client.upload_file(name, iter([b"The rent", b" is high."]))
    assert (response.status_code, cause in response.text) == (400, True)
    assert not list(get_data_directory().glob("uploads/*"))


def test_an_upload_never_replaces_a_file_and_its_removal_erases_the_copy(client):
    directory = get_data_directory() / "uploads"
    for content in (b"The fee is 5 euros.", b"The fee is 5 euros.", b"The toll is 6 euros."):
        client.upload_file("fee.txt", content).raise_for_status()
    assert sorted(path.name for path in directory.iterdir()) == ["fee (2).txt", "fee.txt"]
    client.submit_form("/sources/remove", text=str(directory / "fee.txt"))
    assert [path.read_text() for path in directory.iterdir()] == ["The toll is 6 euros."]
    assert "fee.txt" not in client.get_text("/sources/files", source=str(directory))


def test_added_sources_outlast_a_restart_and_removal_keeps_the_files(notes, write):
    other = write("other/plan.md", "The plan is simple.").parent
    with open_client(notes) as client:
        assert "not a file or folder" in client.post("/sources", data={"text": "absent"}).text
        client.submit_form("/sources", text=str(other))
    with open_client() as client:
        assert client.get_page("/").xpath("//input[@name='sources']/@value") == [str(other)]
        client.submit_form("/sources/remove", text=str(other))
    assert [indexed.source for indexed in api.list_index()] == [str(notes)]
    assert (other / "plan.md").exists()


@pytest.mark.parametrize("rotation", [0, 90])
def test_a_pdf_proof_highlights_only_the_quote_on_its_page(client, notes, write, rotation):
    line = draw_text(72, 700, "The hall is old. The boiler was replaced in 2019.")
    write("notes/hall.pdf", build_pdf(draw_text(72, 700, "Nothing is here."), line, page_entries=f"/Rotate {rotation}"))
    proof = client.get_proof("The boiler was replaced in 2019.", notes)
    assert "hall.pdf, page 2" in proof.text_content()
    (rect,), (source,) = proof.xpath("//rect"), proof.xpath("//main//img/@src")
    x, y, width, height = (float(rect.get(name)) for name in ("x", "y", "width", "height"))
    start, length = (y, height) if rotation else (x, width)
    # In 11-point Helvetica the second sentence runs from 148 to 306 points of the page's 612.
    assert (612 * start, 612 * (start + length)) == pytest.approx((148, 306), abs=4)
    pixels = np.asarray(Image.open(io.BytesIO(base64.b64decode(source.partition(",")[2]))).convert("L"))
    rows, columns = pixels.shape
    assert pixels[int(y * rows) : int((y + height) * rows), int(x * columns) : int((x + width) * columns)].min() < 100


def test_a_table_proof_marks_the_cell_among_its_rows(client, notes, write):
    write("notes/costs.csv", "Item,Cost,Fund\nShelving,580,Reserves\nLift repair,224,Grant\nRemoval,98,County\n")
    proof = client.get_proof("The lift repair has a cost of 224.", notes)
    assert proof.xpath("//th/text()") == ["Item", "Cost", "Fund"]
    assert len(proof.xpath("//tbody/tr")) == 3
    assert proof.xpath("//tr[@class='cited']//mark/text()") == ["Lift repair", "224"]


@pytest.mark.parametrize(
    ("question", "formula", "expected"),
    [
        ("What is the total cost?", "Cost", "The table has 3 rows"),
        ("What is the difference between the cost of shelving and removal?", "580 − 98", "Removal"),
    ],
)
def test_a_calculation_shows_its_formula_and_operands(client, write, question, formula, expected):
    path = write("notes/costs.csv", "Item,Cost\nShelving,580\nLift repair,224\nRemoval,98\n")
    proof = client.get_page(f"/threads/{api.run(question, [path]).thread_id}/proof", claim=0)
    assert formula in proof.find_class("calculation")[0].text
    assert expected in " ".join(proof.xpath("//caption/text() | //tr[@class='cited']//mark/text()"))


def test_a_long_grid_is_paged_and_its_html_export_is_a_table(client, write):
    for number in range(101):
        directory = write(f"units/{number:03}.md", f"The rent is {500 + number} euros a month.").parent
    thread = f"/threads/{api.extract({'Rent': RENT}, [directory]).thread_id}"
    (next_url,) = client.get_page(thread).xpath("//a[.='Next']/@href")
    (proof_url,) = client.get_page(thread + next_url).xpath("//td/a/@href")
    assert client.get_page(proof_url).xpath("//mark/text()") == ["The rent is 600 euros a month."]
    assert len(client.get_page(f"{thread}/export", format="html").xpath("//tbody/tr")) == 101


def test_a_proof_says_when_its_source_changed_or_is_gone(client, notes, write):
    url = f"/threads/{api.run(RENT, [notes]).thread_id}/proof?claim=0"
    assert "has changed" not in client.get_text(url)
    write("notes/lease.md", "# Lease\n\nThe rent is 850 euros a month. Pets are welcome.")
    assert "has changed since the answer" in client.get_text(url)
    client.submit_form("/sources/refresh")
    assert "The quote is still in it" in client.get_text(url)
    path = write("notes/lease.md", "# Lease\n\nThe rent is 900 euros a month.")
    client.submit_form("/sources/refresh")
    assert "The quote is no longer in it" in client.get_text(url)
    path.unlink()
    path.symlink_to(write("private.md", "The rent is 850 euros a month. The code is 4711."))
    text = client.get_text(url)
    assert ("moved or deleted" in text, "850 euros" in text, "4711" in text) == (True, True, False)


def test_deleting_a_thread_leaves_the_proofs_of_others_whole(client, notes):
    first, second = (api.run(RENT, [notes]).thread_id for _ in range(2))
    client.submit_form(f"/threads/{first}/delete")
    assert "not indexed" not in client.get_text(f"/threads/{second}/proof?claim=0")


def test_the_terminal_and_the_app_decide_each_others_drafts(client, cli, notes):
    thread = f"/threads/{cli('run', BRIEF, '--source', notes, '--review', '--json')[1]['thread_id']}"
    client.submit_form(f"{thread}/resume", decision="reject", digest=get_digest(client, thread))
    assert api.threads()[0].status == "rejected"
    thread = client.submit_form("/threads", text=BRIEF, sources=str(notes), review="on")
    digest, thread_id = get_digest(client, thread), thread.rpartition("/")[2]
    assert cli("resume", thread_id, "--revise", "remove the risks")[0] == 4
    response = client.post(f"{thread}/resume", data={"decision": "approve", "digest": digest})
    assert "has changed since this page was loaded" in response.text
    client.submit_form(
        f"{thread}/resume", decision="edit", text="The deposit is 1,700 euros.", digest=get_digest(client, thread)
    )
    assert [(claim.text, claim.verdict) for claim in api.show(thread_id).claims] == [
        ("The deposit is 1,700 euros.", "supported")
    ]


def test_evidence_is_shown_while_a_model_reads_the_request(client, notes, ollama):
    ollama.queue_responses("analyst", FakeResponse("{}", hold=(hold := threading.Event())))
    client.post("/threads", data={"text": "Tell me about the deposit", "sources": str(notes)})
    ollama.wait_for_requests("analyst")
    thread = f"/threads/{api.threads()[0].thread_id}"
    assert "notes/lease.md" in client.wait_for_region(f"{thread}/events", "evidence", "1,700 euros")
    assert len(ollama.chat_requests) == 1
    hold.set()


def test_a_run_in_another_process_is_followed_from_the_ledger(client, notes, ollama, spawn):
    ollama.default_responses["writer"] = FakeResponse(
        "The rent is 850 euros a month.", hold=(hold := threading.Event())
    )
    spawn("run", BRIEF, "--source", notes)
    ollama.wait_for_requests("writer")
    thread = f"/threads/{api.threads()[0].thread_id}"
    assert "Running in another process" in client.get_text(thread)
    assert "Finding evidence: Rent" in client.wait_for_region(f"{thread}/events", "steps", "Writing")
    assert "This thread is running" in client.post(f"{thread}/delete").text
    hold.set()
    assert f'event: done\ndata: "{thread}"' in client.get(f"{thread}/events").text


def test_a_restarted_server_offers_to_resume(notes, ollama, fake_models):
    ollama.queue_responses("writer", FakeResponse("Never sent.", hold=(hold := threading.Event())))
    with open_client(notes) as client:
        client.post("/threads", data={"text": BRIEF, "sources": str(notes)})
        ollama.wait_for_requests("writer")
    hold.set()
    thread = f"/threads/{api.threads()[0].thread_id}"
    with open_client() as client:
        assert client.get_page(thread).xpath("//button[.='Resume']")
        assert "850 euros" in client.get_text(client.submit_form(f"{thread}/resume"))


def test_a_fault_is_named_without_commands_and_can_be_resumed(client, notes, ollama):
    ollama.default_responses["writer"] = FakeResponse("no space left", status=500)
    thread = client.submit_form("/threads", text=BRIEF, sources=str(notes))
    assert "no space left" in client.get_text(thread)
    assert "folkmoot resume" not in client.get_text(thread)
    ollama.default_responses.clear()
    ollama.models["other:latest"] = FakeModel()
    client.submit_form(f"{thread}/resume", model="other:latest")
    assert (api.threads()[0].status, ollama.chat_requests[-1]["model"]) == ("complete", "other:latest")


def test_threads_of_the_first_store_format_are_shown_and_renamed(tmp_path):
    (tmp_path / ".home").mkdir()
    shutil.copy(Path(__file__).parents[1] / "fixtures/store-format-1.db", tmp_path / ".home/threads.db")
    with open_client() as client:
        paths = client.get_page("/history").xpath("//main//li/a/@href")
        assert len(paths) == len(api.threads()) > 0
        for path in paths:
            page = client.get_page(client.submit_form(f"{path}/rename", text="Earlier"))
            assert page.findtext(".//title").startswith("Earlier")
            assert "tokens read" in client.get_text(f"{path}/trace")
            for proof_url in page.xpath("//a[@data-claim]/@href")[:1]:
                assert client.get_page(proof_url).find_class("badge")


def test_a_spent_budget_can_be_raised(client, notes):
    thread = client.submit_form("/threads", text=BRIEF, sources=str(notes), max_tokens=3)
    assert "Continue with 8,000 tokens" in client.get_text(thread)
    client.submit_form(f"{thread}/resume", max_tokens=8000)
    assert api.threads()[0].status == "complete"


def test_stopping_declines_a_download_that_waits_for_consent(notes):
    with open_client(notes) as client:
        job = client.post("/check", data={"text": "It costs 850 euros to rent.", "sources": str(notes)}).headers[
            "Location"
        ]
        client.wait_for_region(f"{job}/events", "consent", "from Hugging Face?")
        client.post(f"{job}/stop").raise_for_status()
        wait_until(lambda: "was stopped" in client.get_text(job))


@pytest.mark.parametrize(
    ("path", "fields", "cause"),
    [
        ("/threads", {"text": " "}, "The request is empty"),
        ("/threads", {"text": RENT, "max_tokens": "-1"}, "max_tokens"),
        ("/threads", {"text": "a" * (limits.TEXT_BYTES + 1)}, "Add long text as a source"),
        ("/threads/absent/resume", {}, "There is no thread 'absent'"),
    ],
    ids=["empty", "budget", "long", "thread"],
)
def test_bad_input_is_refused_with_its_cause(client, path, fields, cause):
    response = client.post(path, data=fields)
    assert (response.status_code, cause in response.text, "folkmoot " in response.text) == (400, True, False)


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("x does not fit. Choose a smaller --model.", "x does not fit. Choose a smaller model."),
        ("no draft was written; go on with: folkmoot resume 12ab", "no draft was written"),
        ("It is down. Then go on with: folkmoot resume 12ab", "It is down."),
        (
            "It is not downloaded. Add --yes to download it.",
            "It is not downloaded. Allow the download when it is offered.",
        ),
        ("notes/--model.md is damaged.", "notes/--model.md is damaged."),
    ],
)
def test_hints_name_the_apps_own_controls(message, expected):
    assert reword_hints(message) == expected


def test_threads_are_found_by_title_request_and_answer(notes):
    first, second = (
        api.run(RENT, [notes], thread="flat").thread_id,
        api.run("What is the main risk?", [notes]).thread_id,
    )
    api.rename("flat", "  Übersicht  2027 ")

    def search_ids(query, **options):
        return [thread.thread_id for thread in api.threads(query, **options)]

    assert search_ids("übersicht RENT") == [first]
    assert search_ids("cellar") == [second]
    assert search_ids("verdict") == search_ids("%") == []
    assert search_ids("what", offset=1, limit=1) == [first]
    assert (api.threads("flat")[0].title, api.show("flat").thread_id) == ("Übersicht 2027", first)
