"""The `folkmoot` command."""

import gc
import json
import os
import signal
import sys
from importlib import import_module

from ..state.errors import FolkmootError, Refused
from ..state.text import sanitize_text
from .arguments import build_parser

_MODULES = {
    "runs": "run resume consult extract",
    "queries": "check search threads show trace delete export index doctor",
    "servers": "ui studio serve mcp",
}


def main() -> None:
    # NumPy's idle threads otherwise spin, on cores that Ollama needs.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")
    # A shell starts background jobs with SIGINT ignored, which would leave no clean way to stop one.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="replace")  # pyright: ignore[reportAttributeAccessIssue]
    # Sweeping LangGraph's objects, as they are imported and again at exit, otherwise takes over half a second.
    gc.set_threshold(50_000)
    code = execute_command(sys.argv[1:])
    gc.freeze()
    sys.exit(code)


def execute_command(argv: list[str]) -> int:
    try:
        return _dispatch_command(argv)
    except FolkmootError as error:
        status, code = ("refused", 2) if isinstance(error, Refused) else ("failed", 1)
        print(f"folkmoot: {sanitize_text(str(error))}", file=sys.stderr)
        if "--json" in argv:
            print(json.dumps({"status": status, "stop_reason": str(error), "warnings": []}))
        return code
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141


def _dispatch_command(argv: list[str]) -> int:
    parser = build_parser()
    if "_ARGCOMPLETE" in os.environ:
        import_module("argcomplete").autocomplete(parser)
    args = parser.parse_args(argv)
    if args.version:
        print("folkmoot", import_module("importlib.metadata").version("folkmoot"))
    elif args.command == "completion":
        if args.shell not in ("bash", "zsh", "fish"):
            parser.error("the shell must be bash, zsh or fish")
        print(import_module("argcomplete").shellcode(["folkmoot"], shell=args.shell))
    elif args.command:
        if args.verbose:
            _enable_logging()
        module = next(module for module, commands in _MODULES.items() if args.command in commands.split())
        return getattr(import_module(f".{module}", __package__), f"handle_{args.command}")(args)
    else:
        parser.print_help()
    return 0


def _enable_logging() -> None:
    """Only Folkmoot's own loggers: those of the HTTP clients would print URLs with their credentials."""
    import logging

    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    logging.getLogger("folkmoot").setLevel(logging.DEBUG)
