"""What the HTTP backends share: a client that sends prompts nowhere else, and the classification of errors."""

import re
from abc import ABC, abstractmethod
from typing import Any

import httpx
from tenacity import retry, retry_if_exception, stop_after_attempt, wait_fixed

from ..errors import ModelCallError
from ..setup.address import is_loopback, strip_credentials

_TIMEOUT_SECONDS = 15
_OUT_OF_MEMORY = re.compile(
    r"out.?of.?(?:device.?)?memory|(?:more system|not enough|insufficient) memory|malloc failed|allocation failed"
    r"|failed to (?:allocate|reserve graph)|insufficient system resources",
    re.IGNORECASE,
)


def _is_transient(error: BaseException) -> bool:
    if isinstance(error, httpx.HTTPStatusError):
        return error.response.is_server_error
    return isinstance(error, httpx.TransportError) and not isinstance(error, httpx.TimeoutException)


def build_client_options(url: str) -> dict[str, Any]:
    # Loading the certificate store takes 85 ms, which plain HTTP can do without.
    return {"trust_env": False, "follow_redirects": False, "verify": url.startswith("https")}


class HttpBackend(ABC):
    product: str
    context_advice: str
    start_advice: str
    """What to do when the server does not answer."""

    def __init__(self, url: str, is_remote: bool = False, api_key: str = "", **client_options: Any) -> None:
        self.url, self.is_local = strip_credentials(url), is_loopback(url) and not is_remote
        self.api_key, headers = api_key, {"Authorization": f"Bearer {api_key}"} if api_key else {}
        self._http = httpx.AsyncClient(
            base_url=url, headers=headers, timeout=_TIMEOUT_SECONDS, **build_client_options(url), **client_options
        )

    async def close(self) -> None:
        await self._http.aclose()

    @abstractmethod
    def describe_missing_model(self, name: str) -> str: ...

    def build_unreachable_error(self) -> ModelCallError:
        message = f"{self.product} does not answer at {self.url}. {self.start_advice}"
        return ModelCallError("unreachable", message, is_retryable=True, is_free=True)

    def classify_error(self, status_code: int, message: str, model: str) -> ModelCallError:
        """`status_code` is -1 for an error in the middle of a stream."""
        message = " ".join(message.split())
        # The cause of a failed load comes after many lines of the runner's log.
        is_out_of_memory, message = _OUT_OF_MEMORY.search(message), message[:300]
        if status_code == 404:
            return ModelCallError("model_missing", self.describe_missing_model(model), is_retryable=True)
        if status_code in (400, 413) and "context" in message and not is_out_of_memory:
            return ModelCallError("too_long", f"The prompt does not fit {model}'s window. {self.context_advice}.")
        if is_out_of_memory:
            message = f"{model} does not fit in memory ({message}). Choose a smaller --model."
            return ModelCallError("out_of_memory", message)
        is_retryable = status_code in (-1, 429) or status_code >= 500
        return ModelCallError(
            "provider_error", f"{self.product} failed on {model}: {message}", is_retryable=is_retryable
        )

    async def request_json(self, path: str, body: dict[str, Any] | None = None) -> dict[str, Any]:
        try:
            return dict((await self._send_request(path, body)).json())
        except httpx.TimeoutException as error:
            message = f"{self.product} at {self.url} did not answer within {_TIMEOUT_SECONDS} s."
            raise ModelCallError("silent", message) from error
        except httpx.TransportError as error:
            raise self.build_unreachable_error() from error
        except (httpx.HTTPError, ValueError, TypeError) as error:
            status_code = error.response.status_code if isinstance(error, httpx.HTTPStatusError) else 200
            raise self._build_protocol_error(path, status_code) from error

    async def request_optional_json(self, path: str, body: dict[str, Any] | None = None) -> dict[str, Any]:
        """Empty if the server is up but has no valid answer."""
        try:
            return await self.request_json(path, body)
        except ModelCallError as error:
            if error.is_server_down:
                raise
            return {}

    def _build_protocol_error(self, path: str, status_code: int) -> ModelCallError:
        message = f"{self.url}{strip_credentials(path)} did not answer as expected (HTTP {status_code})."
        return ModelCallError("provider_error", f"{message} {self.start_advice}")

    @retry(retry=retry_if_exception(_is_transient), stop=stop_after_attempt(3), wait=wait_fixed(0.4), reraise=True)
    async def _send_request(self, path: str, body: dict[str, Any] | None) -> httpx.Response:
        return (await self._http.request("POST" if body else "GET", path, json=body)).raise_for_status()
