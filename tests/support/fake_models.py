"""Stand-ins for the neural models, which judge by shared terms."""

import numpy as np

from folkmoot.nlp.neural.extractive_reader import Span
from folkmoot.nlp.tokens import extract_terms, tokenize_text


def compute_coverage(text, other):
    terms = set(extract_terms(text))
    return len(terms.intersection(extract_terms(other))) / (len(terms) or 1)


class FakeNliClassifier:
    def predict(self, premise, claim):
        if (" not " in premise) != (" not " in claim):
            return 0.0, 1.0
        return float(compute_coverage(claim, premise) >= 0.6), 0.0


class FakeReranker:
    def __init__(self):
        self.synonyms = {}

    def score_texts(self, question, texts):
        expanded = " ".join(self.synonyms.get(word, word) for word in question.lower().strip("?").split())
        return [20 * compute_coverage(expanded, text) - 10 for text in texts]


class FakeExtractiveReader:
    def __init__(self):
        self.answer, self.probability, self.null_probability = None, 0.95, 0

    def extract_answers(self, question, pieces):
        matches = [index for index, piece in enumerate(pieces) if self.answer and self.answer in piece]
        return [Span(self.answer, index, self.probability) for index in matches[:1]], self.null_probability


class FakeEmbedder:
    """Gives each term a dimension of its own, and a synonym that of the word that it stands for."""

    dimensions = 256

    def __init__(self, name):
        self.name, self.synonyms, self.embedded_texts = name, {}, []
        self._dimension_by_term = {}

    def embed_texts(self, texts):
        self.embedded_texts += texts
        vectors = np.zeros((len(texts), self.dimensions), np.float32)
        for vector, text in zip(vectors, texts, strict=True):
            for term in extract_terms(" ".join(self.synonyms.get(word, word) for word in tokenize_text(text))):
                vector[self._dimension_by_term.setdefault(term, len(self._dimension_by_term)) % self.dimensions] = 1
        return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1)
