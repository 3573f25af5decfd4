"""Settings, from flags, then the environment, then ./folkmoot.yaml, then the user's own file."""

import os
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ..state.errors import Refused
from ..state.settings import Settings
from .paths import get_user_settings_path
from .yamlfile import format_validation_error, read_mapping

Layer = dict[str, Any]
_LOCAL_FILE_KEYS = {"model", "models", "mode", "budgets", "workers", "experts", "writing"}
_ENVIRONMENT = {
    "OLLAMA_HOST": "ollama.host",
    "FOLKMOOT_OPENAI_URL": "openai.url",
    "FOLKMOOT_MODEL": "model",
    "FOLKMOOT_DATABASE_URL": "server.database",
    "FOLKMOOT_REDIS_URL": "server.redis",
    "LOCAL_AGENT_AGENTS_DIR": "agents.dir",
}


def load_settings(config: str | Path | None = None, flags: Layer | None = None) -> Settings:
    """`flags` has dotted keys; None means not given. A `config` file is the user's choice, and trusted."""
    config = config or os.environ.get("FOLKMOOT_CONFIG")
    user_path, local_path = get_user_settings_path(), Path("folkmoot.yaml")
    layers = [(str(user_path), read_mapping(user_path))] if user_path.is_file() else []
    if local_path.is_file() and not (config and Path(config).resolve() == local_path.resolve()):
        values = read_mapping(local_path)
        if forbidden_keys := sorted(values.keys() & (Settings.model_fields.keys() - _LOCAL_FILE_KEYS)):
            raise Refused(
                f"./folkmoot.yaml may not set {', '.join(forbidden_keys)}, since it may have come with the folder. "
                f"Move that to {user_path}, or pass the file with --config."
            )
        layers.append(("./folkmoot.yaml", values))
    if config:
        layers.append((str(config), read_mapping(Path(config).expanduser())))
    environment = {key: os.environ.get(name, "").strip() or None for name, key in _ENVIRONMENT.items()}
    layers += [("the environment", _nest_keys(environment)), ("the arguments", _nest_keys(flags or {}))]
    settings = Settings()
    for origin, layer in layers:
        settings = _apply_layer(settings, layer, origin)
    return settings


def apply_flags(settings: Settings, flags: Layer) -> Settings:
    return _apply_layer(settings, _nest_keys(flags), "the arguments")


def _apply_layer(settings: Settings, layer: Layer, origin: str) -> Settings:
    merged = settings.model_dump(exclude_unset=True)
    if layer.get("model"):
        merged.pop("models", None)
    if isinstance(ollama := layer.get("ollama"), dict) and ollama.get("host"):
        merged.get("ollama", {}).pop("hosts", None)
    for key, value in layer.items():
        if isinstance(value, dict):
            merged[key] = {**old, **value} if isinstance(old := merged.get(key), dict) else value
        elif value is not None or key not in Settings.model_fields:
            merged[key] = value
    try:
        return Settings.model_validate(merged)
    except ValidationError as error:
        raise Refused(f"Bad setting in {origin}: {format_validation_error(error)}.") from error


def _nest_keys(flags: Layer) -> Layer:
    layer: Layer = {}
    for key, value in flags.items():
        section, _, name = key.rpartition(".")
        if value is not None:
            (layer.setdefault(section, {}) if section else layer)[name] = value
    return layer
