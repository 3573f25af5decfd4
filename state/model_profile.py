"""Everything that depends on how capable the writer's model is, and how fast it runs."""

from .base import FrozenModel


class ModelProfile(FrozenModel):
    context_length: int = 8192
    min_evidence_chars: int = 1600
    max_evidence_chars: int = 12_000
    default_evidence_chars: int = 3000
    """Used until the model's prompt speed has been measured."""
    max_answer_sentences: int = 1
    """The length of the answer to a question about one fact."""
    length_factor: int = 1
    """Multiplies the length and token cap of any text whose length the user did not set."""
    focuses_evidence: bool = False
    """Evidence for a question comes mainly from the best two passages, since a third subject misleads the model."""
    min_reader_probability: float = 0.8
    """The extractive reader's confidence from which its answer is quoted without asking this model."""
    plans_steps: bool = False
    """A doubted question is split into sub-questions, which costs several calls."""
    trusts_abstention: bool = True
    """False for a model that finds no answer in evidence that has one. The extractive reader must then agree."""
    chooses_operations: bool = True
    """False for a model that is offered no formula, and no operation or yes/no that English wording does not call for."""
    retries_unproven_answer: bool = True
    """False for a model that repeats a one-sentence answer when told only that it is unproven."""
    trusts_analyst: bool = True
    """False for a model that takes follow-up questions for edits, and lists any noun as a section."""


CAPABLE_PROFILE = ModelProfile.model_construct()
FAST_PROFILE = ModelProfile.model_construct(
    context_length=16_384,
    min_evidence_chars=8000,
    max_evidence_chars=24_000,
    default_evidence_chars=8000,
    max_answer_sentences=3,
    length_factor=2,
    plans_steps=True,
)
"""A capable model on fast hardware."""
SMALL_PROFILE = ModelProfile.model_construct(
    context_length=4096,
    min_evidence_chars=1000,
    max_evidence_chars=1500,
    default_evidence_chars=1000,
    focuses_evidence=True,
    min_reader_probability=0.5,
    trusts_abstention=False,
    chooses_operations=False,
    retries_unproven_answer=False,
    trusts_analyst=False,
)
