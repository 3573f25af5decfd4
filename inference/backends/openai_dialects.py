"""What each kind of OpenAI-compatible server adds to the protocol: its inventory, and its own parameters."""

import re
from dataclasses import dataclass, field
from typing import Any

from ...state.base import JsonObject
from ...state.machine import LoadedModel, ModelInfo
from .base import read_number
from .http import HttpBackend
from .ollama import OllamaBackend, is_cloud_name, normalize_model_name

_CONTEXT_KEYS = ("max_model_len", "context_length", "context_window", "max_context_length")
_MAY_THINK = ["completion", "thinking"]
"""The capabilities of a chat model whose server does not say whether it reasons."""


@dataclass
class Inventory:
    models: list[ModelInfo]
    """`fixed_context` is 0 where the server does not report it."""
    loaded_models: list[LoadedModel] = field(default_factory=list)
    slots: int = 0
    version: str = ""


class Dialect:
    """The standard protocol alone. Subclasses add what one server offers beside it, below `root_url`."""

    product = "The OpenAI-compatible server"
    context_advice = "Declare the server's context length as openai.context_length"
    max_loaded_models: int | None = None
    penalty_parameter = ""
    takes_template_arguments = False

    def __init__(self, backend: HttpBackend, root_url: str) -> None:
        self._backend, self._root_url = backend, root_url

    async def read_inventory(self, entries: list[JsonObject]) -> Inventory:
        """`entries` are those of /models."""
        models = [self._build_model_info(entry) for entry in entries]
        return Inventory(models, _list_preallocated(models))

    async def unload_model(self, name: str) -> None:
        """A server that cannot unload models never lists one as newly loaded."""

    async def close(self) -> None:
        """Releases the dialect's own connections, if it has any."""

    def normalize_name(self, name: str) -> str:
        return name.strip().casefold()

    def build_parameters(self, reasoning: bool | str | None, penalty: float) -> JsonObject:
        parameters: JsonObject = {self.penalty_parameter: penalty} if self.penalty_parameter else {}
        if self.takes_template_arguments and isinstance(reasoning, bool):
            parameters["chat_template_kwargs"] = {"enable_thinking": reasoning}
        return parameters | ({"reasoning_effort": reasoning} if isinstance(reasoning, str) else {})

    def _build_model_info(self, entry: JsonObject, **fields: Any) -> ModelInfo:
        name = entry["id"]
        defaults = {
            "location": "cloud" if is_cloud_name(name) else "local" if self._backend.is_local else "remote",
            "needs_consent": is_cloud_name(name),
            "capabilities": _MAY_THINK,
            "fixed_context": next(filter(None, (read_number(entry, key) for key in _CONTEXT_KEYS)), 0),
            "is_preallocated": True,
        }
        return ModelInfo.model_validate({"name": name, "weights": name, **defaults, **fields})


class VllmDialect(Dialect):
    product, context_advice = "vLLM", "Start vLLM with a larger --max-model-len"
    penalty_parameter, takes_template_arguments = "repetition_penalty", True


class LlamaCppDialect(Dialect):
    product, context_advice = "llama-server", "Start llama-server with a larger --ctx-size"
    penalty_parameter, takes_template_arguments = "repeat_penalty", True

    async def read_inventory(self, entries: list[JsonObject]) -> Inventory:
        properties = await self._backend.request_optional_json(f"{self._root_url}/props")
        slot_context = read_number(properties.get("default_generation_settings"), "n_ctx")
        template = properties.get("chat_template")
        may_think = not template or re.search("think|reasoning", template, re.IGNORECASE)
        models = [
            self._build_model_info(
                entry,
                size=read_number(entry.get("meta"), "size"),
                metadata={"general.parameter_count": read_number(entry.get("meta"), "n_params")},
                capabilities=_MAY_THINK if may_think else ["completion"],
                fixed_context=read_number(entry.get("meta"), "n_ctx") or slot_context,
                # Only a server in router mode reports a status, and loads models on demand.
                is_preallocated=(entry.get("status") or {}).get("value", "loaded") == "loaded",
            )
            for entry in entries
        ]
        slots, version = read_number(properties, "total_slots"), str(properties.get("build_info", ""))
        return Inventory(models, _list_preallocated(models), slots, version)

    async def unload_model(self, name: str) -> None:
        await self._backend.request_json(f"{self._root_url}/models/unload", {"model": name})


