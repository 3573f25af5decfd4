"""Admits only the browser that was given the token, and only on behalf of the app's own pages."""

import re
import secrets
from collections.abc import Callable

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_LOOPBACK_HOST = re.compile(r"(?:127\.0\.0\.1|localhost)(?::[0-9]{1,5})?")
_RESPONSE_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Credentials:
    def __init__(self, port: int) -> None:
        self.token = secrets.token_urlsafe(32)
        self.launch_token = secrets.token_urlsafe(32)
        """Valid once. Other users of the machine can read the command line of the browser that is started with it."""
        self.cookie_name = f"folkmoot-{port}"

    def redeem_token(self, token: str) -> bool:
        if is_launch := _is_equal(token, self.launch_token):
            self.launch_token = secrets.token_urlsafe(32)
        return is_launch or _is_equal(token, self.token)


class SecurityMiddleware:
    def __init__(
        self, app: ASGIApp, credentials: Credentials, render_error: Callable[[Request, str, int], Response]
    ) -> None:
        self._app, self._credentials, self._render_error = app, credentials, render_error

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, credentials, is_signing_in = Request(scope), self._credentials, False

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _RESPONSE_HEADERS.items():
                    headers.setdefault(name, value)
                if is_signing_in:
                    cookie = f"{credentials.cookie_name}={credentials.token}; Path=/; HttpOnly; SameSite=Strict"
                    headers.append("Set-Cookie", cookie)
            await send(message)

        handler = self._app
        if problem := _find_foreign_origin(request):
            handler = self._render_error(request, problem, 403)
        elif credentials.redeem_token(request.query_params.get("token", "")):
            is_signing_in = True
        # The page that reports a missing token needs the style sheets, which hold nothing private.
        elif not scope["path"].startswith("/static/") and not _is_equal(
            request.cookies.get(credentials.cookie_name, ""), credentials.token
        ):
            problem = "Open the address that Folkmoot printed in the terminal. Its token changes at each start."
            handler = self._render_error(request, problem, 403)
        await handler(scope, receive, send_with_headers)


def _find_foreign_origin(request: Request) -> str:
    """Why `request` may come from another site, or "". Other ports of this machine count as other sites."""
    host, origin = request.headers.get("host", ""), request.headers.get("origin")
    if not _LOOPBACK_HOST.fullmatch(host):
        return "This app answers only at 127.0.0.1 and localhost."
    is_embedded = request.headers.get("sec-fetch-site") in ("same-site", "cross-site") and (
        request.headers.get("sec-fetch-dest") != "document"
    )
    needs_origin = origin is not None or request.method not in ("GET", "HEAD")
    if is_embedded or (needs_origin and origin != f"http://{host}"):
        return "This request did not come from the app's own pages."
    return ""


def _is_equal(candidate: str, secret: str) -> bool:
    return secrets.compare_digest(candidate.encode(errors="replace"), secret.encode())
