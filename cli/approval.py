"""Asks a person at the terminal what to do with a draft."""

import difflib
import os
import shlex
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from ..state.errors import Refused
from ..state.results import RunResult
from .terminal import print_stderr, prompt_user, read_text


def format_findings(result: RunResult, previous_result: RunResult | None) -> list[str]:
    lines = [f"Review: {result.stop_reason or 'passed'}"]
    for claim in (
        claim
        for claim in result.claims
        if claim.verdict != "supported" and (claim.citations or claim.verdict == "unsupported")
    ):
        lines.append(f"  {claim.verdict}: {claim.text} ({claim.reason})")
        lines += [f"    the source says: {' '.join(citation.quote.split())}" for citation in claim.citations[:1]]
    if previous_result and previous_result.claims:
        old, new = ([claim.text for claim in version.claims] for version in (previous_result, result))
        changes = [f"  {line}" for line in difflib.unified_diff(old, new, n=0, lineterm="")][2:]
        lines += [
            "Since the last draft:",
            *([line for line in changes if not line.startswith("  @@")] or ["  no change"]),
        ]
    return lines


def prompt_for_decision(result: RunResult, previous_result: RunResult | None) -> dict[str, Any] | None:
    """The arguments for `resume`, or None to leave it for later."""
    print_stderr("\n".join(["", result.text, "", *format_findings(result, previous_result)]))
    try:
        while True:
            match prompt_user("[a]pprove, [r]evise, [e]dit, re[j]ect or [l]ater?").lower():
                case "a" | "approve" | "y" | "yes":
                    return {"approve": True}
                case "j" | "reject":
                    return {"reject": True}
                case "l" | "later":
                    return None
                case "r" | "revise" if feedback := prompt_user("What should change?"):
                    return {"revise": feedback}
                case "e" | "edit" if text := _edit_in_editor(result.text):
                    return {"edit": text}
    except EOFError:
        return None


def _edit_in_editor(text: str) -> str:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or ("notepad" if os.name == "nt" else "vi")
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "draft.md")
        path.write_text(text + "\n", encoding="utf-8")
        try:
            # Standard output may be a pipe that waits for the result; the editor needs the terminal.
            subprocess.run([*shlex.split(editor), path], check=True, stdout=2)
            return read_text(str(path)).strip()
        except (OSError, ValueError, subprocess.CalledProcessError, Refused) as error:
            print_stderr(f"The draft was not edited: {error} Set EDITOR to your editor's command.")
            return ""
