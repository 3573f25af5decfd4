"""Static embeddings (Model2Vec): a text's vector is the mean of its tokens' rows in one table."""

from pathlib import Path

import numpy as np

from .encoder import Array, _load_tokenizer, _map_safetensors

_MAX_TOKENS = 512


class StaticEmbedder:
    dimensions = 256
    """The models order their dimensions by importance, so the leading ones serve alone."""

    def __init__(self, directory: Path) -> None:
        self.name = f"{directory.name}:{self.dimensions}"
        self._table = _map_safetensors(directory / "model.safetensors")["embeddings"][:, : self.dimensions]
        self._tokenizer = _load_tokenizer(directory, _MAX_TOKENS)

    def embed_texts(self, texts: list[str]) -> Array:
        vectors = np.zeros((len(texts), self.dimensions), np.float32)
        encodings = self._tokenizer.encode_batch(texts, add_special_tokens=False, encode_special_tokens=True)
        for vector, encoding in zip(vectors, encodings, strict=True):
            self._table[encoding.ids].sum(axis=0, out=vector)
        return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
