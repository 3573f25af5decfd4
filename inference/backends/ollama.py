"""One Ollama server, called through langchain-ollama."""

import json
import os
import re
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from datetime import datetime
from typing import Any

import httpx
import ollama
from langchain_ollama import ChatOllama

from ...state.machine import LoadedModel, Location, ModelInfo
from .base import ChatChunk, ChatRequest, StreamEnd, read_number
from .http import HttpBackend, build_client_options
from .schemas import strip_unsupported_constraints

_SINGLE_GENERATION_VERSION, _PARALLEL_ARCHITECTURES_VERSION = (0, 34, 4), (0, 40, 15)
_SINGLE_SLOT_FAMILIES = ("qwen35", "qwen3next", "qwen3vl", "lfm2", "nemotron_h", "mllama")
"""Before `_PARALLEL_ARCHITECTURES_VERSION`."""


def parse_version(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in re.findall("[0-9]+", version)[:3])


def normalize_model_name(name: str) -> str:
    name = name.strip().lower().removeprefix("registry.ollama.ai/").removeprefix("library/")
    return name if ":" in name.rpartition("/")[2] else f"{name}:latest"


def is_cloud_name(name: str) -> bool:
    """Ollama forwards these without their being installed."""
    return bool(re.search(r":(?:[^/]*-)?cloud$", name.strip(), re.IGNORECASE))


class _Transport(httpx.AsyncHTTPTransport):
    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        headers = request.headers.copy()
        cloud_authorization = f"Bearer {os.environ.get('OLLAMA_API_KEY')}"
        # The client attaches OLLAMA_API_KEY for any host, though it is meant for ollama.com.
        if request.url.host != "ollama.com" and headers.get("authorization") == cloud_authorization:
            del headers["authorization"]
        content = request.content
        if request.url.path.endswith("/api/chat"):
            # Neither client can send these. Without them, Ollama silently drops what overflows the window.
            content = json.dumps(json.loads(content) | {"truncate": False, "shift": False}).encode()
            del headers["content-length"]
        sent = httpx.Request(
            request.method, request.url, headers=headers, content=content, extensions=request.extensions
        )
        return await super().handle_async_request(sent)


