"""The calibrated probability that a premise supports a claim. benchmarks/claims.py --fit prints the coefficients."""

import math
from typing import NamedTuple


class Features(NamedTuple):
    entailment: float
    coverage: float
    """The share of the claim's terms that its best single sentence has. It is low where a claim joins several."""


ENTAILMENT_WEIGHT, COVERAGE_WEIGHT, INTERCEPT = 0.245, 3.125, -1.852
THRESHOLD = 0.58
"""The lowest score at which at most 15% of the unsupported tuning claims pass."""
MIN_ENTAILMENT = 0.5
"""Shared terms cannot make up for less. The fitted sets have few false claims in the source's own words."""
CROSS_LANGUAGE_THRESHOLD = 0.9
"""For the bare entailment probability, since shared terms mean nothing across languages. It is not fitted."""


def compute_logit(probability: float) -> float:
    return math.log((probability + 1e-4) / (1 - probability + 1e-4))


def compute_score(features: Features) -> float:
    if features.entailment < MIN_ENTAILMENT:
        return 0
    logit = ENTAILMENT_WEIGHT * compute_logit(features.entailment) + COVERAGE_WEIGHT * features.coverage + INTERCEPT
    return 1 / (1 + math.exp(-logit))
