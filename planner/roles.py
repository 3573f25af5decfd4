"""Which installed model plays which role, and which to offer when there is none."""

import re
from collections.abc import Callable
from typing import NamedTuple

from ..state.machine import LoadedModel, Machine, ModelInfo
from .admission import compute_vram_capacity

_SPECIALISED = re.compile(r"code|embed|llava|vision|ocr|guard|math|-base|:base|-text", re.IGNORECASE)
_MAX_CPU_BYTES = 5.5e9
"""The weights that a CPU runs at a usable speed: an 8B model at four bits."""
_MAX_REMOTE_BYTES = 21e9
"""For a machine whose hardware is unknown: a 32B model at four bits, which fills one consumer GPU."""
_GIB = 2**30


class OfferedModel(NamedTuple):
    name: str
    download_gigabytes: float
    min_memory: int
    """Of the GPU if `needs_gpu`, otherwise of the machine."""
    needs_gpu: bool = False


DEFAULT_OFFER = OfferedModel("qwen3:4b-instruct-2507-q4_K_M", 2.5, 7 * _GIB)
_OFFERS = [
    OfferedModel("gemma3:12b", 8.1, 11 * _GIB, needs_gpu=True),
    OfferedModel("qwen3:8b", 5.2, 7 * _GIB, needs_gpu=True),
    DEFAULT_OFFER,
    OfferedModel("qwen3:1.7b", 1.4, 0),
]
"""Best first. docs/models.md gives the evidence."""


class RoleSelector(NamedTuple):
    models: list[ModelInfo]
    machine: Machine
    loaded_models: list[LoadedModel]
    """Those of the hosts that `machine` describes, or of the remote host."""
    fits: Callable[[list[ModelInfo]], bool]

    def select_writer(self) -> ModelInfo | None:
        """The largest general chat model that fits and runs at a usable speed, else the smallest."""
        usable = sorted(self.models, key=lambda model: (model.size, model.name))
        general = [model for model in usable if not _SPECIALISED.search(model.name)] or usable
        return self._select_largest(general) or next(iter(general), None)

    def select_reviewer(self, writer: ModelInfo) -> ModelInfo:
        """Another family shares fewer of the writer's errors, provided it is not far weaker and stays loaded too."""
        others = [
            model
            for model in self.models
            if model.family != writer.family
            and model.size >= writer.size / 3
            and not _SPECIALISED.search(model.name)
            and self.fits([writer, model])
            # Whether two models fit on another machine is known only if they are both loaded.
            and (model.location != "remote" or (self._is_loaded(model) and self._is_loaded(writer)))
        ]
        return self._select_largest(others) or writer

    def _select_largest(self, models: list[ModelInfo]) -> ModelInfo | None:
        feasible = [model for model in models if self.fits([model]) and self._has_usable_speed(model)]
        return max(
            feasible,
            key=lambda model: (model.parameter_count or model.size, self._is_loaded(model), model.size),
            default=None,
        )

    def _has_usable_speed(self, model: ModelInfo) -> bool:
        if model.location == "remote":
            return model.size <= _MAX_REMOTE_BYTES or self._is_loaded(model)
        cpu_bytes = model.size - compute_vram_capacity(self.machine, self.loaded_models)
        return self.machine.unified or model.is_preallocated or cpu_bytes <= _MAX_CPU_BYTES

    def _is_loaded(self, model: ModelInfo) -> bool:
        return any(loaded_model.weights == model.weights for loaded_model in self.loaded_models)


def select_model_to_offer(machine: Machine) -> OfferedModel:
    """A model in Ollama's library. A `machine` whose memory is unknown gets the default."""
    gpu_memory = (machine.available_memory or 0) if machine.unified else machine.free_vram
    memory = (machine.total_memory or DEFAULT_OFFER.min_memory) + machine.free_vram
    return next(offer for offer in _OFFERS if (gpu_memory if offer.needs_gpu else memory) >= offer.min_memory)
