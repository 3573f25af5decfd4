"""Detects model swaps from a server's list of loaded models, and prevents those that can be prevented."""

import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import NamedTuple

from ..state.machine import LoadedModel, ModelInfo
from .backends.base import ChatBackend
from .errors import ModelCallError

SWAP_EVENT = "swap"
"""The ledger's event kind for a `Swap`."""
_MIN_KEEP_ALIVE_SECONDS, _KEEP_ALIVE_SECONDS = 60, 300


class Swap(NamedTuple):
    model: str
    evicted_models: list[str]
    """Empty if `model` itself expired, because of a short keep_alive."""
    text: str


class ResidencyMonitor:
    """Watches the calls of one process to one host."""

    def __init__(self, host: ChatBackend) -> None:
        self._host = host
        self._called_names: dict[str, str] = {}
        """Model names by weights."""
        self._held_weights: set[str] = set()
        self._evicting_weights: set[str] = set()
        self.loaded_models: list[LoadedModel] = []
        """As last observed."""

    async def refresh(self) -> list[LoadedModel]:
        self.loaded_models = await self._host.list_loaded_models()
        return self.loaded_models

    def is_loaded(self, model: ModelInfo) -> bool:
        return any(loaded_model.weights == model.weights for loaded_model in self.loaded_models)

    def causes_swaps(self, model: ModelInfo) -> bool:
        return model.weights in self._evicting_weights

    def get_keep_alive(self, model: ModelInfo) -> int | None:
        """None unless the server's own is too short, since a request's value would replace a longer one too."""
        return _KEEP_ALIVE_SECONDS if model.weights in self._held_weights else None

    @asynccontextmanager
    async def observe_call(self, model: ModelInfo, on_swap: Callable[[Swap], Awaitable[None]]) -> AsyncIterator[None]:
        if model.needs_consent or model.is_preallocated:
            yield
            return
        if self._called_names:
            with suppress(ModelCallError):
                await self.refresh()
        previous_models = [] if self.is_loaded(model) else self.loaded_models
        start_time = time.monotonic()
        yield
        self._called_names[model.weights] = model.name
        with suppress(ModelCallError):
            await self.refresh()
            if swap := self._detect_eviction(model, previous_models, time.monotonic() - start_time):
                await on_swap(swap)
            if swap := self._detect_short_keep_alive(model):
                await on_swap(swap)

    async def release_models(self) -> None:
        """Unloads the models that stayed loaded only because of `get_keep_alive`."""
        with suppress(ModelCallError):
            for loaded_model in await self.refresh() if self._held_weights else []:
                if loaded_model.weights in self._held_weights:
                    await self._host.unload_model(loaded_model.name)

    def _detect_eviction(self, model: ModelInfo, previous_models: list[LoadedModel], seconds: float) -> Swap | None:
        loaded_weights = {loaded_model.weights for loaded_model in self.loaded_models}
        evicted_names = [
            self._called_names[previous.weights]
            for previous in previous_models
            if previous.weights in self._called_names.keys() - loaded_weights
            and (previous.expires_in is None or previous.expires_in > seconds)
        ]
        if not evicted_names:
            return None
        self._evicting_weights.add(model.weights)
        self._host.max_loaded_models = max(len(loaded_weights), 1)
        text = (
            f"Loading {model.name} made {self._host.product} unload {', '.join(evicted_names)}. To avoid reloads, "
            "use one --model for all roles, free memory, or raise OLLAMA_MAX_LOADED_MODELS."
        )
        return Swap(model.name, evicted_names, text)

    def _detect_short_keep_alive(self, model: ModelInfo) -> Swap | None:
        if not self._host.supports_keep_alive or model.weights in self._held_weights:
            return None
        expires_in = next((m.expires_in for m in self.loaded_models if m.weights == model.weights), 0)
        if expires_in is None or expires_in >= _MIN_KEEP_ALIVE_SECONDS:
            return None
        self._held_weights.add(model.weights)
        return Swap(model.name, [], f"The server's keep_alive is short, so {model.name} is held until the run ends.")