class OllamaBackend(HttpBackend):
    product, section, supports_keep_alive = "Ollama", "ollama", True
    context_advice = "Raise ollama.num_ctx"
    start_advice = "Start it with `ollama serve`, or check OLLAMA_HOST."

    def __init__(
        self, url: str, slots: int, is_private: bool = False, is_remote: bool = False, api_key: str = ""
    ) -> None:
        options = build_client_options(url)
        transport = _Transport(verify=options["verify"])
        super().__init__(url, is_remote, api_key, transport=transport)
        self.slots, self.is_private = slots, is_private
        self.max_loaded_models: int | None = None
        self.identity = "private" if is_private else self.url
        """Private servers share one machine, so they share its slots and its lease."""
        self._chat = ChatOllama(
            model="", base_url=url, client_kwargs=options, async_client_kwargs={"transport": transport}
        )
        self._tags: dict[str, dict[str, Any]] | None = None
        self._model_infos: dict[str, ModelInfo] = {}
        self._version = ""

    async def list_installed(self, refresh: bool = False) -> dict[str, dict[str, Any]]:
        """Read raw, because the client's typed replies drop the field that marks a remote model."""
        if self._tags is None or refresh:
            entries = (await self.request_json("/api/tags")).get("models") or []
            self._tags = {normalize_model_name(entry.get("name") or entry["model"]): entry for entry in entries}
            self._model_infos = {}
        return self._tags

    async def describe_model(self, name: str) -> ModelInfo | None:
        key = normalize_model_name(name)
        entry = (await self.list_installed()).get(key)
        if key not in self._model_infos and (entry or is_cloud_name(key)):
            self._model_infos[key] = await self._build_model_info(entry or {"name": key})
        return self._model_infos.get(key)

    async def list_loaded_models(self) -> list[LoadedModel]:
        loaded_models = []
        for entry in (await self.request_json("/api/ps")).get("models") or []:
            model = await self.describe_model(entry["name"])
            sizes = {key: read_number(entry, key) for key in ("size", "size_vram", "context_length")}
            weights, expires_in = model.weights if model else entry["name"], self._parse_expiry(entry)
            loaded_models.append(LoadedModel(name=entry["name"], weights=weights, expires_in=expires_in, **sizes))
        return loaded_models

    async def unload_model(self, name: str) -> None:
        await self.request_json("/api/chat", {"model": name, "messages": [], "keep_alive": 0, "stream": False})

    async def get_version(self) -> str:
        self._version = self._version or str(
            (await self.request_optional_json("/api/version")).get("version", "unknown")
        )
        return self._version

    def describe_missing_model(self, name: str) -> str:
        return f"{name} is not installed. Run: ollama pull {name}"

    async def stream_chat(self, request: ChatRequest) -> AsyncGenerator[ChatChunk | StreamEnd]:
        options = {key: value for key, value in request.options.items() if self.is_local or key != "num_thread"}
        # `think` is what the server gets. `reasoning` makes the client keep reasoning that was not asked for.
        stream: Any = self._chat.astream(
            request.messages,
            model=request.model,
            options={**options, "num_predict": request.max_tokens},
            format=strip_unsupported_constraints(request.schema),
            keep_alive=request.keep_alive,
            reasoning=True,
            think=request.reasoning,
        )
        try:
            async with aclosing(stream):
                async for chunk in stream:
                    reasoning = chunk.additional_kwargs.get("reasoning_content", "")
                    is_done = chunk.response_metadata.get("done")
                    if chunk.text or reasoning or not is_done:
                        yield ChatChunk(chunk.text, reasoning)
                    if is_done:
                        yield _parse_final_frame(dict(chunk.response_metadata))
        except ollama.ResponseError as error:
            raise self.classify_error(error.status_code, str(error.error), request.model) from error

    async def _build_model_info(self, entry: dict[str, Any]) -> ModelInfo:
        name = entry.get("name") or entry["model"]
        # Even asking about a forwarded model would reach the other service.
        details = {} if entry.get("remote_host") or is_cloud_name(name) else await self._fetch_details(name)
        upstream = entry.get("remote_host") or details.get("remote_host")
        if upstream or is_cloud_name(name):
            cloud = not upstream or httpx.URL(upstream).host == "ollama.com"
            return ModelInfo(name=name, location="cloud" if cloud else "remote", needs_consent=True, weights=name)
        blob = re.search(r"^FROM .*(sha256[-:][0-9a-f]+)", details.get("modelfile") or "", re.MULTILINE)
        location: Location = "remote" if not self.is_local else "local" if entry.get("size") else "unknown"
        family, version = (entry.get("details") or {}).get("family") or "", parse_version(await self.get_version())
        return ModelInfo(
            name=name,
            location=location,
            size=entry.get("size") or 0,
            weights=blob[1] if blob else entry.get("digest") or name,
            family=family,
            capabilities=details.get("capabilities") or [],
            metadata={k: v for k, v in (details.get("model_info") or {}).items() if not k.startswith("tokenizer.")},
            reasoning_values=_parse_reasoning_values(details, family),
            has_single_slot=version < _PARALLEL_ARCHITECTURES_VERSION and family.startswith(_SINGLE_SLOT_FAMILIES),
            generates_twice=version < _SINGLE_GENERATION_VERSION,
        )

    async def _fetch_details(self, name: str) -> dict[str, Any]:
        details = await self.request_optional_json("/api/show", {"model": name})
        # Per-layer arrays come only with the verbose reply, which is megabytes long.
        if any(".attention." in key and value is None for key, value in (details.get("model_info") or {}).items()):
            return await self.request_optional_json("/api/show", {"model": name, "verbose": True}) or details
        return details

    def _parse_expiry(self, entry: dict[str, Any]) -> float | None:
        """None for another machine, whose clock may differ."""
        with suppress(KeyError, ValueError, TypeError, OverflowError, OSError):
            return datetime.fromisoformat(entry["expires_at"]).timestamp() - time.time() if self.is_local else None
        return None


def _parse_reasoning_values(details: dict[str, Any], family: str) -> list[bool | str]:
    """Older servers do not report the values, but a template may open a reasoning block unconditionally."""
    if isinstance(thinking := details.get("thinking"), dict) and thinking.get("values"):
        return [value for value in thinking["values"] if isinstance(value, bool | str)]
    if family in ("gptoss", "gpt-oss"):
        return ["low", "medium", "high"]
    template = details.get("template") or ""
    has_switch = re.search(r"\.Think\b|enable_thinking", template)
    return [True] if template.rfind("<think>") > template.rfind("</think>") and not has_switch else []


def _parse_final_frame(frame: dict[str, Any]) -> StreamEnd:
    return StreamEnd(
        is_truncated=frame.get("done_reason") == "length",
        prompt_tokens=read_number(frame, "prompt_eval_count"),
        eval_tokens=read_number(frame, "eval_count"),
        load_seconds=round(read_number(frame, "load_duration") / 1e9, 3),
        prompt_seconds=round(read_number(frame, "prompt_eval_duration") / 1e9, 3),
        eval_seconds=round(read_number(frame, "eval_duration") / 1e9, 3),
    )
