"""Experts, the plan that admits them, and what they hand back."""

from typing import Literal

from pydantic import Field, field_validator

from .base import FrozenModel
from .machine import Location
from .settings import Strategy

FailureCode = Literal[
    "timeout", "budget", "not_admitted", "model_missing", "out_of_memory", "provider_error", "empty_report", "consent_required",
]  # fmt: skip


class ExpertProfile(FrozenModel):
    """Other keys, such as skills and mcp_servers, are accepted and unused: experts get no tools."""

    name: str = Field(pattern=r"^\w[\w .-]{0,63}$")
    description: str = Field(default="", max_length=4000)
    model: str | None = None
    use_cases: list[str] = Field(default=[], max_length=200)
    system_prompt: str = Field(default="", max_length=32_000)

    @field_validator("use_cases", mode="before")
    @classmethod
    def _wrap_single_value(cls, value: object) -> object:
        return [value] if isinstance(value, str) else value


class ExpertSelection(FrozenModel):
    profile: ExpertProfile
    reason: str


class HostAdmission(FrozenModel):
    """One host's share of an `Admission`."""

    concurrency: int
    models: list[str]
    """The names of the models that it may run."""


class Admission(FrozenModel):
    fan_out: int
    """How many of the demands, from the first, are accepted."""
    concurrency: int = 1
    shared_concurrency: int = 1
    """Calls at once on one set of weights."""
    distinct_concurrency: int = 1
    """Sets of weights at work at once."""
    needed_bytes: int | None = None
    available_bytes: int | None = None
    bottleneck: str = ""
    advice: str = ""
    hosts: dict[str, HostAdmission] = {}
    """By the host's URL."""


class ExpertResult(FrozenModel):
    name: str
    model: str
    location: Location
    reason: str
    status: Literal["planned", "complete", "failed", "skipped"] = "planned"
    error: FailureCode | None = None
    report: str = ""
    truncated: bool = False
    notice: str = ""
    max_tokens: int = 0


class ConsultationPlan(Admission):
    strategy: Strategy
    selected: int
    summary: list[str] = []
