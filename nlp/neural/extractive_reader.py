"""TinyRoBERTa, trained on SQuAD 2.0: which words of a text answer a question?"""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from .bert import Bert
from .encoder import softmax

_WINDOW, _QUESTION, _MAX_WINDOWS, _MAX_SPAN_TOKENS, _MAX_SPANS = 512, 110, 2, 30, 20
_OPEN, _CLOSE = 0, 2


class Span(NamedTuple):
    text: str
    piece: int
    probability: float


class ExtractiveReader(Bert):
    def __init__(self, directory: Path) -> None:
        super().__init__(directory, "roberta.", _WINDOW - _QUESTION - 4)

    def extract_answers(self, question: str, pieces: list[str]) -> tuple[list[Span], float]:
        """The likeliest spans, each within one piece, and the probability that none answers `question`.

        Only the first pieces of a long text are read."""
        head = [_OPEN, *self._encode_text(question)[:_QUESTION], _CLOSE, _CLOSE]
        windows, positions = [list(head)], list[tuple[int, int, list[int]]]()
        for ids in (self._encode_text(f" {piece}") for piece in pieces):
            if len(windows[-1]) + len(ids) >= _WINDOW:
                if len(windows) == _MAX_WINDOWS:
                    break
                windows.append(list(head))
            positions.append((len(windows) - 1, len(windows[-1]), ids))
            windows[-1] += ids
        logits = [self.apply_linear(self.compute_hidden_states([[*w, _CLOSE]], [0]), "qa_outputs") for w in windows]
        choices = [
            (piece, ids[a : b + 1], logits[window][offset + a, 0] + logits[window][offset + b, 1])
            for piece, (window, offset, ids) in enumerate(positions)
            for a in range(len(ids))
            for b in range(a, min(a + _MAX_SPAN_TOKENS, len(ids)))
        ]
        null_score = min(window_logits[0].sum() for window_logits in logits)
        probabilities = softmax(np.array([*(score for _, _, score in choices), null_score]))
        spans = [
            Span(self.tokenizer.decode(choices[i][1]).strip(), choices[i][0], float(probabilities[i]))
            for i in np.argsort(-probabilities[:-1])[:_MAX_SPANS]
        ]
        return spans, float(probabilities[-1])

    def _encode_text(self, text: str) -> list[int]:
        return self.tokenizer.encode(text, add_special_tokens=False, encode_special_tokens=True).ids
