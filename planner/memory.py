"""What a model needs in memory, from its own metadata."""

from typing import Any

from ..state.machine import ModelInfo

COMPUTE_ALLOWANCE = 160 * 2**20
_UNKNOWN_BYTES_PER_TOKEN = 192 * 1024
_GROUPED_KV_WIDTH = 8 * 128
"""Key-value heads times head size in most current models, for metadata that has no head counts."""
_BATCH = 512
_FULL_ATTENTION_EVERY = {"gemma2": 2, "gemma3": 6, "gptoss": 2, "gpt-oss": 2}
"""In these architectures the other layers keep only a sliding window."""


def estimate_memory(model: ModelInfo, num_ctx: int, slots: int = 1) -> int:
    # Ollama's own engine also holds a batch of attention scores, which grows with the window. MLX, whose models
    # are those without a head count, does not.
    heads = _get_metadata(model, "attention.head_count") or 0
    scores = 4 * (max(heads) if isinstance(heads, list) else heads) * _BATCH * num_ctx * slots
    return model.size + estimate_kv_bytes(model, num_ctx, slots) + scores + COMPUTE_ALLOWANCE


def estimate_kv_bytes(model: ModelInfo, num_ctx: int, slots: int = 1) -> int:
    layers, heads = _get_metadata(model, "block_count"), _get_metadata(model, "attention.head_count")
    heads = max(heads) if isinstance(heads, list) else heads
    head_size = heads and (_get_metadata(model, "embedding_length") or 0) // heads
    widths = [_get_metadata(model, f"attention.{part}_length") or head_size for part in ("key", "value")]
    if not (layers and heads and all(widths)):
        return slots * num_ctx * (layers * 2 * _GROUPED_KV_WIDTH * 2 if layers else _UNKNOWN_BYTES_PER_TOKEN)
    kv_heads = _get_metadata(model, "attention.head_count_kv") or heads
    per_layer = kv_heads if isinstance(kv_heads, list) else [kv_heads] * layers
    return sum(
        count * sum(widths) * 2 * _count_cached_tokens(model, layer, num_ctx, slots)
        for layer, count in enumerate(per_layer)
    )


def _count_cached_tokens(model: ModelInfo, layer: int, num_ctx: int, slots: int) -> int:
    window, pattern = (
        _get_metadata(model, "attention.sliding_window"),
        _get_metadata(model, "attention.sliding_window_pattern"),
    )
    every = _FULL_ATTENTION_EVERY.get(model.metadata.get("general.architecture", ""), 1)
    slides = pattern[layer % len(pattern)] if isinstance(pattern, list) and pattern else (layer + 1) % every != 0
    return min(slots * num_ctx, slots * window + _BATCH) if window and slides else slots * num_ctx


def _get_metadata(model: ModelInfo, key: str) -> Any:
    return model.metadata.get(f"{model.metadata.get('general.architecture')}.{key}")
