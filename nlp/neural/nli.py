"""DeBERTa-v3: does a premise entail or contradict a claim?"""

import json
from pathlib import Path

import numpy as np

from .encoder import Array, Encoder, gelu, softmax

_MAX_TOKENS = 448


class DebertaNliClassifier(Encoder):
    def __init__(self, directory: Path) -> None:
        config = json.loads((directory / "config.json").read_bytes())
        self._labels = {label.lower(): index for label, index in config.get("label2id", {}).items()}
        if (
            config.get("model_type") != "deberta-v2"
            or not config.get("share_att_key")
            or config.get("conv_kernel_size")
            or "entailment" not in self._labels
        ):
            raise NotImplementedError('it is not a DeBERTa-v3 classifier with an "entailment" label.')
        super().__init__(directory, "deberta.", _MAX_TOKENS)
        table = self.apply_layer_norm(self.weights["encoder.rel_embeddings.weight"], "encoder.LayerNorm")
        self._positions = {
            layer: [
                self.split_heads(self.apply_linear(table, f"{layer}attention.self.{p}_proj")) for p in ("query", "key")
            ]
            for layer in self.layers
        }

    def predict(self, premise: str, claim: str) -> tuple[float, float]:
        """The probabilities of entailment and of contradiction."""
        ids = self.encode_pair(premise, claim).ids
        x = self.apply_layer_norm(self.word_table[ids].astype(np.float32), "embeddings.LayerNorm")
        buckets = self._compute_buckets(len(ids))
        for layer in self.layers:
            # Only the first token's state is read after the last layer.
            rows = 1 if layer == self.layers[-1] else len(x)
            x = self.apply_feed_forward(x[:rows], self._compute_attention(x, buckets, layer)[:rows], layer)
        probabilities = softmax(self.apply_linear(gelu(self.apply_linear(x, "pooler.dense")), "classifier"))[0]
        contradiction = probabilities[self._labels["contradiction"]] if "contradiction" in self._labels else 0
        return float(probabilities[self._labels["entailment"]]), float(contradiction)

    def _compute_attention(self, x: Array, buckets: np.ndarray, layer: str) -> Array:
        query, key = (
            self.split_heads(self.apply_linear(x, f"{layer}attention.self.{p}_proj")) for p in ("query", "key")
        )
        low, high = buckets.min(), buckets.max() + 1
        position_query, position_key = (p[:, low:high].transpose(0, 2, 1) for p in self._positions[layer])
        steps = np.arange(len(x)) * (high - low)
        scores = query @ key.transpose(0, 2, 1)
        scores += (query @ position_key).reshape(self.heads, -1).take(steps[:, None] + buckets - low, axis=1)
        scores += (key @ position_query).reshape(self.heads, -1).take(steps[None, :] + buckets - low, axis=1)
        scores *= (3 * query.shape[-1]) ** -0.5
        return self.apply_attention(scores, self.apply_linear(x, layer + "attention.self.value_proj"))

    def _compute_buckets(self, length: int) -> np.ndarray:
        """Near distances have a bucket each; far ones share, on a log scale."""
        span = self.config["position_buckets"]
        half, reach = span // 2, self.config["max_position_embeddings"] - 1
        distance = np.subtract.outer(np.arange(length), np.arange(length))
        far = np.ceil(np.log(np.maximum(abs(distance), half) / half) / np.log(reach / half) * (half - 1)) + half
        bucket = np.where(abs(distance) <= half, distance, far * np.sign(distance))
        return np.clip(bucket.astype(np.intp) + span, 0, 2 * span - 1)
