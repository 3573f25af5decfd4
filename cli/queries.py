"""The commands that call no chat model."""

import sys
from argparse import Namespace
from datetime import datetime

from .. import api
from ..state.errors import Refused
from ..state.text import sanitize_text
from .terminal import EXIT_CODES, print_json, print_stderr, print_stdout, print_warnings, read_text


def handle_check(args: Namespace) -> int:
    from .progress import Progress

    draft = read_text(args.draft_file)
    with Progress(args) as progress:
        result = api.check(draft, args.source, exclude=args.draft_file, **progress.api_options)
    failing = [claim for claim in result.claims if claim.verdict != "supported"]
    print_json(result.to_dict()) if args.json else print_stdout(result.text)
    if failing and not args.json:
        print_stdout("\n## Not supported\n")
        for claim in failing:
            nearest = "".join(f" Nearest: “{c.quote}” ({c.source})" for c in claim.citations[:1])
            print_stdout(" ".join(f"- “{claim.text}”: {claim.reason}.{nearest}".split()))
    print_warnings(result.warnings)
    print_stderr(f"{result.status}: {len(result.claims) - len(failing)} of {len(result.claims)} sentences supported")
    return EXIT_CODES[result.status]


def handle_search(args: Namespace) -> int:
    from .progress import Progress

    with Progress(args) as progress:
        result = api.search(args.query, args.source, args.k, **progress.api_options)
    if args.json:
        print_json(result.to_dict())
    for passage in [] if args.json else result.passages:
        print_stdout(
            f"{passage.source}{f', page {passage.page}' * bool(passage.page)}{' (outdated)' * passage.outdated}"
        )
        print_stdout("".join(f"  {line}\n" for line in passage.text.splitlines() if line))
    print_warnings(result.warnings)
    if not result.passages:
        print_stderr("Nothing in the sources bears on this.")
    return 0


def handle_threads(args: Namespace) -> int:
    threads = api.threads()
    if args.json:
        print_json({"threads": [thread.to_dict() for thread in threads]})
    for thread in [] if args.json else threads:
        when, name = (datetime.fromisoformat(thread.updated).astimezone(), f"[{thread.name}] " * bool(thread.name))
        request = " ".join(thread.request.split())[:70]
        print_stdout(f"{thread.thread_id[:8]}  {when:%Y-%m-%d %H:%M}  {thread.status:<17}  {name}{request}")
    if not threads:
        print_stderr("No threads yet. Start one with: folkmoot run")
    return 0


def handle_show(args: Namespace) -> int:
    from .runs import print_result

    print_result(api.show(args.thread, args.at), args.json)
    return 0


def handle_trace(args: Namespace) -> int:
    events = api.trace(args.thread, args.at)
    if args.json or args.jsonl:
        for value in [{"events": events}] if args.json else events:
            print_json(value)
        return 0
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from ..report.diagnosis import describe_event, format_call_cost

    table = Table("s", "who", "what", "tokens\nin / out", "seconds\nload / read / write", box=None, pad_edge=False)
    start_time = next((event["at"] for event in events if "at" in event), 0)
    for event in events:
        when = f"{event['at'] - start_time:.0f}" if "at" in event else ""
        cells = [when, *describe_event(event), *(format_call_cost(event) if event["kind"] == "call" else ())]
        table.add_row(*(Text(sanitize_text(cell)) for cell in cells))
    Console(width=None if sys.stdout.isatty() else 130).print(table)
    return 0


def handle_delete(args: Namespace) -> int:
    thread_id = api.delete(args.thread)
    print_json({"thread_id": thread_id, "deleted": True}) if args.json else print_stderr(f"Deleted {thread_id}")
    return 0


def handle_export(args: Namespace) -> int:
    if not args.output:
        raise Refused("Name the file to write, with -o report.html")
    path = api.export(args.thread, args.output, args.at)
    print_json({"file": str(path)}) if args.json else print_stderr(f"Wrote {path}")
    return 0


def handle_index(args: Namespace) -> int:
    if (args.action == "remove") != bool(args.paths or args.all) or (args.paths and args.all):
        raise Refused("Use one of: folkmoot index list, folkmoot index remove PATH..., folkmoot index remove --all")
    if args.action == "remove":
        file_count = api.remove_index(None if args.all else args.paths)
        if args.json:
            print_json({"removed_files": file_count})
        print_stderr(
            f"Erased the indexed text of {file_count:,} file(s). Threads keep their own passages until: folkmoot delete"
        )
        return 0
    sources = api.list_index()
    if args.json:
        print_json({"sources": [source.to_dict() for source in sources]})
    for source in [] if args.json else sources:
        print_stdout(f"{source.file_count:>7,} file(s)  {source.source}")
    if not sources:
        print_stderr("Nothing is indexed.")
    return 0


def handle_doctor(args: Namespace) -> int:
    import asyncio

    from ..api.doctor import run_diagnostics

    checks = asyncio.run(run_diagnostics(config=args.config, yes=args.yes))
    healthy = all(check.ok for check in checks)
    if args.json:
        print_json({"ok": healthy, "checks": [check.to_dict() for check in checks]})
    for check in [] if args.json else checks:
        label = "FAIL" if not check.ok else "skip" if check.skipped else "ok"
        print_stdout(f"{label:<4}  {check.name:<8}  {check.detail}")
    return 0 if healthy else 1
