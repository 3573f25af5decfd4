"""A model server's address. Ollama's may have any spelling that Ollama itself accepts."""

import ipaddress
import re
from contextlib import suppress
from urllib.parse import urlsplit

import httpx

from ...state.errors import Refused

DEFAULT = "http://127.0.0.1:11434"


def parse_host_url(host: str) -> str:
    scheme, separator, rest = host.strip().strip("\"'").strip().rpartition("://")
    authority, _, path = rest.partition("/")
    if authority.count(":") > 1 and "[" not in authority and "@" not in authority:
        authority = f"[{authority}]"
    try:
        parts = urlsplit(f"{scheme or 'http'}://{authority}")
        default_port = {"http": 80, "https": 443}[parts.scheme]
        # A server listens on these; a client cannot dial them everywhere.
        name = {None: "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}.get(parts.hostname, parts.hostname or "")
        user, port = "".join(authority.rpartition("@")[:2]), parts.port or (default_port if separator else 11434)
        url = f"{parts.scheme}://{user}{f'[{name}]' if ':' in name else name}:{port}/{path}".rstrip("/")
        # A ? or # in a password would end the address early, and send the prompts to another host.
        if httpx.URL(url).host and not re.search(r"[?#\s]", url):
            return url
    except ValueError, KeyError, httpx.InvalidURL:
        pass
    raise Refused("The Ollama host is not an address. Write it like 127.0.0.1:11434 or https://name.")


def parse_openai_url(url: str) -> str:
    """`url` with an explicit port, and the path /v1 if it has none."""
    with suppress(Refused):
        if "://" in url:
            parsed = parse_host_url(url).removesuffix("/chat/completions")
            return parsed if urlsplit(parsed).path else f"{parsed}/v1"
    raise Refused("openai.url (FOLKMOOT_OPENAI_URL) is not a URL. Write it like http://127.0.0.1:1234/v1.")


def strip_credentials(url: str) -> str:
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()


def is_loopback(url: str) -> bool:
    name = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name == "localhost"
