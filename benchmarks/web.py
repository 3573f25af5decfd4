"""Times each screen of `folkmoot ui` in Chromium, with 5,000 threads, 10,000 files and a 1,000-page PDF at once."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from urllib.parse import urlencode

from playwright.sync_api import Page

from folkmoot import api
from folkmoot.api.history import load_runs
from folkmoot.config.paths import get_data_directory
from folkmoot.store.database import SqliteDatabase
from folkmoot.store.threads import ThreadRepository, derive_thread_id

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
from fake_ollama import FakeOllamaServer
from sample_files import build_pdf, draw_text
from web_app import launch_browser

THREAD_COUNT, FILE_COUNT, PAGE_COUNT, LINES_PER_PAGE = 5_000, 10_000, 1_000, 40
GRID_ROW_COUNT, REPETITIONS = 100, 5


def write_sources(directory: Path) -> None:
    directory.mkdir()
    for number in range(FILE_COUNT - 1):
        (directory / f"unit-{number}.md").write_text(
            f"# Unit {number}\n\nThe rent of unit {number} is {number + 500} euros."
        )
    pages = [
        "".join(
            draw_text(
                72, 720 - 15 * line, f"Pump {number} delivers {number + 7} litres an hour through the eastern main."
            )
            for line, number in enumerate(range(page * LINES_PER_PAGE, (page + 1) * LINES_PER_PAGE))
        )
        for page in range(PAGE_COUNT)
    ]
    (directory / "pumps.pdf").write_bytes(build_pdf(*pages))


def copy_thread(thread_id: str, count: int) -> None:
    (run,) = load_runs(thread_id)
    with closing(SqliteDatabase(get_data_directory())) as database:
        repository = ThreadRepository(database)
        for _ in range(count):
            copy_id = derive_thread_id(None)
            result = run.result.model_copy(update={"thread_id": copy_id})
            repository.record_status(copy_id, repository.create_run(copy_id, None, run.config), result.status, result)


def open_proof(page: Page, selector: str) -> None:
    """Waits inside the page, since Playwright's own polling backs off to half a second."""
    script = """async selector => {
        document.querySelector("a.verdict").click();
        while (!document.querySelector(`#proof ${selector}`)) await new Promise(requestAnimationFrame);
        await document.querySelector("#proof img")?.decode();
    }"""
    page.evaluate(script, selector)


def print_timing(name: str, action: Callable[[], object], prepare: Callable[[], object] = lambda: None) -> None:
    seconds = []
    for _ in range(REPETITIONS):
        prepare()
        start_time = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - start_time)
    print(f"| {name} | {statistics.median(seconds):.2f} | {max(seconds):.2f} |", flush=True)


def measure_screens(directory: Path) -> None:
    write_sources(directory)
    text_thread, pdf_thread = (
        api.run(question, [directory]).thread_id or ""
        for question in ("What is the rent of unit 7007?", "How many litres an hour does pump 39020 deliver?")
    )
    grid_sources = [directory / f"unit-{number}.md" for number in range(GRID_ROW_COUNT)]
    grid_thread = api.extract({"Rent": "What is the rent?"}, grid_sources).thread_id
    copy_thread(text_thread, THREAD_COUNT - 3)
    command = [Path(sys.executable).with_name("folkmoot"), "ui", "--source", directory, "--port", "0", "--no-browser"]
    with launch_browser() as browser, subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            url = server.stdout.readline().strip()
            page = browser.new_page(base_url=url)
            print("| Screen | Median | Slowest |\n|---|---|---|")
            for name, path in {
                "Ask, from the first load while the index is refreshed": url,
                "Sources": "/sources",
                "A source's files": f"/sources/files?{urlencode({'source': directory})}",
                "Fact-check": "/check",
                "Extract": "/extract",
                f"A grid of {GRID_ROW_COUNT} rows": f"/threads/{grid_thread}",
                "Consult": "/consult",
                "History": "/history",
                "History, searched": "/history?query=litres",
                "A thread": f"/threads/{text_thread}",
                "Its timeline": f"/threads/{text_thread}/trace",
            }.items():
                print_timing(name, partial(page.goto, path))
            for name, thread_id, selector in [
                ("a text file", text_thread, "mark"),
                ("page 976 of the PDF", pdf_thread, "rect"),
            ]:
                print_timing(
                    f"Proof in {name}", partial(open_proof, page, selector), partial(page.goto, f"/threads/{thread_id}")
                )
        finally:
            server.terminate()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        root = Path(temporary_directory).resolve()
        os.environ.update(FOLKMOOT_HOME=str(root / "home"), OLLAMA_HOST=FakeOllamaServer().address)
        measure_screens(root / "sources")
