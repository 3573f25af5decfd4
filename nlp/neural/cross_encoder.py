"""A MiniLM cross-encoder: how well does a text answer a question?"""

from pathlib import Path

import numpy as np

from .bert import Bert

_MAX_TOKENS, _BATCH = 256, 8


class CrossEncoderReranker(Bert):
    def __init__(self, directory: Path) -> None:
        super().__init__(directory, "bert.", _MAX_TOKENS)

    def score_texts(self, question: str, texts: list[str]) -> list[float]:
        """Logits, from about -11 (unrelated) to 11."""
        return [s for i in range(0, len(texts), _BATCH) for s in self._score_batch(question, texts[i : i + _BATCH])]

    def _score_batch(self, question: str, texts: list[str]) -> list[float]:
        pairs = [self.encode_pair(question, text) for text in texts]
        x = self.compute_hidden_states(
            [p.ids for p in pairs], [kind for p in pairs for kind in p.type_ids], first_only=True
        )
        return self.apply_linear(np.tanh(self.apply_linear(x, "pooler.dense")), "classifier")[:, 0].tolist()
