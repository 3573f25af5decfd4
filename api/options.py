"""The keyword arguments that the public functions share."""

from collections.abc import Callable, Sequence
from os import PathLike, fspath
from pathlib import Path
from typing import Any, TypedDict

from ..config.settings import load_settings
from ..state.errors import Refused
from ..state.events import Emit, ignore_event
from ..state.settings import Mode, Settings, Worker

Sources = Sequence[str | PathLike[str]] | str | PathLike[str]


class CommonOptions(TypedDict, total=False):
    config: str | Path | None
    yes: bool | Callable[[str], bool]
    """Agrees to downloads, or is asked about each."""
    on_event: Emit


class ModelOptions(CommonOptions, total=False):
    model: str | None
    max_tokens: int | None
    allow_cloud: Sequence[str]


class RunOptions(ModelOptions, total=False):
    mode: Mode | None
    max_turns: int | None
    max_revisions: int | None
    deadline: float | str | None
    words: int | None
    language: str | None
    outline: Sequence[str] | None
    workers: Sequence[Worker] | None


_SETTINGS = {
    **{key: key for key in ("model", "mode", "workers")},
    **{key: f"budgets.{key}" for key in ("max_tokens", "max_turns", "max_revisions", "deadline")},
    **{key: f"writing.{key}" for key in ("words", "language", "outline")},
}


def extract_flags(options: Any) -> dict[str, Any]:
    if unknown := options.keys() - RunOptions.__annotations__.keys():
        raise Refused(f"Unknown argument: {', '.join(sorted(unknown))}.")
    return {setting: options.get(key) for key, setting in _SETTINGS.items()}


def resolve_options(options: Any) -> tuple[Settings, Emit, Callable[[str], bool]]:
    yes = options.get("yes", False)
    confirm_download: Any = yes if callable(yes) else lambda _: bool(yes)
    return (
        load_settings(options.get("config"), extract_flags(options)),
        options.get("on_event") or ignore_event,
        confirm_download,
    )


def normalize_sources(sources: Sources) -> list[str]:
    return [fspath(source) for source in ([sources] if isinstance(sources, str | PathLike) else sources)]
