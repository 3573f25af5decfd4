"""The plain BERT layers, which the reranker and the extractive reader share."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from .encoder import Array, Encoder


class Bert(Encoder):
    def compute_hidden_states(
        self, ids: Sequence[Sequence[int]], token_types: Sequence[int], first_only: bool = False
    ) -> Array:
        """The texts lie end to end, so that nothing is spent on padding. `first_only` gives one state for each."""
        edges = np.cumsum([0, *map(len, ids)])
        # RoBERTa's positions begin after its padding token's.
        skip = self.config["pad_token_id"] + 1 if self.config["model_type"] == "roberta" else 0
        x = self.word_table[np.concatenate(ids)]
        x += self.weights["embeddings.token_type_embeddings.weight"][token_types]
        x += np.concatenate(
            [self.weights["embeddings.position_embeddings.weight"][skip:][: len(sequence)] for sequence in ids]
        )
        x = self.apply_layer_norm(x, "embeddings.LayerNorm")
        for layer in self.layers:
            query, key, value = (self.apply_linear(x, f"{layer}attention.self.{p}") for p in ("query", "key", "value"))
            query *= (query.shape[1] // self.heads) ** -0.5
            attended = np.concatenate(
                [
                    self.apply_attention(
                        self.split_heads(query[a:b]) @ self.split_heads(key[a:b]).transpose(0, 2, 1), value[a:b]
                    )
                    for a, b in pairwise(edges)
                ]
            )
            rows = edges[:-1] if first_only and layer == self.layers[-1] else slice(None)
            x = self.apply_feed_forward(x[rows], attended[rows], layer)
        return x
