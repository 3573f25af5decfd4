"""What the transformer encoders share: weights mapped from disk, and the layers around attention."""

import json
import mmap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import CompiledTokenizer, Encoding, Tokenizer, Truncation

Array = NDArray[np.float32]


class Encoder:
    def __init__(self, directory: Path, prefix: str, max_tokens: int) -> None:
        config = json.loads((directory / "config.json").read_bytes())
        self.layers = [f"encoder.layer.{i}." for i in range(config["num_hidden_layers"])]
        self.heads: int = config["num_attention_heads"]
        self.config = config
        stored = {
            name.removeprefix(prefix): array
            for name, array in _map_safetensors(directory / "model.safetensors").items()
        }
        # The word table is most of the file, and a call reads only a few of its rows.
        self.word_table = stored.pop("embeddings.word_embeddings.weight")
        with ThreadPoolExecutor(2) as pool:
            tokenizer = pool.submit(_load_tokenizer, directory, max_tokens)
            widened = pool.map(lambda array: np.require(array, np.float32, "A"), stored.values())
            self.weights, self.tokenizer = dict(zip(stored, widened, strict=True)), tokenizer.result()

    def encode_pair(self, first: str, second: str) -> Encoding:
        # A "[SEP]" typed in a document must stay text.
        return self.tokenizer.encode((first, second), encode_special_tokens=True)

    def apply_linear(self, x: Array, name: str) -> Array:
        y = x @ self.weights[name + ".weight"].T
        y += self.weights[name + ".bias"]
        return y

    def apply_layer_norm(self, x: Array, name: str) -> Array:
        x = x - x.mean(-1, keepdims=True)
        x *= 1 / np.sqrt(np.square(x).mean(-1, keepdims=True) + self.config["layer_norm_eps"])
        x *= self.weights[name + ".weight"]
        x += self.weights[name + ".bias"]
        return x

    def split_heads(self, x: Array) -> Array:
        return x.reshape(len(x), self.heads, -1).transpose(1, 0, 2)

    def apply_attention(self, scores: Array, values: Array) -> Array:
        return (softmax(scores) @ self.split_heads(values)).transpose(1, 0, 2).reshape(scores.shape[1], -1)

    def apply_feed_forward(self, x: Array, attended: Array, layer: str) -> Array:
        x = self.apply_layer_norm(
            x + self.apply_linear(attended, layer + "attention.output.dense"), layer + "attention.output.LayerNorm"
        )
        hidden = gelu(self.apply_linear(x, layer + "intermediate.dense"))
        return self.apply_layer_norm(x + self.apply_linear(hidden, layer + "output.dense"), layer + "output.LayerNorm")


def softmax(x: Array) -> Array:
    x = np.exp(x - x.max(-1, keepdims=True))
    x /= x.sum(-1, keepdims=True)
    return x


def gelu(x: Array) -> Array:
    """The tanh form, in place to spare the memory bus."""
    y = x * x
    y *= 0.0356774081
    y += 0.7978845608
    y *= x
    np.tanh(y, out=y)
    y += 1
    y *= x
    y *= 0.5
    return y


def _load_tokenizer(directory: Path, max_tokens: int) -> CompiledTokenizer:
    tokenizer = Tokenizer.from_file(str(directory / "tokenizer.json"))
    tokenizer.padding, tokenizer.truncation = None, Truncation(max_tokens)
    return tokenizer.compile()


def _map_safetensors(path: Path) -> dict[str, np.ndarray]:
    # The safetensors package copies every tensor, which would double the time and the memory.
    with path.open("rb") as file:
        data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    start = 8 + int.from_bytes(data[:8], "little")
    kinds = {"F32": np.float32, "F16": np.float16}
    return {
        name: np.ndarray(entry["shape"], kinds[entry["dtype"]], data, start + entry["data_offsets"][0])
        for name, entry in json.loads(data[8:start]).items()
        if entry.get("dtype") in kinds
    }
