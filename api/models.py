"""Lists the chat models that a request may name."""

from pathlib import Path

from .options import resolve_options
from .run_configs import list_chat_models
from .services import open_services


async def list_model_names(config: str | Path | None = None) -> list[str]:
    """The installed chat models that need no consent. Nothing is downloaded."""
    async with open_services(*resolve_options({"config": config})) as services:
        return sorted(model.name for model in await list_chat_models(await services.get_catalog()))
