"""Fetches one page. An address that the user did not type must be public."""

import ipaddress
import socket
import ssl
import time
import zlib

import httpx

from ...ingestion.readers import READERS, get_extension
from ...state import limits
from ...state.settings import WebSettings

_SECONDS, _MOST_REDIRECTS = 30, 5
_KINDS = {
    "text/html": "html",
    "application/xhtml+xml": "html",
    "application/pdf": "pdf",
    "text/csv": "csv",
    "text/markdown": "md",
}
_NAT64 = ipaddress.ip_network("64:ff9b::/96")


class FetchError(Exception):
    """Its message completes "... was not read: "."""


def is_allowed(host: str, rules: WebSettings) -> bool:
    def matches_domain(domains: list[str]) -> bool:
        return any(f".{host.lower().rstrip('.')}".endswith(f".{domain.lower().strip('*.')}") for domain in domains)

    return not matches_domain(rules.block) and (not rules.allow or matches_domain(rules.allow))


def resolve_public_address(host: str) -> str:
    addresses = [ipaddress.ip_address(info[4][0]) for info in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]
    for address in addresses:
        if isinstance(address, ipaddress.IPv6Address):
            inner = ipaddress.IPv4Address(int(address) & 0xFFFFFFFF) if address in _NAT64 else None
            address = address.ipv4_mapped or address.sixtofour or inner or address
        if not address.is_global or address.is_multicast:
            raise FetchError("it leads to a loopback, private or link-local address")
    return str(min(addresses, key=lambda address: address.version))


def fetch_page(url: str, rules: WebSettings, trusted: bool) -> tuple[bytes, str]:
    """The page's bytes and kind. A `trusted` URL's own server may be anywhere; where it redirects to may not."""
    try:
        first = target = httpx.URL(url)
        for _ in range(_MOST_REDIRECTS + 1):
            if target.scheme not in ("http", "https") or not is_allowed(target.host, rules):
                raise FetchError("its address is not allowed")
            is_user_host = trusted and (target.scheme, target.netloc) == (first.scheme, first.netloc)
            # Connecting to the address just checked leaves no second look-up to be answered differently.
            pinned = target if is_user_host else target.copy_with(host=resolve_public_address(target.raw_host.decode()))
            headers = {"host": target.netloc.decode(), "user-agent": "Folkmoot", "accept-encoding": "gzip"}
            with (
                httpx.Client(timeout=_SECONDS, trust_env=False, verify=_create_ssl_context(target)) as client,
                client.stream(
                    "GET", pinned, headers=headers, extensions={"sni_hostname": target.raw_host.decode()}
                ) as response,
            ):
                if not response.has_redirect_location:
                    return _read_body(response), _detect_extension(response, target)
                target = target.join(response.headers["location"])
    except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError, zlib.error) as error:
        raise FetchError(f"it could not be fetched ({type(error).__name__})") from error
    raise FetchError("it redirects too often")


def _create_ssl_context(target: httpx.URL) -> ssl.SSLContext | bool:
    return target.scheme == "https" and ssl.create_default_context()


def _read_body(response: httpx.Response) -> bytes:
    if not response.is_success:
        raise FetchError(f"the server answered {response.status_code}")
    # httpx would unpack a whole chunk at once, however large it grows.
    unpacker = zlib.decompressobj(47) if response.headers.get("content-encoding") == "gzip" else None
    body, end = bytearray(), time.monotonic() + 2 * _SECONDS
    for chunk in response.iter_raw():
        body += unpacker.decompress(chunk, limits.FETCHED_BYTES + 1) if unpacker else chunk
        if len(body) > limits.FETCHED_BYTES or time.monotonic() > end:
            raise FetchError(f"it is larger than {limits.FETCHED_BYTES // limits.MB} MB, or too slow")
    return bytes(body)


def _detect_extension(response: httpx.Response, target: httpx.URL) -> str:
    declared = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    by_name = get_extension(target.path)
    return _KINDS.get(declared) or (by_name if by_name in READERS else "txt")
