"""Runs a worker that the user defined."""

import json
from collections.abc import Callable
from typing import Any

from ..inference.errors import InvalidResponseError
from ..inference.gateway import ModelRequest
from ..inference.prompts import Prompt
from ..state.tasks import TaskResult
from ..state.workflow import WorkerInput
from .context import RunContext
from .notes import format_context
from .writer import RESERVED_WRITER_TOKENS


async def run_custom_worker(assignment: WorkerInput, context: RunContext) -> list[TaskResult]:
    task = assignment.task
    worker = next(worker for worker in context.config.workers if worker.name == task.agent)
    instruction = f"Request: {assignment.analysis.question}\nYour task: {task.text or worker.description}"
    schema = worker.output_schema
    request = ModelRequest(
        task.agent,
        task.name,
        context.config.models[task.agent],
        Prompt(worker.prompt, format_context(list(assignment.context.values())), instruction),
        max_tokens=600,
        schema=schema,
        parse=_build_validator(schema) if schema else None,
        reserved_tokens=RESERVED_WRITER_TOKENS,
        context_keys=task.context_from,
    )
    response = await context.gateway.generate(request)
    return [TaskResult(task=task, text=json.dumps(response.value, ensure_ascii=False) if schema else response.text)]


def _build_validator(schema: dict[str, Any]) -> Callable[[Any], Any]:
    from jsonschema import Draft202012Validator
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    def validate_value(value: Any) -> Any:
        # The empty registry keeps a $ref from being fetched over the network.
        try:
            error = next(Draft202012Validator(schema, registry=Registry()).iter_errors(value), None)
        except Unresolvable as missing:
            raise InvalidResponseError(
                f"its output_schema refers to {missing.ref}, which it does not define"
            ) from missing
        if error:
            raise ValueError(f"{error.json_path}: {error.message}")
        return value

    return validate_value
