"""Every setting, with its default. Unknown keys and bad values are refused by name."""

import re
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, ConfigDict, Field, field_validator

from .base import FrozenModel

Mode = Literal["auto", "pipeline", "orchestrator"]
Strategy = Literal["team", "swarm", "moe"]
ROLES = ("orchestrator", "researcher", "writer", "reviewer")

_SPAN = re.compile(r"([0-9]+(?:\.[0-9]+)?)\s*(ms|s|m|h)\s*")
_UNIT = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


def _parse_duration(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("expected a duration such as 90s or 2m")
    if isinstance(value, str) and value and not _SPAN.sub("", value):
        return sum(float(amount) * _UNIT[unit] for amount, unit in _SPAN.findall(value))
    return value


Seconds = Annotated[float, BeforeValidator(_parse_duration), Field(gt=0, allow_inf_nan=False)]
Count = Annotated[int, Field(ge=0, le=10**9, strict=True)]
Positive = Annotated[int, Field(ge=1, le=10**9, strict=True)]
ContextLength = Annotated[int, Field(ge=512, strict=True)]


class SettingsSection(FrozenModel):
    model_config = ConfigDict(extra="forbid")


class Budgets(SettingsSection):
    max_turns: Positive = 10
    max_revisions: Count = 2
    max_tokens: Positive = 8000
    deadline: Seconds | None = None


class RoleModels(SettingsSection):
    orchestrator: str | None = None
    researcher: str | None = None
    writer: str | None = None
    reviewer: str | None = None


class Writing(SettingsSection):
    language: str | None = None
    words: Positive | None = None
    outline: list[str] = []


class Worker(SettingsSection):
    """A specialist of the user's own, which the orchestrator can delegate to."""

    name: str = Field(pattern=r"^[a-z][a-z0-9_-]{0,39}$")
    description: str = Field(min_length=1, max_length=600)
    prompt: str = Field(min_length=1)
    model: str | None = None
    output_schema: dict[str, Any] | None = None
    """A JSON Schema. In Python, a Pydantic model class will do."""

    @field_validator("name")
    @classmethod
    def _reject_built_in_name(cls, name: str) -> str:
        if name in (*ROLES, "consult_experts", "experts", "finish"):
            raise ValueError(f"{name} is a built-in name")
        return name

    @field_validator("output_schema", mode="before")
    @classmethod
    def _as_json_schema(cls, schema: Any) -> Any:
        if schema is None or hasattr(schema, "model_json_schema"):
            return schema and schema.model_json_schema()
        from jsonschema import Draft202012Validator, SchemaError

        try:
            Draft202012Validator.check_schema(schema)
        except SchemaError as error:
            raise ValueError(f"not a JSON Schema: {error.message}") from error
        return schema


class ExpertSettings(SettingsSection):
    """0 means automatic. Every number is a cap: none can raise what the planner admits."""

    enabled: bool = True
    max_concurrent_inference: Count = 0
    max_concurrent_distinct_models: Count = 0
    max_team_experts: Count = 0
    max_swarm_workers: Count = 0
    max_moe_experts: Count = 0
    max_eval_tokens: Positive | None = None
    """None allows 768, plus the reasoning allowance for a model that cannot stop thinking."""
    timeout: Seconds = 90


class CheckerSettings(SettingsSection):
    """Each is a DeBERTa-v3 NLI model: a Hugging Face repository, or a directory."""

    model: str | None = None
    multilingual_model: str | None = None


class Agents(SettingsSection):
    dir: Path = Path("~/.agents")


class HostSettings(SettingsSection):
    url: str
    parallel: Positive = 1
    remote: bool = False
    """A loopback `url` leads to another machine, as through an SSH tunnel."""


class ModelServerSettings(SettingsSection):
    section: ClassVar[str]
    """The key of these settings, for messages."""
    parallel: Positive | None = None
    """The calls that the server runs at once, where it does not report that."""
    call_timeout: Seconds = 600
    silence_timeout: Seconds = 30
    """How long a stream may stall. Loading the model and reading the prompt get time on top."""
    queue_timeout: Seconds = 1800
    """How long a call waits behind other runs and consultations."""


class OllamaSettings(ModelServerSettings):
    section: ClassVar[str] = "ollama"
    host: str | None = None
    hosts: list[HostSettings] = []
    """Several servers that share the work, instead of `host`."""
    num_ctx: ContextLength | None = None
    max_loaded_models: Positive | None = None
    """The server's OLLAMA_MAX_LOADED_MODELS, which it does not report."""


class OpenAISettings(ModelServerSettings):
    """An OpenAI-compatible server. Its key is no setting, so that it is never written to a file."""

    section: ClassVar[str] = "openai"
    url: str | None = None
    context_length: ContextLength | None = None
    """For a server that does not report its own."""


class Resources(SettingsSection):
    """0 means automatic."""

    reserve_cpus: Count = 0
    threads: Count = 0


class WebSettings(SettingsSection):
    searxng: str | None = None
    allow: list[str] = []
    block: list[str] = []


class Server(SettingsSection):
    """What the clients of a served graph or of the MCP server may use."""

    roots: list[Path] = []
    urls: bool = False
    web: bool = False
    allow_cloud: list[str] = []
    database: str | None = None
    redis: str | None = None
    users: dict[str, Annotated[str, Field(min_length=16)]] = {}
    """Each user's key, for `folkmoot serve`."""

    @field_validator("users")
    @classmethod
    def _require_distinct_keys(cls, users: dict[str, str]) -> dict[str, str]:
        if len(set(users.values())) < len(users):
            raise ValueError("two users have the same key")
        if "system" in users:
            raise ValueError("the name system is taken by the server itself")
        return users


class ClientOptions(SettingsSection):
    """What a client of a served graph may choose. A budget above the server's is lowered to it."""

    model: str | None = Field(None, description="The model for every role")
    mode: Mode | None = Field(None, description="Who decides the next step: code, a model, or each where it is best")
    max_turns: Positive | None = Field(None, description="The orchestrator's decisions")
    max_revisions: Count | None = Field(None, description="Rewrites after a failed review")
    max_tokens: Positive | None = Field(None, description="Tokens generated for one request")
    web: bool | None = Field(None, description="Search the web, if the server allows it")

    model_config = ConfigDict(extra="ignore", defer_build=False)


class Settings(SettingsSection):
    model: str | None = None
    models: RoleModels = RoleModels()
    mode: Mode = "auto"
    budgets: Budgets = Budgets()
    writing: Writing = Writing()
    workers: list[Worker] = []
    experts: ExpertSettings = ExpertSettings()
    checker: CheckerSettings = CheckerSettings()
    agents: Agents = Agents()
    ollama: OllamaSettings = OllamaSettings()
    openai: OpenAISettings = OpenAISettings()
    resources: Resources = Resources()
    web: WebSettings = WebSettings()
    server: Server = Server()
    tracing: bool = False

    @property
    def model_server(self) -> ModelServerSettings:
        return self.openai if self.openai.url else self.ollama

    @field_validator("workers")
    @classmethod
    def _require_distinct_names(cls, workers: list[Worker]) -> list[Worker]:
        names = [worker.name for worker in workers]
        if duplicates := sorted({name for name in names if names.count(name) > 1}):
            raise ValueError(f"{', '.join(duplicates)} is defined twice")
        return workers
