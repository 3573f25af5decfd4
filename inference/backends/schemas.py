"""Adapts a JSON Schema to what grammar-based servers can enforce."""

from typing import Any

_MAX_REPETITIONS = 2000


def strip_unsupported_constraints(schema: Any) -> Any:
    """Without the constraints that crash llama.cpp's runner. The reply is still validated against them."""
    if isinstance(schema, list):
        return [strip_unsupported_constraints(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    return {
        key: strip_unsupported_constraints(value)
        for key, value in schema.items()
        if not (key == "pattern" and isinstance(value, str))
        and not (
            key in ("maxLength", "maxItems", "minLength", "minItems")
            and isinstance(value, int)
            and value >= _MAX_REPETITIONS
        )
    }
