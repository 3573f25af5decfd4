"""Gets a first chat model: from Ollama's library, or from Hugging Face where that cannot be reached."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import ollama

from ...config.paths import get_data_directory
from ...planner.roles import select_model_to_offer
from ...state.errors import OutsideFault, Refused
from ...state.events import Emit
from ...state.machine import Machine

FALLBACK = "smollm2:1.7b", "HuggingFaceTB/SmolLM2-1.7B-Instruct"
_REVISIONS = {FALLBACK[1]: "31b70e2e869a7173562077fd711b654946d38674"}
_FAULTS = (ollama.ResponseError, httpx.HTTPError, OSError)


def provide_model(url: str, machine: Machine, confirm_download: Callable[[str], bool], emit: Emit) -> None:
    name, gigabytes, *_ = select_model_to_offer(machine)
    if not confirm_download(f"Ollama has no chat model. Download {name} ({gigabytes} GB)?"):
        raise Refused(f"Ollama has no chat model. Run: ollama pull {name}   (or add --yes to let Folkmoot do it)")
    try:
        for step in _create_client(url, 120).pull(name, stream=True):
            emit(
                {
                    "kind": "progress",
                    "what": f"Downloading {name}",
                    "done": step.completed or 0,
                    "total": step.total or 0,
                }
            )
    except _FAULTS as error:
        name, repository = FALLBACK
        if not confirm_download(f"Ollama's library cannot be reached. Import {repository} from Hugging Face (3.4 GB)?"):
            raise OutsideFault(f"The model could not be downloaded: {error}") from error
        import_model(url, name, repository, emit)


def import_model(url: str, name: str, repository: str, emit: Emit) -> None:
    """Imports a SmolLM2 model as a GGUF file, the one format that every Ollama takes on every platform.

    Ollama lists it only once it is whole, and the hub's client resumes a download."""
    client = _create_client(url, 1800)
    try:
        # The system's temporary directory may be in memory, and the file has gigabytes.
        get_data_directory().mkdir(mode=0o700, parents=True, exist_ok=True)
        with TemporaryDirectory(prefix="import-", dir=get_data_directory()) as directory:
            path = Path(directory, "model.gguf")
            build_gguf(repository, path, emit)
            emit({"kind": "status", "text": f"Importing {name} into Ollama"})
            client.create(name, files={path.name: client.create_blob(path)})
    except Exception as error:  # Two clients, each with its own kinds of error.
        raise OutsideFault(f"{repository} could not be imported: {error}. Run the command again to go on.") from error


def build_gguf(repository: str, output_path: Path, emit: Emit) -> None:
    from huggingface_hub import snapshot_download

    from .conversion import convert_to_gguf

    directory = snapshot_download(
        repository,
        revision=_REVISIONS.get(repository),
        allow_patterns=["*.json", "*.safetensors"],
        ignore_patterns=["*/*"],
    )
    emit({"kind": "status", "text": f"Converting {repository} to GGUF"})
    convert_to_gguf(Path(directory), output_path)


def _create_client(url: str, timeout: float) -> ollama.Client:
    return ollama.Client(url, timeout=timeout, trust_env=False)
