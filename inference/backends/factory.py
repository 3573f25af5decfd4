"""Creates the backends that the settings call for."""

import os
import re
from collections.abc import Callable

from ...config.paths import get_data_directory
from ...planner.probes.host import probe_machine
from ...state.errors import Refused
from ...state.events import Emit
from ...state.settings import Settings
from ..setup import address, server
from .base import ChatBackend
from .ollama import OllamaBackend
from .openai import API_KEY_VARIABLE, OpenAIBackend


def create_backends(settings: Settings, confirm_download: Callable[[str], bool], emit: Emit) -> list[ChatBackend]:
    """Blocks while it starts a private Ollama, if no server is configured or running."""
    if settings.openai.url:
        return [OpenAIBackend(address.parse_openai_url(settings.openai.url), settings.openai, _read_api_key())]
    ollama = settings.ollama

    def create_ollama(host: str, slots: int, is_private: bool = False, is_remote: bool = False) -> ChatBackend:
        backend = OllamaBackend(address.parse_host_url(host), slots, is_private, is_remote)
        # A local server usually has this process's environment, and a private one always does.
        inherited_limit = os.environ.get("OLLAMA_MAX_LOADED_MODELS", "").strip() if backend.is_local else ""
        backend.max_loaded_models = ollama.max_loaded_models or (
            int(inherited_limit) if inherited_limit.isdecimal() else None
        )
        return backend

    if ollama.hosts:
        return [create_ollama(host.url, host.parallel, is_remote=host.remote) for host in ollama.hosts]
    if ollama.host or server.is_server_running(address.DEFAULT):
        return [create_ollama(ollama.host or address.DEFAULT, ollama.parallel or 1)]
    emit({"kind": "status", "text": "Starting a private Ollama"})
    # On a CPU, parallel calls finish no sooner, and each slot costs the memory of a context window.
    slots = ollama.parallel or (2 if probe_machine(gpu=server.can_use_gpu()).is_accelerated else 1)
    url = server.ensure_private_server(get_data_directory(), slots, confirm_download)
    return [create_ollama(url, slots, is_private=True)]


def _read_api_key() -> str:
    api_key = os.environ.get(API_KEY_VARIABLE, "").strip()
    if not re.fullmatch("[ -~]*", api_key):
        raise Refused(f"{API_KEY_VARIABLE} has a character that an HTTP header cannot carry.")
    return api_key
