"""The interfaces of the neural models."""

from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class NliClassifier(Protocol):
    def predict(self, premise: str, claim: str) -> tuple[float, float]:
        """The probabilities that `premise` entails `claim`, and that it contradicts it."""
        ...


class Reranker(Protocol):
    def score_texts(self, question: str, texts: list[str]) -> list[float]:
        """One logit for each of `texts`; higher is more relevant to `question`."""
        ...


class Embedder(Protocol):
    name: str
    """Identifies the vector space: vectors stored under another name are not reused."""
    dimensions: int

    def embed_texts(self, texts: list[str]) -> NDArray[np.float32]:
        """One row for each of `texts`: a unit vector, or zeros for a text without tokens."""
        ...
