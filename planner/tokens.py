"""How tokens are shared out, and how much a model is given to read."""

from ..state.machine import ModelInfo
from ..state.model_profile import CAPABLE_PROFILE, FAST_PROFILE, SMALL_PROFILE, ModelProfile

FAST_TOKENS_PER_SECOND = 400
_MIN_CAPABLE_PARAMETERS = 2.5e9
_READING_SECONDS, _CHARS_PER_TOKEN = 5, 4


def split_tokens(total: int, experts: int, ceiling: int) -> list[int]:
    """Even shares of at least one token, none above the ceiling. Fewer experts if the total is too small."""
    count = max(min(experts, total), 0)
    return [min(ceiling, total // count + (i < total % count)) for i in range(count)]


def select_profile(model: ModelInfo, tokens_per_second: float | None = None) -> ModelProfile:
    """`tokens_per_second` is the prompt speed. A model whose parameter count is unknown is taken to be capable."""
    if 0 < model.parameter_count < _MIN_CAPABLE_PARAMETERS:
        return SMALL_PROFILE
    return FAST_PROFILE if (tokens_per_second or 0) >= FAST_TOKENS_PER_SECOND else CAPABLE_PROFILE


def choose_context_length(model: ModelInfo, configured: int | None, loaded: int = 0, is_fast: bool = False) -> int:
    """The `loaded` length is kept if it is large enough, since changing it reloads the model."""
    if model.fixed_context:
        return model.fixed_context
    profile = select_profile(model, FAST_TOKENS_PER_SECOND if is_fast else None)
    is_loaded_enough = loaded >= select_profile(model).context_length
    requested = configured or (loaded if is_loaded_enough else profile.context_length)
    return min(requested, model.trained_context or requested)


def choose_evidence_chars(profile: ModelProfile, num_ctx: int, tokens_per_second: float | None) -> int:
    """What the model reads in a few seconds, within the bounds of `profile`."""
    chars = (
        tokens_per_second * _READING_SECONDS * _CHARS_PER_TOKEN if tokens_per_second else profile.default_evidence_chars
    )
    return int(min(max(chars, profile.min_evidence_chars), profile.max_evidence_chars, num_ctx * 1.5)) // 100 * 100
