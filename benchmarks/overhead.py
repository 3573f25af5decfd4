"""Folkmoot's own time and memory, with an instant stand-in for the model."""

import os
import statistics
import sys
import time
from pathlib import Path

import data
import shared_drive

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
from fake_ollama import FakeOllamaServer

COMMAND = str(Path(sys.executable).with_name("folkmoot"))


def timed(*command: object) -> tuple[float, int]:
    """The median seconds of five runs, and the peak memory in MB."""
    runs = [data.measure_command(list(command)) for _ in range(5)]
    return statistics.median(run["seconds"] for run in runs), max(run["megabytes"] for run in runs)


def main() -> None:
    ollama = FakeOllamaServer()
    os.environ["OLLAMA_HOST"] = ollama.address
    with data.create_workspace() as directory:
        drive = shared_drive.build(directory / "drive")
        base, _ = timed(sys.executable, "-c", "import langgraph.graph, langchain_ollama")
        print(f"importing LangGraph and langchain-ollama: {base:.2f} s")

        def report(name: str, *arguments: object) -> None:
            seconds, peak = timed(COMMAND, *arguments)
            print(f"{name}: {seconds:.2f} s, {seconds / base:.2f}x the import, {peak} MB", flush=True)

        asked = "run", "What was the operating surplus?", "--source", drive
        ollama.default_responses["writer"] = "The operating surplus was £412,000."
        report("a run with a verbatim answer", *asked)
        ollama.default_responses["writer"] = "The co-operative's operating surplus came to £412,000."
        report("a run that needs the checker and the reader", *asked)
        report("--help", "--help")
        report("threads", "threads")

        originals = [path for path in drive.rglob("*") if path.is_file()]
        for i in range(10_000):
            (copy := directory / "many" / str(i // 100) / f"{i}{originals[i % 26].suffix}").parent.mkdir(
                parents=True, exist_ok=True
            )
            copy.write_bytes(originals[i % 26].read_bytes())
        began = time.perf_counter()
        data.run_folkmoot("search", "operating surplus", "--source", directory / "many")
        print(f"10,000 mixed files, first read: {time.perf_counter() - began:.0f} s")
        report("search over them, unchanged", "search", "operating surplus", "--source", directory / "many")


if __name__ == "__main__":
    main()
