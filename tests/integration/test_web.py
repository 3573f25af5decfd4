import gzip
import json
import shutil
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote_plus

import pytest

from folkmoot import api
from folkmoot.retrieval.web import fetch
from folkmoot.state import limits
from folkmoot.state.settings import WebSettings
from folkmoot.state.stop import StopCode

PAGE = 200, {"content-type": "text/html"}, b"<p>The ferry fare is 14 euros.</p>"


@pytest.fixture
def site():
    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def do_GET(self):
            server.seen.append(unquote_plus(self.path))
            status, headers, body = server.routes[self.path.partition("?")[0]]
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.seen, server.routes, server.url = [], {"/page": PAGE}, f"http://127.0.0.1:{server.server_port}"
    server.results = lambda *urls: server.routes.update(
        {"/search": (200, {}, json.dumps({"results": [{"url": u} for u in urls]}).encode())}
    )
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield server
    server.shutdown()


def test_a_url_is_read_and_cited_like_a_file(site):
    site.routes["/moved"] = 302, {"location": "/page"}, b""
    assert (
        api.run("What is the ferry fare?", [f"{site.url}/moved"]).claims[0].citations[0].source == f"{site.url}/moved"
    )


def test_a_page_is_fetched_again_where_a_resume_finds_no_index_of_it(site, tmp_path):
    api.run("Write a brief", [f"{site.url}/page"], thread="t", outline=["Ferry", "Fare"], review_outline=True)
    shutil.rmtree(tmp_path / ".home/indexes")
    assert "14 euros" in api.resume("t", approve=True).text


def test_the_web_is_used_only_when_asked_and_gets_only_the_users_words(site, notes, configure, monkeypatch, ollama):
    configure(web={"searxng": site.url, "block": ["blocked.example"]})
    site.results(*(f"http://{host}:{site.server_port}/page" for host in ("ferry.example", "www.blocked.example")))
    monkeypatch.setattr(fetch, "resolve_public_address", lambda _: "127.0.0.1")
    assert api.run("What is the ferry fare?", [notes]).status == "no_evidence"
    assert not site.seen
    ollama.queue_responses(
        "orchestrator", {"delegations": [{"agent": "researcher", "task": "ferry fare near the damp cellar"}]}
    )
    result = api.run("What is the ferry fare?", [notes], web=True, mode="orchestrator")
    assert site.seen == ["/search?q=What is the ferry fare?&format=json", "/page"]
    assert result.status == "complete"
    assert any("Sent to SearXNG" in warning for warning in result.warnings)


def test_a_rate_limit_is_not_mistaken_for_no_evidence(site, configure):
    configure(web={"searxng": site.url})
    site.routes["/search"] = 429, {}, b""
    result = api.run("What is the ferry fare?", web=True)
    assert result.status == "partial"
    assert StopCode.WEB_SEARCH_FAILED in result.stop_codes


def test_results_and_redirects_may_not_lead_to_this_machine(site, configure):
    configure(web={"searxng": site.url})
    site.results(f"{site.url}/page")
    assert api.run("What is the ferry fare?", web=True).status == "partial"
    site.routes["/moved"] = 302, {"location": f"http://localhost:{site.server_port}/page"}, b""
    with pytest.raises(api.OutsideFault, match="loopback"):
        api.search("ferry", [f"{site.url}/moved"])
    assert "/page" not in site.seen


@pytest.mark.parametrize(
    "address",
    [
        "127.0.0.9",
        "10.1.2.3",
        "192.168.0.1",
        "169.254.1.1",
        "100.64.0.1",
        "::1",
        "fe80::1",
        "::ffff:10.0.0.1",
        "64:ff9b::a00:1",
    ],
)
def test_the_guard_judges_what_a_name_resolves_to_without_connecting(monkeypatch, address):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: [(0, 0, 0, "", (address, 0))])
    with pytest.raises(fetch.FetchError):
        fetch.resolve_public_address("innocent.example")


def test_an_allow_list_admits_only_its_domains():
    assert [fetch.is_allowed(host, WebSettings(allow=["a.org"])) for host in ("a.org", "www.A.org.", "nota.org")] == [
        True,
        True,
        False,
    ]


def test_a_page_that_unpacks_past_the_limit_is_refused(site, monkeypatch):
    monkeypatch.setattr(limits, "FETCHED_BYTES", 1000)
    site.routes["/page"] = 200, {"content-encoding": "gzip"}, gzip.compress(b"a" * 10**6)
    with pytest.raises(api.OutsideFault, match="larger than"):
        api.search("a", [f"{site.url}/page"])
