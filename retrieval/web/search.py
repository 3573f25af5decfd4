"""Asks a search engine for addresses, and fetches the pages."""

from concurrent.futures import ThreadPoolExecutor

import httpx

from ...state.errors import Refused
from ...state.settings import WebSettings
from .fetch import FetchError, fetch_page, is_allowed

_PAGES = 5


class WebSearchError(Exception):
    """The engine gave no answer, which is not the same as finding nothing."""


def get_engine_name(rules: WebSettings) -> str:
    return f"SearXNG at {httpx.URL(rules.searxng).host}" if rules.searxng else "DuckDuckGo"


def require_engine(rules: WebSettings) -> None:
    from importlib.util import find_spec

    if not rules.searxng and not find_spec("ddgs"):
        raise Refused('--web needs a search engine. Set web.searxng, or in a clone of Folkmoot: pip install ".[web]"')


def find_pages(query: str, rules: WebSettings) -> tuple[dict[str, tuple[bytes, str]], list[str]]:
    """The pages by address, and a warning for each that could not be had."""
    found = _search_searxng(query, rules.searxng) if rules.searxng else _search_duckduckgo(query)
    urls = [url for url in dict.fromkeys(found) if is_allowed(_get_host(url), rules)][:_PAGES]

    def try_fetch(url: str) -> tuple[bytes, str] | str:
        try:
            return fetch_page(url, rules, trusted=False)
        except FetchError as failure:
            return f"{url!a} was not read: {failure}."

    with ThreadPoolExecutor(_PAGES) as pool:
        outcomes = dict(zip(urls, pool.map(try_fetch, urls), strict=True))
    problems = [outcome for outcome in outcomes.values() if isinstance(outcome, str)]
    return {url: page for url, page in outcomes.items() if not isinstance(page, str)}, problems


def _get_host(url: str) -> str:
    try:
        return httpx.URL(url).host
    except httpx.InvalidURL:
        return ""


def _search_searxng(query: str, address: str) -> list[str]:
    try:
        response = httpx.get(
            f"{address.rstrip('/')}/search", params={"q": query, "format": "json"}, timeout=20, trust_env=False
        )
        if response.status_code == 429:
            raise WebSearchError("it is rate-limited; try again later")
        reply = response.raise_for_status().json()
        if not reply["results"] and reply.get("unresponsive_engines"):
            raise WebSearchError("its engines are rate-limited or down")
        return [str(result["url"]) for result in reply["results"]]
    except (httpx.HTTPError, ValueError, KeyError, TypeError) as error:
        raise WebSearchError(f"SearXNG gave no results as JSON: {type(error).__name__}") from error


def _search_duckduckgo(query: str) -> list[str]:
    from ddgs import DDGS
    from ddgs.exceptions import DDGSException

    try:
        return [result["href"] for result in DDGS().text(query, max_results=2 * _PAGES, backend="duckduckgo")]
    except DDGSException as error:
        raise WebSearchError("DuckDuckGo gave no results; it may be rate-limited or out of reach") from error
