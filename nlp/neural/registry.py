"""Finds the small neural models in the Hugging Face cache, offers to download them, and loads each on first use."""

import threading
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from ...state.settings import CheckerSettings
from ..protocols import Embedder, NliClassifier, Reranker

if TYPE_CHECKING:
    from .extractive_reader import ExtractiveReader


class ModelSpec(NamedTuple):
    repository: str
    revision: str
    file_sizes: tuple[tuple[str, int], ...]
    """Name and size in bytes of each file at `revision`. A size of 0 is not checked."""
    class_path: str
    description: str
    is_optional: bool = False
    """A declined download adds no warning until `warn_if_missing` is called."""


NLI_MODEL = ModelSpec(
    "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli",
    "6f5cf0a2b59cabb106aca4c287eed12e357e90eb",
    (("config.json", 1090), ("tokenizer.json", 8_656_646), ("model.safetensors", 368_877_646)),
    "nli.DebertaNliClassifier",
    "the claim checker (380 MB)",
)
MULTILINGUAL_NLI_MODEL = ModelSpec(
    "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7",
    "b5113eb38ab63efdd7f280f8c144ea8b13f978ce",
    (("config.json", 1093), ("tokenizer.json", 16_316_151), ("model.safetensors", 557_652_046)),
    "nli.DebertaNliClassifier",
    "the multilingual claim checker (570 MB)",
)
RERANKER_MODEL = ModelSpec(
    "cross-encoder/ms-marco-MiniLM-L6-v2",
    "233902d25c440f23af6f7d6e94d2946bac0bee0a",
    (("config.json", 794), ("tokenizer.json", 711_396), ("model.safetensors", 90_870_598)),
    "cross_encoder.CrossEncoderReranker",
    "the reranker (90 MB), which finds text that is worded differently",
    is_optional=True,
)
EMBEDDER_MODEL = ModelSpec(
    "minishlab/potion-retrieval-32M",
    "6fc8051fab2a1e0ee76689cf08c853792ac285e7",
    (("tokenizer.json", 1_493_150), ("model.safetensors", 129_210_456)),
    "embedder.StaticEmbedder",
    "the embedding model (130 MB), which searches by meaning",
    is_optional=True,
)
MULTILINGUAL_EMBEDDER_MODEL = ModelSpec(
    "minishlab/potion-multilingual-128M",
    "73908c3438cf03b6a01bcb9611d62b23d0726f08",
    (("tokenizer.json", 18_616_131), ("model.safetensors", 512_361_560)),
    "embedder.StaticEmbedder",
    "the multilingual embedding model (530 MB), which searches across languages",
    is_optional=True,
)
EXTRACTIVE_READER_MODEL = ModelSpec(
    "deepset/tinyroberta-squad2",
    "12b287c9df677e28b07f0a023850dba68c997dbf",
    (("config.json", 835), ("tokenizer.json", 1_355_881), ("model.safetensors", 326_133_904)),
    "extractive_reader.ExtractiveReader",
    "the extractive reader (330 MB), which answers plain questions at once and checks other answers",
)
_load_lock = threading.Lock()


def get_snapshot_directory(spec: ModelSpec) -> Path:
    from huggingface_hub import constants

    if spec.revision == "main" and (directory := Path(spec.repository).expanduser()).is_dir():
        return directory
    root = Path(constants.HF_HUB_CACHE, f"models--{spec.repository.replace('/', '--')}")
    reference = root / "refs" / spec.revision
    return root / "snapshots" / (reference.read_text(encoding="ascii") if reference.is_file() else spec.revision)


