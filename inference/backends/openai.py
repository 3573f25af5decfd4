"""One OpenAI-compatible server.

It uses httpx directly: langchain-openai drops the reasoning fields, and reads the OPENAI_* variables.
"""

import json
from collections.abc import AsyncGenerator
from contextlib import suppress
from typing import Any

from ...state.base import JsonObject
from ...state.machine import LoadedModel, ModelInfo
from ...state.settings import OpenAISettings
from ..errors import ModelCallError
from ..prompts import estimate_tokens
from .base import ChatChunk, ChatRequest, StreamEnd, read_number
from .http import HttpBackend
from .openai_dialects import Dialect, Inventory, detect_dialect
from .schemas import strip_unsupported_constraints

API_KEY_VARIABLE = "FOLKMOOT_OPENAI_API_KEY"
_ASSUMED_CONTEXT = 4096
"""The smallest default context length among the supported servers."""
_FINISH_REASONS = ("stop", "length", "repetition")
"""Any other reason means that the server aborted the reply."""


class OpenAIBackend(HttpBackend):
    section, supports_keep_alive, is_private = "openai", False, False
    product, context_advice = Dialect.product, Dialect.context_advice
    start_advice = "Start the server, or check openai.url (FOLKMOOT_OPENAI_URL)."

    def __init__(self, url: str, settings: OpenAISettings, api_key: str = "") -> None:
        super().__init__(url, api_key=api_key)
        self.identity, self.slots = self.url, settings.parallel or 1
        self.max_loaded_models: int | None = None
        self._root_url, self._settings = url.removesuffix("/v1"), settings
        self._dialect = Dialect(self, self._root_url)
        self._inventory: Inventory | None = None
        self._models: dict[str, ModelInfo] = {}

    async def close(self) -> None:
        await self._dialect.close()
        await super().close()

    async def list_installed(self, refresh: bool = False) -> list[str]:
        return [model.name for model in (await self._get_inventory(refresh)).models]

    async def describe_model(self, name: str) -> ModelInfo | None:
        await self._get_inventory()
        if not (model := self._models.get(self._dialect.normalize_name(name))):
            return None
        context_length = model.fixed_context or self._settings.context_length or _ASSUMED_CONTEXT
        return model.model_copy(update={"fixed_context": context_length})

    async def list_loaded_models(self) -> list[LoadedModel]:
        return (await self._get_inventory(refresh=True)).loaded_models

    async def unload_model(self, name: str) -> None:
        await self._dialect.unload_model(name)

    async def get_version(self) -> str:
        return (await self._get_inventory()).version

    def describe_missing_model(self, name: str) -> str:
        return f"{name} is not served at {self.url}. Load it there, or choose another with --model."

    def classify_error(self, status_code: int, message: str, model: str) -> ModelCallError:
        if status_code in (401, 403):
            return self._build_authorization_error()
        return super().classify_error(status_code, message.replace(self.api_key or "\0", "***"), model)

    async def stream_chat(self, request: ChatRequest) -> AsyncGenerator[ChatChunk | StreamEnd]:
        finish_reason, usage, timings = None, {}, {}
        body = self._build_body(request)
        async with self._http.stream("POST", "/chat/completions", json=body, timeout=None) as response:
            if not response.is_success:
                await response.aread()
                raise self.classify_error(*_parse_error(response.text, response.status_code), request.model)
            async for line in response.aiter_lines():
                event_field, _, data = line.partition(":")
                if event_field not in ("data", "error") or data.strip() == "[DONE]":
                    continue
                frame = dict(json.loads(data))
                if event_field == "error" or frame.get("error"):
                    raise self.classify_error(*_parse_error(data, -1), request.model)
                choice = dict(next(iter(frame.get("choices") or []), {}))
                delta = dict(choice.get("delta") or {})
                text, reasoning = delta.get("content"), delta.get("reasoning_content") or delta.get("reasoning")
                if text or reasoning:
                    yield ChatChunk(str(text or ""), str(reasoning or ""))
                finish_reason = choice.get("finish_reason") or finish_reason
                usage, timings = frame.get("usage") or usage, dict(frame.get("timings") or timings)
        if finish_reason in _FINISH_REASONS:
            end = StreamEnd(
                is_truncated=finish_reason != "stop",
                prompt_tokens=read_number(usage, "prompt_tokens"),
                eval_tokens=read_number(usage, "completion_tokens"),
                prompt_seconds=round(float(timings.get("prompt_ms", 0)) / 1000, 3),
                eval_seconds=round(float(timings.get("predicted_ms", 0)) / 1000, 3),
                needs_timings=not timings,
            )
            await self._require_whole_prompt(request, end)
            yield end

    def _build_body(self, request: ChatRequest) -> JsonObject:
        options = request.options
        body = {
            "model": request.model,
            "messages": [
                {"role": "user" if role == "human" else role, "content": text} for role, text in request.messages
            ],
            "stream": True,
            "stream_options": {"include_usage": True},
            "max_tokens": request.max_tokens,
            "temperature": options["temperature"],
            "seed": options["seed"],
            **self._dialect.build_parameters(request.reasoning, options["repeat_penalty"]),
        }
        if request.schema:
            json_schema = {"name": "reply", "schema": strip_unsupported_constraints(request.schema)}
            body["response_format"] = {"type": "json_schema", "json_schema": json_schema}
        return body

    async def _require_whole_prompt(self, request: ChatRequest, end: StreamEnd) -> None:
        """Some servers truncate an overlong prompt without an error, which only the token counts reveal."""
        key = self._dialect.normalize_name(request.model)
        if key in self._models and not self._models[key].fixed_context and not self._models[key].is_preallocated:
            # The call has loaded the model, so the server can now report its context length.
            await self._get_inventory(refresh=True)
        if not (model := await self.describe_model(request.model)):
            return
        estimated_tokens = sum(estimate_tokens(text) for _, text in request.messages)
        used_tokens = end.prompt_tokens + min(end.eval_tokens, request.max_tokens)
        if max(estimated_tokens, used_tokens) > model.fixed_context:
            raise self.classify_error(400, "the context was exceeded", request.model)

    async def _get_inventory(self, refresh: bool = False) -> Inventory:
        if self._inventory and not refresh:
            return self._inventory
        listing = await self.request_json("/models")
        try:
            entries = [dict(entry) for entry in listing["data"] or []]
            if not self._models:
                await self._dialect.close()
                self._dialect = dialect = await detect_dialect(self, self._root_url, entries)
                self.product, self.context_advice = dialect.product, dialect.context_advice
                self.max_loaded_models = dialect.max_loaded_models
            self._inventory = await self._dialect.read_inventory(entries)
        except (KeyError, ValueError, TypeError, AttributeError) as error:
            raise self._build_protocol_error("/models", 200) from error
        self._models = {self._dialect.normalize_name(model.name): model for model in self._inventory.models}
        self.slots = self._settings.parallel or self._inventory.slots or 1
        return self._inventory

    def _build_protocol_error(self, path: str, status_code: int) -> ModelCallError:
        if status_code in (401, 403):
            return self._build_authorization_error()
        return super()._build_protocol_error(path, status_code)

    def _build_authorization_error(self) -> ModelCallError:
        problem = "refused the key in" if self.api_key else "needs a key. Set"
        return ModelCallError("provider_error", f"The server at {self.url} {problem} {API_KEY_VARIABLE}.")


def _parse_error(body: str, status_code: int) -> tuple[int, str]:
    """The status and the message. In the middle of a stream, the status is in `body` if anywhere."""
    error: Any = body
    with suppress(ValueError, AttributeError):
        error = json.loads(body)
        error = error.get("error") or error
        status_code = status_code if status_code > 0 else read_number(error, "code") or status_code
        error = error.get("message") or error
    return status_code, str(error)
