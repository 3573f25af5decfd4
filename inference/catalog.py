"""Puts live facts to the planner: the models, their windows, and what the machine admits."""

import asyncio

from ..planner import admission, tokens
from ..planner.memory import estimate_memory
from ..planner.probes.host import probe_machine
from ..state.errors import Refused
from ..state.experts import Admission
from ..state.machine import LoadedModel, Machine, ModelInfo
from ..state.model_profile import FAST_PROFILE
from ..state.settings import ExpertSettings, Settings
from .backends.base import ChatBackend
from .backends.ollama import normalize_model_name
from .pool import HostPool
from .setup.server import can_use_gpu


def require_consent(model: ModelInfo, allowed: list[str]) -> None:
    if model.needs_consent and normalize_model_name(model.name) not in map(normalize_model_name, allowed):
        raise Refused(
            f"{model.name} is a {model.location.upper()} model: prompts and documents would leave this machine. "
            f"To agree for this thread, add: --allow-cloud {model.name}"
        )


def locate_model(model: ModelInfo, hosts: list[ChatBackend]) -> ModelInfo:
    """`model` as it runs on `hosts`: remote if any of them is another machine."""
    is_remote = not model.needs_consent and not all(host.is_local for host in hosts)
    return model.model_copy(update={"location": "remote"}) if is_remote else model


def describe_location(model: ModelInfo) -> str:
    if model.location == "unknown":
        return f"It is not known where {model.name} runs."
    return "" if model.location == "local" else f"{model.location.upper()}: {model.name} runs on another machine."


class ModelCatalog:
    def __init__(self, pool: HostPool, settings: Settings) -> None:
        self.pool, self.settings = pool, settings
        self.machine = Machine()
        self._context_lengths: dict[str, int] = {}

    async def refresh(self) -> None:
        await self.pool.refresh()
        self.machine = await asyncio.to_thread(
            probe_machine, gpu=not self.pool.primary_host.is_private or can_use_gpu()
        )

    def list_loaded_models(self, is_local: bool | None = None) -> list[LoadedModel]:
        """Of all hosts, or of those for which `is_local` is as given."""
        monitors = (monitor for host, monitor in self.pool.residency.items() if is_local in (None, host.is_local))
        return [loaded_model for monitor in monitors for loaded_model in monitor.loaded_models]

    def runs_on_gpu(self, model: ModelInfo, context_length: int) -> bool:
        """False for a remote host's model, since this machine's hardware says nothing about it."""
        if model.location != "local":
            return model.location == "cloud"
        demand, slots = admission.Demand(model, context_length), self.pool.primary_host.slots
        return admission.fits_on_gpu([demand], self.list_loaded_models(is_local=True), self.machine, slots)

    def get_context_length(self, model: ModelInfo) -> int:
        """Decided once for each set of weights, since a change would reload them."""
        if model.fixed_context or model.weights not in self._context_lengths:
            loaded = next((m.context_length for m in self.list_loaded_models() if m.weights == model.weights), 0)
            length = FAST_PROFILE.context_length
            spare_bytes = admission.compute_spare_memory(self.machine, self.list_loaded_models(is_local=True)) or 0
            is_fast = self.runs_on_gpu(model, length) and estimate_memory(model, length) <= spare_bytes
            configured = self.settings.ollama.num_ctx
            self._context_lengths[model.weights] = tokens.choose_context_length(model, configured, loaded, is_fast)
        return self._context_lengths[model.weights]

    def build_options(self, model: ModelInfo) -> dict[str, int]:
        """The options that Ollama's runner is loaded with. `num_thread` applies to local hosts only."""
        has_local_host = any(host.is_local for host in self.pool.hosts) and not model.needs_consent
        threads = admission.choose_thread_count(self.machine, self.settings.resources) if has_local_host else None
        return {"num_ctx": self.get_context_length(model), **({"num_thread": threads} if threads else {})}

    async def admit_models(self, models: list[ModelInfo], caps: ExpertSettings) -> Admission:
        names = [model.name for model in models]
        locations = {name: await self.pool.find_hosts_with_model(name) for name in dict.fromkeys(names)}
        hosts = [
            admission.HostDemands(
                host.url,
                [
                    admission.Demand(locations[model.name][host], self.get_context_length(model))
                    for model in models
                    if host in locations[model.name]
                ],
                self.pool.residency[host].loaded_models if host.is_local else [],
                host.slots,
                host.max_loaded_models,
            )
            for host in self.pool.hosts
        ]
        return admission.admit_across_hosts(names, hosts, self.machine, caps, self.settings.resources)

    def fits_in_memory(self, models: list[ModelInfo]) -> bool:
        """Whether `models` can all stay loaded at once."""
        max_count = self.pool.primary_host.max_loaded_models
        if max_count and len({model.weights for model in models}) > max_count:
            return False
        loaded_models = self.list_loaded_models(is_local=True)
        demands = [admission.Demand(model, self.get_context_length(model)) for model in models]
        required_bytes = admission.compute_required_memory(demands, loaded_models, self.pool.primary_host.slots)
        spare_bytes = admission.compute_spare_memory(self.machine, loaded_models)
        return spare_bytes is None or required_bytes <= spare_bytes
