"""Holds structured replies to their schema."""

import json
import re
from typing import Any

from ..state.text import sanitize_text


def extract_json(text: str) -> Any:
    """The first JSON value, whatever fence or remark surrounds it."""
    start = re.search(r"[{\[]", text)
    try:
        value = json.JSONDecoder().raw_decode(text, start.start() if start else 0)[0]
    except (ValueError, RecursionError) as error:
        raise ValueError("the reply is not valid JSON") from error
    return _sanitize_json(value)


def _sanitize_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _sanitize_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_sanitize_json(item) for item in value]
    return sanitize_text(value) if isinstance(value, str) else value


def build_object_schema(**fields: Any) -> dict[str, Any]:
    """Every field is required, because small models leave out whatever is optional."""
    return {"type": "object", "properties": fields, "required": list(fields)}
