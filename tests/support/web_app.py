"""The web app in a thread of this process, and the system's Chromium to drive it."""

import shutil
import threading
import time
from contextlib import contextmanager

from folkmoot.servers.web.server import WebServer

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")


@contextmanager
def serve_app(*sources):
    server = WebServer([str(source) for source in sources], port=0)
    thread = threading.Thread(target=server.serve_forever)
    thread.start()
    try:
        wait_until(lambda: server.started)
        wait_for_jobs(server)
        yield server
    finally:
        server.should_exit = True
        thread.join()


@contextmanager
def launch_browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", "--disable-quic"])


def wait_for_jobs(server):
    wait_until(lambda: all(job.finished.is_set() for job in server.context.jobs.list_jobs()))


def wait_until(condition, timeout=120):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, f"the condition was not met within {timeout} s"
        time.sleep(0.02)
