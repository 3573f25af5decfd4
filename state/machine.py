"""What is known about a model server's models, and about this machine."""

from typing import Any, Literal

from .base import FrozenModel

Location = Literal["local", "remote", "cloud", "unknown"]
_REASONING_ORDER = (False, "minimal", "low", "medium", True, "high")


class ModelInfo(FrozenModel):
    name: str
    """As the server lists it."""
    location: Location
    needs_consent: bool = False
    """The server forwards its prompts to another service."""
    size: int = 0
    """Bytes of weights; 0 when unknown or not held by this server."""
    weights: str = ""
    """Names with the same value share one runner."""
    family: str = ""
    capabilities: list[str] = []
    metadata: dict[str, Any] = {}
    """`model_info` from /api/show, without the vocabulary. A per-layer array may be null."""
    reasoning_values: list[bool | str] = []
    """The reasoning settings that the model honours; empty when unknown."""
    fixed_context: int = 0
    """The context length, where the server decides it and a request cannot."""
    is_preallocated: bool = False
    """The server has already allocated all the memory that calls to this model need."""
    has_single_slot: bool = False
    """The server runs one call at a time on this architecture, whatever its parallel setting."""
    generates_twice: bool = False
    """Reasoning under a schema runs two generations, each with the whole cap, and only the second is reported."""

    @property
    def supports_thinking(self) -> bool:
        return "thinking" in self.capabilities

    @property
    def lowest_reasoning(self) -> bool | str | None:
        """The setting that gives the least reasoning: False if it can be disabled, None if the model has none."""
        if not self.supports_thinking:
            return None
        return next((value for value in _REASONING_ORDER if value in self.reasoning_values), False)

    @property
    def always_reasons(self) -> bool:
        return bool(self.reasoning_values) and False not in self.reasoning_values

    @property
    def may_reason_unasked(self) -> bool:
        """Nothing in its metadata rules out reasoning that a request cannot disable."""
        return (self.supports_thinking or not self.capabilities) and False not in self.reasoning_values

    @property
    def supports_chat(self) -> bool:
        return "completion" in self.capabilities or not self.capabilities

    @property
    def trained_context(self) -> int | None:
        return self.metadata.get(f"{self.metadata.get('general.architecture')}.context_length")

    @property
    def parameter_count(self) -> int:
        return self.metadata.get("general.parameter_count") or 0


class LoadedModel(FrozenModel):
    """A model that its server holds in memory."""

    name: str
    weights: str = ""
    size: int = 0
    size_vram: int = 0
    context_length: int = 0
    expires_in: float | None = None
    """Seconds until the server unloads it, if known."""


class Machine(FrozenModel):
    """One snapshot of this computer. None means unknown, which is not zero."""

    cpus: int | None = None
    cpu_quota: bool = False
    """A container allows fewer CPUs than the machine shows."""
    total_memory: int | None = None
    available_memory: int | None = None
    free_vram: int = 0
    unified: bool = False
    """Apple silicon: the GPU does the work, in system memory."""

    @property
    def is_accelerated(self) -> bool:
        return self.unified or self.free_vram > 0
