"""The commands that call models: run, resume, consult and extract."""

import os
import sys
from argparse import Namespace
from collections.abc import Callable
from typing import Any

from .. import api
from ..api.exporting import is_extraction, resolve_output_path
from ..api.history import list_thread_sources
from ..state.errors import Refused
from ..state.results import ConsultResult, RunResult
from ..state.stop import StopCode
from . import approval
from .progress import Progress
from .terminal import EXIT_CODES, is_interactive, print_json, print_stderr, print_stdout, print_warnings, read_text

Result = RunResult | ConsultResult
_RETRYABLE_CODES = {StopCode.OUTSIDE_FAULT, StopCode.REVIEW_FAILED, StopCode.SYNTHESIS_FAILED}
_RUN = "thread review review_outline web model mode max_turns max_revisions max_tokens deadline words language outline allow_cloud"


def handle_run(args: Namespace) -> int:
    if args.request is None and sys.stdin.isatty():
        raise Refused('Give a request, such as: folkmoot run "When does the lease end?" --source notes')
    request = read_text("-") if args.request in (None, "-") else args.request
    arguments = {name: getattr(args, name) for name in _RUN.split()}
    return _execute_run_command(args, lambda options: api.run(request, args.source, **arguments, **options))


def handle_resume(args: Namespace) -> int:
    edit = None if args.edit is None else read_text(args.edit)
    arguments = {
        name: getattr(args, name) for name in ("approve", "revise", "reject", "max_tokens", "model", "allow_cloud")
    }
    previous_result = api.show(args.thread) if args.revise else None
    return _execute_run_command(
        args, lambda options: api.resume(args.thread, edit=edit, **arguments, **options), previous_result
    )


def handle_consult(args: Namespace) -> int:
    objective = read_text("-") if args.objective == "-" else args.objective
    arguments = {name: getattr(args, name) for name in ("strategy", "dry_run", "model", "max_tokens", "allow_cloud")}
    return _execute_run_command(
        args, lambda options: api.consult(objective, args.source, experts=args.expert, **arguments, **options)
    )


def handle_extract(args: Namespace) -> int:
    fields: dict[str, str] = {}
    for name, separator, question in (field.partition("=") for field in args.field):
        if not separator or name.strip() in fields:
            raise Refused(f"--field {name!r} must have the form NAME=QUESTION, and a name of its own.")
        fields[name.strip()] = question.strip()
    arguments = {name: getattr(args, name) for name in ("model", "max_tokens", "allow_cloud")}
    return _execute_run_command(args, lambda options: api.extract(fields, args.source, **arguments, **options))


def _execute_run_command(
    args: Namespace, start: Callable[[dict[str, Any]], Result], previous_result: Any = None
) -> int:
    output = None
    if args.output:
        thread_sources = list_thread_sources(args.thread) if getattr(args, "thread", None) else []
        is_grid = args.command == "extract" or (args.command == "resume" and is_extraction(args.thread))
        output = resolve_output_path(args.output, [*getattr(args, "source", []), *thread_sources], is_grid)
    result = _run_with_progress(args, start)
    while isinstance(result, RunResult) and result.status == "awaiting_approval" and is_interactive():
        if not (decision := approval.prompt_for_decision(result, previous_result)):
            break
        previous_result, thread = result, result.thread_id or ""
        result = _run_with_progress(args, lambda options, t=thread, d=decision: api.resume(t, **d, **options))
    print_result(result, args.json, previous_result)
    # A result with no draft in it is not worth a file that already exists.
    has_draft = result.status == "complete" or (
        result.status == "partial" and StopCode.NO_DRAFT not in result.stop_codes
    )
    if (
        output
        and result.thread_id
        and result.text
        and (has_draft or (result.status != "awaiting_approval" and not output.exists()))
    ):
        print_stderr(f"Wrote {api.export(result.thread_id, output)}")
    elif output:
        print_stderr(f"{args.output} was not written.")
    return EXIT_CODES[result.status]


def print_result(result: Result, as_json: bool, previous_result: RunResult | None = None) -> None:
    if as_json:
        print_json(result.to_dict())
    elif result.text:
        print_stdout(result.text)
    sys.stdout.flush()
    print_warnings(result.warnings)
    if result.status == "awaiting_approval" and isinstance(result, RunResult):
        print_stderr("\n".join(approval.format_findings(result, previous_result)))
        print_stderr(
            f'Awaiting approval: folkmoot resume {result.thread_id} --approve | --revise "TEXT" | --edit FILE | --reject'
        )
    elif result.thread_id or result.stop_reason:
        usage = result.usage
        print_stderr(f"{result.status}{f': {result.stop_reason}' * bool(result.stop_reason)}")
        if StopCode.TOKEN_BUDGET in result.stop_codes:
            print_stderr(
                f"To go on: folkmoot resume {result.thread_id} --max-tokens {max(2 * usage.eval_tokens, 8000)}"
            )
        elif result.status == "partial" and not _RETRYABLE_CODES.isdisjoint(result.stop_codes):
            print_stderr(f"To try the failed step again: folkmoot resume {result.thread_id} [--model NAME]")
        print_stderr(
            f"thread {result.thread_id} · {usage.calls} call(s) · {usage.prompt_tokens:,} tokens read, {usage.eval_tokens:,} written"
        )


def _run_with_progress(args: Namespace, operation: Callable[[dict[str, Any]], Result]) -> Result:
    progress = Progress(args)
    try:
        with progress:
            return operation(progress.api_options)
    except KeyboardInterrupt:
        reason = f"Go on with: folkmoot resume {progress.thread_id}" if progress.thread_id else "Nothing was started."
        print_stderr(f"Interrupted. {reason}")
        if args.json:
            print_json(RunResult(thread_id=progress.thread_id, status="interrupted", stop_reason=reason).to_dict())
        sys.stdout.flush()
        # A thread that is still downloading or prompting would hold up an ordinary exit.
        os._exit(130)
