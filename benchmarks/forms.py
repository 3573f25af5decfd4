"""Each form of answer at the usual size and ten times it, through the command and Python.

The neural models are real. Where a form needs the chat model, an instant stand-in replies."""

import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import data

from folkmoot import api

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
from fake_ollama import FakeOllamaServer

Files = dict[str, str]


class Form(NamedTuple):
    request: str
    expected: str
    usual_size: int
    build_files: Callable[[int], Files]


def build_manual(section_count: int) -> Files:
    sections = [
        f"## Berth {n}\n\nBerth {n} is {20 + n} metres long. It has {n % 7 + 2} bollards." for n in range(section_count)
    ]
    sections += [
        "## Harbour master\n\nThe harbour master is Ida Berg. Dogs are not allowed on the quay.",
        "## Results\n\n| | 2026 | 2025 |\n|-|-|-|\n| Ferry revenue | 480 | 400 |\n| Wages | 96 | 90 |",
        "## Bleed the boiler\n\n1. Open the valve.\n2. Wait for the gauge to settle.\n3. Close the valve.",
    ]
    return {"manual.md": "\n\n".join(sections)}


def build_orders(row_count: int) -> Files:
    rows = (f"{n},{'North' if n < 50 else 'South'},{n % 9}\n" for n in range(row_count))
    return {"orders.csv": "order,region,crates\n" + "".join(rows)}


def build_versions(section_count: int) -> Files:
    text = build_manual(section_count)["manual.md"]
    return {"manual_v1.md": text, "manual_v2.md": text.replace("Ida Berg", "Jon Aas")}


def build_leases(file_count: int) -> Files:
    return {f"{n}.md": f"# Lease {n}\n\nThe tenant pays a rent of {900 + n} euros a month." for n in range(file_count)}


FORMS = {
    "Fact": Form("Who is the harbour master?", "Ida Berg", 300, build_manual),
    "Yes or no": Form("Are dogs allowed on the quay?", "No. Dogs", 300, build_manual),
    "Calculation": Form("By what percentage did ferry revenue grow from 2025 to 2026?", "20%", 300, build_manual),
    "How-to": Form("How do I bleed the boiler?", "3. Close", 300, build_manual),
    "Not in the sources": Form("Who composed the national anthem?", "Nothing in the sources", 300, build_manual),
    "Table query": Form("How many orders are in the North?", " is 50,", 5000, build_orders),
    "What changed": Form("What changed between them?", "Jon Aas", 300, build_versions),
    "Each document": Form("What is the rent?", "901 euros", 10, build_leases),
}


def run_command(name: str, request: str, source: Path) -> str:
    arguments = ["extract", "--field", f"value={request}"] if name == "Each document" else ["run", request]
    command = [Path(sys.executable).with_name("folkmoot"), *arguments, "--source", source, "--yes"]
    return data.measure_command(command)["output"]


def run_api(name: str, request: str, source: Path) -> str:
    if name == "Each document":
        return api.extract({"value": request}, [source], yes=True).model_dump_json()
    return api.run(request, [source], yes=True).text


def main() -> None:
    ollama = FakeOllamaServer()
    os.environ["OLLAMA_HOST"], ollama.default_responses["answer"] = ollama.address, {"type": "no"}
    print("Seconds, with indexing: command, command at 10x, Python, Python at 10x")
    with data.create_workspace() as workspace:
        for name, form in FORMS.items():
            seconds = []
            for run, factor in [(run, factor) for run in (run_command, run_api) for factor in (1, 10)]:
                (source := workspace / f"{name}-{len(seconds)}").mkdir()
                for file_name, text in form.build_files(form.usual_size * factor).items():
                    (source / file_name).write_text(text, encoding="utf-8")
                start_time = time.perf_counter()
                output = run(name, form.request, source)
                seconds.append(f"{time.perf_counter() - start_time:.1f}" + " (wrong)" * (form.expected not in output))
            print(f"| {name} | {form.usual_size:,} | {' | '.join(seconds)} |", flush=True)


if __name__ == "__main__":
    main()
