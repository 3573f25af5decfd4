"""One request, with everything decided about it at the start. A resume uses this, not the current settings."""

from typing import Any

from pydantic import model_validator

from .base import FrozenModel, JsonObject
from .migrations import ACCEPT_FORMAT_1_KEYS
from .model_profile import CAPABLE_PROFILE, SMALL_PROFILE, ModelProfile
from .settings import Budgets, ExpertSettings, Mode, Strategy, Worker, Writing


def is_url(source: str) -> bool:
    return source[:8].lower().startswith(("http://", "https://"))


class ExpertRequest(FrozenModel):
    strategy: Strategy = "team"
    names: list[str] = []


class RunRequest(FrozenModel):
    """What a caller asks for, through any interface."""

    request: str
    sources: list[str] = []
    review: bool = False
    review_outline: bool = False
    web: bool = False
    allow_cloud: list[str] = []
    fields: dict[str, str] = {}
    """Set when the thread is an extraction: its questions, by name."""
    consultation: ExpertRequest | None = None
    """Set when the thread is a consultation on its own."""


class RunConfig(RunRequest):
    model_config = ACCEPT_FORMAT_1_KEYS

    previous_request: str = ""
    """For a follow-up: the request that it builds on."""
    trusted: bool = True
    """Made by the local user, not by a server's client."""
    mode: Mode = "auto"
    models: dict[str, str] = {}
    """Model name by role or worker. Empty until the server has answered."""
    requested_models: JsonObject = {}
    """The `model` and `models` settings, from which `models` is resolved."""
    budgets: Budgets = Budgets()
    writing: Writing = Writing()
    workers: list[Worker] = []
    experts: ExpertSettings = ExpertSettings()
    evidence_chars: int = 1200
    model_profile: ModelProfile = CAPABLE_PROFILE

    @model_validator(mode="before")
    @classmethod
    def _upgrade_small_writer(cls, data: Any) -> Any:
        return {**data, "model_profile": SMALL_PROFILE} if isinstance(data, dict) and data.get("small_writer") else data

    def is_model_requested(self, role: str) -> bool:
        """Whether the user chose the model of `role`."""
        return bool(self.requested_models.get("model") or (self.requested_models.get("models") or {}).get(role))

    @property
    def is_grounded(self) -> bool:
        return bool(self.sources) or self.web
