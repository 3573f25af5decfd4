"""Reads a YAML mapping that may have come from anywhere."""

from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from ..state import limits
from ..state.errors import Refused


def read_mapping(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            data = file.read(limits.YAML_BYTES + 1)
        if len(data) > limits.YAML_BYTES:
            raise Refused(f"{path} is larger than {limits.YAML_BYTES // 1000} kB.")
        _check_depth(data, path)
        _check_keys(yaml.compose(data, yaml.SafeLoader), path, [limits.YAML_BYTES])
        value = yaml.safe_load(data)
    except OSError as error:
        raise Refused(f"{path} cannot be read: {error.strerror}.") from error
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise Refused(f"{path} is not valid YAML in UTF-8: {' '.join(str(error).split())[:300]}") from error
    if not isinstance(value, dict | None):
        raise Refused(f"{path} must hold `key: value` lines.")
    return value or {}


def format_validation_error(error: ValidationError) -> str:
    problems = [
        f"{'.'.join(map(str, e['loc']))}: {'unknown key' if e['type'] == 'extra_forbidden' else e['msg'].removeprefix('Value error, ')}"
        for e in error.errors()[:8]
    ]
    return "; ".join(problems)


def _check_depth(data: bytes, path: Path) -> None:
    depth = 0
    for event in yaml.parse(data, yaml.SafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > limits.YAML_DEPTH:
            raise Refused(f"{path} is nested more than {limits.YAML_DEPTH} levels deep.")


def _check_keys(node: yaml.Node | None, path: Path, node_budget: list[int]) -> None:
    """PyYAML lets a repeated key win silently, and aliases multiply without bound."""
    node_budget[0] -= 1
    if node_budget[0] < 0:
        raise Refused(f"{path} expands to too many values through its aliases.")
    if isinstance(node, yaml.MappingNode):
        seen = set[str]()
        for key, value in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise Refused(f"{path} sets {key.value} twice (line {key.start_mark.line + 1}).")
                seen.add(key.value)
            _check_keys(value, path, node_budget)
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _check_keys(item, path, node_budget)