class LmStudioDialect(Dialect):
    product, context_advice = "LM Studio", "Load the model in LM Studio with a larger context length"
    penalty_parameter, takes_template_arguments = "repeat_penalty", True
    max_loaded_models = 1
    """By default, a model that is loaded on demand evicts the previous one."""

    async def read_inventory(self, entries: list[JsonObject]) -> Inventory:
        listing = (await self._backend.request_optional_json(f"{self._root_url}/api/v1/models")).get("models") or []
        details = {model["key"]: model for model in listing}
        configs = {}
        for model in listing:
            for instance in model.get("loaded_instances") or []:
                details[instance["id"]], configs[instance["id"]] = model, instance.get("config")
        models = [self._build_detailed_info(entry, details.get(entry["id"]), configs) for entry in entries]
        slots = min((read_number(config, "parallel") for config in configs.values()), default=0)
        return Inventory(models, _list_preallocated(models), slots)

    async def unload_model(self, name: str) -> None:
        await self._backend.request_json(f"{self._root_url}/api/v1/models/unload", {"instance_id": name})

    def _build_detailed_info(self, entry: JsonObject, details: JsonObject | None, configs: JsonObject) -> ModelInfo:
        if not details:
            return self._build_model_info(entry)
        options = ((details.get("capabilities") or {}).get("reasoning") or {}).get("allowed_options") or []
        size = re.match(r"([0-9]+(?:\.[0-9]+)?)([MB])", details.get("params_string") or "")
        return self._build_model_info(
            entry,
            size=read_number(details, "size_bytes"),
            family=details.get("architecture") or "",
            metadata={"general.parameter_count": size and int(float(size[1]) * {"M": 1e6, "B": 1e9}[size[2]])},
            capabilities=["embedding"] if details.get("type") == "embedding" else _MAY_THINK,
            reasoning_values=[{"off": False, "on": True}.get(option, option) for option in options],
            fixed_context=read_number(configs.get(entry["id"]), "context_length"),
            is_preallocated=entry["id"] in configs,
        )


class OllamaDialect(Dialect):
    """Only Ollama's native API tells which models are forwarded to another service, and their context lengths."""

    product = "Ollama"
    context_advice = "Use OLLAMA_HOST in place of openai.url, or start Ollama with a larger OLLAMA_CONTEXT_LENGTH"

    def __init__(self, backend: HttpBackend, root_url: str) -> None:
        super().__init__(backend, root_url)
        self._native = OllamaBackend(root_url, slots=1, api_key=backend.api_key)

    async def read_inventory(self, entries: list[JsonObject]) -> Inventory:
        names = await self._native.list_installed(refresh=True)
        loaded_models = await self._native.list_loaded_models()
        contexts = {model.weights: model.context_length for model in loaded_models}
        models = [
            model.model_copy(update={"fixed_context": contexts.get(model.weights, 0)})
            for name in names
            if (model := await self._native.describe_model(name))
        ]
        return Inventory(models, loaded_models, version=await self._native.get_version())

    async def unload_model(self, name: str) -> None:
        await self._native.unload_model(name)

    async def close(self) -> None:
        await self._native.close()

    def normalize_name(self, name: str) -> str:
        return normalize_model_name(name)

    def build_parameters(self, reasoning: bool | str | None, penalty: float) -> JsonObject:
        return super().build_parameters("none" if reasoning is False else reasoning, penalty)


_DIALECTS_BY_OWNER = {"llamacpp": LlamaCppDialect, "vllm": VllmDialect, "organization_owner": LmStudioDialect}


async def detect_dialect(backend: HttpBackend, root_url: str, entries: list[JsonObject]) -> Dialect:
    for owner, dialect_type in _DIALECTS_BY_OWNER.items():
        if any(entry.get("owned_by") == owner for entry in entries):
            return dialect_type(backend, root_url)
    # Ollama gives a model's namespace as its owner, so only its native API identifies it.
    is_ollama = isinstance((await backend.request_optional_json(f"{root_url}/api/tags")).get("models"), list)
    return (OllamaDialect if is_ollama else Dialect)(backend, root_url)


def _list_preallocated(models: list[ModelInfo]) -> list[LoadedModel]:
    """Without sizes, since the memory that they hold is already missing from the machine's snapshot."""
    return [LoadedModel(name=model.name, weights=model.weights) for model in models if model.is_preallocated]
