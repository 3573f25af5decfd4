"""The interface between the gateway and one chat server."""

from collections.abc import AsyncGenerator, Collection
from dataclasses import dataclass
from typing import Any, Protocol

from ...state.machine import LoadedModel, ModelInfo
from ..errors import ModelCallError


@dataclass(frozen=True)
class ChatRequest:
    model: str
    messages: list[tuple[str, str]]
    options: dict[str, Any]
    """The context length, thread count and sampling parameters, under Ollama's names."""
    max_tokens: int
    schema: dict[str, Any] | None
    reasoning: bool | str | None
    keep_alive: int | None = None
    """Seconds to keep the model loaded afterwards. None leaves that to the server."""


@dataclass(frozen=True)
class ChatChunk:
    text: str
    reasoning: str = ""


@dataclass(frozen=True)
class StreamEnd:
    """A count or duration that the server did not report is 0."""

    is_truncated: bool
    prompt_tokens: int = 0
    eval_tokens: int = 0
    load_seconds: float = 0
    prompt_seconds: float = 0
    eval_seconds: float = 0
    needs_timings: bool = False
    """The server reports no durations, so the client measures them."""


class ChatBackend(Protocol):
    """Each method raises `ModelCallError` when the server fails."""

    url: str
    identity: str
    """Names the server's slot locks and its lease."""
    product: str
    section: str
    """The key of its settings."""
    context_advice: str
    """How the user gets a longer context."""
    slots: int
    max_loaded_models: int | None
    supports_keep_alive: bool
    is_local: bool
    is_private: bool
    """Started by this process."""

    def stream_chat(self, request: ChatRequest) -> AsyncGenerator[ChatChunk | StreamEnd]:
        """Yields a `StreamEnd` last, unless the stream broke off. May also raise `httpx.RequestError`."""
        ...

    async def list_installed(self, refresh: bool = False) -> Collection[str]: ...
    async def describe_model(self, name: str) -> ModelInfo | None: ...
    async def list_loaded_models(self) -> list[LoadedModel]: ...
    async def unload_model(self, name: str) -> None: ...
    async def get_version(self) -> str: ...
    async def close(self) -> None: ...
    def describe_missing_model(self, name: str) -> str: ...
    def build_unreachable_error(self) -> ModelCallError: ...


def read_number(fields: Any, key: str) -> int:
    """The non-negative integer at `key` in a server's JSON, or 0."""
    value = fields.get(key) if isinstance(fields, dict) else None
    return max(value, 0) if type(value) is int else 0