class ModelRegistry:
    def __init__(
        self, confirm_download: Callable[[str], bool] = lambda _: False, checker: CheckerSettings | None = None
    ) -> None:
        self._checker = checker or CheckerSettings()
        self._confirm_download = confirm_download
        self._loaded: dict[ModelSpec, Any] = {}
        self._hub_failure = ""
        """Set once the hub is unreachable, so that each further model does not wait for its own retries."""
        self.warnings: list[str] = []
        self.failures: dict[ModelSpec, str] = {}
        """The cause, for each model that is damaged or whose download failed."""

    def load_nli_classifier(self, is_multilingual: bool = False) -> NliClassifier | None:
        return self.load_model(self.get_nli_spec(is_multilingual))

    def get_nli_spec(self, is_multilingual: bool = False) -> ModelSpec:
        default = MULTILINGUAL_NLI_MODEL if is_multilingual else NLI_MODEL
        if not (name := self._checker.multilingual_model if is_multilingual else self._checker.model):
            return default
        file_sizes = tuple((file_name, 0) for file_name, _ in default.file_sizes)
        return ModelSpec(name, "main", file_sizes, default.class_path, f"the claim checker {name}")

    def load_reranker(self) -> Reranker | None:
        return self.load_model(RERANKER_MODEL)

    def load_embedder(self, is_multilingual: bool = False) -> Embedder | None:
        return self.load_model(MULTILINGUAL_EMBEDDER_MODEL if is_multilingual else EMBEDDER_MODEL)

    def load_extractive_reader(self) -> ExtractiveReader | None:
        return self.load_model(EXTRACTIVE_READER_MODEL)

    def load_model(self, spec: ModelSpec) -> Any:
        """Returns None, and adds a warning, if the model is unavailable. The hub is contacted only to download."""
        with _load_lock:
            if spec not in self._loaded:
                self._loaded[spec] = self._load_cached(spec) or (
                    self._load_cached(spec) if self._download_model(spec) else None
                )
                if not spec.is_optional or spec in self.failures:
                    self.warn_if_missing(spec)
            return self._loaded[spec]

    def warn_if_missing(self, spec: ModelSpec) -> None:
        """Adds a warning, once, if `load_model` returned None for `spec`."""
        cause = self.failures.get(spec, "it is not downloaded. Add --yes to download it.")
        warning = f"Went without {spec.description}: {cause}"
        if self._loaded.get(spec, True) is None and warning not in self.warnings:
            self.warnings.append(warning)

    def _load_cached(self, spec: ModelSpec) -> Any:
        directory = get_snapshot_directory(spec)
        if not all((directory / name).exists() for name, _ in spec.file_sizes):
            return None
        try:
            for name, expected_size in spec.file_sizes:
                if (size := (directory / name).stat().st_size) != expected_size and expected_size:
                    raise ValueError(f"{name} has {size:,} bytes, expected {expected_size:,}")
            model = _create_model(spec.class_path, directory)
        except NotImplementedError as error:
            self.failures[spec] = str(error)
            return None
        except Exception as error:  # The tokenizer library raises a bare Exception for a damaged file.
            self.failures[spec] = f"its cached copy is damaged ({error}). Replace it with: folkmoot doctor --yes"
            return None
        self.failures.pop(spec, None)
        return model

    def _download_model(self, spec: ModelSpec) -> bool:
        if not self._confirm_download(f"Download {spec.description} from Hugging Face?"):
            return False
        if self._hub_failure:
            self.failures[spec] = self._hub_failure
            return False
        from huggingface_hub import hf_hub_download

        directory = get_snapshot_directory(spec)
        try:
            for name, _ in spec.file_sizes:
                is_damaged = spec in self.failures and (directory / name).exists()
                hf_hub_download(spec.repository, name, revision=spec.revision, force_download=is_damaged)
        except Exception as error:  # The hub's client raises many kinds, and a run can continue without the model.
            root_cause = error.__cause__ or error
            message = " ".join(str(root_cause).split())[:300]
            self.failures[spec] = f"its download failed ({type(root_cause).__name__}: {message})."
            if type(root_cause).__name__.startswith("Connect"):
                self._hub_failure = self.failures[spec]
            return False
        return True


@cache
def _create_model(class_path: str, directory: Path) -> Any:
    module_name, class_name = class_path.split(".")
    return getattr(import_module(f".{module_name}", __package__), class_name)(directory)
