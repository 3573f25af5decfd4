"""The public evaluation sets. docs/benchmarks.md says where they come from and which rows are held out."""

import argparse
import json
import math
import os
import re
import string
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

Row = dict[str, Any]
TUNING_ROWS = 100


def create_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, help="the directory that holds the .jsonl files")
    parser.add_argument("--tune", action="store_true", help="use the tuning rows, not the held-out ones")
    return parser


def load_rows(directory: Path, name: str) -> list[Row]:
    return [json.loads(line) for line in (directory / f"{name}.jsonl").read_text(encoding="utf-8").split("\n") if line]


def select_split(rows: list[Row], tune: bool) -> list[Row]:
    return rows[:TUNING_ROWS] if tune else rows[TUNING_ROWS:]


def write_passages(rows: list[Row], directory: Path) -> dict[str, str]:
    """One Markdown file per title. Returns the title of each path."""
    directory.mkdir(parents=True, exist_ok=True)
    texts: dict[str, dict[str, None]] = {}
    for passage in (passage for row in rows for passage in row["passages"]):
        texts.setdefault(passage["title"], {})[passage["text"]] = None
    titles = {}
    for number, (title, paragraphs) in enumerate(texts.items()):
        path = directory.resolve() / f"n{number:05}.md"
        path.write_text("\n\n".join([f"# {title}", *paragraphs]) + "\n", encoding="utf-8")
        titles[str(path)] = title
    return titles


def normalize_text(text: str) -> str:
    bare = text.lower().translate(str.maketrans("", "", string.punctuation))
    return " ".join(re.sub(r"\b(a|an|the)\b", " ", bare).split())


def contains_answer(text: str, answers: list[str]) -> bool:
    return any(f" {normalize_text(answer)} " in f" {normalize_text(text)} " for answer in answers)


def is_scorable(row: Row) -> bool:
    return normalize_text(row["answers"][0]) not in ("yes", "no") and not contains_answer(
        row["question"], row["answers"]
    )


def compute_interval(outcomes: list[bool]) -> tuple[float, float]:
    """Wilson's, at 95%."""
    n, hits, z = len(outcomes), sum(outcomes), 1.96
    centre, spread = hits + z * z / 2, z * math.sqrt(hits * (n - hits) / n + z * z / 4)
    return (centre - spread) / (n + z * z), (centre + spread) / (n + z * z)


def format_share(outcomes: list[bool]) -> str:
    (low, high), hits = compute_interval(outcomes), sum(outcomes)
    return f"{hits / len(outcomes):.1%} ({hits} of {len(outcomes)}; {low:.0%}–{high:.0%})"


@contextmanager
def create_workspace() -> Iterator[Path]:
    """A directory to work in, with a Folkmoot home of its own."""
    with tempfile.TemporaryDirectory() as directory:
        os.environ["FOLKMOOT_HOME"] = f"{directory}/home"
        yield Path(directory).resolve()


def measure_command(command: list[object], stdin_text: str = "") -> Row:
    """A command's output, with its seconds, and its peak memory in MB, which is never below this process's own."""
    start_time = time.perf_counter()
    with tempfile.TemporaryFile("w+") as stdin, tempfile.TemporaryFile("w+") as errors:
        print(stdin_text, end="", file=stdin, flush=True)
        stdin.seek(0)
        with subprocess.Popen(list(map(str, command)), stdin=stdin, stdout=subprocess.PIPE, stderr=errors) as process:
            output = process.stdout.read().decode()
            peak = os.wait4(process.pid, 0)[2].ru_maxrss // 1024
        errors.seek(0)
        return {
            "output": output,
            "errors": errors.read(),
            "seconds": time.perf_counter() - start_time,
            "megabytes": peak,
        }


def run_folkmoot(*arguments: object) -> Row:
    """The installed command's JSON, with its cost, and its answer without notes, marks or references."""
    run = measure_command([Path(sys.executable).with_name("folkmoot"), *arguments, "--json"])
    result = json.loads(run["output"])
    return result | run | {"answer": " ".join(claim["text"] for claim in result.get("claims", []))}
