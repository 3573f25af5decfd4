"""The command line's grammar. It imports nothing heavy, so --help is immediate."""

import argparse
from typing import Any, NoReturn

from ..state.errors import Refused

_EXAMPLES = """examples:
  folkmoot run "When does the lease end?" --source ~/notes
  folkmoot run "Write a brief on the move, covering cost, schedule and risks" --source plans -o brief.docx
  folkmoot run "shorter, and add the budget" --thread THREAD
  folkmoot check draft.md --source contracts
  folkmoot consult "Should we move to PostgreSQL?" --strategy swarm

exit status: 0 complete, 1 failed, 2 refused, 3 partial, 4 awaiting approval, 130 interrupted"""

_OPTIONS: dict[str, dict[str, Any]] = {
    "--source": dict(action="append", default=[], metavar="PATH", help="a file, folder or URL; may be repeated"),
    "--field": dict(action="append", default=[], metavar="NAME=QUESTION", help="a column of the grid; may be repeated"),
    "--model": dict(metavar="NAME", help="the model for every role"),
    "--mode": dict(choices=["auto", "pipeline", "orchestrator"], help="who decides the next step (default: auto)"),
    "--thread": dict(metavar="ID", help="name the thread, or follow up on a finished one"),
    "--review": dict(action="store_true", help="pause for your approval of the draft"),
    "--review-outline": dict(action="store_true", help="pause for your approval of a brief's outline"),
    "--max-turns": dict(type=int, metavar="N", help="decisions of the orchestrator (default: 10)"),
    "--max-revisions": dict(type=int, metavar="N", help="rewrites after a failed review (default: 2)"),
    "--max-tokens": dict(type=int, metavar="N", help="tokens generated for the request (default: 8000)"),
    "--deadline": dict(metavar="TIME", help="stop with the best draft after this long, such as 90s or 5m"),
    "--words": dict(type=int, metavar="N", help="the length to aim for"),
    "--language": dict(metavar="NAME", help="the language to write in"),
    "--section": dict(action="append", dest="outline", metavar="TITLE", help="a section of the brief; may be repeated"),
    "--allow-cloud": dict(action="append", default=[], metavar="MODEL", help="let this cloud model see the thread"),
    "--web": dict(action="store_true", help="also search the web; the request leaves this machine"),
    "-o": dict(
        dest="output",
        metavar="FILE",
        help="write the result to a .md, .html or .docx file; a grid also to .csv or .xlsx",
    ),
    "--approve": dict(action="store_true", help="accept the draft"),
    "--revise": dict(metavar="TEXT", help="have the draft revised, and pause again"),
    "--edit": dict(metavar="FILE", help="replace the draft with this file, which is checked again"),
    "--reject": dict(action="store_true", help="turn the draft down"),
    "--strategy": dict(choices=["team", "swarm", "moe"], default="team", help="how experts are chosen (default: team)"),
    "--expert": dict(action="append", default=[], metavar="NAME", help="ask this expert; may be repeated"),
    "--dry-run": dict(action="store_true", help="show the selection and the plan, and call no model"),
    "-k": dict(type=int, default=8, metavar="N", help="how many passages (default: 8)"),
    "--at": dict(type=int, metavar="N", help="the thread's Nth request, not its latest"),
    "--jsonl": dict(action="store_true", help="one JSON object for each event"),
    "--root": dict(
        action="append", default=[], metavar="FOLDER", help="a folder that clients may read (default: this one)"
    ),
    "--port": dict(type=int, default=2024, help="default: 2024"),
    "--host": dict(default="127.0.0.1", help="the address to listen on; any but loopback needs server.users"),
    "ui --port": dict(type=int, help="default: 2025, or any free port if that is taken"),
    "--no-browser": dict(action="store_true", help="do not open a browser"),
    "action": dict(choices=["list", "remove"], help="list the indexed sources, or erase their text"),
    "paths": dict(nargs="*", metavar="PATH", help="the files, folders or URLs to remove"),
    "--all": dict(action="store_true", help="remove every index"),
    "--yes": dict(action="store_true", help="agree to downloads"),
    "--json": dict(action="store_true", help="print one JSON object"),
    "--verbose": dict(action="store_true", help="log each step, call and retry to standard error"),
    "--config": dict(metavar="FILE", help="a settings file"),
}
COMMANDS = {
    "run": (
        "answer a request from your documents; a REQUEST of - is read from standard input",
        "request --source --model --mode --thread --review --review-outline --max-turns --max-revisions --max-tokens "
        "--deadline --words --language --section --allow-cloud --web -o --yes --json",
        '"When does the lease end?" --source ~/notes',
    ),
    "resume": (
        "go on with a thread, or decide on its draft",
        "thread --approve --revise --edit --reject --max-tokens --model --allow-cloud -o --yes --json",
        'THREAD --revise "add the risks"',
    ),
    "consult": (
        "ask a team, swarm or mixture of experts",
        "objective --strategy --expert --source --model --max-tokens --allow-cloud --dry-run -o --yes --json",
        '"Should we move to PostgreSQL?" --expert critic --expert architect',
    ),
    "extract": (
        "ask the same questions of every file, and get a grid of cited answers",
        "--field --source --model --max-tokens --allow-cloud -o --yes --json",
        '--field "law=Which law governs it?" --source contracts -o grid.xlsx',
    ),
    "check": (
        "fact-check any text against sources",
        "draft_file --source --model --yes --json",
        "draft.md --source contracts",
    ),
    "search": (
        "show the passages that bear on a query",
        "query --source -k --yes --json",
        '"heat pump" --source docs -k 4',
    ),
    "ui": ("open the web app", "--source --port --no-browser", "--source ~/notes"),
    "threads": ("list threads", "--json", ""),
    "show": ("print a thread's result", "thread --at --json", "THREAD --at 1"),
    "trace": ("show who did what, at what cost, and why it stopped", "thread --at --jsonl --json", "THREAD"),
    "delete": ("delete a thread and all its content", "thread --json", "THREAD"),
    "export": ("write a thread to a .md, .html or .docx file", "thread -o --at --json", "THREAD -o report.html"),
    "index": ("list or erase indexed text", "action paths --all --json", "remove ~/notes"),
    "doctor": ("say what works here, and how to fix what does not", "--yes --json", ""),
    "studio": ("debug threads in LangGraph Studio", "--root --port --no-browser", "--root ~/notes"),
    "serve": (
        "serve the graphs as one of several workers, on PostgreSQL and Redis",
        "--root --host --port",
        "--root /srv/notes",
    ),
    "mcp": ("serve Folkmoot's tools over stdio", "--root", "--root ~/notes"),
    "completion": ("print shell completion for bash, zsh or fish", "shell", "bash >> ~/.bashrc"),
}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Refused(f"{message}. See: {self.prog} --help")


def build_parser() -> Parser:
    style: dict[str, Any] = {"formatter_class": argparse.RawDescriptionHelpFormatter, "allow_abbrev": False}
    about = "Answers and briefs from your own documents, written by local models, with every sentence checked."
    top = Parser("folkmoot", description=about, epilog=_EXAMPLES, **style)
    top.add_argument("--version", action="store_true", help="print the version")
    commands = top.add_subparsers(dest="command", metavar="COMMAND")
    for name, (summary, arguments, example) in COMMANDS.items():
        command = commands.add_parser(
            name, help=summary, description=summary, epilog=f"example:\n  folkmoot {name} {example}", **style
        )
        for argument in [*arguments.split(), "--config", "--verbose"]:
            positional = {"metavar": argument.upper(), **({"nargs": "?"} if argument == "request" else {})}
            command.add_argument(argument, **_OPTIONS.get(f"{name} {argument}", _OPTIONS.get(argument, positional)))
    return top
